"""Rule sets drawn at random, for training one network for all and for testing it."""

from typing import Any

import numpy as np

from ..game import Rules
from ..game.cards import RANK_NAMES, SUITS
from ..game.plumbing.streams import check_seed
from ..game.rules import CARDS_LEFT_BY_DEAL, EFFECTS

# Fixed, so that a new preset changes no seed's rules.
_PRESETS = ("classic", "mau-mau", "olsen", "pesten", "tschau-sepp")
_NEAR_A_PRESET = 0.3  # the share of draws that change only the number of players
_CUT_SHORT = 0.2  # more than their share, since games that mostly end blocked are a game apart


def random_rules(seed: int | None = None) -> Rules:
    """Draw a rule set, as training for any rules does. The same seed gives the same rules."""
    rng = np.random.default_rng(check_seed(seed))
    rules = _draw(rng)
    if rng.random() < _CUT_SHORT:
        return Rules.load(rules, max_plays=int(rng.integers(2 * rules.players, 8 * rules.players)))
    return rules


def _draw(rng: np.random.Generator) -> Rules:
    def pick(weights: dict[Any, float]) -> Any:
        return list(weights)[rng.choice(len(weights), p=np.array([*weights.values()]) / 100)]

    def chance(percent: int) -> bool:
        return pick({True: percent, False: 100 - percent})

    if rng.random() < _NEAR_A_PRESET:
        return Rules(_PRESETS[rng.integers(len(_PRESETS))], players=pick({2: 45, 3: 10, 4: 45}))
    players = pick({2: 35, 3: 20, 4: 22, 5: 8, 6: 8, 7: 7})
    ranks = RANK_NAMES[0 if chance(50) else rng.integers(1, 8) :]
    largest = (SUITS * len(ranks) - CARDS_LEFT_BY_DEAL) // players
    wild, *free = rng.permutation(ranks).tolist()
    roles = {}
    for role in rng.permutation(EFFECTS).tolist():
        count = pick({0: 40, 1: 50, 2: 10})
        roles[role], free = free[:count], free[count:]
    return Rules(
        players=players,
        hand_size=min(largest, int(rng.integers(4, 9) if chance(85) else rng.integers(2, 16))),
        max_draws=pick({1: 40, 2: 10, 3: 15, 5: 5, None: 30}),
        must_play=chance(85),
        may_keep_drawn=chance(40),
        reshuffle=chance(75),
        starter_eight=pick({"return": 60, "wild": 40}),
        blocked_winner=pick({"points": 60, "cards": 40}),
        max_plays=1000 if chance(90) else int(rng.integers(15, 60)),
        lowest_rank=ranks[0],
        wild=wild,
        wild_on_wild=chance(65),
        points={rank: int(rng.integers(26)) for rank in ranks if chance(10)},
        **roles,
    )
