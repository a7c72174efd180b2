"""One agent against several opponents, alone or paired with a baseline."""

import math
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ..agents.files.file_agent import Limits
from ..agents.game_loop.players import Player
from ..agents.levels.agents import LEVELS
from ..agents.names import THE_LEVELS, AgentLike, named_player, rules_for, with_players
from ..game import InputError, Rules
from ..game.plumbing.errors import brief, whole_number
from ..game.plumbing.streams import check_seed
from ..game.rules import RulesLike
from ..jobs.pool import Workers
from .matches.entrants import MEMORY_GB, MOVE_SECONDS, AdmittedPlayers, admit, with_private_copies
from .matches.match import Match, Outcome, seconds_per_move
from .matches.schedule import Progress, play_matches
from .reports.results import Evaluation
from .saving.evaluation_folder import EvaluationFolder
from .saving.manifests import Patterns, as_patterns
from .statistics.intervals import Comparison, Result, standard_error_of_mean

DEFAULT_GAMES = 10_000
MAX_GAMES = 10**9
FINEST_PRECISION, COARSEST_PRECISION = 0.0001, 0.2
_PILOT_GAMES = 1000


def deals_for(games: int, rules: Rules) -> int:
    """Whole deals for at least `games` games; two at the least, or there is no interval."""
    return max(2, math.ceil(whole_number("games", games, 1, MAX_GAMES) / rules.players))


def opponents_in(against: Any) -> Sequence[Any]:
    against = against.tolist() if isinstance(against, np.ndarray) else against
    if not (names := against if isinstance(against, list | tuple) else [against]):
        raise InputError(f"name at least one opponent, such as {', '.join(LEVELS)}")
    return names


def evaluate(
    agent: AgentLike | Player,
    against: AgentLike | Player | Sequence[AgentLike | Player] = THE_LEVELS,
    rules: RulesLike | None = None,
    games: int | None = None,
    seed: int = 0,
    *,
    players: int | None = None,
    precision: float | None = None,
    compare: AgentLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    move_seconds: float = MOVE_SECONDS,
    memory_gb: float = MEMORY_GB,
    transfer: bool = False,
    out: str | os.PathLike[str] | None = None,
    records: bool = False,
    resume: bool = False,
    allow_changed: Patterns = (),
    progress: Progress | None = None,
) -> Evaluation:
    """Play `games` games against each opponent, or as many as give a margin of `precision`.

    `compare` names a baseline that plays the same deals. `rules` defaults to those that the agent
    was trained for, or else to classic. With `transfer`, networks play other rules than their own.
    `move_seconds` and `memory_gb` limit an agent that is named by its file. The folder `out` gets
    the results and a row for each game, and with `records` each game's record. `resume` goes on
    with the games that it holds, unless an agent has changed elsewhere than in `allow_changed`.
    """
    names = opponents_in(against)
    rules, seed = with_players(rules, players), check_seed(seed)
    _first_deals(games, precision, Rules())
    sides = [agent] if compare is None else [agent, compare]
    pool = Workers(workers, scheduler)
    limits = Limits(move_seconds, memory_gb)
    entrants = [named_player(name) for name in (*sides, *names)]

    if (records or resume) and out is None:
        raise InputError(f"--{'records' if records else 'resume'} needs a folder: give --out")

    patterns = as_patterns(allow_changed, resume)
    path = None if out is None else Path(out)

    with ExitStack() as cleanup:
        folder = EvaluationFolder(path, bool(records), resume, cleanup) if path else None
        entrants = with_private_copies(entrants, path, _stop, cleanup)
        with ExitStack() as writing, pool:
            admitted = admit(pool, entrants, rules, limits, transfer, _stop, _agents_rules)
            matches = _matches(admitted, len(sides), seed)
            deals = _first_deals(games, precision, admitted.rules)
            if folder:
                folder.begin(admitted, matches, limits, patterns, None if precision else deals)
                writing.push(lambda failure, *_: folder.write_games(is_finished=not failure))
            outcomes = _play(pool, matches, deals, precision, folder, progress)
        allowed = folder.saved.allowed_changes if folder else {}
        evaluation = _evaluation(admitted, seed, outcomes, allowed)
        if folder:
            folder.write_results(evaluation)
    return evaluation


