"""The move features for games that may end blocked: how soon, and who would win then."""

from typing import Any, TypeAlias

from ....game.card_sets import unseen_cards
from ....game.cards import CARDS, SUITS
from ....game.engine import hand_points
from ....game.plumbing.bits import count, lowest
from ....game.plumbing.compiled import kernel

Scratch: TypeAlias = Any  # features.SCRATCH

_POINTS_A_CARD = 8  # about, so that a lead in points is on the scale of one in cards


@kernel
def describe_ending(out: Any, scratch: Scratch, action: int) -> None:
    after, hand, rules = scratch.after, scratch.hand, scratch.after.rules
    plays_left = rules.max_plays - after.plays - (action < CARDS)
    rounds_left = (plays_left - (after.mover == scratch.me) * (1 - rules.players)) / rules.players
    by_plays = 3 / (3 + rounds_left) if rounds_left < 30 else 0
    by_stock = 0 if rules.reshuffle else 4 / (4 + after.stock_size)
    out.plays_near = 2 * by_plays
    out.stock_near = 2 * by_stock
    out.last_play = plays_left == 0
    out.no_more_turns = rounds_left < 1
    out.one_more_turn = 1 <= rounds_left < 2
    out.passes = 2 * after.passes_in_a_row / rules.players

    near = 2 * max(by_plays, by_stock)
    if not near:
        return
    mine = _deciding_count(scratch, scratch.me)
    lowest_count, fewest_cards, ahead, level = 1e9, CARDS, 0, 0
    for seat in range(rules.players):
        if seat != scratch.me:
            theirs = _deciding_count(scratch, seat)
            lowest_count = min(lowest_count, theirs)
            fewest_cards = min(fewest_cards, after.hand_sizes[seat])
            ahead += theirs < mine
            level += theirs == mine
    out.i_cannot_go_out = count(hand) > rounds_left
    out.they_cannot_go_out = fewest_cards > rounds_left + 1
    out.my_count = near * min(3.0, mine / 3)
    out.lead = near * min(1.0, max(-1.0, (lowest_count - mine) / 2))
    out.lead_over_next = near * min(
        1.0, max(-1.0, (_deciding_count(scratch, scratch.opponent) - mine) / 3)
    )
    out.share_if_blocked = near * (not ahead) / (1 + level)
    out.rivals_ahead = near * ahead / (rules.players - 1)
    out.my_wilds = near * count(hand & rules.wild) / 2


@kernel
def _deciding_count(scratch: Scratch, seat: int) -> float:
    """In cards, and expected where the hand is hidden."""
    after, hand = scratch.after, scratch.hand
    if not after.rules.blocked_by_points:
        return count(hand) if seat == scratch.me else after.hand_sizes[seat]
    if seat == scratch.me:
        return hand_points(after, hand) / _POINTS_A_CARD
    cards, points = unseen_cards(after, hand), 0.0
    while cards:
        card = lowest(cards)
        points += scratch.odds.belief.chance[seat, card] * after.rules.points[card // SUITS]
        cards &= cards - 1
    return points / _POINTS_A_CARD
