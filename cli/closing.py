"""How a training ends: with its results against the levels, a sweep's table, or an exploit's."""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from ..game.plumbing.text import printable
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
    print(printable(f"The trained response started from {responses.start or 'new weights'}."))
    print(printable(f"The strongest response is {evaluation.agent}."))
    print(f"A best response wins at least {responses.lower_bound:.1%} (95%).", end=" ")
    print(f"Par is {1 / evaluation.rules.players:.1%}, and a stronger one may exist.")


_POLICIES = {"greedy": "taking the likeliest move", "sampled": "sampling from the policy"}


def _show_seeds(results: dict[str, Any]) -> None:
    setting = results["settings"][0]
    for policy, how in _POLICIES.items():
        by_run = [
            run["sampled_results" if policy == "sampled" else "results"] for run in setting["runs"]
        ]
        rates = [[result["win_rate"] for result in run] for run in by_run]
        rows = [
            (run["run"], f"{trained:,}", *map(_percent, row))
            for run, trained, row in zip(setting["runs"], setting["steps"], rates, strict=True)
        ]
        if len(rates) > 1:
            columns = list(zip(*rates, strict=True))
            rows.append(("mean", "", *map(_percent, map(statistics.mean, columns))))
            rows.append(("standard deviation", "", *map(_percent, map(statistics.stdev, columns))))
        margin = max(result["ci95"][1] - result["ci95"][0] for run in by_run for result in run) / 2
        first = by_run[0]
        title = f"Win rates {how}, in {first[0]['games']:,} games each, ±{100 * margin:.1f} (95%)"
        show_table(title, ("run", "steps", *(result["opponent"] for result in first)), rows)
    print(f"rules {setting['rules']}; each run is measured with its own seed")


def _show_settings(results: dict[str, Any]) -> None:
    settings = results["settings"]
    is_one_game = len({setting["rules"] for setting in settings}) == 1
    headers = ["setting", "seeds", "steps", "mean", "par", "95% interval", "verdict"]
    headers = [header for header in headers if header != "par" or not is_one_game]
    for policy, how in _POLICIES.items():
        scored = [each | each["sampled"] if policy == "sampled" else each for each in settings]
        rows = [[_cells_of(setting)[header] for header in headers] for setting in scored]
        show_table(f"Mean win rate against the four levels, {how}", headers, rows)
        close = sum(setting["verdict"] == "cannot tell" for setting in scored)
        if not is_one_game:
            print("A verdict compares only settings that play the same game.\n")
        elif close:
            print(f"The best cannot be told from {close} of the others; more seeds would help.\n")
        else:
            print("The best can be told from all the others (95%).\n")
    print(f"Each run played {results['games']:,} games a level in each way.")


def _cells_of(setting: dict[str, Any]) -> dict[str, str]:
    return {
        "setting": setting["setting"],
        "seeds": str(len(setting["scores"])),
        "steps": f"{statistics.mean(setting['steps']):,.0f}" if setting["steps"] else "-",
        "mean": _percent(setting["mean"]),
        "par": _percent(setting["par"]),
        "95% interval": "–".join(f"{100 * end:.1f}" for end in setting["ci95"] or []) or "-",
        "verdict": setting["verdict"] or "-",
    }


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
