"""Every agent against every other, on the same deals from every seat."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ..agents.agent_name import as_built_in
from ..agents.faults import AgentError
from ..agents.game_loop.players import Player
from ..agents.names import AgentLike, DamagedAgent, named_player
from ..game import InputError
from ..game.rules import RulesLike
from ..jobs.pool import Workers
from ..jobs.safe_text import some_of
from ..jobs.user_faults import Fault, FaultError
from .evaluation import opponents_in
from .matches.entrants import AdmittedPlayers, OnFailure, admit, agreed_rules, with_private_copies
from .matches.match import Match, Outcome, seconds_per_move
from .matches.pairings import Pairings, pairings_of
from .matches.run_folders import entrants_of
from .matches.schedule import Progress
from .reports.short_names import short_names
from .reports.tournament_files import with_saved_records, write_report
from .reports.tournament_results import PlayStyle, Tournament, Withdrawal
from .saving.manifests import Patterns, as_patterns, full_name
from .saving.requests import Request
from .saving.tournament_folder import TournamentFolder
from .statistics.intervals import Result
from .statistics.ratings import ranking_key, rate
from .statistics.tally import Tally, total

MAX_AGENTS = 128


def tournament(
    agents: Sequence[AgentLike],
    rules: RulesLike | None = None,
    games: int | None = None,
    seed: int | None = None,
    *,
    players: int | None = None,
    against: AgentLike | Sequence[AgentLike] | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    move_seconds: float | None = None,
    memory_gb: float | None = None,
    transfer: bool | None = None,
    resume: bool = False,
    allow_changed: Patterns = (),
    drop: Sequence[str] = (),
    progress: Progress | None = None,
    announce: Callable[[str], object] | None = None,
) -> Tournament:
    """Let every agent play every other, and rate them. One that fails is withdrawn.

    The arguments that are not listed here are those of `evaluate`.

    Args:
        agents: From 2 to 128 agents' names or objects.
        games: For each pairing; 10,000 by default.
        against: If it is given, each of `agents` meets only these opponents.
        out: A folder for JSON, CSV and an HTML report.
        resume: Reuse the pairings in `out` of the entrants that have not changed, and renew its
            results. Options that are left out keep their values.
        drop: With `resume`, the earlier entrants that are no longer among `agents`.
        announce: Is called with a sentence for each fault, and on what is reused.

    Returns:
        A `Tournament`. Print it for its tables, or read `ratings` and `matrix`.
    """
    names = [] if isinstance(agents, str) else entrants_of(agents, may_add_levels=against is None)
    opponents = [] if against is None else entrants_of(opponents_in(against), may_add_levels=False)
    if not (names and 2 <= len(names) + len(opponents) <= MAX_AGENTS):
        raise InputError(f"a tournament needs a list of 2 to {MAX_AGENTS} agents")
    options = {
        "rules": rules,
        "players": players,
        "seed": seed,
        "games": games,
        "move_seconds": move_seconds,
        "memory_gb": memory_gb,
        "transfer": transfer,
    }
    request = Request.of(options, {})  # bad options are refused before any writing
    announce = announce or (lambda sentence: None)
    pool = Workers(workers, scheduler)
    patterns = as_patterns(allow_changed, resume)
    if resume and out is None:
        raise InputError("--resume needs a folder: give --out")
    if drop and not resume:
        raise InputError(
            "--drop removes an entrant from the results in --out, so it needs --resume"
        )
    not_admitted: dict[str, Exception] = {}

    def refuse(name: str, error: Exception) -> None:
        if name in opponents:  # nobody could be graded
            raise error
        not_admitted[name] = error
        announce(f"Withdrawn: {name}")

    all_names, entrants, opponents = _entered(names, opponents, refuse)
    short = short_names(all_names)
    dropped = [drop] if isinstance(drop, str) else list(map(str, drop))
    with ExitStack() as cleanup:
        folder = (
            None if out is None else TournamentFolder(Path(out), resume, cleanup, short, dropped)
        )
        if folder:
            request = Request.of(options, folder.stored_request)
        entrants = with_private_copies(entrants, folder and folder.path, refuse, cleanup)
        logs = folder and folder.logs
        with pool:
            admitted = admit(pool, entrants, request, refuse, agreed_rules, logs)
            request.rules = admitted.rules
            request.games = request.deals * admitted.rules.players
            matches = pairings_of(admitted, request.seed, opponents)
            saved = folder and folder.begin(admitted, matches, request, patterns)
            for player, files in saved.changes.items() if saved else ():
                announce(_plays_again(player, files))
            pairings = Pairings(admitted, matches, request.deals, opponents, saved, logs)
            if pairings.reused:
                announce(f"Finished pairings to reuse: {len(pairings.reused):,}.")
            pairings.play(pool, progress, announce)
        allowed = saved.allowed_changes if saved else {}
        result = _result(pairings, admitted, request, short, not_admitted, allowed, opponents)
        if folder:
            return write_report(result, folder.path, folder.old_records)
        return with_saved_records(result)


def _plays_again(player: Player, files: list[str]) -> str:
    if files == [player.name]:
        return f"{player.name} plays again, since it may have changed."
    return f"{player.name} plays again, since it has changed in {some_of(files)}."


def _entered(
    entrants: list[AgentLike], opponents: list[AgentLike], refuse: OnFailure
) -> tuple[list[str], list[Player], list[str]]:
    """All the names, the players, and the opponents' names. `class/*` may hold an opponent too.

    A name that stands for nothing is the caller's mistake. A damaged file is the entrant's.
    """
    spelt = {_spelling(name) for name in opponents}
    entrants = [name for name in entrants if _spelling(name) not in spelt]
    if not entrants:
        raise InputError("every entrant is in --against too, so nobody is left to meet them")
    all_names, players, seen = [], [], Counter[str]()
    for at, name in enumerate([*entrants, *opponents]):
        try:
            player = named_player(name)
        except DamagedAgent as error:
            if at >= len(entrants):
                raise
            all_names.append(str(name))
            refuse(str(name), error)
            continue
        seen[player.name] += 1
        # Objects are named after their class, so a second one of a class gets a number.
        if seen[player.name] > 1 and not isinstance(name, str | os.PathLike):
            player = replace(player, name=f"{player.name} {seen[player.name]}")
        all_names.append(player.name)
        players.append(player)
    spellings = Counter(map(full_name, all_names))
    if repeated := [name for name in all_names if spellings[full_name(name)] > 1]:
        raise InputError(f"{repeated[0]} is in the tournament twice; each agent needs its own name")
    return all_names, players, all_names[len(entrants) :]


def _spelling(name: AgentLike) -> object:
    """A key that is the same for two ways to name one agent."""
    return (
        full_name(as_built_in(os.fspath(name))) if isinstance(name, str | os.PathLike) else id(name)
    )


def _tallies(outcomes: Mapping[Match, Outcome], both_ways: bool) -> dict[tuple[str, str], Tally]:
    """The tallies by agent and opponent. Between two players, one pairing gives both ways."""
    tallies = {}
    for match, outcome in outcomes.items():
        agent, opponent = match.agents[0].name, match.opponent.name
        tallies[agent, opponent] = outcome.tallies[0]
        if both_ways and match.rules.players == 2:
            tallies[opponent, agent] = outcome.tallies[0].mirrored()
    return tallies


def _withdrawal(name: str, error: Exception, grades: Mapping[str, Result]) -> Withdrawal:
    cause, place = error.fault if isinstance(error, AgentError | FaultError) else Fault(str(error))
    record = error.record if isinstance(error, AgentError) else None
    opponent = record and next(other for other in record.players if other != name)
    file, line = place or (None, None)
    cause = cause.removeprefix(f"{name} ")
    return Withdrawal(name, cause, file, line, record, list(grades.values()), opponent)


def _result(
    pairings: Pairings,
    admitted: AdmittedPlayers,
    request: Request,
    short: dict[str, str],
    not_admitted: dict[str, Exception],
    allowed: dict[str, list[str]],
    against: list[str],
) -> Tournament:
    outcomes = pairings.counted()
    faults = not_admitted | pairings.withdrawn
    names = [player.name for player in pairings.players if outcomes and player.name not in faults]
    index = {name: at for at, name in enumerate(names)}
    played = _tallies(outcomes, both_ways=False)
    by_index = {(index[agent], index[other]): tally for (agent, other), tally in played.items()}
    ratings = sorted(rate(names, by_index, index.get("easy")) if played else [], key=ranking_key)
    ranked = [rating.agent for rating in ratings]
    tallies = _tallies(outcomes, both_ways=True)
    rows = {a: {b: tallies[a, b] for b in ranked if (a, b) in tallies} for a in ranked}
    finished = _tallies(pairings.finished, both_ways=True)
    grades = {
        a: {b: Result.of(b, finished[a, b]) for b in pairings.graders if (a, b) in finished}
        for a in short
    }
    return Tournament(
        admitted.rules,
        request.seed,
        request.games,
        ratings,
        {a: {b: Result.of(b, tally) for b, tally in row.items()} for a, row in rows.items()},
        [PlayStyle.of(agent, total(row.values())) for agent, row in rows.items()],
        [_withdrawal(name, faults[name], grades[name]) for name in short if name in faults],
        short,
        {name: digest for name, digest in admitted.weights.items() if name in index},
        admitted.transferred,
        sorted(against),
        grades,
        seconds_per_move(outcomes),
        len(pairings.reused & outcomes.keys()),
        allowed,
        request.limits.as_json(),
    )
