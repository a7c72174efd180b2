"""The terminal game and replay: a thin layer over the engine, with no rules of its own."""

from .start import play

__all__ = ["play"]
