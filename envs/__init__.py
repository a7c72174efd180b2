"""The batched environment, and its PettingZoo, Gymnasium and Stable-Baselines3 relatives.

Importing this registers both ids.
"""

from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from ..game.plumbing.errors import require_extra
from ..game.rules import RulesLike
from . import crazy_eights_v0
from .batch import BatchEnv
from .opponents import DEFAULT_OPPONENT, Opponents

if TYPE_CHECKING:
    from .sb3_vector import CrazyEightsVecEnv

__all__ = ["BatchEnv", "crazy_eights_v0", "make_vec_env"]

if hasattr(pettingzoo, "register"):  # from 1.27 on
    pettingzoo.register("aec", "crazy_eights/crazy_eights-v0", crazy_eights_v0.env)
gymnasium.register(
    "crazy_eights/CrazyEights-v0",
    f"{__name__}.single:CrazyEightsEnv",
    vector_entry_point=f"{__name__}.gym_vector:CrazyEightsVectorEnv",
)


def make_vec_env(
    n_envs: int,
    rules: RulesLike = "classic",
    opponent: Opponents = DEFAULT_OPPONENT,
    seed: int | None = None,
    **options: Any,
) -> "CrazyEightsVecEnv":
    """`n_envs` games as an SB3 VecEnv. `options` are `reward`, `render_mode` or rules to change."""
    require_extra("train", "make_vec_env")
    from .sb3_vector import CrazyEightsVecEnv

    return CrazyEightsVecEnv(n_envs, rules, opponent, seed, **options)
