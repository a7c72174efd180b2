"""Our speed beside the peers', in one run. Run it on an idle machine; it takes three minutes."""

import itertools
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
import torch
from sb3_contrib.common.maskable.utils import get_action_masks

from crazy_eights.agents import Champion, Games, play_out
from crazy_eights.arena import evaluate
from crazy_eights.envs import BatchEnv, crazy_eights_v0, make_vec_env
from crazy_eights.game import Game, Rules, View, Views, observation_size

import peers
from timing import Work, hardware, print_table, rates
from training_speed import training_rows

_seeds = itertools.count()


def evaluated_games(agent: Any, games: int, workers: int = 1, against: str = "easy") -> Work:
    def play() -> int:
        evaluation = evaluate(agent, against, games=games, seed=next(_seeds), workers=workers)
        return evaluation.results[0].games

    return play


def warmed_up(step: Work) -> Work:
    for _ in range(30):  # until the games are spread over their stages
        step()
    return step


def batch_env(size: int, threads: int = 1) -> Work:
    env = BatchEnv(size, opponent="hard", seed=0, threads=threads)
    views = env.reset()

    def step() -> int:
        nonlocal views
        views.observation()
        views, _, done = env.step(views.action_mask().argmax(axis=1))
        return int(done.sum())

    return warmed_up(step)


def env_parts(size: int) -> tuple[Work, Work, Work]:
    """`hands()`, `opponents`, and a step alone."""
    env = BatchEnv(size, opponent="hard", seed=0, threads=1)
    views = env.reset()

    def step() -> int:
        nonlocal views
        views = env.step(views.action_mask().argmax(axis=1))[0]
        return 1

    return repeated(env.hands, 10), repeated(lambda: env.opponents, 10), warmed_up(step)


def champion_on_games(size: int) -> Work:
    def play() -> int:
        games, champion = Games.of([Game(seed=next(_seeds)) for _ in range(size)]), Champion()
        while not games.over.all():
            games.step(champion.act_batch(games.views()))
        return size

    return play


def gymnasium_vector_env(size: int) -> Work:
    env = gymnasium.make_vec("crazy_eights/CrazyEights-v0", size)
    _, info = env.reset(seed=0)

    def step() -> int:
        nonlocal info
        _, _, done, _, info = env.step(info["action_mask"].argmax(axis=1))
        return int(done.sum())

    return warmed_up(step)


def sb3_vec_env(size: int) -> Work:
    env = make_vec_env(size, seed=0)
    env.reset()
    return warmed_up(lambda: int(env.step(get_action_masks(env).argmax(axis=1))[2].sum()))


def gymnasium_steps(env: Any, choose: Callable[[Any, dict[str, Any]], Any]) -> Work:
    """The usual loop, with its resets. `choose` gets the env and the latest info."""
    _, info = env.reset(seed=0)

    def play() -> int:
        nonlocal info
        for _ in range(500):
            _, _, terminated, truncated, info = env.step(choose(env, info))
            if terminated or truncated:
                _, info = env.reset()
        return 500

    return play


class FirstLegal:
    def act(self, view: View) -> int:
        return view.legal_actions[0]


def single_env_rows() -> Iterator[tuple[str, str, str, float, float]]:
    def ours(choose: Any, opponent: Any = "hard") -> Work:
        env = gymnasium.make("crazy_eights/CrazyEights-v0", opponent=opponent)
        return gymnasium_steps(env, choose)

    def first_legal(_: Any, info: dict[str, Any]) -> Any:
        return info["action_mask"].argmax()

    pushes = itertools.cycle([0, 1])
    loops = {
        "`gymnasium.make(id)` against Hard": ours(first_legal),
        "with `view()` at each step": ours(lambda env, _: env.view().legal_actions[0]),
        "with `action_space.sample(mask)`": ours(
            lambda env, info: env.action_space.sample(info["action_mask"])
        ),
        "against `champion`": ours(first_legal, "champion"),
        "against an object with `act`": ours(first_legal, FirstLegal()),
    }
    cart_pole = gymnasium_steps(gymnasium.make("CartPole-v1"), lambda *_: next(pushes))
    *measured, cart_pole, uno = rates(*loops.values(), cart_pole, peers.rlcard_uno_steps())
    for name, rate in zip(loops, measured, strict=True):
        yield name, "CartPole", "steps", rate, cart_pole
        yield "the same", "RLCard's UNO", "steps", rate, uno


