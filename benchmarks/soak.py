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

from crazy_eights.agents import Easy, Expert, Hard, Medium
from crazy_eights.agents.batch import Batch
from crazy_eights.agents.expert import expert_actions
from crazy_eights.agents.heuristics import heuristic_action, worth_choosing
from crazy_eights.agents.minds import EXPERT
from crazy_eights.game import Rules
from crazy_eights.game.plumbing.bits import count
from crazy_eights.game.cards import ALL_CARDS, CARDS
from crazy_eights.game.plumbing.compiled import entry, inlined
from crazy_eights.game.observation import Observer, observation_size
from crazy_eights.game.referee import open_actions, step
from crazy_eights.game.state import Integers, Records, State
from crazy_eights.game.plumbing.streams import child_seeds, seat_seeds

_GAMES_A_RULE_SET = 1000
_EXPERT_SHARE = 0.002  # of the seats; its play-outs are games too, but are not counted
FAULTS = ("", "an illegal move", "a lost or doubled card", "a game that does not end")


def random_rules(rng: np.random.Generator) -> Rules:
    players = int(rng.integers(2, 8))
    switches = ("must_play", "reshuffle", "draw_two", "skip_queen", "reverse_ace")
    return Rules(
        players=players,
        hand_size=int(rng.integers(1, 47 // players + 1)),
        max_draws=[None, 1, 2, 3, 10][rng.integers(5)],
        starter_eight=str(rng.choice(["return", "wild"])),
        blocked_winner=str(rng.choice(["points", "cards"])),
        max_plays=int(rng.choice([1, 30, 1000, 1000, 1000, 10_000])),
        **{switch: bool(rng.integers(2)) for switch in switches},
    )


def soak_one_rule_set(number: int) -> int:
    rng = np.random.default_rng(number)
    rules, rows = random_rules(rng), np.arange(_GAMES_A_RULE_SET)
    batch = Batch(rules, len(rows), [Easy(), Medium(), Hard(), Expert(deals=2)])
    seating = rng.integers(3, size=(len(rows), rules.players))
    seating[rng.random(seating.shape) < _EXPERT_SHARE] = 3
    seeds = child_seeds(number, rows)
    batch.deal(seating, seeds, seat_seeds(seeds, rules.players))
    fault, row = _play_checked(
        batch.states, batch.minds.ravel(), batch.searches, np.zeros((3, 1), np.int64)
    )
    if fault:
        sys.exit(f"{FAULTS[fault]} in game {row} of rule set {number}: {rules}")
    observations, _ = Observer(observation_size(rules)).observe_rows(batch.states, rows, rows % 2)
    assert ((observations >= 0) & (observations <= 1)).all(), number
    return int(batch.states["habits"]["actions"].sum())


@entry
def _play_checked(
    states: Records, minds: Records, searches: Records, one: Integers
) -> tuple[int, int]:
    for row in range(len(states)):
        state, table = states[row], states[row].table
        actions_left = CARDS * (table.rules.max_plays + CARDS)
        while not table.winners:
            legal, mind_row = open_actions(state), row * table.rules.players + table.mover
            if minds[mind_row].level == EXPERT:
                one[1, 0], one[2, 0] = row, mind_row
                expert_actions(one[0], states, one[1], minds, one[2], searches, False)
                action = one[0, 0]
            else:
                hand = state.hands[table.mover]
                action = heuristic_action(minds[mind_row], table, hand, worth_choosing(legal))
            if not legal >> action & 1:
                return 1, row
            step(state, action)
            if not _cards_add_up(state):
                return 2, row
            if (actions_left := actions_left - 1) < 0:
                return 3, row
    return 0, 0


@inlined
def _cards_add_up(state: State) -> bool:
    table = state.table
    cards, held, sizes_agree = table.pile, 0, True
    for seat in range(table.rules.players):
        cards |= state.hands[seat]
        held += table.hand_sizes[seat]
        sizes_agree &= count(state.hands[seat]) == table.hand_sizes[seat]
    for place in range(table.stock_size):
        cards |= 1 << state.stock[place]
    total = held + count(table.pile) + table.stock_size
    return sizes_agree and cards == ALL_CARDS and total == CARDS and held == state.clues.slots


def main(
    games: Annotated[int, typer.Option()] = 100_000_000,
    first_rule_set: Annotated[int, typer.Option()] = 0,
    workers: Annotated[int, typer.Option()] = 2,
) -> None:
    numbers = np.arange(max(1, games // _GAMES_A_RULE_SET)) + first_rule_set
    played, actions, start = 0, 0, time.monotonic()
    with ThreadPoolExecutor(workers) as threads:
        for tenth in np.array_split(numbers, 10):
            actions += sum(threads.map(soak_one_rule_set, tenth.tolist()))
            played += len(tenth) * _GAMES_A_RULE_SET
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{played:,} games, {actions:,} actions, no fault; "
                f"peak {peak:.0f} MB, {time.monotonic() - start:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
