"""Search with any policy, on `Games`: master's moves, and chances of winning."""
