"""PettingZoo, Gymnasium and Stable-Baselines3 environments. Importing this registers both ids."""

from typing import TYPE_CHECKING

import gymnasium
import pettingzoo

from ..game import Rules
from ..game.errors import require_extra, whole_number
from ..game.rules import RulesLike
from . import crazy_eights_v0

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

    from .opponents import Opponents

__all__ = ["crazy_eights_v0", "make_vec_env"]

MAX_ENVS = 2**20

pettingzoo.register("aec", "crazy_eights/crazy_eights-v0", crazy_eights_v0.env)
gymnasium.register("crazy_eights/CrazyEights-v0", f"{__name__}.single:CrazyEightsEnv")


def make_vec_env(
    n_envs: int,
    rules: RulesLike = "classic",
    opponent: "Opponents" = "hard",
    seed: int | None = None,
) -> "VecEnv":
    """`n_envs` games as an SB3 VecEnv. Against built-in agents it runs in compiled code."""
    require_extra("train", "make_vec_env")
    from .vector import build_vec_env

    n_envs = whole_number("n_envs", n_envs, 1, MAX_ENVS)
    return build_vec_env(n_envs, Rules.load(rules), opponent, seed)
