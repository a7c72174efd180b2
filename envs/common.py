"""What the three environments share: spaces, and the price of an illegal action."""

import logging
from typing import Any

import numpy as np
from gymnasium import spaces

from ..game import InputError, Rules, action_name, observation_size
from ..game.errors import brief

FORFEIT_REWARD = -1.0
_log = logging.getLogger("crazy_eights")


def observation_box(rules: Rules) -> spaces.Space[Any]:
    return spaces.Box(0, 1, (observation_size(rules),), np.float32)


def log_forfeit(who: str, action: int) -> None:
    _log.warning("%s forfeits: action %d (%s) is illegal", who, action, action_name(action))


def deck_option(options: dict[str, Any] | None) -> Any:
    if options is None:
        return None
    # PettingZoo's API test passes the key "options", and demands that it is accepted.
    if not isinstance(options, dict) or options.keys() - {"deck", "options"}:
        raise InputError(f'options can only be {{"deck": [52 cards]}}, not {brief(options)}')
    return options.get("deck")
