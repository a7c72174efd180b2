"""Master: search on top of a move network."""
