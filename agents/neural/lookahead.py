"""The move features that look ahead: perfect-information Monte Carlo search (Long et al., 2010).

Late in a game the opponent's hand is all but known, and the result turns on runs of single cards
that no summary of the hands shows. So there each candidate is searched by alpha-beta in a few
determinizations. The search is on a quick model of the game: two players, who draw until they can
play, and cards without effects. The network learns how far to believe it.
"""

from typing import Any, TypeAlias

import numpy as np

from ...game.card_sets import unseen_cards, whole_ranks
from ...game.cards import CLUBS, SUITS
from ...game.engine import playable_on
from ...game.knowledge.sampler import SAMPLER, fill_slots, prepare_sampler
from ...game.plumbing.bits import count, lowest
from ...game.plumbing.compiled import inlined, kernel
from ...game.plumbing.streams import STREAM, child_seed, random_bits
from ...game.plumbing.structs import struct
from ...game.state import InfoState, PublicState

Tree: TypeAlias = Any  # a TREE

_LATE_STOCK = 10  # cards; earlier, the same time shows far less
_PLIES, _PLIES_FOR_A_DRAW = 14, 2
_FEWEST_DEALS, _MOST_DEALS, _ENOUGH_NODES = 2, 12, 160  # for a candidate
_BITS_OF_A_PLACE, _MIXER = 6, np.uint64(0x9E3779B97F4A7C15)

# A value is the inverse tanh of a reward. These are rounded from a fit to self-play's results.
WIN = 3.0
_WILD_PER_CARD, _WILD = 1.6, 0.1
_MUST_PLAY_WILD, _MUST_DRAW, _DRAWS_WILD, _DRAWN_CARD = -0.25, -0.1, 0.25, 0.5
_VALUE_STEP = 0.25  # more ties give more cut-offs

TREE = struct(
    sampler=SAMPLER,
    stream=STREAM,  # for the deals
    deals=np.int64,  # how many this decision has so far; all its candidates share them
    hands=(np.int64, _MOST_DEALS),  # the opponent's, in each deal
    seeds=(np.uint64, _MOST_DEALS),  # for the order of each deal's stock
    seed=np.uint64,  # that of the deal being searched
    nodes=np.int64,  # searched for this candidate
)


@kernel
def describe_lookahead(
    out: Any, tree: Tree, info: InfoState, after: PublicState, kept: int
) -> None:
    """For a candidate that leaves the mover with `kept`. It stays zero where none is searched."""
    if not _is_worth_searching(info, kept):
        return
    tree.nodes = deals = wins = losses = 0
    rewards = 0.0
    while deals < _FEWEST_DEALS or (deals < _MOST_DEALS and tree.nodes <= _ENOUGH_NODES):
        if deals == tree.deals:
            _imagine_another(tree, info)
        theirs, tree.seed = tree.hands[deals], tree.seeds[deals]
        stock, plies = unseen_cards(after, kept) & ~theirs, np.int64(_PLIES)
        cards = theirs, kept, stock, after.pile, after.top, after.suit
        value = -negamax(tree, after, *cards, plies, np.float64(-WIN), np.float64(WIN))
        rewards, wins, losses = (
            rewards + np.tanh(value),
            wins + (value == WIN),
            losses + (value == -WIN),
        )
        deals += 1
    out.searched, out.sureness = 1, np.sqrt(deals) / 2
    out.reward, out.wins, out.losses = 2 * rewards / deals, 2 * wins / deals, 2 * losses / deals


@inlined
def _is_worth_searching(info: InfoState, kept: int) -> bool:
    public, wild = info.public, info.public.rules.wild
    played, plain, held = info.hand ^ kept, info.hand & ~wild, public.hand_sizes[1 - info.seat] + 0
    if played & wild and not _may_need_wild(plain & public.playable, plain, held):
        return False
    is_late = public.reshuffles > 0 or public.stock_size <= _LATE_STOCK
    ends_turn = kept != 0 and (played != 0 or public.naming_suit)
    return is_late and ends_turn and _may_go_out(count(kept), held, _PLIES)


