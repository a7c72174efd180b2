"""How a training ends: with its results against the levels, a sweep's table, or an exploit's."""

import json
import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from typer import Exit

from ..arena.reports.results import win_rate_cells
from ..arena.reports.tables import Table, as_text
from ..arena.saving.requests import DEFAULT_GAMES
from ..jobs.safe_text import printable
from ..train.exploitability import results_of
from ..train.single_run.closing_results import against_levels, save_results
from ..train.single_run.folder import read_metadata
from ..train.single_run.launch import offering_resume
from ..train.sweeps.comparison import Results, compare_by_levels
from ..train.sweeps.curves import write_curves
from ..train.sweeps.sweep import Sweep


def evaluate_job(
    job: Sweep, games: int | None = None, **options: Any
) -> tuple[Results, Callable[[], None]]:
    """Measure and save. Gives the results for --json, and a function that prints them."""
    metadata = read_metadata(job.folder)
    games = next(n for n in (games, metadata.games, DEFAULT_GAMES) if n is not None)
    if not games:
        return {"run": str(job.folder)}, lambda: None
    if metadata.exploits:
        results = results_of(job, games, **options)
        return results, partial(_show_exploits if metadata.holds_runs else _show_responses, results)
    with offering_resume(job.folder):
        if not metadata.holds_runs:
            evaluation = against_levels(job.folder, games, **options)
            saved = save_results(job.folder, {"games": games} | evaluation.as_dict())
            return saved, partial(print, evaluation)
        results = compare_by_levels(job, games, **options)
        if not any(setting["runs"] for setting in results["settings"]):
            return results, lambda: None
        print(f"The curves are {write_curves(job.folder, results['settings'])}", file=sys.stderr)
        return results, partial(_show_settings, results)


def show_results(job: Sweep, results: Results, show: Callable[[], None], as_json: bool) -> None:
    if as_json:
        print(json.dumps(results))
    else:
        show()
    for error in job.diverged:
        print(f"Error: {error}", file=sys.stderr)
    if job.diverged:
        raise Exit(1)


def _show_responses(saved: Results) -> None:
    results = {kind: each["results"][0] for kind, each in saved["responses"].items()}
    rows = [
        [kind, *win_rate_cells(result["games"], result["win_rate"], result["ci95"])]
        for kind, result in results.items()
    ]
    title = f"Against {results['trained']['opponent']}"
    print(as_text(Table(title, ("response", "games", "win rate", "95% interval"), rows)))
    print(printable(f"The trained response started from {saved['start_from'] or 'new weights'}."))
    if not saved["better_than_start"]:
        print(f"It did no better than that. {_TRAIN_LONGER}")
    print(printable(f"The strongest response is {saved['agent']}."))
    print(f"A best response wins at least {saved['lower_bound']:.1%} (95%).", end=" ")
    print(f"Par is {1 / saved['rule_options']['players']:.1%}, and a stronger one may exist.")


def _show_exploits(results: Results) -> None:
    settings = results["settings"]
    pars = " or ".join(dict.fromkeys(_percent(setting["par"]) for setting in settings))
    _show_comparison(
        f"Win rate of the strongest response; lower is better, and par is {pars}", settings
    )
    runs = [run for setting in settings for run in setting["runs"]]
    if stuck := sum(not run["better_than_start"] for run in runs):
        print(f"For {stuck} of {len(runs)} runs, the trained response did no better", end=" ")
        print(f"than the network that it started from. {_TRAIN_LONGER}")
    print("The steps are those of the responses. Stronger ones may exist.")


_TRAIN_LONGER = "A longer training may find more: train --resume adds --steps or --minutes."
_POLICIES = {"greedy": "taking the likeliest move", "sampled": "sampling from the policy"}


def _show_settings(results: Results) -> None:
    settings = results["settings"]
    for policy, how in _POLICIES.items():
        scored = [each | each["sampled"] if policy == "sampled" else each for each in settings]
        _show_comparison(f"Mean win rate against the four levels, {how}", scored)
        if len(scored) == 1:
            by_level = [f"{level} {rate:.1%}" for level, rate in scored[0]["win_rates"].items()]
            print(f"Against each: {', '.join(by_level)}\n")
    for setting in settings:
        if (same_as := setting["same_weights_as"]) is not None:
            pair = printable(f"{setting['setting']} gave the very same weights as {same_as}.")
            print(pair, end=" ")
            print("What differs between them has no effect in runs of this length.")
    rules = ", ".join(dict.fromkeys(setting["rules"] for setting in settings))
    print(
        printable(f"For each table, a run played {results['games']:,} games a level; rules {rules}")
    )


def _show_comparison(title: str, settings: list[Results]) -> None:
    is_one_game = len({setting["rules"] for setting in settings}) == 1
    verdicts = [setting["verdict"] for setting in settings]
    headers = ["setting", "seeds", "steps", "mean"]
    headers += [] if is_one_game else ["par"]
    headers += ["95% interval"] if any(setting["ci95"] for setting in settings) else []
    headers += ["verdict"] if any(verdicts) else []
    rows = [[_cells_of(setting)[header] for header in headers] for setting in settings]
    print(as_text(Table(title, headers, rows)))
    if len(settings) == 1:
        return
    if not is_one_game:
        print("A verdict compares only settings that play the same game.\n")
    elif None in verdicts:
        print("Comparing settings takes two or more seeds of each.\n")
    elif close := verdicts.count("cannot tell"):
        print(f"The best cannot be told from {close} of the others; more seeds would help.\n")
    else:
        print("The best can be told from all the others (95%).\n")


def _cells_of(setting: dict[str, Any]) -> dict[str, str]:
    return {
        "setting": setting["setting"] or "all seeds",
        "seeds": str(len(setting["scores"])),
        "steps": f"{statistics.mean(setting['steps']):,.0f}" if setting["steps"] else "-",
        "mean": _percent(setting["mean"]),
        "par": _percent(setting["par"]),
        "95% interval": "–".join(f"{100 * end:.1f}" for end in setting["ci95"] or []) or "-",
        "verdict": setting["verdict"] or "-",
    }


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
