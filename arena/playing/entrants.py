"""Turns the agents' names into players that are known to load and to accept the rules."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...agents.files.file_agent import Limits
from ...agents.files.hand_ins import FolderTooLarge
from ...agents.names import rules_for
from ...agents.running.players import Player
from ...agents.wrappers import own_rules
from ...game import InputError, Rules
from ...game.plumbing.faults import FaultError
from ...game.rules import RulesLike
from ...jobs.pool import Workers

MOVE_SECONDS, MEMORY_GB = 60.0, 8.0  # the default limits

OnFailure = Callable[[str, InputError], object]  # gets the player's name


class Field(NamedTuple):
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
    """A folder plays from copies of it as it is now, but for `out`."""
    copied = []
    for player in players:
        try:
            copied.append(player.handed_in(cleanup, {out.resolve()} if out else ()))
        except FolderTooLarge as error:
            on_failure(player.name, error)
    return copied


def admit(
    workers: Workers,
    players: Sequence[Player],
    rules: RulesLike | None,
    limits: Limits,
    transfer: bool,
    on_failure: OnFailure,
    deciding: int | None = None,
) -> Field:
    """Without `rules`, they are those of a trained network among the first `deciding` players."""

    def checked(players: Sequence[Player], rules: Rules | None) -> list[Player]:
        elsewhere = [player for player in players if player.has_own_process]
        jobs = {player: workers.submit(player.findings, rules) for player in elsewhere}
        passed = []
        for player in players:
            try:
                findings = jobs[player].result() if player in jobs else player.findings(rules)
                passed.append(player.with_findings(findings))
            except InputError as error:
                if player in jobs and not isinstance(error, FaultError):
                    raise  # the workers failed
                on_failure(player.name, error)
        return passed

    players = [player.limited(limits) for player in players]
    if transfer or rules is None or isinstance(rules, Mapping):
        players = checked(players, None)
    rules = rules_for(rules, players[:deciding])
    trained_for = {}
    moved = []
    for player in players:
        try:
            own = own_rules(player.agent) if transfer else None
            if own and own != rules and hasattr(player.agent, "transferred"):
                player = replace(player, agent=player.agent.transferred(rules))
                trained_for[player.name] = own.name
            moved.append(player)
        except InputError as error:
            on_failure(player.name, error)
    return Field(rules, checked(moved, rules), trained_for)
