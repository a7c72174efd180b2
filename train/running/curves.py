"""One picture of a sweep's learning curves, from its runs' TensorBoard logs."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.levels.agents import LEVELS
from ...game.plumbing.files import write_atomically
from ...game.plumbing.text import printable
from .folder import TENSORBOARD, read_latest

CURVES = "curves.png"
_COLOURED = 10


def draw_curves(folder: Path, settings: list[dict[str, Any]]) -> Path:
    """`settings` are those of `sweep_results`, the best first."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure = Figure((8, 4.2 + 0.2 * min(len(settings), _COLOURED)), layout="constrained")
    axes = figure.subplots()
    for place, setting in enumerate(setting for setting in settings if setting["runs"]):
        ends = zip(setting["runs"], setting["scores"], strict=True)
        curves = [_curve(Path(results["run"]), score) for results, score in ends]
        steps = np.unique(np.concatenate([steps for steps, _ in curves]))
        rates = np.array([np.interp(steps, *curve) for curve in curves])
        if place >= _COLOURED:
            axes.plot(steps, rates.mean(axis=0), color="0.8", linewidth=0.8, zorder=0)
            continue
        label = printable(setting["setting"] or folder.name)[:90].replace("$", r"\$")
        axes.plot(steps, rates.mean(axis=0), marker="o", markevery=[-1], label=label)
        axes.fill_between(steps, rates.min(axis=0), rates.max(axis=0), alpha=0.15)
    axes.set(xlabel="steps", ylabel="win rate, mean of the four levels")
    axes.set_title("Lines are means over seeds; bands run from the lowest to the highest", size=10)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    write_atomically(folder / CURVES, picture.getvalue())
    return folder / CURVES


def _curve(run: Path, final_score: float) -> tuple[list[int], list[float]]:
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    log = EventAccumulator(str(run / TENSORBOARD), {"scalars": 0})
    tags = log.Reload().Tags()["scalars"] if (run / TENSORBOARD).is_dir() else []
    logged: dict[int, list[float]] = {}
    for tag in {f"win_rate/{level}" for level in LEVELS}.intersection(tags):
        for point in log.Scalars(tag):
            logged.setdefault(point.step, []).append(point.value)
    points = {steps: float(np.mean(rates)) for steps, rates in logged.items()}
    latest = read_latest(run)
    points[latest.counters.steps if latest else 0] = final_score  # measured in more games
    return sorted(points), [points[steps] for steps in sorted(points)]
