"""Describes each candidate move's afterstate, for the network that scores moves.

Suits are interchangeable, and so are ranks of one role. So nothing here names a suit or a rank:
the move's own suit comes first, the others follow by length, and ranks count by what they match.
"""

from typing import Any, TypeAlias

import numpy as np

from ....game import Rules, View, Views
from ....game.card_sets import plain_cards, rank_cards, unseen_cards, whole_ranks
from ....game.cards import ACTIONS, CARDS, DRAW, NAME_SUIT, PASS, RANKS, SUITS
from ....game.engine import hand_points, preview, seat_after
from ....game.knowledge.belief import chance_of_none
from ....game.knowledge.opponent_history import CHOICE_KINDS, OpponentHistory
from ....game.plumbing.bits import count, lowest, widened
from ....game.plumbing.compiled import entry, inlined, kernel
from ....game.plumbing.structs import (
    Flags,
    Floats,
    Integers,
    Structs,
    copy_struct,
    new_structs,
    struct,
    view_as_struct,
)
from ....game.rules import RulesLike
from ....game.state import PUBLIC_STATE, PublicState
from ....game.views import masks_of
from ...candidates import NO_ACTION
from ...protocols import check_turns
from ..choices import Choices, choices_of
from ..recipe import Recipe
from .columns import ENDING, NEAR, NEAR_WIDTH, ROLES, Blocks, layout_of, names_of, width_of
from .endings import describe_ending
from .far_opponents import CHAIN, describe_far_opponents, link_opponents
from .forecast import ANSWER, ODDS, foresee_answer, sum_over, weigh_odds
from .roles import describe_roles

Scratch: TypeAlias = Any  # a SCRATCH
SCRATCH = struct(
    odds=ODDS,  # where the unseen cards are
    chain=CHAIN,  # what the further opponents do with each suit
    after=PUBLIC_STATE,  # this and the rest are about one candidate: its afterstate
    answer=ANSWER,  # what the next player will do there
    me=np.int64,  # the mover's seat
    opponent=np.int64,  # the seat that answers it
    hand=np.int64,  # the cards that the mover keeps
    suit_order=(np.int64, SUITS),  # the suit at each place in the features
)


def feature_names(rules: RulesLike) -> list[str]:
    """A name for each column of the move features under these rules."""
    return names_of(Recipe.current(Rules.load(rules)).features)


def candidate_features(views: Views) -> tuple[Floats, Flags]:
    """The features of all candidates, [candidates, width], and the candidates' mask, [n, 58].

    The rows are in the order of `mask.nonzero()`. A wild card is four candidates, which have the
    places of the actions that name their suits.
    """
    check_turns(views)
    choices, features = describe_moves(views, Recipe.current(views.rules).features)
    return features, masks_of(choices.sets)


def move_features(views: Views) -> tuple[Floats, Integers]:
    """Describe each legal move of each view by the champion's inputs, padded to one shape.

    Returns:
        The features, [n, slots, width], and their actions, [n, slots]. A wild card takes four
        slots with one action. An unused slot has the action -1.
    """
    check_turns(views)
    recipe = Recipe.current(views.rules)
    choices, packed = describe_moves(views, recipe.features)
    sizes = np.diff(choices.starts)
    slots = ACTIONS if recipe.any_rules else _most_candidates(views.rules)
    used = np.arange(sizes.max(initial=slots)) < sizes[:, None]
    features = np.zeros((*used.shape, packed.shape[1]), np.float32)
    actions = np.full(used.shape, NO_ACTION)
    features[used], actions[used] = packed, choices.actions
    return features, actions


def _most_candidates(rules: Rules) -> int:
    cards = max(len(rules.pack_ranks) + SUITS - 2, SUITS * len(rules.draw_two))
    if rules.starter_eight == "wild":
        cards = max(cards, rules.hand_size if rules.must_play else len(rules.pack))
    return cards + SUITS + 1


def describe_moves(views: View | Views, blocks: Blocks) -> tuple[Choices, Floats]:
    """The candidates, and their features: [candidates, width]."""
    info = views.info_states()
    past = views.opponent_histories()
    choices = choices_of(info, as_candidates=True)
    features = np.empty((len(choices.candidates), width_of(blocks)), np.float32)
    _describe_all(
        choices.starts,
        choices.candidates,
        choices.actions,
        features,
        info,
        past,
        new_structs(1, SCRATCH),
        *layout_of(blocks),
    )
    return choices, features


