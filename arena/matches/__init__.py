"""Matches: who may enter, the blocks of a match, and where and when they are played."""
