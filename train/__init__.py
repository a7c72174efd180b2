"""Trainers and their run folders. Training needs the `train` extra."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from ..game.plumbing.errors import require_extra
from .config_files import load_config
from .random_rules import random_rules
from .single_run.launch import resume, train

if TYPE_CHECKING:
    from .exploitability import exploit
    from .learner import Batch
    from .move_net import MoveNet, as_agent, save_network
    from .single_run.run import Run

__all__ = [
    "Batch",
    "MoveNet",
    "Run",
    "as_agent",
    "exploit",
    "load_config",
    "random_rules",
    "resume",
    "save_network",
    "train",
]

# Imported when first used, since torch takes seconds.
_WITH_TORCH = {
    "Batch": "learner",
    "MoveNet": "move_net",
    "as_agent": "move_net",
    "save_network": "move_net",
    "Run": "single_run.run",
    "exploit": "exploitability",
}


def __getattr__(name: str) -> Any:
    if name not in _WITH_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("train", name)
    return resolve_name(f"{__name__}.{_WITH_TORCH[name]}:{name}")
