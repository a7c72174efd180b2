"""Crazy Eights as a reinforcement-learning problem. Its parts are the subpackages."""

from importlib.metadata import version

__version__ = version("crazy-eights")
