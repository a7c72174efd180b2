"""Trainers and their run folders. Training needs the `train` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..game.plumbing.errors import require_extra
from .config_files import load_config
from .random_rules import random_rules
from .running.launch import resume, train

if TYPE_CHECKING:
    from .learner import Batch
    from .move_net import MoveNet, as_agent
    from .running.run import Run

# These need torch, which takes seconds to import, so they are imported when they are asked for.
_LAZY = {
    "Batch": ".learner",
    "MoveNet": ".move_net",
    "Run": ".running.run",
    "as_agent": ".move_net",
}

__all__ = ["Batch", "MoveNet", "Run", "as_agent", "load_config", "random_rules", "resume", "train"]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("train", name)
    return getattr(import_module(_LAZY[name], __name__), name)
