"""Playing games, given seated agents: many side by side, or one after another."""
