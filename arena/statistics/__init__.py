"""Statistics: sums over deals, intervals for win rates, and ratings."""
