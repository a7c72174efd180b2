"""How well an imagined deal explains the rivals' recent choices, by a network's policy."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game import View
from ...game.cards import CARDS, NAME_SUIT
from ...game.engine import legal_actions, turn_starter
from ...game.knowledge.clues import begin_clues, slot_of_played
from ...game.knowledge.traces import TRACES, trace_event
from ...game.plumbing.compiled import entry
from ...game.plumbing.structs import Integers, Structs, copy_struct
from ...game.referee import see, step
from ...game.state import SEEN, STATE, pack_rules
from ..neural.networks import MoveNetwork
from .rival_models import MODEL_PRIORS, MODEL_WEIGHTS

_CHOICES_WEIGHED = 8
_SHARE_AT_RANDOM = 0.05  # so that any choice stays possible


class Choice(NamedTuple):
    seen: Structs  # one SEEN of the rival's, but for the hand
    traces: Structs
    candidate: int
    known_cards: int  # held then, and played since
    hidden_slots: list[int]  # held then and now, as places in today's clues


def recent_choices(view: View) -> list[Choice]:
    """None in a game that began at a position, since it cannot be replayed from a deal."""
    return [] if view.arranged else list(islice(_choices_backwards(view), _CHOICES_WEIGHED))


def likelihoods(
    network: MoveNetwork, choices: list[Choice], slot_cards: NDArray[np.int8]
) -> NDArray[np.float64]:
    """[deals, models]: the chance of the rival model, and that such rivals would have chosen so.

    A deal is a row of `slot_cards`.
    """
    chances = np.tile(MODEL_PRIORS, (len(slot_cards), 1))
    card_sets = np.left_shift(1, slot_cards, dtype=np.int64)
    for choice in choices:
        hands = choice.known_cards | card_sets[:, choice.hidden_slots].sum(axis=1)
        hands, hand_of_deal = np.unique(hands, return_inverse=True)
        seen = choice.seen.repeat(len(hands))
        _give_hands(seen, hands)
        moves, outputs, best = network.score(seen, choice.traces.repeat(len(hands)))
        sizes, starts = np.diff(moves.starts), moves.starts[:-1]
        behind = (outputs - outputs[best].repeat(sizes, axis=0)).astype(np.float64)
        weights = np.exp((behind[:, None] * MODEL_WEIGHTS).sum(axis=2))
        chosen = np.add.reduceat(weights * (moves.candidates == choice.candidate)[:, None], starts)
        policy = chosen / np.add.reduceat(weights, starts)
        policy = (1 - _SHARE_AT_RANDOM) * policy + _SHARE_AT_RANDOM / sizes[:, None]
        chances *= policy[hand_of_deal]
    return chances


def _choices_backwards(view: View) -> Iterator[Choice]:
    """The rivals' plays, newest first, found by undoing the moves on the list of clue slots."""
    history, rules = view.history, view.rules
    actions = np.array([move.action for move in history], np.int64)
    seen, traces = np.zeros(len(history), SEEN), np.zeros(len(history) + 1, TRACES)
    played_slots, states = np.zeros(len(history), np.int64), np.zeros(1, STATE)
    states["table"]["rules"] = pack_rules(rules)
    states["table"]["returned_wilds"] = view.as_seen()["table"]["returned_wilds"]
    _replay_in_public(seen, traces, played_slots, states, view.starter, actions)

    # Each slot is a card that has been played since, or (as ~place) one that is still hidden.
    slots = [~place for place in range(sum(view.hand_sizes))]
    for at in reversed(range(len(history))):
        seat, action = history[at].seat, history[at].action
        del slots[len(slots) - history[at].cards_drawn :]
        if action >= CARDS:
            continue
        slots.insert(played_slots[at], action)
        if rules.role(action) == "wild":
            action = history[at + 1].action if at + 1 < len(history) else NAME_SUIT
        elif seen[at]["table"]["draws_this_turn"] and rules.must_play:
            continue  # the one playable card, just drawn
        if seat != view.seat:
            holders = seen[at]["clues"]["holder"]
            held = [slot for slot, holder in zip(slots, holders, strict=False) if holder == seat]
            known = sum(1 << card for card in held if card >= 0)
            hidden = [~slot for slot in held if slot < 0]
            yield Choice(seen[at : at + 1], traces[at : at + 1], action, known, hidden)


@entry
def _replay_in_public(
    seen: Structs,
    traces: Structs,
    played_slots: Integers,
    states: Structs,
    starter: int,
    actions: Integers,
) -> None:
    """Tables and clues depend on no hidden card, so the engine can replay them with none."""
    state, table = states[0], states[0].table
    turn_starter(table, starter)
    begin_clues(state.clues, table)
    for at in range(len(actions)):
        see(seen[at], state, table.mover)
        if actions[at] < CARDS:
            played_slots[at] = slot_of_played(state.clues, table.mover, actions[at])
        copy_struct(traces[at + 1], traces[at])
        trace_event(traces[at + 1], table, step(state, actions[at]))


@entry
def _give_hands(seen: Structs, hands: Integers) -> None:
    for at in range(len(seen)):
        seen[at].hand, seen[at].legal = hands[at], legal_actions(seen[at].table, hands[at])
