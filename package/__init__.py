"""Crazy Eights as a reinforcement-learning problem. Its parts are the subpackages.

Importing it registers the Gymnasium id `crazy_eights/CrazyEights-v0`.
"""

from importlib.metadata import version

import gymnasium

__version__ = version("crazy-eights")

gymnasium.register(
    "crazy_eights/CrazyEights-v0",
    "crazy_eights.envs.single:CrazyEightsEnv",
    vector_entry_point="crazy_eights.envs.gym_vector:CrazyEightsVectorEnv",
    # The env checks its own calls. These two wrappers would hide its methods.
    order_enforce=False,
    disable_env_checker=True,
)
