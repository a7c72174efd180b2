"""How strong the default training is after some seconds, head to head with the champion.

`--other` is another install's `crazy-eights` command. The two take turns, seed by seed.
"""

import statistics
import subprocess
import tempfile
from pathlib import Path

import typer

from crazy_eights.agents.agent_name import LATEST
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.arena import evaluate

from timing import COMMAND, hardware, print_table

DEALS_SEED = 1000


def measure(command: str, seconds: float, seed: int, games: int) -> tuple[float, int]:
    """The win rate, and the steps."""
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        words = [command, "train", "--minutes", seconds / 60, "--seed", seed, "--games", 0]
        subprocess.run([*map(str, words), "--out", run], check=True, capture_output=True)
        result = evaluate(run, "champion", games=games, seed=DEALS_SEED + seed).results[0]
        return result.win_rate, Checkpoint.load(run / LATEST).counters.steps


def main(
    seconds: float = 30,
    other: str = "",
    other_seconds: float = 90,
    seeds: int = 3,
    games: int = 200_000,
) -> None:
    print(hardware())
    installs = [(COMMAND, seconds), *([(other, other_seconds)] if other else [])]
    by_seed = [[measure(*each, seed, games) for each in installs] for seed in range(seeds)]
    rows = []
    for (command, budget), runs in zip(installs, zip(*by_seed, strict=True), strict=True):
        win_rates, steps = zip(*runs, strict=True)
        each = ", ".join(f"{100 * rate:.2f}" for rate in win_rates)
        mean = f"{100 * statistics.mean(win_rates):.2f}"
        rows.append((command, budget, f"{statistics.mean(steps):,.0f}", each, mean))
    print_table(("command", "seconds", "steps", "win % by seed", "mean"), rows)


if __name__ == "__main__":
    typer.run(main)
