"""What every trainer gets around its updates: run folders, resuming, results and sweeps."""