@kernel
def _imagine_another(tree: Tree, info: InfoState) -> None:
    """The seed is what the mover sees, so that a position always has the same features."""
    if not tree.deals:
        prepare_sampler(tree.sampler, info)
        tree.stream.position = child_seed(np.uint64(info.hand), info.public.pile)
    fill_slots(tree.sampler, info, tree.stream)
    tree.hands[tree.deals] = tree.sampler.unseen & ~tree.sampler.free
    tree.seeds[tree.deals] = random_bits(tree.stream)
    tree.deals += 1


@kernel
def negamax(
    tree: Tree,
    public: PublicState,
    mine: int,
    theirs: int,
    stock: int,
    pile: int,
    top: int,
    suit: int,
    plies: int,
    alpha: float,
    beta: float,
) -> float:
    """The value for the player who is to move. Of `public`, only the rules are read."""
    tree.nodes += 1
    rules, playable, under_top = public.rules, playable_on(public, top, suit), pile ^ 1 << top
    if mine & playable and count(mine) == 1:
        return WIN
    can_answer = (mine | stock | under_top * rules.reshuffle) & playable
    if not (can_answer and _may_go_out(count(mine), count(theirs), plies)):
        value = _leaf_value(rules.wild, mine, theirs, stock, under_top, playable)
        return _VALUE_STEP * np.rint(value / _VALUE_STEP)

    if not mine & playable:
        if not stock & playable:
            mine, stock, pile = mine | stock, under_top, 1 << top
        drawn = drawn_until(stock & playable, stock, tree.seed)
        stock, mine, plies = stock ^ drawn, mine | drawn, plies - _PLIES_FOR_A_DRAW

    # Cards of a rank that they lack come first, and of those one for each suit is enough.
    plain, wild = mine & playable & ~rules.wild, mine & playable & rules.wild
    safe = plain & ~whole_ranks(theirs)
    suits_left = SUITS if wild and _may_need_wild(plain, mine & ~wild, count(theirs)) else 0
    while alpha < beta and (plain or suits_left):
        if plain:
            card = lowest(safe & plain or plain)
            suit = card % SUITS
            plain &= ~(1 << card | safe & CLUBS << suit)
        else:
            suits_left -= 1
            card, suit = lowest(wild), suits_left
        after = theirs, mine ^ 1 << card, stock, pile | 1 << card, card, suit
        alpha = max(alpha, -negamax(tree, public, *after, plies - 1, -beta, -alpha))
    return alpha


@inlined
def drawn_until(outs: int, stock: int, seed: Any) -> int:
    """The stock's cards down to the first of `outs`, found without a branch for each card.

    Each random word gives one bit of every card's place, so all lines draw in the same order.
    """
    drawn = 0
    for _ in range(_BITS_OF_A_PLACE):
        seed = (seed ^ seed >> np.uint64(32)) * _MIXER
        earlier = stock & np.int64(seed >> np.uint64(12))
        drawn, stock = (drawn, earlier) if outs & earlier else (drawn | earlier, stock ^ earlier)
        outs &= stock
    return drawn | outs & -outs


@inlined
def _may_go_out(cards: int, others_cards: int, plies: int) -> bool:
    return min(cards, others_cards) <= plies // 2


@inlined
def _may_need_wild(playable_plain: int, plain: int, others_cards: int) -> bool:
    return not playable_plain or count(plain) <= 1 or others_cards == 1


@inlined
def _leaf_value(
    wild: int, mine: int, theirs: int, stock: int, under_top: int, playable: int
) -> float:
    theirs_is_worth = _worth(count(theirs), count(theirs & wild))
    if mine & playable:
        forced = 0.0 if mine & playable & ~wild else _MUST_PLAY_WILD
        return _worth(count(mine), count(mine & wild)) + forced - theirs_is_worth
    source = stock if stock & playable else under_top
    outs = count(source & playable)
    kept = (count(source) + 1) / (outs + 1) - 1 + count(stock & ~source)
    by_drawing = _MUST_DRAW + _DRAWS_WILD * count(source & wild) / max(1, outs)
    return 1 / (count(mine) + _DRAWN_CARD * kept) + by_drawing - theirs_is_worth


@inlined
def _worth(cards: int, wilds: int) -> float:
    return (1 + _WILD_PER_CARD * wilds) / cards + _WILD * wilds
