"""How well an imagined deal explains the rivals' recent choices, by a network's policy."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..game import View
from ..game.cards import CARDS, EIGHTS, NAME_SUIT
from ..game.clues import open_clues, slot_of_played
from ..game.compiled import entry
from ..game.engine import open_table
from ..game.referee import step
from ..game.state import STATE, Records
from .networks import MoveNetwork
from .styles import STYLE_PRIORS, STYLE_WEIGHTS

_CHOICES_WEIGHED = 8
_SHARE_AT_RANDOM = 0.05  # so that any choice stays possible


class Choice(NamedTuple):
    position: Records  # one STATE, of which only the public part is true
    seat: int
    candidate: int
    known_cards: int  # held then, and played since
    hidden_slots: list[int]  # held then and now, as places in today's clues


def recent_choices(view: View) -> list[Choice]:
    return list(islice(_choices_backwards(view), _CHOICES_WEIGHED))


def likelihoods(
    network: MoveNetwork, choices: list[Choice], slot_cards: NDArray[np.int8]
) -> NDArray[np.float64]:
    """[deals, styles]: the chance of the style, and that its rivals would have chosen so.

    A deal is a row of `slot_cards`.
    """
    chances = np.tile(STYLE_PRIORS, (len(slot_cards), 1))
    card_sets = np.left_shift(1, slot_cards, dtype=np.int64)
    for choice in choices:
        hands = choice.known_cards | card_sets[:, choice.hidden_slots].sum(axis=1)
        hands, hand_of_deal = np.unique(hands, return_inverse=True)
        states = choice.position.repeat(len(hands))
        states["hands"][:, choice.seat] = hands
        moves, outputs, best = network.score(states, np.arange(len(hands)))
        sizes, starts = np.diff(moves.starts), moves.starts[:-1]
        behind = (outputs - outputs[best].repeat(sizes, axis=0)).astype(np.float64)
        weights = np.exp((behind[:, None] * STYLE_WEIGHTS).sum(axis=2))
        chosen = np.add.reduceat(weights * (moves.candidates == choice.candidate)[:, None], starts)
        policy = chosen / np.add.reduceat(weights, starts)
        policy = (1 - _SHARE_AT_RANDOM) * policy + _SHARE_AT_RANDOM / sizes[:, None]
        chances *= policy[hand_of_deal]
    return chances


def _choices_backwards(view: View) -> Iterator[Choice]:
    """The rivals' plays, newest first, found by undoing the moves on the list of clue slots."""
    history = view.history
    actions = np.array([move.action for move in history], np.int64)
    positions, played_slots = np.zeros(len(history) + 1, STATE), np.zeros(len(history), np.int64)
    positions[0] = view.as_states()[0]
    _replay_in_public(positions, played_slots, view.starter, actions)

    # Each slot is a card that has been played since, or (as ~place) one that is still hidden.
    slots = [~place for place in range(sum(view.hand_sizes))]
    for at in reversed(range(len(history))):
        seat, action = history[at].seat, history[at].action
        del slots[len(slots) - history[at].cards_drawn :]
        if action >= CARDS:
            continue
        slots.insert(played_slots[at], action)
        if EIGHTS >> action & 1:
            action = history[at + 1].action if at + 1 < len(history) else NAME_SUIT
        elif positions[at]["table"]["draws_this_turn"] and view.rules.must_play:
            continue  # the one playable card, just drawn
        if seat != view.seat:
            holders = positions[at]["clues"]["holder"]
            held = [slot for slot, holder in zip(slots, holders, strict=False) if holder == seat]
            known = sum(1 << card for card in held if card >= 0)
            hidden = [~slot for slot in held if slot < 0]
            yield Choice(positions[at : at + 1], seat, action, known, hidden)


@entry
def _replay_in_public(
    positions: Records, played_slots: Records, starter: int, actions: Records
) -> None:
    """Tables and clues depend on no hidden card, so the engine can replay them with none."""
    open_table(positions[0].table, starter)
    open_clues(positions[0].clues, positions[0].table)
    for at in range(len(actions)):
        if actions[at] < CARDS:
            before = positions[at]
            played_slots[at] = slot_of_played(before.clues, before.table.mover, actions[at])
        positions[at + 1] = positions[at]
        step(positions[at + 1], actions[at])
