"""The user's own files in a run: importing them, keeping a copy, and noticing an edit."""
