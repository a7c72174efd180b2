"""Our speed beside the peers', in one run. Run it on an idle machine; it takes two minutes."""

import itertools
import tracemalloc
from collections.abc import Iterator

import numpy as np
import pettingzoo

from crazy_eights.agents import Easy, Expert, Hard
from crazy_eights.agents.batch import Batch
from crazy_eights.arena import evaluate
from crazy_eights.envs import crazy_eights_v0, make_vec_env
from crazy_eights.game import Rules
from crazy_eights.game.state import STATE
from crazy_eights.game.plumbing.streams import child_seeds, seat_seeds

import peers
from timing import Work, hardware, print_table, rates
from training_speed import training_rows

_seeds = itertools.count()


def evaluated_games(level: str, games: int, workers: int = 1) -> Work:
    return lambda: (
        evaluate(level, "easy", games=games, seed=next(_seeds), workers=workers).results[0].games
    )


def batched(n_envs: int, count_games: bool) -> Work:
    env = make_vec_env(n_envs, opponent="hard", seed=0)
    env.reset()

    def step() -> int:
        _, _, dones, _ = env.step(env.action_masks().argmax(axis=1))
        return int(dones.sum()) if count_games else n_envs

    for _ in range(30):  # until the games are spread over their stages
        step()
    return step


def level_actions(level: type, games: int, in_play_outs: bool = False) -> Work:
    batch, rows = Batch(Rules(), games, [level()]), np.arange(games)

    def play() -> int:
        seeds = child_seeds(next(_seeds), rows)
        batch.searches["actions_played"] = 0
        batch.play(np.zeros((games, 2), np.int64), seeds, seat_seeds(seeds, 2))
        real = batch.states["habits"]["actions"]
        return int((batch.searches["actions_played"] if in_play_outs else real).sum())

    return play


def peer_rows() -> Iterator[tuple[str, str, str, float, float]]:
    yield (
        "Easy against Easy, through `evaluate`",
        "OpenSpiel from Python",
        "games",
        *rates(evaluated_games("easy", 200_000), peers.open_spiel_games(observe=False)),
    )
    yield (
        "`make_vec_env(1024)` against Hard",
        "the same, with `observation_tensor`",
        "games",
        *rates(batched(1024, count_games=True), peers.open_spiel_games(observe=True)),
    )
    tic_tac_toe = pettingzoo.make("aec", "classic/tictactoe-v3")
    ours, theirs, uno = rates(
        peers.aec_steps(crazy_eights_v0.env()),
        peers.aec_steps(tic_tac_toe),
        peers.rlcard_uno_steps(),
    )
    yield "the wrapped AEC env, with `last()`", "PettingZoo's tic-tac-toe", "steps", ours, theirs
    yield "the same", "RLCard's UNO", "steps", ours, uno
    yield (
        "Easy against Easy",
        "OpenSpiel's random bots, all in C++",
        "actions",
        *rates(level_actions(Easy, 2048), peers.open_spiel_native_actions()),
    )
    yield (
        "Expert's play-outs",
        "our Hard against Hard",
        "actions",
        *rates(level_actions(Expert, 64, in_play_outs=True), level_actions(Hard, 2048)),
    )
    yield from training_rows()
    for level, games in (("easy", 1_000_000), ("expert", 2048)):
        yield (
            f"`evaluate {level}` on two cores",
            "on one",
            "games",
            *rates(*(evaluated_games(level, games, workers) for workers in (2, 1)), rounds=3),
        )
    yield (
        "`make_vec_env(65536)`",
        "`make_vec_env(1024)`",
        "steps",
        *rates(batched(65_536, count_games=False), batched(1024, count_games=False)),
    )


def bytes_per_batched_game() -> float:
    tracemalloc.start()
    step = batched(8192, count_games=False)
    tracemalloc.reset_peak()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 8192


if __name__ == "__main__":
    print(hardware())
    print_table(
        ("ours", "beside", "a second", "ours", "beside", "ratio"),
        (
            (path, peer, unit, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}×")
            for path, peer, unit, ours, theirs in peer_rows()
        ),
    )
    print(f"\nA game's state: {STATE.itemsize:,} bytes.", end=" ")
    print(f"In the batched env, with a step's outputs: {bytes_per_batched_game():,.0f} bytes.")
