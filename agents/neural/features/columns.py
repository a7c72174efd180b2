"""The names and the order of the move features.

A row is a run of named blocks: the mover and the next player; each further opponent and the way
back to the mover; the rules and roles; and blocked endings. A checkpoint names the blocks that its
network reads. So a block never changes once it is released, and new columns get a new block.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from ....game import Rules
from ....game.cards import MAX_PLAYERS, SUITS
from ....game.knowledge.opponent_history import CHOICE_KINDS, CHOICE_NAMES
from ....game.plumbing.structs import struct
from ....game.rules import EFFECTS

FEATURES_VERSION = 2  # version 1 has only the first two blocks


def _block(names: str, **parts: Any) -> np.dtype[np.void]:
    """Numbers with these names, then the parts that have a structure of their own."""
    return struct(**dict.fromkeys(names.split(), np.float32), **parts)


_CHOICES = (np.float32, CHOICE_KINDS)
_SIZE = _block("cards inverse at_most_one two three")

# A column's "rival" is the opponent who answers the move. A bridge is a card on which I can leave
# its suit.
_SUIT = _block(
    """mine i_have_none i_have_one unseen rival_holds rival_void share_of_stock not_in_stock
    share_of_pile i_match_top rival_matches_top my_bridges rival_bridge_share rival_non_bridges
    stock_bridge_share my_safest my_safe_cards best_stopper safe_lead rival_answers_in my_draws
    rival_was_stuck_on i_was_stuck_on i_seem_void""",
    rival_choices=_CHOICES,
)
NEAR = struct(
    suit=(_SUIT, SUITS),
    my_size=_SIZE,
    rival_size=_SIZE,
    table=_block(
        """my_wilds i_have_wild inverse_plain_cards my_ranks rival_wilds rival_no_wild stock_wilds
        pile_wilds rival_stuck rival_no_plain_card rival_lacks_rank rival_draws
        rival_expected_draws stock_runs_dry rival_draws_wild i_follow_held i_follow_drawn
        rival_can_stop_me i_stop_them_next my_draws my_draws_without_wild stock inverse_stock
        stock_empty pile inverse_pile reshuffled cards_behind names_suit draws_or_passes penalty
        i_move_again my_draw_twos my_points"""
    ),
)

FAR_OPPONENT = _block(
    """cards one_card two_cards three_cards ahead_of_me no_wild stuck_on_my_move stuck
    stuck_for_size""",
    suit=(_block("void held was_stuck_on arriving", choices=_CHOICES), SUITS),
)
WAY_BACK = _block(
    "i_follow my_cards_in_suit game_goes_on i_play_for_size i_go_out i_match_rank",
    suit=(_block("arriving i_match_rank"), SUITS),
)

# A run is the cards that I can play one after another, each of which gives me the turn back.
_EFFECT = _block("in_pack played mine my_playable unseen rival_holds rival_can_play")
_RUN = _block("length inverse_left goes_out")
ROLES = _block(
    """inverse_players two_players dealt inverse_max_draws must_play may_keep_drawn reshuffle
    wild_on_wild blocked_by_points pack plays_running_out my_playable i_have_no_playable draws
    passes takes_penalty draws_left drawn_card_fits my_points ahead_of_all""",
    draw_two=_EFFECT,
    skip=_EFFECT,
    reverse=_EFFECT,
    again=_EFFECT,
    sure_run=_RUN,
    likely_run=_RUN,
    previous_size=_block("inverse one two"),
    smallest_size=_block("inverse one two"),
    passed_over_size=_block("inverse one two"),
    suit=(_block("my_turn_keepers my_draw_twos my_others rival_draw_twos rival_others"), SUITS),
)

# A count is what decides a blocked game: cards or points. The nearer the end, the larger these are.
ENDING = _block(
    """plays_near stock_near last_play no_more_turns one_more_turn passes i_cannot_go_out
    they_cannot_go_out my_count lead lead_over_next share_if_blocked rivals_ahead my_wilds"""
)

NEAR_WIDTH = NEAR.itemsize // 4
FAR_OPPONENT_WIDTH = FAR_OPPONENT.itemsize // 4
_LONG_GAME = 200  # plays


Blocks = tuple[str, ...]  # the names of a row's blocks, in order
_FAR = tuple(f"rival_{place}" for place in range(2, MAX_PLAYERS))
_BY_NAME = {"near": NEAR, "way_back": WAY_BACK, "roles": ROLES, "ending": ENDING}
_BY_NAME |= dict.fromkeys(_FAR, FAR_OPPONENT)


def blocks_with(far_opponents: int, roles: bool, ending: bool) -> Blocks:
    is_wanted = {"way_back": far_opponents > 0, "roles": roles, "ending": ending}
    later = [name for name in is_wanted if is_wanted[name]]
    return "near", *_FAR[:far_opponents], *later


def blocks_for(rules: Rules | None) -> Blocks:
    """Without those that would say nothing under these rules. None stands for any rules."""
    if rules is None:  # opponents past the third count only towards the way back
        return blocks_with(2, roles=True, ending=True)
    has_roles = any(map(rules.ranks, EFFECTS)) or rules.may_keep_drawn or not rules.must_play
    may_block = not rules.reshuffle or rules.max_plays < _LONG_GAME
    return blocks_with(rules.players - 2, has_roles, may_block)


# The rows that the kernels can fill. Checkpoints before version 3 name no blocks, and are taken
# for the first row of their width, so new rows go last.
KNOWN_ROWS = [
    blocks_with(far_opponents, roles, ending)
    for far_opponents in range(MAX_PLAYERS - 1)
    for roles in (False, True)
    for ending in (False, True)
]


def width_of(blocks: Blocks) -> int:
    return sum(_BY_NAME[name].itemsize // 4 for name in blocks)


@cache
def layout_of(blocks: Blocks) -> tuple[Any, ...]:
    """The number of far opponents, and the first column of those, roles and ending, or None."""
    starts = {name: width_of(blocks[:at]) for at, name in enumerate(blocks)}
    return len(starts.keys() & _FAR), *map(starts.get, [_FAR[0], "roles", "ending"])


def names_of(blocks: Blocks) -> list[str]:
    return [column for name in blocks for column in _names(name, _BY_NAME[name])]


def _names(prefix: str, part: Any) -> Iterator[str]:
    if part.names:
        for name in part.names:
            yield from _names(f"{prefix}.{name}", part[name])
    elif part.subdtype and part.base.names:
        for place in range(part.shape[0]):
            yield from _names(f"{prefix}_{place}", part.base)
    elif part.subdtype:
        yield from (f"{prefix}.{kind}" for kind in CHOICE_NAMES)
    else:
        yield prefix
