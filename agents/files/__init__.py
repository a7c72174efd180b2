"""An agent that is named by its file, in a process of its own."""
