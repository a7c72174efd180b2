"""The four levels. They are the benchmark: their play never changes."""
