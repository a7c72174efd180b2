"""The sampler that Expert uses, for other people's search agents."""

import numpy as np
from numpy.typing import NDArray

from .cards import CARDS
from .game import Game
from .knowledge.sampler import SAMPLER, imagine, prepare_sampler
from .plumbing.compiled import entry
from .plumbing.errors import InputError, whole_number
from .plumbing.streams import STREAM, Purpose, derive_seed
from .plumbing.structs import Structs, copy_struct
from .state import STATE
from .view import View

MAX_DEALS = 100_000


def imagine_deals(view: View, count: int, seed: int | None = None) -> list[Game]:
    """Games that can be played on, drawn about uniformly from those that fit all of `view`."""
    if not isinstance(view, View):
        raise InputError(f"imagine_deals takes a View, not a {type(view).__name__}")
    count = whole_number("count", count, 1, MAX_DEALS)
    states, _ = imagine_states(view, count, derive_seed(seed, Purpose.AGENT))
    return [
        Game._from_parts(view.rules, states[row : row + 1], view._events, "imagined")
        for row in range(count)
    ]


def imagine_states(view: View, count: int, seed: int) -> tuple[Structs, NDArray[np.int8]]:
    """The deals as STATE structs, and [count, CARDS]: the card in each rival's clue slot."""
    states, slot_cards = np.zeros(count, STATE), np.zeros((count, CARDS), np.int8)
    streams = np.array([(seed,)], STREAM)
    _imagine_all(states, slot_cards, view.as_seen(), np.zeros(1, SAMPLER), streams)
    return states, slot_cards


@entry
def _imagine_all(
    states: Structs,
    slot_cards: NDArray[np.int8],
    seen: Structs,
    samplers: Structs,
    streams: Structs,
) -> None:
    sampler = samplers[0]
    prepare_sampler(sampler, seen[0])
    for row in range(len(states)):
        imagine(states[row], sampler, seen[0], streams[0])
        copy_struct(states[row].clues, seen[0].clues)
        for slot in range(sampler.slots):
            slot_cards[row, sampler.clue_slot[slot]] = sampler.card[slot]