@entry
def _describe_all(
    starts: Integers,
    candidates: Integers,
    actions: Integers,
    features: Floats,
    infos: Structs,
    pasts: Structs,
    scratches: Structs,
    far_opponents: int,
    far_at: int | None,
    roles_at: int | None,
    ending_at: int | None,
) -> None:
    scratch = scratches[0]
    for decision in range(len(infos)):
        info, past = infos[decision], pasts[decision]
        public = info.public
        hand = info.hand
        weigh_odds(scratch.odds, public, info.clues, hand)
        _prepare_further_blocks(scratch, public, far_at)
        for at in range(starts[decision], starts[decision + 1]):
            row, candidate = features[at], candidates[at]
            _look_ahead(scratch, public, hand, actions[at], candidate)
            _describe_suits(view_as_struct(row, NEAR), scratch, past)
            _describe_table(view_as_struct(row, NEAR), scratch, candidate)
            for column in range(np.uint64(NEAR_WIDTH), np.uint64(len(row))):
                row[column] = 0  # for what does not apply at this table
            _describe_further_blocks(
                row, scratch, public, past, actions[at], far_opponents, far_at, roles_at, ending_at
            )


# Numba does not even compile a block that starts at None, if a kernel tests its own argument.
@inlined
def _prepare_further_blocks(scratch: Scratch, public: PublicState, far_at: int | None) -> None:
    if far_at is not None and public.rules.players > 2:
        link_opponents(scratch.chain, scratch.odds, public)


@inlined
def _describe_further_blocks(
    row: Floats,
    scratch: Scratch,
    public: PublicState,
    past: OpponentHistory,
    action: int,
    far_opponents: int,
    far_at: int | None,
    roles_at: int | None,
    ending_at: int | None,
) -> None:
    if far_at is not None and public.rules.players > 2:
        describe_far_opponents(row[far_at:], far_opponents, scratch, past)
    if roles_at is not None:
        describe_roles(view_as_struct(row[roles_at:], ROLES), scratch, public, action)
    if ending_at is not None:
        describe_ending(view_as_struct(row[ending_at:], ENDING), scratch, action)


@kernel
def _look_ahead(
    scratch: Scratch, public: PublicState, hand: int, action: int, candidate: int
) -> None:
    copy_struct(scratch.after, public)
    after = scratch.after
    preview(after, action)
    if action != candidate:
        preview(after, candidate)
    scratch.me = public.mover
    scratch.opponent = (
        seat_after(after, public.mover) if after.mover == public.mover else after.mover
    )
    scratch.hand = hand & ~(1 << action) if action < CARDS else hand
    foresee_answer(scratch.answer, scratch.odds, after, scratch.opponent, scratch.hand)

    order = scratch.suit_order
    order[0] = max(after.suit, 0)
    placed = 1
    for suit in range(SUITS):
        if suit != order[0]:
            place = placed
            while place > 1 and _length(scratch, order[place - 1]) < _length(scratch, suit):
                order[place] = order[place - 1]
                place -= 1
            order[place] = suit
            placed += 1


@inlined
def _length(scratch: Scratch, suit: int) -> float:
    """My cards in the suit, with the opponent's to break ties."""
    mine = count(scratch.hand & plain_cards(scratch.after, suit))
    return RANKS * mine - scratch.odds.held[scratch.opponent, suit]


