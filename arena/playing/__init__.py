"""Playing: who may enter, the chunks of a match, and where and when they are played."""
