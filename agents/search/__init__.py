"""Search with any policy, on a batch of games: better moves, and chances of winning."""
