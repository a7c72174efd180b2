"""Plays a great many games under random rules and levels, and checks every action.

NUMBA_BOUNDSCHECK=1 turns Numba's bounds checks on.
"""

import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import numpy as np
import typer

from crazy_eights.agents.levels.agents import MEMORY
from crazy_eights.agents.levels.expert import SEARCH, expert_actions
from crazy_eights.agents.levels.heuristics import EASY, HARD, heuristic_action, worth_choosing
from crazy_eights.game import Rules
from crazy_eights.game.cards import CARDS, RANK_NAMES, SUITS
from crazy_eights.game.knowledge.observation import observations
from crazy_eights.game.plumbing.bits import count
from crazy_eights.game.plumbing.compiled import entry, inlined, kernel
from crazy_eights.game.plumbing.streams import child_seeds
from crazy_eights.game.plumbing.structs import Integers, Seeds, Structs
from crazy_eights.game.referee import NO_DECK, fill_info_state, movers_actions, start, step
from crazy_eights.game.rules import EFFECTS
from crazy_eights.game.state import INFO_STATE, STATE, State, pack_rules

_GAMES_A_RULE_SET = 1000
_EXPERT, _EXPERT_SHARE = 0, 0.002  # of the seats; its play-outs are games too, but are not counted
FAULTS = ("", "an illegal move", "a lost or doubled card", "a game that does not end")


def any_rules(rng: np.random.Generator) -> Rules:
    """From the whole table, extremes and all."""
    players, ranks = int(rng.integers(2, 8)), RANK_NAMES[rng.choice([0, 0, 0, *range(11)]) :]
    wild, *others = rng.permutation(ranks).tolist()
    role_of = dict(zip(others, rng.integers(rng.integers(4, 16), size=len(others)), strict=True))
    switches = ("must_play", "may_keep_drawn", "reshuffle", "wild_on_wild")
    return Rules(
        players=players,
        hand_size=int(rng.integers(1, (SUITS * len(ranks) - 5) // players + 1)),
        max_draws=[None, 1, 2, 3, 10][rng.integers(5)],
        starter_eight=str(rng.choice(["return", "wild"])),
        blocked_winner=str(rng.choice(["points", "cards"])),
        max_plays=int(rng.choice([1, 30, 1000, 1000, 1000, 10_000])),
        lowest_rank=ranks[0],
        wild=wild,
        points={rank: int(rng.integers(1001)) for rank in ranks if rng.random() < 0.2},
        **{role: [r for r in others if role_of[r] == at] for at, role in enumerate(EFFECTS)},
        **{switch: bool(rng.integers(2)) for switch in switches},
    )


def soak_one_rule_set(number: int) -> int:
    rng = np.random.default_rng(number)
    rules, rows = any_rules(rng), np.arange(_GAMES_A_RULE_SET)
    levels = rng.integers(EASY, HARD + 1, size=(len(rows), rules.players))
    levels[rng.random(levels.shape) < _EXPERT_SHARE] = _EXPERT
    states, info, memory = (
        np.zeros(len(rows), STATE),
        np.zeros(len(rows), INFO_STATE),
        np.zeros(1, MEMORY),
    )
    memory["stream"]["position"] = number
    scratch = memory, np.zeros(1, SEARCH), np.zeros(1, np.int64), NO_DECK
    seeds = child_seeds(number, rows)
    fault, row = _play_checked(states, info, pack_rules(rules), seeds, levels, *scratch)
    if fault:
        sys.exit(f"{FAULTS[fault]} in game {row} of rule set {number}: {rules}")
    numbers = observations(info, rules)
    assert ((numbers >= 0) & (numbers <= 1)).all(), number
    return int(states["public"]["plays"].sum())


_expert_actions = kernel(expert_actions.__wrapped__)  # compiled code cannot call an entry


@entry
def _play_checked(
    states: Structs,
    info: Structs,
    rules: Structs,
    seeds: Seeds,
    levels: Integers,
    memory: Structs,
    searches: Structs,
    chosen: Integers,
    no_deck: Structs,
) -> tuple[int, int]:
    for row in range(len(states)):
        state, public = states[row], states[row].public
        start(state, rules[0], seeds[row], no_deck, True)
        actions_left = CARDS * (public.rules.max_plays + CARDS)
        while not public.winners:
            legal, level = movers_actions(state), levels[row, public.mover]
            if level == _EXPERT:
                fill_info_state(info[row], state, public.mover)
                _expert_actions(chosen, info[row : row + 1], memory, 2, searches)
            else:
                # Now and then Easy may also draw or keep a card, as a learner would.
                choices = worth_choosing(legal) if level != EASY or row % 8 else legal
                hand = state.hands[public.mover]
                chosen[0] = heuristic_action(level, public, hand, choices, memory[0].stream)
            if not legal >> chosen[0] & 1:
                return 1, row
            step(state, chosen[0])
            if not _cards_add_up(state):
                return 2, row
            if (actions_left := actions_left - 1) < 0:
                return 3, row
        fill_info_state(info[row], state, row % 2)
    return 0, 0


@inlined
def _cards_add_up(state: State) -> bool:
    public, pack = state.public, state.public.rules.pack
    cards, held, sizes_agree = public.pile, 0, True
    for seat in range(public.rules.players):
        cards |= state.hands[seat]
        held += public.hand_sizes[seat]
        sizes_agree &= count(state.hands[seat]) == public.hand_sizes[seat]
    for place in range(public.stock_size):
        cards |= 1 << state.stock[place]
    total = held + count(public.pile) + public.stock_size
    return sizes_agree and cards == pack and total == count(pack) and held == state.clues.slots


def main(
    games: Annotated[int, typer.Option()] = 10_000_000,
    first_rule_set: Annotated[int, typer.Option()] = 0,
    workers: Annotated[int, typer.Option()] = 2,
) -> None:
    numbers = np.arange(max(1, games // _GAMES_A_RULE_SET)) + first_rule_set
    played, plays, began = 0, 0, time.monotonic()
    with ThreadPoolExecutor(workers) as threads:
        for tenth in np.array_split(numbers, 10):
            plays += sum(threads.map(soak_one_rule_set, tenth.tolist()))
            played += len(tenth) * _GAMES_A_RULE_SET
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{played:,} games, {plays:,} cards played, no fault; "
                f"peak {peak:.0f} MB, {time.monotonic() - began:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
