"""What a second thread gives each command, on two idle cores and beside one busy core.

A round takes three minutes. Run it on an idle machine with two cores, or under `taskset -c 0,1`.
"""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import typer

from crazy_eights.agents.agent_name import LATEST
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.envs import BatchEnv

from timing import COMMAND, hardware, print_table

GRU = f"{Path(__file__).parents[1] / 'examples' / 'gru.py'}:Gru"
OWN = Path(__file__).with_name("own_networks.py")
_ENV_STEPS = 600
_numbers = itertools.count()


@contextmanager
def one_busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            yield
        finally:
            busy.kill()


def run(*words: object) -> None:
    subprocess.run([COMMAND, *map(str, words)], check=True, capture_output=True)


def train(scratch: Path, *words: object) -> Path:
    out = scratch / str(next(_numbers))
    run("train", *words, "--games", 0, "--set", "monitor_games=0", "--out", out)
    return out


def steps_a_second(scratch: Path, settings: dict[str, object], threads: int) -> float:
    """From Python, with no environment variable set, and as the run itself counts them."""
    out = scratch / str(next(_numbers))
    settings = settings | {"threads": threads, "monitor_games": 0}
    script = f"from crazy_eights.train import *; train(load_config(**{settings}), {str(out)!r})"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    spent = Checkpoint.load(out / LATEST).counters
    return spent.steps / spent.seconds


def sweeps_a_second(scratch: Path, threads: int) -> float:
    start = time.perf_counter()
    if threads == 1:  # with --seeds, two runs of one thread would train side by side
        for seed in range(2):
            train(scratch, "--steps", 5e5, "--seed", seed, "--threads", 1)
    else:
        train(scratch, "--steps", 5e5, "--seeds", 2)
    return 1 / (time.perf_counter() - start)


def evaluations_a_second(name: str, workers: int) -> float:
    start = time.perf_counter()
    run("evaluate", name, "--against", "hard", "--games", 12_000, "--workers", workers)
    return 1 / (time.perf_counter() - start)


def env_steps_a_second(size: int, threads: int) -> float:
    """Of `step` and `observation()`, without the choosing of actions."""
    env = BatchEnv(size, opponent="hard", seed=0, threads=threads)
    views, seconds = env.reset(), []
    for _ in range(_ENV_STEPS):
        actions = views.action_mask().argmax(axis=1)
        start = time.perf_counter()
        views = env.step(actions)[0]
        views.observation()
        seconds.append(time.perf_counter() - start)
    return 1 / statistics.mean(seconds[_ENV_STEPS // 4 :])


def two_over_one(speed: Callable[[int], float], is_busy: bool, rounds: int) -> str:
    with one_busy_core() if is_busy else nullcontext():
        ratios = [speed(2) / speed(1) for _ in range(rounds)]
    return f"{statistics.median(ratios):.2f}"


def main(rounds: int = 1, only: str = "") -> None:
    """`only` keeps the rows that begin with it."""
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        with_gru = ["--set", f"network={GRU}"]
        network = f"{GRU}@{train(scratch, *with_gru, '--steps', 1)}"

        def training(**settings: object) -> Callable[[int], float]:
            return partial(steps_a_second, scratch, settings)

        speeds = {
            "`train`": training(steps=1_500_000),
            "`train` with the manual's MLP": training(network=f"{OWN}:Mlp", lag=1, steps=1_500_000),
            "`train` with a `MoveNet` that overrides `forward`": training(
                network=f"{OWN}:OwnForward", lag=1, steps=1_000_000
            ),
            "`train` with the example GRU": training(network=GRU, lag=1, steps=250_000),
            "a sweep of two seeds": partial(sweeps_a_second, scratch),
            "`evaluate` with the example GRU": partial(evaluations_a_second, network),
            "`BatchEnv(4096)`": partial(env_steps_a_second, 4096),
            "`BatchEnv(16384)`": partial(env_steps_a_second, 16_384),
        }
        print_table(
            ("two threads over one", "on two idle cores", "beside one busy core"),
            (
                (label, two_over_one(speed, False, rounds), two_over_one(speed, True, rounds))
                for label, speed in speeds.items()
                if label.lstrip("`").startswith(only)
            ),
        )


if __name__ == "__main__":
    typer.run(main)
