"""Trainers and their run folders. Training needs the `train` extra."""

from .config_files import load_config
from .random_rules import random_rules
from .running.launch import resume, train

__all__ = ["load_config", "random_rules", "resume", "train"]
