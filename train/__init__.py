"""Trainers and their run folders. Training needs the `train` extra."""

from .config import load_config
from .launch import resume, train

__all__ = ["load_config", "resume", "train"]
