"""Trainers and their run folders. Training needs the `train` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..game.plumbing.errors import require_extra
from .config_files import load_config
from .random_rules import random_rules
from .running.launch import resume, train

if TYPE_CHECKING:
    from .move_net import MoveNet, as_agent

__all__ = ["MoveNet", "as_agent", "load_config", "random_rules", "resume", "train"]


def __getattr__(name: str) -> Any:
    """The names that need torch, which takes seconds to import."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("train", name)
    return getattr(import_module(".move_net", __name__), name)
