"""Turns the agents' names into entrants that are known to load and to accept the rules."""

import os
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace

from ..agents.faults import Fault, FaultError
from ..agents.names import AgentLike, is_built_in, names_weights, rules_for
from ..agents.players import Player
from ..game import InputError, Rules
from ..game.rules import RulesLike
from .entrants import Entrant
from .workers import Failure, Workers

OnFailure = Callable[[Failure], object]


def entered(names: Sequence[AgentLike | Player], on_failure: OnFailure) -> list[Entrant]:
    """A name that stands for nothing is the caller's mistake. A damaged file is the entrant's."""
    entrants = []
    for name in names:
        try:
            entrants.append(Entrant.named(name))
        except InputError as error:
            text = os.fspath(name) if isinstance(name, str | os.PathLike) else ""
            if is_built_in(text) or not names_weights(text):
                raise
            on_failure(FaultError(Fault(str(error)), text))
    return entrants


def chosen_rules(
    workers: Workers, rules: RulesLike | None, entrants: Sequence[Entrant], on_failure: OnFailure
) -> Rules:
    """Loads the entrants only if their own rules can matter."""
    trained = []
    if rules is None or isinstance(rules, Mapping):
        for entrant in admitted(workers, None, entrants, on_failure):
            trained.append(Player(entrant.name, SimpleNamespace(rules=entrant.profile.own_rules)))
    return rules_for(rules, trained)


def admitted(
    workers: Workers, rules: Rules | None, entrants: Sequence[Entrant], on_failure: OnFailure
) -> list[Entrant]:
    loaded = []
    for found in workers.inspected(entrants, rules):
        if isinstance(found, Entrant):
            loaded.append(found)
        else:
            on_failure(found)
    return loaded