@kernel
def _describe_suits(near: Any, scratch: Scratch, past: OpponentHistory) -> None:
    after, odds, opponent = scratch.after, scratch.odds, scratch.opponent
    chance = odds.belief.chance[opponent]
    plain = scratch.hand & ~after.rules.wild
    for place in range(SUITS):
        suit = scratch.suit_order[place]
        in_suit = plain_cards(after, suit)
        mine = plain & in_suit
        held = odds.held[opponent, suit]
        stocked = odds.stocked[suit]
        same_rank = rank_cards(after.top) & in_suit
        bridges = whole_ranks(plain & ~in_suit) & in_suit
        held_bridges = sum_over(chance, bridges)
        safest, safe_cards = 0.0, 0.0  # mine, on whose rank the opponent cannot leave it
        cards = mine
        while cards:
            safety = max(0.0, 1 - odds.lets_opponent_switch[lowest(cards)])
            safest = max(safest, safety)
            safe_cards = safe_cards + safety
            cards &= cards - 1

        out = near.suit[place]
        out.mine = count(mine) / 3
        out.i_have_none = mine == 0
        out.i_have_one = count(mine) == 1
        out.unseen = count(unseen_cards(after, scratch.hand) & in_suit) / 6
        out.rival_holds = held / 2
        out.rival_void = odds.void[opponent, suit]
        out.share_of_stock = 3 * stocked / (after.stock_size + 1)
        out.not_in_stock = max(0.0, 1 - stocked)
        out.share_of_pile = 3 * count(after.pile & in_suit) / (count(after.pile) + 1)
        out.i_match_top = plain & same_rank != 0
        out.rival_matches_top = 2 * sum_over(chance, same_rank)
        out.my_bridges = count(mine & bridges) / 2
        out.rival_bridge_share = held_bridges / (held + 0.01)
        out.rival_non_bridges = (held - held_bridges) / 2
        out.stock_bridge_share = sum_over(odds.in_stock, bridges) / (stocked + 0.01)
        out.my_safest = safest
        out.my_safe_cards = safe_cards / 2
        out.best_stopper = scratch.answer.my_best_stopper[suit]
        out.safe_lead = min(1.0, max(-1.0, safe_cards - held)) / 2
        out.rival_answers_in = 2 * scratch.answer.suit[suit]
        out.my_draws = _squash(odds.my_draws[suit])
        out.rival_was_stuck_on = after.stuck_suit[opponent] == suit
        out.i_was_stuck_on = after.stuck_suit[scratch.me] == suit
        out.i_seem_void = 1 / (1 + odds.my_slots[suit])
        for kind in range(CHOICE_KINDS):
            out.rival_choices[kind] = past.choices[opponent, suit, kind]


@kernel
def _describe_table(near: Any, scratch: Scratch, candidate: int) -> None:
    after = scratch.after
    answer = scratch.answer
    hand = scratch.hand
    opponent = scratch.opponent
    out = near.table
    belief = scratch.odds.belief
    rules = after.rules
    wild = after.rules.wild
    _describe_size(near.my_size, count(hand))
    _describe_size(near.rival_size, widened(after.hand_sizes[opponent]))
    out.my_wilds = count(hand & wild) / 2
    out.i_have_wild = hand & wild != 0
    out.inverse_plain_cards = 1 / (1 + count(hand & ~wild))
    out.my_ranks = count(whole_ranks(hand & ~wild)) / (SUITS * 6)
    out.rival_wilds = sum_over(belief.chance[opponent], wild)
    out.rival_no_wild = chance_of_none(belief, opponent, wild)
    out.stock_wilds = sum_over(scratch.odds.in_stock, wild) / 2
    out.pile_wilds = count(after.pile & wild) / 2
    out.rival_stuck = answer.stuck
    out.rival_no_plain_card = answer.no_plain_card
    out.rival_lacks_rank = chance_of_none(belief, opponent, rank_cards(after.top) & ~wild)
    out.rival_draws = _squash(answer.draws)
    out.rival_expected_draws = answer.stuck * answer.draws / 6
    out.stock_runs_dry = answer.stuck * answer.stock_runs_dry
    out.rival_draws_wild = 2 * answer.draws_wild
    out.i_follow_held = answer.i_follow_held
    out.i_follow_drawn = answer.i_follow_drawn
    out.rival_can_stop_me = answer.can_stop_me
    out.i_stop_them_next = answer.i_stop_them_next
    out.my_draws = answer.my_draws / 3
    out.my_draws_without_wild = 0 if hand & wild else answer.my_draws / 3
    out.stock = after.stock_size / 26
    out.inverse_stock = 3 / (3 + after.stock_size)
    out.stock_empty = after.stock_size == 0
    out.pile = count(after.pile) / 26
    out.inverse_pile = 2 / (1 + count(after.pile))
    out.reshuffled = after.reshuffles > 0
    out.cards_behind = min(1.0, max(-1.0, (count(hand) - after.hand_sizes[opponent] + 0.5) / 3))
    out.names_suit = candidate >= NAME_SUIT
    out.draws_or_passes = (candidate == DRAW) - (candidate == PASS)
    out.penalty = after.penalty / 4
    out.i_move_again = after.mover == scratch.me
    out.my_draw_twos = count(hand & rules.draw_two) / 2
    points_can_decide = rules.blocked_by_points and not rules.reshuffle
    out.my_points = hand_points(after, hand) / 100 if points_can_decide else 0


@inlined
def _describe_size(out: Any, size: int) -> None:
    out.cards = size / 8
    out.inverse = 3 / (2 + size)
    out.at_most_one = size <= 1
    out.two = size == 2
    out.three = size == 3


@inlined
def _squash(draws: float) -> float:
    return 2 * draws / (draws + 4)
