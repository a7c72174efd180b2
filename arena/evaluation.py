"""One agent against several opponents, alone or paired with a baseline."""

import json
import math
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ..agents.game_loop.players import Player
from ..agents.levels.agents import LEVELS
from ..agents.names import THE_LEVELS, AgentLike, named_player, rules_for
from ..game import InputError, Rules
from ..game.plumbing.files import write_atomically
from ..game.rules import RulesLike
from ..jobs.pool import Workers
from .matches.entrants import AdmittedPlayers, admit, with_private_copies
from .matches.match import Match, Outcome, seconds_per_move
from .matches.schedule import Progress, play_matches
from .reports.game_files import write_games
from .reports.results import Evaluation
from .saving.evaluation_folder import EvaluationFolder, refuse_fewer
from .saving.manifests import Patterns, as_patterns
from .saving.requests import EvaluationRequest
from .saving.saved_matches import SavedMatches
from .statistics.intervals import Comparison, Result, standard_error_of_mean

_PILOT_GAMES = 1000  # which show how many a precision needs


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
    seed: int | None = None,
    *,
    players: int | None = None,
    precision: float | None = None,
    compare: AgentLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    move_seconds: float | None = None,
    memory_gb: float | None = None,
    transfer: bool | None = None,
    out: str | os.PathLike[str] | None = None,
    records: bool | None = None,
    resume: bool = False,
    allow_changed: Patterns = (),
    progress: Progress | None = None,
) -> Evaluation:
    """Measure an agent's win rates. It plays every deal once from each seat.

    Args:
        agent: An agent's name, such as "runs/mine" or "my_agent.py", or an agent object.
        against: An opponent, or a list of them. The default is the four levels.
        rules: A preset, a rules file or a `Rules`. The default is the agent's own, or classic.
        games: For each opponent; 10,000 by default.
        seed: Chooses the deals; 0 by default.
        players: The number of seats, if it is not that of the rules.
        precision: In place of `games`, the 95% margin to reach, such as 0.005.
        compare: A baseline that plays the same deals.
        workers: The cores to use; all by default.
        scheduler: The address of a Dask cluster to play on.
        move_seconds: The CPU time for one call of an agent's file; 60 by default.
        memory_gb: The memory for an agent's file; 8 by default.
        transfer: Let networks play rules that they were not trained for.
        out: A folder for the results, and for a row of each game.
        records: Write each game's moves to `out` too.
        resume: Go on with the games in `out`. Options that are left out keep their values.
        allow_changed: With `resume`, the files and objects whose changes do not matter.
        progress: Is called with what is being played, the games done and the games planned.

    Returns:
        An `Evaluation`. Print it for a table, or read `results[0].win_rate`.
    """
    names = opponents_in(against)
    options = {
        "rules": rules,
        "players": players,
        "seed": seed,
        "games": games,
        "precision": precision,
        "move_seconds": move_seconds,
        "memory_gb": memory_gb,
        "transfer": transfer,
        "records": records,
    }
    request = EvaluationRequest.of(options, {})  # bad options are refused before any writing
    sides = [agent] if compare is None else [agent, compare]
    pool = Workers(workers, scheduler)
    entrants = [named_player(name) for name in (*sides, *names)]
    if (records or resume) and out is None:
        raise InputError(f"--{'records' if records else 'resume'} needs a folder: give --out")
    patterns = as_patterns(allow_changed, resume)

    with ExitStack() as cleanup:
        folder = None if out is None else EvaluationFolder(Path(out), resume, cleanup)
        if folder:
            request = EvaluationRequest.of(options, folder.stored_request)
        entrants = with_private_copies(entrants, folder and folder.path, _stop, cleanup)
        with ExitStack() as writing, pool:
            admitted = admit(pool, entrants, request, _stop, _agents_rules)
            request.rules = admitted.rules
            matches = _matches(admitted, len(sides), request.seed)
            saved = folder and folder.begin(admitted, matches, request, patterns)
            if saved:
                writing.push(lambda failure, *_: write_games(saved, matches, not failure))
            outcomes = _play(pool, matches, request, saved, progress)
        evaluation = _evaluation(
            admitted, request, outcomes, saved.allowed_changes if saved else {}
        )
        if folder:
            text = json.dumps(evaluation.as_dict(), indent=1)
            write_atomically(folder.path / "results.json", text.encode())
    return evaluation


def _play(
    pool: Workers,
    matches: Sequence[Match],
    request: EvaluationRequest,
    saved: SavedMatches | None,
    progress: Progress | None,
) -> dict[Match, Outcome]:
    outcomes: dict[Match, Outcome] = {}
    precision, pilot = request.precision, replace(request, games=_PILOT_GAMES).deals
    plan = {m: range(m.in_whole_batches(pilot) if precision else request.deals) for m in matches}
    while plan:
        # Saved deals come first, so that no new game is played before a refusal.
        now = {m: plan[m] for m in plan if saved and saved.deals_begun(m) >= plan[m].stop}
        now = now or dict(plan)
        for match, failure in play_matches(pool, now, outcomes, saved):
            if failure:
                raise failure
            if progress:
                _report(progress, match, outcomes[match], plan[match])
        for match, played in now.items():
            plan[match] = _further_deals(match, outcomes[match], precision)
            if saved and not plan[match]:
                refuse_fewer(saved, matches, {match: played.stop})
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
    request: EvaluationRequest,
    outcomes: dict[Match, Outcome],
    allowed: dict[str, list[str]],
) -> Evaluation:
    agents = next(iter(outcomes)).agents
    measured = [_measured(match, outcome) for match, outcome in outcomes.items()]
    return Evaluation(
        agents[0].name,
        admitted.rules,
        request.seed,
        [result for result, _ in measured],
        agents[1].name if len(agents) > 1 else None,
        [comparison for _, comparison in measured if comparison],
        admitted.weights,
        admitted.transferred,
        seconds_per_move(outcomes),
        allowed,
        standard_error_of_mean([outcome.tallies[0] for outcome in outcomes.values()]),
        request.limits.as_json(),
    )


def _agents_rules(rules: RulesLike | None, players: list[Player]) -> Rules:
    return rules_for(rules, players[:1])


def _stop(_: str, error: Exception) -> NoReturn:
    raise error


def _further_deals(match: Match, outcome: Outcome, precision: float | None) -> range:
    """The deals to play next. That depends on the margin alone, never on who leads."""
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
