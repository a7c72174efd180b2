"""A sweep's learning curves, from its runs' TensorBoard logs, as a picture and as a table."""

import io
import statistics
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...agents.levels.agents import LEVELS
from ...arena.reports.spreadsheets import ENCODING, as_csv
from ...game.plumbing.errors import plot_may_fail
from ...game.plumbing.files import write_atomically
from ...jobs.safe_text import printable
from ..single_run.folder import MARGIN, TENSORBOARD, read_config
from .scores import Score, summarise

_COLOURED = 10
_Z = 1.96  # standard errors in a 95% margin


class Point(NamedTuple):
    setting: str
    seed: int | None  # None for the mean over seeds
    steps: int
    runs: int
    win_rate: float  # the mean of the four levels
    low: float | None  # the 95% interval; release 0.2 logged none for one run
    high: float | None


def write_curves(folder: Path, settings: list[dict[str, Any]]) -> Path:
    """`settings` are those of `compare_by_levels`, the best first. Returns the path to show."""
    by_seed = [_by_seed(each) for each in settings if each["runs"]]
    means = list(map(_mean_over, by_seed))
    lines = [line for own, mean in zip(by_seed, means, strict=True) for line in (*own, mean)]
    table = as_csv([Point._fields, *chain(*lines)])
    write_atomically(folder / "curves.csv", table.encode(ENCODING, "replace"))
    drawn = [[mean] if mean else own for own, mean in zip(by_seed, means, strict=True)]
    with plot_may_fail("curves.png"):
        write_atomically(folder / "curves.png", _picture(drawn))
        return folder / "curves.png"
    return folder / "curves.csv"


def _by_seed(setting: dict[str, Any]) -> list[list[Point]]:
    runs = zip(setting["runs"], setting["steps"], strict=True)
    return [_measured(setting["setting"], results, steps) for results, steps in runs]


def _mean_over(lines: list[list[Point]]) -> list[Point]:
    """Empty unless there are several seeds, which were mostly measured at the same steps."""
    by_steps = [{point.steps: point for point in line} for line in lines]
    shared = sorted(set.intersection(*map(set, by_steps)))
    if len(lines) == 1 or 2 * len(shared) <= max(map(len, lines)):
        return []
    means = [summarise([_score(line[steps]) for line in by_steps]) for steps in shared]
    return [
        Point(lines[0][0].setting, None, steps, len(lines), each["mean"], *each["ci95"])
        for steps, each in zip(shared, means, strict=True)
    ]


def _score(point: Point) -> Score:
    return Score(point.win_rate, ((point.high or 0) - (point.low or 0)) / 2 / _Z)


def _measured(label: str, results: dict[str, Any], trained: int) -> list[Point]:
    """In order. The last is the closing table's, which has more games."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = Path(results["run"])
    log = EventAccumulator(str(run / TENSORBOARD), {"scalars": 0})
    tags = log.Reload().Tags()["scalars"] if (run / TENSORBOARD).is_dir() else []

    def logged(tag: str) -> dict[int, float]:
        return {point.step: point.value for point in log.Scalars(tag)} if tag in tags else {}

    by_level = [logged(f"win_rate/{level}") for level in LEVELS]
    margins = logged(MARGIN)
    measured_at = set.intersection(*map(set, by_level))
    means = {at: statistics.mean(rates[at] for rates in by_level) for at in measured_at}
    last = max([read_config(run).last_monitor_step(trained), *means])
    means[last] = statistics.mean(each["win_rate"] for each in results["results"])
    margins[last] = _Z * results["standard_error"]

    def point(steps: int, rate: float) -> Point:
        half = margins.get(steps)
        ends = (None, None) if half is None else (max(0, rate - half), min(1, rate + half))
        return Point(label, results["training_seed"], steps, 1, rate, *ends)

    return [point(steps, means[steps]) for steps in sorted(means)]


def _picture(settings: list[list[list[Point]]]) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure = Figure((8, 4.2 + 0.2 * min(len(settings), _COLOURED)), layout="constrained")
    axes, bands = figure.subplots(), []
    for place, lines in enumerate(settings):
        label = printable(lines[0][0].setting or "all seeds")[:90].replace("$", r"\$")
        for line in lines:
            steps = [point.steps for point in line]
            rates = [point.win_rate for point in line]
            if place >= _COLOURED:
                axes.plot(steps, rates, color="0.8", linewidth=0.8, zorder=0)
                continue
            axes.plot(
                steps, rates, ".-", color=f"C{place}", label=label if line is lines[0] else ""
            )
            lows, highs = np.array([(point.low, point.high) for point in line], float).T
            bands.append((steps, lows, highs, f"C{place}"))
    # The bands of few seeds can span everything, so the points set the scale.
    axes.margins(y=0.2)
    axes.set(xlabel="steps", ylabel="win rate, mean of the four levels", ylim=axes.get_ylim())
    for steps, lows, highs, colour in bands:
        axes.fill_between(steps, lows, highs, color=colour, alpha=0.12, linewidth=0)
    axes.set_title("Dots are measurements, and bands their 95% intervals", size=10)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
