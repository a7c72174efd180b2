"""The sampler that Expert uses, for other people's search agents."""

import numpy as np

from .game import Game
from .knowledge.sampler import imagine_into
from .plumbing.errors import InputError, whole_number
from .plumbing.streams import Purpose, derive_seed
from .state import STATE
from .view import View

MAX_DEALS = 100_000


def imagine_deals(view: View, count: int, seed: int | None = None) -> list[Game]:
    """Deal the hidden cards in ways that fit all that a seat knows, each about as likely.

    Args:
        view: What the seat knows.
        count: The number of deals.
        seed: The same seed gives the same deals.

    Returns:
        A `Game` for each deal, which can be played on.
    """
    if not isinstance(view, View):
        raise InputError(f"imagine_deals takes a View, not a {type(view).__name__}")
    count = whole_number("count", count, 1, MAX_DEALS)
    states = np.zeros(count, STATE)
    imagine_into(
        states, view.info_states(), np.array([derive_seed(seed, Purpose.AGENT)], np.uint64)
    )
    return [
        Game._from_parts(view.rules, states[row : row + 1], view._events, "imagined")
        for row in range(count)
    ]
