"""The batched environment, and its PettingZoo, Gymnasium and Stable-Baselines3 relatives.

Importing this registers the PettingZoo id.
"""

from typing import TYPE_CHECKING, Any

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


def make_vec_env(
    n_envs: int,
    rules: RulesLike = "classic",
    opponent: Opponents = DEFAULT_OPPONENT,
    seed: int | None = None,
    **options: Any,
) -> "CrazyEightsVecEnv":
    """Make a Stable-Baselines3 VecEnv of `n_envs` games, in which you play one seat.

    Args:
        n_envs: The number of games that are played side by side.
        rules: A preset's name, a TOML file, a mapping or a `Rules`.
        opponent: An agent, a list of equally likely ones, or a mapping from agents to weights.
        seed: Decides the deals. A model's own `seed` replaces it.
        options: `reward`, `render_mode`, or single rules such as `players=3`.
    """
    require_extra("train", "make_vec_env")
    from .sb3_vector import CrazyEightsVecEnv

    return CrazyEightsVecEnv(n_envs, rules, opponent, seed, **options)
