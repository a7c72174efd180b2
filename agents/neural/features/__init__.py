"""What a network is told of each candidate move."""
