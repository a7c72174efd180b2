"""What every trainer gets around its updates: a run folder, resuming, logs and results."""
