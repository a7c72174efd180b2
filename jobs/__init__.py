"""Where work is done: threads, processes and Dask clusters, with their locks and their faults."""
