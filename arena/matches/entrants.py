"""Turns the agents' names into players that are known to load and to accept the rules."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...agents.files.file_player import FilePlayer
from ...agents.files.submissions import Submission, UnusableFolder
from ...agents.game_loop.players import Player, ProcessReport
from ...agents.names import rules_for
from ...agents.wrappers import own_rules
from ...game import InputError, Rules
from ...game.rules import RulesLike
from ...jobs.pool import Workers
from ...jobs.safe_text import some_of
from ...jobs.scratch import scratch_folder
from ..reports.logs import Logs
from ..saving.requests import Request

OnFailure = Callable[[str, InputError], object]  # gets the player's name


class AdmittedPlayers(NamedTuple):
    rules: Rules
    players: list[Player]
    transferred: dict[str, str]  # by player, the name of the rules that it was trained for

    @property
    def weights(self) -> dict[str, str]:
        digests = {player.name: player.traits(self.rules).weights for player in self.players}
        return {name: digest for name, digest in digests.items() if digest}


def with_private_copies(
    players: Sequence[Player], out: Path | None, on_failure: OnFailure, cleanup: ExitStack
) -> list[Player]:
    """Let each agent's folder play from copies of it as it is now, but for `out`."""
    scratch = cache(lambda: cleanup.enter_context(scratch_folder()))
    copied = []
    for player in players:
        try:
            if isinstance(player, FilePlayer) and player.file.user_class.is_folder:
                submission = Submission.of(player.folder, scratch(), {out.resolve()} if out else ())
                player = player.with_file(submission=submission, info=None, traits={})
            copied.append(player)
        except UnusableFolder as error:
            on_failure(player.name, error)
    return copied


def admit(
    workers: Workers,
    players: Sequence[Player],
    request: Request,
    on_failure: OnFailure,
    choose_rules: Callable[[RulesLike | None, list[Player]], Rules],
    logs: Logs | None = None,
) -> AdmittedPlayers:
    """Settle the rules, and keep the players that load and can play them.

    Where the request leaves the rules open, `choose_rules` can ask the players for their own.
    """

    def checked(players: Sequence[Player], rules: Rules | None) -> list[Player]:
        elsewhere = [player for player in players if player.has_own_process]
        jobs = {p: workers.submit(_probed, p, rules, bool(logs)) for p in elsewhere}
        passed = []
        for player in players:
            found, output = jobs[player].result() if player in jobs else _probed(player, rules)
            if logs:
                logs.add({player.name: output}, "loading")
            if isinstance(found, InputError):
                on_failure(player.name, found)
            else:
                passed.append(
                    player.with_file(**found) if isinstance(player, FilePlayer) else player
                )
        return passed

    players = [
        p.with_file(limits=request.limits) if isinstance(p, FilePlayer) else p for p in players
    ]
    if request.transfer or not isinstance(request.rules, Rules):
        players = checked(players, None)
    rules = choose_rules(request.rules, players)
    trained_for = {}
    moved = []
    for player in players:
        try:
            own = own_rules(player.agent) if request.transfer else None
            if own and own != rules and hasattr(player.agent, "transferred"):
                player = replace(player, agent=player.agent.transferred(rules))
                trained_for[player.name] = own.name
            moved.append(player)
        except InputError as error:
            on_failure(player.name, error)
    return AdmittedPlayers(rules, checked(moved, rules), trained_for)


def _probed(
    player: Player, rules: Rules | None, keeps_output: bool = False
) -> tuple[Any, list[bytes]]:
    """What loading it shows, or the error that refuses it; and what it printed."""
    report = ProcessReport([] if keeps_output else None)
    try:
        with player.for_a_block(report) as loaded:
            traits = {rules: loaded.traits(rules)} if rules else {}
            found = {"info": loaded.agent.info, "traits": traits} if loaded.has_own_process else {}
    except InputError as error:
        found = error
    return found, report.output or []


def agreed_rules(rules: RulesLike | None, players: Sequence[Player]) -> Rules:
    """The given rules, or those that all entrants expect. One that names none expects classic."""
    expecting = defaultdict(list)
    for player in players:
        if not player.built_in:
            expecting[rules_for(rules, [player])].append(player.name)
    if len(expecting) > 1:
        each = [f"{own.name} for {some_of(names)}" for own, names in expecting.items()]
        raise InputError(f"the entrants expect different rules ({'; '.join(each)}): give --rules")
    return next(iter(expecting), None) or rules_for(rules, [])
