"""Where work is done: on threads, in processes of its own, or on a Dask cluster."""
