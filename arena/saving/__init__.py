"""What an evaluation and a tournament keep in `--out`, so that they can go on."""
