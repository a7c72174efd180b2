"""Child processes that are held to limits of time and memory, and leave nothing behind."""
