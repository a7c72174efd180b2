"""Best responses to a frozen agent. What the strongest wins is a lower bound on what can be won."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist
from typing import Any

from ..agents import Master
from ..agents.agent_name import BUILT_IN_PREFIX, as_built_in
from ..agents.game_loop.players import Player
from ..agents.names import make_player, rules_for
from ..arena import Evaluation, Result, evaluate
from ..game import InputError
from ..game.rules import RulesLike
from .config import Config
from .config_files import load_config
from .selfplay_config import SelfPlayConfig
from .single_run.closing_results import agent_name_of, player_of, save_results, saved_results
from .single_run.folder import read_config, read_metadata, snapshots
from .sweeps.comparison import Results, compare_settings, figures_of
from .sweeps.scores import Score
from .sweeps.sweep import Sweep

_PLAY_OUTS = 3000
_CHAMPION = as_built_in("champion")


def best_response_config(agent: str, rules: RulesLike | None = None, /, **changes: Any) -> Config:
    """Train against `agent` alone. Every agent gets the same start, so that figures compare.

    That is the champion, or new weights for a user's network.
    """
    if clashes := [key for key in changes if key.partition(".")[0] in ("opponents", "rules")]:
        raise InputError(f"exploit sets {clashes[0]} itself, from the agent and from --rules")
    start = changes.get("start_from") or (None if changes.get("network") else _CHAMPION)
    fixed = {"rules": rules_for(rules, [make_player(agent, None)]), "opponents": {agent: 1.0}}
    return load_config(
        "exploit" if start else "selfplay", **changes | fixed | {"start_from": start}
    )


def measure_responses(run: Path, games: int, seed: int | None = None, **options: Any) -> Results:
    """The trained response, search on top of it, and the champion. `options` are `evaluate`'s."""
    config = read_config(run)
    assert isinstance(config, SelfPlayConfig)
    seed = config.seed if seed is None else seed
    sizes = {"games": games, "search_games": read_metadata(run).search_games}
    if saved := saved_results(run, seed=seed, **sizes):
        return saved
    evaluations = _play_responses(run, config, games, seed, options)
    results = {kind: evaluation.results[0] for kind, evaluation in evaluations.items()}
    bounds = {kind: _lower_bound(result, len(results)) for kind, result in results.items()}
    strongest = max(bounds, key=lambda kind: bounds[kind])
    each = {kind: evaluation.as_dict() for kind, evaluation in evaluations.items()}
    summary = sizes | {
        "standard_error": evaluations[strongest].standard_error,
        "response": strongest,
        "lower_bound": bounds[strongest],  # on a best response's win rate, for all kinds together
        "start_from": config.start_from and config.start_from.removeprefix(BUILT_IN_PREFIX),
        "better_than_start": evaluations["trained"].comparisons[0].verdict == "better",
    }
    return save_results(run, each[strongest] | summary | {"responses": each})


def _play_responses(
    run: Path, config: SelfPlayConfig, games: int, seed: int, options: dict[str, Any]
) -> dict[str, Evaluation]:
    metadata = read_metadata(run)
    (kept,) = map(as_built_in, config.opponents)
    target = make_player(kept, config.rules)
    if not target.built_in:  # the run has its own copy of a network
        target = replace(target, name=metadata.exploits or target.name)

    def play(player: Player, count: int, baseline: Any = None) -> Evaluation:
        return evaluate(player, target, config.rules, count, seed, compare=baseline, **options)

    name = agent_name_of(run)
    names = name, name.with_weights(next(iter(snapshots(run).values())))
    with ExitStack() as cleanup:
        is_here = not options.get("scheduler")
        trained, start = (cleanup.enter_context(player_of(run, each, is_here)) for each in names)
        evaluations = {"trained": play(trained, games, start)}
        if search_games := min(games, metadata.search_games or 0):
            known = target.agent if hasattr(target.agent, "policy") else None
            searcher = Master(play_outs=_PLAY_OUTS, network=trained.agent, opponent=known)
            title = f"the search on {trained.name}" + (", told the agent's policy" if known else "")
            evaluations["searching"] = play(Player(title, searcher), search_games)
    return evaluations | {"champion": play(make_player(_CHAMPION, config.rules), games)}


def compare_by_responses(sweep: Sweep, games: int, **options: Any) -> Results:
    """A run's score is the win rate of the strongest response to it."""

    def measure(run: Path, seed: int) -> Results:
        return measure_responses(run, games, seed, **options)

    def scored(runs: list[Results]) -> Results:
        rates = [run["results"][0]["win_rate"] for run in runs]
        return figures_of(list(map(Score, rates, [run["standard_error"] for run in runs])))

    metadata = {"games": games, "exploits": read_metadata(sweep.folder).exploits}
    return compare_settings(sweep, measure, scored, lower_is_better=True, **metadata)


def _lower_bound(result: Result, responses: int) -> float:
    """The highest of several is reported, so they share the 5% chance of being too high."""
    deviations = NormalDist().inv_cdf(1 - 0.05 / responses) / NormalDist().inv_cdf(0.975)
    return max(0.0, result.win_rate - deviations * (result.win_rate - result.ci95[0]))
