"""A run's closing results, and the comparison of a sweep's settings."""

import math
import statistics
from collections import defaultdict
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from ...agents.agent_name import LATEST, SAMPLED
from ...agents.names import make_player
from ...agents.neural.checkpoint import Checkpoint, ModuleWeights, load_network
from ...agents.neural.stored_code import class_at, edited_and_gone
from ...agents.running.players import Player
from ...arena import Evaluation, evaluate
from ...arena.statistics.intervals import critical_value
from ...game import InputError
from ...game.plumbing.files import MAX_TOML_BYTES, read_json
from ...game.plumbing.formats import Format
from .folder import RESULTS, read_config, write_json
from .sweeps import Sweep, label_of, runs_in, seed_folders
from .user_code import CodeName

_RUN_FORMAT = Format("run's results", 1, "crazy-eights-run-results")
_SWEEP_FORMAT = Format("sweep's results", 1, "crazy-eights-sweep-results")
_LEVEL = 0.05


def player_of(run: Path, prefix: str = "") -> Player:
    """The run's agent. A class of the user's comes from its file, or else from the run's copy."""
    network = load_network(run)
    if not isinstance(network, ModuleWeights):
        return make_player(f"{prefix}{run.absolute()}" if prefix else run, None)
    named = read_config(run).code.get("network")
    where = named and CodeName.of(named).where
    # A module of a package runs by its own name, where that can be imported from here.
    is_here = isinstance(where, str) and "." in where and Path(where.partition(".")[0]).is_dir()
    if named and (not network.with_copy or (is_here and not any(edited_and_gone(run)))):
        return make_player(f"{prefix}{named}@{run}", None)
    return make_player(prefix + class_at(network.class_name, run), None)


def save_results(run: Path, results: dict[str, Any]) -> dict[str, Any]:
    saved = _RUN_FORMAT.header() | {"run": str(run)} | results
    write_json(run / RESULTS, saved)
    return saved


def against_levels(
    run: Path, games: int, seed: int = 0, prefix: str = "", **options: Any
) -> Evaluation:
    """`options` are those of `evaluate`."""
    player = player_of(run, prefix)
    return evaluate(player, rules=read_config(run).rules, games=games, seed=seed, **options)


def sweep_results(sweep: Sweep, games: int, **options: Any) -> dict[str, Any]:
    """Measure every run, compare the settings that play one game, and save that in the folder."""
    diverged = {error.folder for error in sweep.diverged}
    by_game = defaultdict(list)
    for folder, values in seed_folders(sweep.folder).items():
        runs = runs_in(folder)
        rules = read_config(folder).rules
        sound = [run for run in runs if run not in diverged]
        # Each seed has deals of its own, so that the runs' spread includes their luck.
        measured = [_measured(run, games, runs[run], options) for run in sound]
        by_game[rules].append(
            {
                "setting": label_of(values),
                "values": values,
                "rules": rules.name,
                "par": 1 / rules.players,
                **_scored([each["results"] for each in measured]),
                "sampled": _scored([each["sampled_results"] for each in measured]),
                "steps": [Checkpoint.load(run / LATEST).counters.steps for run in sound],
                "runs": measured,
                "diverged": [str(run) for run in runs if run in diverged],
            }
        )
    for settings in by_game.values():
        settings.sort(key=lambda setting: -(setting["mean"] or 0))
        _add_verdicts(settings)
        _add_verdicts([setting["sampled"] for setting in settings])
    results = _SWEEP_FORMAT.header() | {"games": games, "settings": [*chain(*by_game.values())]}
    write_json(sweep.folder / RESULTS, results)
    return results


def _scored(by_run: list[list[dict[str, Any]]]) -> dict[str, Any]:
    """A setting's figures, from each of its runs' results against the levels."""
    rates = [{result["opponent"]: result["win_rate"] for result in results} for results in by_run]
    scores = [statistics.mean(by_level.values()) for by_level in rates]
    levels = rates[0] if rates else {}
    win_rates = {level: statistics.mean(each[level] for each in rates) for level in levels}
    return summarise(scores) | {"scores": scores, "win_rates": win_rates}


def _add_verdicts(settings: list[dict[str, Any]]) -> None:
    ranked = sorted(settings, key=lambda setting: -(setting["mean"] or 0))
    for setting, verdict in zip(ranked, verdicts([s["scores"] for s in ranked]), strict=True):
        setting["verdict"] = verdict


def _measured(run: Path, games: int, seed: int, options: dict[str, Any]) -> dict[str, Any]:
    """More training deletes a run's results, so those that are there still hold."""
    results = {}
    with suppress(InputError):
        results = _RUN_FORMAT.checked(read_json(run / RESULTS, MAX_TOML_BYTES), run)
    if (results.get("games"), results.get("seed")) != (games, seed):
        results = {"games": games} | against_levels(run, games, seed, **options).as_dict()
    if "sampled_results" not in results:
        sampled = against_levels(run, games, seed, SAMPLED, **options)
        results["sampled_results"] = sampled.as_dict()["results"]
        save_results(run, results)
    return results | _RUN_FORMAT.header() | {"run": str(run)}


def summarise(scores: list[float]) -> dict[str, Any]:
    """The mean over seeds, their standard deviation, and Student's 95% interval for the mean."""
    mean = statistics.mean(scores) if scores else None
    if mean is None or len(scores) < 2:
        return {"mean": mean, "standard_deviation": None, "ci95": None}
    spread = statistics.stdev(scores)
    half = critical_value(len(scores)) * spread / math.sqrt(len(scores))
    interval = [max(0.0, mean - half), min(1.0, mean + half)]  # it is a win rate
    return {"mean": mean, "standard_deviation": spread, "ci95": interval}


def verdicts(scores: list[list[float]]) -> list[str | None]:
    """Whether each setting can be told from the first, the best, by Welch's test.

    The best was picked by its score, so the 5% is shared among all pairs of settings.
    """
    from scipy.stats import ttest_ind_from_stats

    def verdict(other: list[float]) -> str:
        pair = scores[0], other
        if min(map(len, pair)) < 2 or not any(map(statistics.stdev, pair)):
            return "cannot tell" if other else "diverged"
        best, rival = ((statistics.mean(s), statistics.stdev(s), len(s)) for s in pair)
        _, chance = ttest_ind_from_stats(*best, *rival, equal_var=False)
        return "worse" if chance < _LEVEL / math.comb(len(scores), 2) else "cannot tell"

    best = "best" if len(scores) > 1 else None
    return [best if scores[0] else "diverged", *map(verdict, scores[1:])]
