"""Determinization: imagines the hidden cards, as a whole game that fits what one seat knows."""

from typing import Any, TypeAlias

import numpy as np

from ..card_sets import unseen_cards
from ..cards import CARDS, MAX_PLAYERS
from ..engine import shuffle_into_stock
from ..plumbing.bits import count, lowest
from ..plumbing.compiled import entry, inlined, kernel
from ..plumbing.streams import STREAM, Stream, random_below, random_bits, random_member
from ..plumbing.structs import Seeds, Structs, copy_struct, struct
from ..state import InfoState, State

Sampler: TypeAlias = Any  # a SAMPLER

SAMPLER = struct(
    unseen=np.int64,
    free=np.int64,  # unseen cards that no slot has taken
    slots=np.int64,  # the opponents' slots, narrowest first
    may_be=(np.int64, CARDS),
    clue_slot=(np.int64, CARDS),  # each one's place in the clues
    card=(np.int64, CARDS),
    slot_with=(np.int64, CARDS),  # by card
    wanted_by=(np.int64, CARDS),  # by card, while making room
    queue=(np.int64, CARDS),
)

_SWAPS_PER_SLOT = 4


def imagine_into(states: Structs, info: Structs, seeds: Seeds) -> None:
    """Fill the STATEs with equally many deals for each INFO_STATE, from the stream of its seed."""
    _imagine_all(states, info, seeds.view(STREAM).copy(), np.zeros(1, SAMPLER))


@entry
def _imagine_all(states: Structs, info: Structs, streams: Structs, samplers: Structs) -> None:
    for at in range(len(info)):
        prepare_sampler(samplers[0], info[at])
        for row in range(at * len(states) // len(info), (at + 1) * len(states) // len(info)):
            imagine(states[row], samplers[0], info[at], streams[at])
            copy_struct(states[row].clues, info[at].clues)


@kernel
def prepare_sampler(sampler: Sampler, info: InfoState) -> None:
    clues = info.clues
    sampler.unseen = unseen_cards(info.public, info.hand)
    sampler.slots = 0
    for slot in range(clues.slots):
        if clues.holder[slot] == info.seat:
            continue
        cards = clues.may_be[slot] & sampler.unseen
        place = sampler.slots
        while place > 0 and count(sampler.may_be[place - 1]) > count(cards):
            sampler.may_be[place] = sampler.may_be[place - 1]
            sampler.clue_slot[place] = sampler.clue_slot[place - 1]
            place -= 1
        sampler.may_be[place] = cards
        sampler.clue_slot[place] = slot
        sampler.slots += 1


@kernel
def imagine(state: State, sampler: Sampler, info: InfoState, stream: Stream) -> None:
    """Fill `state`, but for its clues, with one deal from a prepared sampler."""
    public, clues = info.public, info.clues
    # With one opponent the slots' sets are nested, and filling the narrowest first is uniform.
    sampler.free = sampler.unseen
    for slot in range(sampler.slots):
        choices = sampler.may_be[slot] & sampler.free
        if choices:
            _assign(sampler, slot, random_member(stream, choices))
        else:
            _make_room(sampler, slot, stream)
    if public.rules.players > 2:
        _metropolis_swaps(sampler, lowest(public.rules.pack), stream)

    copy_struct(state.public, public)
    for seat in range(MAX_PLAYERS):
        state.hands[seat] = 0
    state.hands[info.seat] = info.hand
    for slot in range(sampler.slots):
        state.hands[clues.holder[sampler.clue_slot[slot]]] |= 1 << sampler.card[slot]
    state.stream.position = random_bits(stream)
    shuffle_into_stock(state, sampler.free)


@inlined
def copy_deal(copy: State, state: State) -> None:
    """Copy all that the engine reads."""
    copy_struct(copy.public, state.public)
    copy.stream = state.stream
    for seat in range(MAX_PLAYERS):
        copy.hands[seat] = state.hands[seat]
    for place in range(CARDS):
        copy.stock[place] = state.stock[place]


@inlined
def _assign(sampler: Sampler, slot: int, card: int) -> None:
    sampler.card[slot] = card
    sampler.slot_with[card] = slot
    sampler.free &= ~(1 << card)


@kernel
def _make_room(sampler: Sampler, needy: int, stream: Stream) -> None:
    """Pass cards along a chain of slots that ends at a free card. One always exists."""
    slot = needy
    reached = head = tail = 0
    while not sampler.may_be[slot] & sampler.free:
        cards = sampler.may_be[slot] & ~reached
        reached |= cards
        while cards:
            sampler.wanted_by[lowest(cards)] = slot
            sampler.queue[tail] = sampler.slot_with[lowest(cards)]
            tail += 1
            cards &= cards - 1
        slot = sampler.queue[head]
        head += 1
    card = random_member(stream, sampler.may_be[slot] & sampler.free)
    while slot != needy:
        given_up = sampler.card[slot]
        _assign(sampler, slot, card)
        slot, card = sampler.wanted_by[given_up], given_up
    _assign(sampler, needy, card)


@kernel
def _metropolis_swaps(sampler: Sampler, first_card: int, stream: Stream) -> None:
    """Metropolis swaps, which wear away the bias from filling several opponents' slots in order."""
    for _ in range(_SWAPS_PER_SLOT * sampler.slots):
        slot = random_below(stream, sampler.slots)
        old = sampler.card[slot]
        new = first_card + random_below(stream, CARDS - first_card)
        if not sampler.may_be[slot] >> new & 1:
            continue
        if sampler.free >> new & 1:
            sampler.free |= 1 << old
            _assign(sampler, slot, new)
        elif sampler.may_be[sampler.slot_with[new]] >> old & 1:
            _assign(sampler, sampler.slot_with[new], old)
            _assign(sampler, slot, new)
