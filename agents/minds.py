"""All that a level keeps for one seat in one game."""

from typing import Any, TypeAlias

import numpy as np

from ..game.state import STREAM, record

Mind: TypeAlias = Any

NO_LEVEL, EASY, MEDIUM, HARD, EXPERT = range(5)
# Keeps an agent and a game that are given the same seed off the same stream.
AGENT_STREAM = np.uint64(0xD1B54A32D192ED03)

MIND = record(
    stream=STREAM,
    level=np.int32,
    deals=np.int32,
    planned_suit=np.int32,  # Expert picks an 8 and its suit together
    planned_for=np.int32,  # the number of that play
)
