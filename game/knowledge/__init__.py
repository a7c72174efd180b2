"""What one seat can know: the clues, the odds that they give, and the observation."""