class MlpByView:
    def __init__(self) -> None:
        torch.manual_seed(0)
        first, last = torch.nn.Linear(observation_size(Rules()), 64), torch.nn.Linear(64, 58)
        self.layers = torch.nn.Sequential(first, torch.nn.ReLU(), last)

    @torch.no_grad()
    def best(self, seen: View | Views) -> Any:
        scores = self.layers(torch.from_numpy(seen.observation())).numpy()
        return np.where(seen.action_mask(), scores, -np.inf).argmax(axis=-1)

    def act(self, view: View) -> int:
        return self.best(view)


class MlpByBatch(MlpByView):
    def act_batch(self, views: Views) -> Any:
        return self.best(views)


def repeated(call: Any, times: int = 1000) -> Work:
    return lambda: len([call() for _ in range(times)])


def peer_rows() -> Iterator[tuple[str, str, str, float, float]]:
    torch.set_num_threads(1)
    yield from single_env_rows()
    easy, played_out, spiel = rates(
        evaluated_games("easy", 200_000),
        lambda: 1000 * bool(play_out(Game(seed=next(_seeds)), "easy", 1000)),
        peers.open_spiel_games(observe=False),
    )
    yield "Easy against Easy, through `evaluate`", "OpenSpiel from Python", "games", easy, spiel
    yield 'the same, through `play_out(game, "easy", 1000)`', "the same", "games", played_out, spiel
    batch, vector, sb3, large, spiel = rates(
        batch_env(1024),
        gymnasium_vector_env(1024),
        sb3_vec_env(1024),
        batch_env(65_536),
        peers.open_spiel_games(observe=True),
    )
    yield "`BatchEnv(1024)` against Hard", "OpenSpiel, with observations", "games", batch, spiel
    yield "`make_vec_env(1024)`", "the same", "games", sb3, spiel
    yield "`gymnasium.make_vec(id, 1024)`", "`BatchEnv(1024)`", "games", vector, batch
    yield "`BatchEnv(65536)`", "the same", "games", large, batch
    hands, opponents, steps = rates(*env_parts(1024), seconds=0.2)
    yield "`env.hands()`", "`env.step`", "calls", hands, steps
    yield "`env.opponents`", "the same", "calls", opponents, steps
    looped = champion_on_games(1024), evaluated_games("champion", 2048, 1, "champion")
    yield "`champion` in a loop over `Games`", "through `evaluate`", "games", *rates(*looped)
    ours, theirs, uno = rates(
        peers.aec_steps(crazy_eights_v0.env()),
        peers.aec_steps(pettingzoo.make("aec", "classic/tictactoe-v3")),
        peers.rlcard_uno_steps(),
    )
    yield "the wrapped AEC env, with `last()`", "PettingZoo's tic-tac-toe", "steps", ours, theirs
    yield "the same", "RLCard's UNO", "steps", ours, uno
    by_batch, by_view = MlpByBatch(), MlpByView()
    same = [evaluate(mlp, "hard", games=500, workers=1).results for mlp in (by_batch, by_view)]
    assert same[0] == same[1]
    yield (
        "a torch MLP against Hard, through `act_batch`",
        "the same games through `act`",
        "games",
        *rates(
            evaluated_games(by_batch, 10_000, 1, "hard"), evaluated_games(by_view, 200, 1, "hard")
        ),
    )
    game, state = Game(seed=0), peers.open_spiel_state(moves=16)
    for _ in range(16):
        game.step(game.legal_actions[0])
    yield (
        "`Game.copy()`",
        "OpenSpiel's `clone()`",
        "calls",
        *rates(repeated(game.copy), repeated(state.clone)),
    )
    yield from training_rows()
    two, one = rates(batch_env(4096, threads=2), batch_env(4096), rounds=9)
    yield "`BatchEnv(4096)` on two cores", "on one", "games", two, one
    for level, games in (("easy", 1_000_000), ("expert", 2048)):
        yield (
            f"`evaluate {level}` on two cores",
            "on one",
            "games",
            *rates(*(evaluated_games(level, games, workers) for workers in (2, 1)), rounds=3),
        )


# In a process of its own, whose peak is then this env's and Python's alone.
LARGE_BATCH = """
import re
from crazy_eights.envs import BatchEnv
env = BatchEnv(65_536, seed=0)
views = env.reset()
for _ in range(300):
    inputs = views.observation(), views.history(32)
    actions = views.action_mask().argmax(axis=1)
    del inputs
    views, _, _ = env.step(actions)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


if __name__ == "__main__":
    print(hardware())
    print_table(
        ("ours", "beside", "a second", "ours", "beside", "ratio"),
        (
            (path, peer, unit, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}×")
            for path, peer, unit, ours, theirs in peer_rows()
        ),
    )
    peak = int(subprocess.check_output([sys.executable, "-c", LARGE_BATCH])) * 1024 / 1e6
    print(f"\nBatchEnv(65536), with observations and history(32), peaks at {peak:.0f} MB.")
