"""Turns a name into an agent, for every command and for `opponent=`."""

import copy
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..game import InputError, Rules
from ..game.errors import brief
from ..game.rules import RulesLike
from ..game.streams import check_seed
from .base import Agent, BatchAgent, check_rules, reset_agent
from .champion import Champion
from .checkpoint import LATEST, Checkpoint
from .faults import blamed
from .levels import LEVELS, Expert
from .master import Master
from .sb3_zip import load_sb3_zip
from .user_classes import UserClass

AgentLike = str | os.PathLike[str] | Agent
BUILT_IN: dict[str, Any] = {**LEVELS, "champion": Champion, "master": Master}
_WITH_BUDGET = {"expert": lambda n: Expert(deals=n), "master": lambda n: Master(play_outs=n)}


def make_agent(name: AgentLike, seed: int | None = None, rules: RulesLike | None = None) -> Any:
    """The agent that `name` stands for. With `rules`, one that cannot play them is refused."""
    agent = make_player(name, None if rules is None else Rules.load(rules)).agent
    if seed is not None:
        reset_agent(agent, check_seed(seed))
    return agent


@dataclass(frozen=True, eq=False)
class Player:
    """An agent, its name in results, and the way to get another like it."""

    name: str
    agent: Any
    user_class: UserClass | None = None
    built_in: bool = False  # then the name says all about it

    def another(self) -> "Player":
        """The same player, sharing no memory with this one."""
        if isinstance(self.agent, BatchAgent):
            return self
        if self.user_class:
            return _built_from(self.name, self.user_class)
        with blamed(f"{self.name} cannot be copied, so name it as file.py:Class instead"):
            return Player(self.name, copy.deepcopy(self.agent))

    def __reduce__(self) -> tuple[Any, ...]:
        # A named class is built again where it is needed, so its instances need not pickle.
        if self.user_class:
            return _built_from, (self.name, self.user_class)
        return Player, (self.name, self.agent)


def _built_from(name: str, user_class: UserClass) -> Player:
    return Player(name, user_class.build(), user_class)


def make_player(name: AgentLike | Player, rules: Rules | None) -> Player:
    if isinstance(name, Player):
        player = name
    elif isinstance(name, str | os.PathLike):
        player = _resolve(name)
    elif isinstance(name, Agent) and not isinstance(name, type):
        player = Player(str(getattr(name, "name", type(name).__name__)), name)
    else:
        raise InputError(f"an agent is a name or an object with act(view), not {brief(name)}")
    if rules is not None:
        check_rules(player.agent, rules)
    return player


def rules_for(rules: RulesLike | None, players: Sequence[Player]) -> Rules:
    """The given rules, or else those of the first trained network, or else classic."""
    trained = (getattr(player.agent, "rules", None) for player in players)
    own = next((found for found in trained if isinstance(found, Rules)), "classic")
    return Rules.load(own if rules is None else rules)


def _resolve(given: str | os.PathLike[str]) -> Player:
    name = os.fspath(given)
    if isinstance(given, str):
        plain = name.strip().lower()
        kind, _, budget = plain.partition(":")
        if plain in BUILT_IN:
            return Player(plain, BUILT_IN[plain](), built_in=True)
        if kind in _WITH_BUDGET and budget.isdecimal() and len(budget) < 20:
            return Player(plain, _WITH_BUDGET[kind](int(budget)), built_in=True)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for unknown users)
    if name and os.path.exists(path):  # noqa: PTH110 (Path's raises on over-long names)
        return Player(name, _load(path))
    if ":" in name and name.rpartition(":")[2].isidentifier():
        return _built_from(name, UserClass.named(name))
    raise InputError(
        f"unknown agent {brief(name)}, and no such file: "
        f"give one of {', '.join(BUILT_IN)}, a run folder, "
        "a checkpoint (.safetensors or .zip), file.py:Class or module:Class"
    )


def _load(path: Path) -> Agent:
    if path.is_dir():
        if not (path / LATEST).exists():
            inner = sorted(str(found.parent) for found in path.glob(f"*/{LATEST}"))
            hint = f"; these are: {', '.join(inner[:5])}" if inner else ""
            raise InputError(f"{path}: not a run folder, as it has no {LATEST}{hint}")
        return Checkpoint.load(path / LATEST).network
    if path.suffix.lower() == ".py":
        raise InputError(f"{path}: name the class too, as in {path}:MyAgent")
    if path.suffix.lower() == ".zip":
        return load_sb3_zip(path)
    return Checkpoint.load(path).network


class Seats:
    """Gives each seat an agent of its own, so that none remembers two hands."""

    def __init__(self, players: Sequence[Player]) -> None:
        self._players = players
        self._built: dict[tuple[int, int], Player] = {}

    def fill(self, seating: Iterable[int]) -> list[Any]:
        """The agent for each seat, given an index into the players for each."""
        seating = [int(index) for index in seating]
        return [
            self._player(index, seating[:seat].count(index)).agent
            for seat, index in enumerate(seating)
        ]

    def _player(self, index: int, earlier_seats: int) -> Player:
        player = self._players[index]
        if not earlier_seats:
            return player
        # An object is copied for every game, since its owner may be training it meanwhile.
        if not player.user_class or (index, earlier_seats) not in self._built:
            self._built[index, earlier_seats] = player.another()
        return self._built[index, earlier_seats]
