"""Plots run folders' win rates against Hard by training time."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.arena import evaluate
from crazy_eights.train.running.folder import read_config, snapshots

GAMES = 20_000


def main(runs: list[Path], out: Annotated[Path, typer.Option()]) -> None:
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    for run in runs:
        saved = [Checkpoint.load(path) for path in snapshots(run).values()]
        results = [evaluate(each.network, "hard", games=GAMES).results[0] for each in saved]
        minutes = [each.counters.seconds / 60 for each in saved]
        label = f"{read_config(run).trainer} ({saved[-1].counters.steps / 1e6:.0f}M steps)"
        axes.plot(minutes, [result.win_rate for result in results], marker=".", label=label)
        axes.fill_between(minutes, *np.array([result.ci95 for result in results]).T, alpha=0.25)
    expert = evaluate("expert", "hard", read_config(runs[0]).rules, GAMES).results[0]
    axes.axhline(expert.win_rate, color="grey", linestyle="--", label="Expert")
    axes.set(xlabel="minutes of training", ylabel="win rate against Hard")
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    typer.run(main)
