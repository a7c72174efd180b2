"""What the environments share: spaces, rewards, and the price of an illegal action."""

import logging
from typing import Any

import numpy as np
from gymnasium import spaces

from ..agents.neural.recipe import Reward
from ..agents.neural.torch.sb3_zip import TRAINED_ON, label_of
from ..game import ACTIONS, InputError, Rules, action_name, observation_size
from ..game.engine import POINTS_PER_REWARD
from ..game.game import check_deck
from ..game.plumbing.errors import brief

_log = logging.getLogger("crazy_eights")


def observation_box(rules: Rules, reward: Reward) -> spaces.Space[Any]:
    return _labelled(spaces.Box(0, 1, (observation_size(rules),), np.float32), rules, reward)


def action_space(rules: Rules, reward: Reward) -> spaces.Space[Any]:
    return _labelled(spaces.Discrete(ACTIONS), rules, reward)


def _labelled(space: spaces.Space[Any], rules: Rules, reward: Reward) -> spaces.Space[Any]:
    """Note the rules and the reward on a space, so that a model which SB3 saves has them too."""
    setattr(space, TRAINED_ON, label_of(rules, reward))
    return space


def pays_points(reward: Reward) -> bool:
    if reward not in ("win", "points"):
        raise InputError(f'reward is "win" or "points", not {brief(reward)}')
    return reward == "points"


class Forfeits:
    """Prices illegal actions, and logs the 1st, 10th, 100th and so on."""

    def __init__(self, rules: Rules, by_points: bool) -> None:
        # No loss may cost more, or an agent that is behind would learn to forfeit.
        self.reward = -rules.hand_points(rules.pack) / POINTS_PER_REWARD if by_points else -1.0
        self._count, self._next_logged = 0, 1

    def log(self, who: str, action: int, count: int = 1) -> None:
        self._count += count
        if self._count >= self._next_logged:
            self._next_logged = 10 ** len(str(self._count))
            _log.warning(
                "%s forfeits: action %d (%s) is not in the action mask. Choose among the actions "
                "that the mask allows. In Stable-Baselines3, use MaskablePPO, and give its predict "
                "action_masks=env.action_masks() "
                "(%d so far; the next line comes at %d)",
                *(who, action, action_name(action), self._count, self._next_logged),
            )


def deck_option(options: dict[str, Any] | None, rules: Rules) -> tuple[int, ...] | None:
    if options is None:
        return None
    # PettingZoo's API test passes the key "options", and demands that it is accepted.
    if not isinstance(options, dict) or options.keys() - {"deck", "options"}:
        raise InputError(f'options can only be {{"deck": [the pack]}}, not {brief(options)}')
    return None if options.get("deck") is None else check_deck(options["deck"], rules)
