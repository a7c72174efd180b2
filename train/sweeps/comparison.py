"""A sweep's results: every run measured on deals of its own, and the settings compared."""

import statistics
from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

from ...agents.agent_name import SAMPLED
from ...agents.neural.checkpoint import load_network
from ...game.plumbing.formats import Format
from ...game.plumbing.streams import Purpose, derive_seed
from ..single_run.closing_results import against_levels, save_results, saved_results
from ..single_run.folder import RESULTS, read_config, spent_by, write_json
from .plan import runs_in, seed_folders
from .scores import Score, difference, summarise, verdicts
from .settings import label_of
from .sweep import Sweep

SWEEP_FORMAT = Format("sweep's results", 1, "crazy-eights-sweep-results")
_BITS_THAT_JSON_LOSES = 11  # of 64, in tools that read every number as a float

Results = dict[str, Any]  # as they are saved
Measure = Callable[[Path, int], Results]  # gets a run, and the seed of its deals
Scored = Callable[[list[Results]], Results]  # a setting's figures, from its runs' results


def seed_of_deals(run_seed: int) -> int:
    """Other than any that is typed, so that a later test of the winner is not the one it won."""
    return derive_seed(run_seed, Purpose.SWEEP) >> _BITS_THAT_JSON_LOSES


def compare_settings(
    sweep: Sweep, measure: Measure, scored: Scored, lower_is_better: bool = False, **metadata: Any
) -> Results:
    """Compare the settings that play one game, and save that in the folder with `metadata`."""
    diverged = {error.folder for error in sweep.diverged}
    by_game = defaultdict(list)
    labels_by_weights: dict[object, str] = {}
    for folder, values in seed_folders(sweep.folder).items():
        runs = runs_in(folder)
        rules, label = read_config(folder).rules, label_of(values)
        sound = [run for run in runs if run not in diverged]
        # Each seed has deals of its own, so that the runs' spread includes their luck.
        measured = [
            measure(run, seed_of_deals(runs[run])) | {"training_seed": runs[run]} for run in sound
        ]
        weights = rules, *(load_network(run).digest for run in sound)
        same_as = labels_by_weights.setdefault(weights, label) if sound else label
        by_game[rules].append(
            {
                "setting": label,
                "values": values,
                "rules": rules.name,
                "par": 1 / rules.players,
                **scored(measured),
                "same_weights_as": None if same_as == label else same_as,
                "steps": [spent_by(run).steps for run in sound],
                "runs": measured,
                "diverged": [str(run) for run in runs if run in diverged],
            }
        )
    for game, settings in by_game.items():
        by_game[game] = _ranked(settings, lower_is_better)
        _ranked([each["sampled"] for each in settings if "sampled" in each], lower_is_better)
    results = SWEEP_FORMAT.header() | metadata | {"settings": [*chain(*by_game.values())]}
    write_json(sweep.folder / RESULTS, results)
    return results


def figures_of(scores: list[Score]) -> Results:
    values, errors = [score.value for score in scores], [score.standard_error for score in scores]
    return summarise(scores) | {"scores": values, "standard_errors": errors}


def _ranked(settings: list[Results], lower_is_better: bool) -> list[Results]:
    """Sort the settings, the best first, and give each its difference from that and its verdict."""
    sign = 1 if lower_is_better else -1
    ranked = sorted(settings, key=lambda each: (each["mean"] is None, sign * (each["mean"] or 0)))
    scores = [list(map(Score, each["scores"], each["standard_errors"])) for each in ranked]
    for setting, own, verdict in zip(
        ranked, scores, verdicts(scores) if scores else [], strict=True
    ):
        setting.update(difference(own, scores[0], len(scores)), verdict=verdict)
    return ranked


def compare_by_levels(sweep: Sweep, games: int, **options: Any) -> Results:
    """A run's score is its mean win rate against the levels. `options` are `evaluate`'s."""

    def measure(run: Path, seed: int) -> Results:
        if saved := saved_results(run, games=games, seed=seed):
            return saved
        greedy = against_levels(run, games, seed, **options)
        sampled = against_levels(run, games, seed, (SAMPLED,), **options)
        more = {
            "standard_error": greedy.standard_error,
            "sampled_results": sampled.as_dict()["results"],
            "sampled_standard_error": sampled.standard_error,
        }
        return save_results(run, {"games": games} | greedy.as_dict() | more)

    def scored(runs: list[Results]) -> Results:
        return _by_levels(runs, "") | {"sampled": _by_levels(runs, "sampled_")}

    return compare_settings(sweep, measure, scored, games=games)


def _by_levels(runs: list[Results], prefix: str) -> Results:
    rates = [
        {each["opponent"]: each["win_rate"] for each in run[f"{prefix}results"]} for run in runs
    ]
    scores = [
        Score(statistics.mean(by_level.values()), run[f"{prefix}standard_error"])
        for by_level, run in zip(rates, runs, strict=True)
    ]
    levels = rates[0] if rates else {}
    win_rates = {level: statistics.mean(each[level] for each in rates) for level in levels}
    return figures_of(scores) | {"win_rates": win_rates}
