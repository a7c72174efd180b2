"""Networks that need torch: users' modules, and Stable-Baselines3's files."""