def _play(
    pool: Workers,
    matches: Sequence[Match],
    deals: int,
    precision: float | None,
    folder: EvaluationFolder | None,
    progress: Progress | None,
) -> dict[Match, Outcome]:
    outcomes: dict[Match, Outcome] = {}
    plan = {m: range(m.in_whole_batches(deals) if precision else deals) for m in matches}
    while plan:
        # Saved deals come first, so that no new game is played before a refusal.
        now = {m: plan[m] for m in plan if folder and folder.reaches(m, plan[m].stop)} or dict(plan)
        for match, failure in play_matches(pool, now, outcomes, folder and folder.saved):
            if failure:
                raise failure
            if progress:
                _report(progress, match, outcomes[match], plan[match])
        for match, played in now.items():
            plan[match] = _further_deals(match, outcomes[match], precision)
            if folder and not plan[match]:
                folder.refuse_fewer([match], played.stop)
        plan = {match: more for match, more in plan.items() if more}
    return {match: outcomes[match] for match in matches}


def _matches(admitted: AdmittedPlayers, agents: int, seed: int) -> list[Match]:
    """The first `agents` players meet each of the rest."""
    matches: list[Match] = []
    for opponent in admitted.players[agents:]:
        match = Match(admitted.rules, tuple(admitted.players[:agents]), opponent, seed)
        repeat = sum(earlier.labels[-1] == match.labels[-1] for earlier in matches)
        matches.append(replace(match, repeat=repeat))
    return matches


def _report(progress: Progress, match: Match, outcome: Outcome, planned: range) -> None:
    games_a_deal = match.rules.players * len(match.agents)
    played = outcome.lead.deals * games_a_deal
    progress(f"against {match.opponent.name}", played, planned.stop * games_a_deal)


def _evaluation(
    admitted: AdmittedPlayers,
    seed: int,
    outcomes: dict[Match, Outcome],
    allowed: dict[str, list[str]],
) -> Evaluation:
    agents = next(iter(outcomes)).agents
    measured = [_measured(match, outcome) for match, outcome in outcomes.items()]
    return Evaluation(
        agents[0].name,
        admitted.rules,
        seed,
        [result for result, _ in measured],
        agents[1].name if len(agents) > 1 else None,
        [comparison for _, comparison in measured if comparison],
        admitted.weights,
        admitted.transferred,
        seconds_per_move(outcomes),
        allowed,
        standard_error_of_mean([outcome.tallies[0] for outcome in outcomes.values()]),
    )


def _agents_rules(rules: RulesLike | None, players: list[Player]) -> Rules:
    return rules_for(rules, players[:1])


def _stop(_: str, error: Exception) -> NoReturn:
    raise error


def _first_deals(games: int | None, precision: float | None, rules: Rules) -> int:
    if precision is None:
        return deals_for(DEFAULT_GAMES if games is None else games, rules)
    if games is not None:
        raise InputError("give either games or precision, not both")
    if not isinstance(precision, Real) or not FINEST_PRECISION <= precision <= COARSEST_PRECISION:
        raise InputError(
            f"precision must be from {FINEST_PRECISION} to {COARSEST_PRECISION} "
            f"(0.005 is half a point), not {brief(precision)}"
        )
    return deals_for(_PILOT_GAMES, rules)


def _further_deals(match: Match, outcome: Outcome, precision: float | None) -> range:
    """Stopping looks at the margin alone, never at who leads."""
    result, comparison = _measured(match, outcome)
    margin = (comparison or result).margin
    done = result.deals
    if precision is None or margin <= precision:
        return range(0)
    # At most tenfold, as few deals can overstate the margin.
    deals = math.ceil(done * min(10, 1.01 * (margin / precision) ** 2))
    return range(done, match.in_whole_batches(deals))


def _measured(match: Match, outcome: Outcome) -> tuple[Result, Comparison | None]:
    name, tallies = match.opponent.name, outcome.tallies
    if len(tallies) == 1:
        return Result.of(name, tallies[0]), None
    agent, baseline = tallies
    return Result.of(name, agent), Comparison.of(name, agent, baseline, outcome.lead)
