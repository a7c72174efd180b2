"""The move features that let one network play any rules: the rules in force, and cards' roles."""

from typing import Any, TypeAlias

from ....game.card_sets import plain_cards, whole_ranks
from ....game.cards import CARDS, CLUBS, DRAW, PASS, SUITS
from ....game.engine import hand_points, seat_after
from ....game.knowledge.belief import chance_of_none
from ....game.plumbing.bits import count, widened
from ....game.plumbing.compiled import inlined, kernel
from ....game.state import PublicState
from .forecast import sum_over

Scratch: TypeAlias = Any  # features.SCRATCH


@kernel
def describe_roles(out: Any, scratch: Scratch, before: PublicState, action: int) -> None:
    after, hand, rules = scratch.after, scratch.hand, before.rules
    _describe_rules(out, before)
    out.my_playable = count(hand & after.playable) / 3
    out.i_have_no_playable = hand & after.playable == 0
    out.draws = action == DRAW and not before.penalty
    out.passes = action == PASS
    out.takes_penalty = before.penalty / 4 if action == DRAW else 0
    out.draws_left = min(4, rules.max_draws - before.draws_this_turn) / 4
    fitting = sum_over(scratch.odds.in_stock, after.playable & rules.pack)
    out.drawn_card_fits = 2 * fitting / max(1, after.stock_size)
    out.my_points = min(2.0, hand_points(after, hand) / 100)

    _describe_effect(out.draw_two, scratch, rules.draw_two, action)
    _describe_effect(out.skip, scratch, rules.skip, action)
    _describe_effect(out.reverse, scratch, rules.reverse, action)
    _describe_effect(out.again, scratch, rules.again, action)

    # Between two players a skip gives the turn back, and so does a penalty that is not answered.
    keepers = rules.again | (rules.skip if rules.players == 2 else 0)
    _describe_run(out.sure_run, after, hand, keepers)
    _describe_run(out.likely_run, after, hand, keepers | rules.draw_two * (rules.players == 2))
    chance = scratch.odds.belief.chance[scratch.opponent]
    others = rules.with_effect & ~rules.draw_two
    for place in range(SUITS):
        in_suit = plain_cards(after, scratch.suit_order[place])
        about = out.suit[place]
        about.my_turn_keepers = count(hand & in_suit & keepers)
        about.my_draw_twos = count(hand & in_suit & rules.draw_two)
        about.my_others = count(hand & in_suit & others & ~keepers)
        about.rival_draw_twos = 2 * sum_over(chance, in_suit & rules.draw_two)
        about.rival_others = 2 * sum_over(chance, in_suit & others)

    smallest = CARDS
    for seat in range(rules.players):
        smallest = min(smallest, CARDS if seat == scratch.me else after.hand_sizes[seat])
    previous = (scratch.me - after.direction + rules.players) % rules.players
    was_next = seat_after(before, scratch.me)
    out.ahead_of_all = min(1.0, max(-1.0, (smallest - count(hand)) / 3))
    _describe_size(out.smallest_size, smallest)
    _describe_size(out.previous_size, widened(after.hand_sizes[previous]))
    is_passed_over = action < CARDS and after.mover != was_next
    _describe_size(out.passed_over_size, after.hand_sizes[was_next] if is_passed_over else CARDS)


@inlined
def _describe_rules(out: Any, public: PublicState) -> None:
    rules = public.rules
    out.inverse_players = 2 / rules.players
    out.two_players = rules.players == 2
    out.dealt = rules.hand_size / 8
    out.inverse_max_draws = 1 / rules.max_draws
    out.must_play = rules.must_play
    out.may_keep_drawn = rules.may_keep_drawn and rules.must_play
    out.reshuffle = rules.reshuffle
    out.wild_on_wild = rules.wild_on_wild
    out.blocked_by_points = rules.blocked_by_points
    out.pack = (CARDS - count(rules.pack)) / 20
    out.plays_running_out = 8 / (8 + rules.max_plays - public.plays)


@kernel
def _describe_effect(out: Any, scratch: Scratch, cards: int, action: int) -> None:
    after, hand, belief = scratch.after, scratch.hand, scratch.odds.belief
    out.in_pack = count(cards) / 8
    out.played = cards >> action & 1
    out.mine = count(hand & cards) / 2
    out.my_playable = hand & cards & after.playable != 0
    out.unseen = count(cards & ~after.pile & ~hand) / 4
    out.rival_holds = sum_over(belief.chance[scratch.opponent], cards)
    playable = cards & after.playable
    out.rival_can_play = (
        2 - 2 * chance_of_none(belief, scratch.opponent, playable) if playable else 0
    )


@kernel
def _describe_run(out: Any, after: PublicState, hand: int, keepers: int) -> None:
    """An upper bound: the cards that are linked by suit or rank, in whatever order."""
    fitting, run = after.playable, 0
    while hand & keepers & fitting & ~run:
        added = hand & keepers & fitting & ~run
        run |= added
        fitting |= whole_ranks(added) | after.rules.wild
        for suit in range(SUITS):
            fitting |= CLUBS << suit if added & CLUBS << suit else 0
    rest = hand & ~run
    left = count(rest) - (rest & fitting != 0)
    out.length = count(run) / 2
    out.inverse_left = 2 / (2 + left)
    out.goes_out = left == 0


@inlined
def _describe_size(out: Any, size: int) -> None:
    out.inverse = 3 / (2 + size)
    out.one = size == 1
    out.two = size == 2
