"""How a training ends: with its results against the levels, a sweep's table, or an exploit's."""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from ..train.exploit import Responses, measure_responses
from ..train.running.curves import write_curves
from ..train.running.folder import read_about
from ..train.running.launch import stopped_as
from ..train.running.results import against_levels, save_results, sweep_results
from ..train.running.sweeps import Sweep
from .tables import show_evaluation, show_table


def close_job(job: Sweep, games: int, **options: Any) -> tuple[dict[str, Any], Callable[[], None]]:
    """Measure and save. Gives the results for --json, and a function that prints them."""
    about = read_about(job.folder)
    with stopped_as(job.folder):
        if not games:
            return {"run": str(job.folder)}, lambda: None
        if about.exploits:
            responses = measure_responses(job.folder, games, **options)
            return responses.saved, partial(_show_responses, responses)
        if not about.holds_runs:
            evaluation = against_levels(job.folder, games, **options)
            saved = save_results(job.folder, {"games": games} | evaluation.as_dict())
            return saved, partial(show_evaluation, evaluation)
        results = sweep_results(job, games, **options)
        if not any(setting["runs"] for setting in results["settings"]):
            return results, lambda: None
        print(f"The curves are {write_curves(job.folder, results['settings'])}", file=sys.stderr)
        return results, partial(_show_settings if about.settings else _show_seeds, results)


def _show_responses(responses: Responses) -> None:
    results = {kind: each.results[0] for kind, each in responses.evaluations.items()}
    rows = [
        (
            kind,
            f"{result.games:,}",
            f"{result.win_rate:.1%}",
            "{:.1%} to {:.1%}".format(*result.ci95),
        )
        for kind, result in results.items()
    ]
    best = results[responses.strongest]
    evaluation = responses.evaluations[responses.strongest]
    show_table(f"Against {best.opponent}", ("response", "games", "win rate", "95% interval"), rows)
    print(f"The strongest response is the {responses.strongest} one, {evaluation.agent}.")
    print(f"A best response wins at least {best.ci95[0]:.1%} (95%).", end=" ")
    print(f"Par is {1 / evaluation.rules.players:.1%}, and a stronger one may exist.")


def _show_seeds(results: dict[str, Any]) -> None:
    runs, steps = (results["settings"][0][key] for key in ("runs", "steps"))
    rates = [[result["win_rate"] for result in run["results"]] for run in runs]
    rows = [
        (run["run"], f"{trained:,}", *map(_percent, row))
        for run, trained, row in zip(runs, steps, rates, strict=True)
    ]
    if len(runs) > 1:
        for name, measure in (("mean", statistics.mean), ("standard deviation", statistics.stdev)):
            columns = zip(*rates, strict=True)
            rows.append((name, "", *(_percent(measure(column)) for column in columns)))
    first = runs[0]["results"]
    margin = max(r["ci95"][1] - r["ci95"][0] for run in runs for r in run["results"]) / 2
    title = f"Win rates in {first[0]['games']:,} games each, ±{100 * margin:.1f} points (95%)"
    show_table(title, ("run", "steps", *(result["opponent"] for result in first)), rows)
    print(f"rules {runs[0]['rules']}; each run is measured with its own seed")


def _show_settings(results: dict[str, Any]) -> None:
    settings = results["settings"]
    columns: dict[str, Callable[[dict[str, Any]], str]] = {
        "setting": lambda s: s["setting"],
        "seeds": lambda s: str(len(s["scores"])),
        "steps": lambda s: f"{statistics.mean(s['steps']):,.0f}" if s["steps"] else "-",
        "mean": lambda s: _percent(s["mean"]),
        "par": lambda s: _percent(s["par"]),
        "95% interval": lambda s: "–".join(f"{100 * end:.1f}" for end in s["ci95"] or []) or "-",
        "verdict": lambda s: s["verdict"] or "-",
    }
    if is_one_game := len({setting["rules"] for setting in settings}) == 1:
        del columns["par"]
    title = f"Mean win rate against the four levels, in {results['games']:,} games a level and run"
    show_table(title, tuple(columns), [[cell(s) for cell in columns.values()] for s in settings])
    close = sum(setting["verdict"] == "cannot tell" for setting in settings)
    if not is_one_game:
        print("A verdict compares only settings that play the same game.")
    elif close:
        print(f"The best cannot be told from {close} of the others; more seeds would help.")
    else:
        print("The best can be told from all the others (95%).")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
