"""Many runs from one command, and the comparison of their settings."""
