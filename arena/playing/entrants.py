"""Turns the agents' names into players that are known to load and to accept the rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...agents.faults import FaultError
from ...agents.loading.file_agent import FileAgent, FilePlayer, Limits
from ...agents.loading.host import Profile
from ...agents.names import rules_for
from ...agents.players import Player
from ...agents.protocols import Traits
from ...agents.workers.pool import Job, Workers
from ...agents.wrappers import own_rules
from ...game import InputError, Rules
from ...game.rules import RulesLike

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
        files = {p: p.agent.limited(limits) for p in players if isinstance(p, FilePlayer)}
        jobs: dict[Player, Job] = {
            player: workers.submit(_inspected, files[player], rules) for player in files
        }
        passed = []
        for player in players:
            try:
                if job := jobs.get(player):
                    profile, traits = job.result()
                    user_class, hand_in = player.agent.user_class, player.agent.hand_in
                    agent = FileAgent(user_class, limits, profile, traits, hand_in)
                    player = replace(player, agent=agent)
                elif rules:
                    player.traits(rules)
                passed.append(player)
            except InputError as error:
                if player in jobs and not isinstance(error, FaultError):
                    raise  # the workers failed
                on_failure(player.name, error)
        return passed

    if transfer or rules is None or isinstance(rules, Mapping):
        players = checked(players, None)
    rules, trained_for, moved = rules_for(rules, players[:deciding]), {}, []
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


def _inspected(agent: FileAgent, rules: Rules | None) -> tuple[Profile, dict[Rules, Traits]]:
    try:
        return agent.profile, {rules: agent.traits_for(rules)} if rules else {}
    finally:
        agent.close()
