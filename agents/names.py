"""Turns a name into an agent, for every command and for `opponent=`."""

import os
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..game import InputError, Rules
from ..game.plumbing.errors import brief
from ..game.plumbing.streams import check_seed
from ..game.rules import DEFAULT_PRESET, RulesLike
from .levels.agents import LEVELS, Expert
from .loading.sb3_zip import load_sb3_zip
from .loading.user_classes import UserClass
from .neural.champion import Champion
from .neural.checkpoint import LATEST, ModuleWeights, class_at, load_network
from .players import Player, built_from
from .protocols import Agent, BatchAgent, is_agent, reset_agent
from .search.master import Master

AgentLike = str | os.PathLike[str] | Agent | BatchAgent
BUILT_IN: dict[str, Any] = {**LEVELS, "champion": Champion, "master": Master}
BUILT_IN_PREFIX = "builtin:"
# For defaults, which must mean the levels whatever the working folder holds.
THE_LEVELS = tuple(BUILT_IN_PREFIX + name for name in LEVELS)
_WITH_BUDGET = {"expert": lambda n: Expert(deals=n), "master": lambda n: Master(play_outs=n)}


def make_agent(name: AgentLike, seed: int | None = None, rules: RulesLike | None = None) -> Any:
    """The agent that `name` stands for. With `rules`, one that cannot play them is refused."""
    agent = make_player(name, None if rules is None else Rules.load(rules)).agent
    if seed is not None:
        reset_agent(agent, check_seed(seed))
    return agent


def make_player(name: AgentLike | Player, rules: Rules | None) -> Player:
    if isinstance(name, Player):
        player = name
    elif isinstance(name, str | os.PathLike):
        player = _resolve(name)
    elif is_agent(name):
        player = Player(str(getattr(name, "name", type(name).__name__)), name)
    else:
        raise InputError(
            f"an agent is a name or an object with act(view) or act_batch(views), not {brief(name)}"
        )
    if rules is not None:
        player.traits(rules)
    return player


def each_run(name: AgentLike) -> list[AgentLike]:
    """The runs in a folder of seeds or of a sweep, also after `Class@`; else the name itself."""
    if not isinstance(name, str | os.PathLike):
        return [name]
    text = os.fspath(name)
    user_class, at, folder = ("", "", text) if os.path.isdir(text) else text.partition("@")  # noqa: PTH112
    if is_built_in(text) or not folder or not holds_agent(Path(folder)):
        return [name]
    found = (*Path(folder).glob(f"seed-*/{LATEST}"), *Path(folder).glob(f"*/seed-*/{LATEST}"))
    return [f"{user_class}{at}{path.parent}" for path in sorted(found)] or [name]


def rules_for(rules: RulesLike | None, players: Sequence[Player]) -> Rules:
    """The given rules, or else those of the first trained network, or else the default.

    A mapping without a `base` changes the latter two.
    """
    trained = (getattr(player.agent, "rules", None) for player in players)
    own = next((found for found in trained if isinstance(found, Rules)), Rules(DEFAULT_PRESET))
    if rules is None or isinstance(rules, Mapping):
        return Rules.load(own, **rules or {})
    return Rules.load(rules)


def is_built_in(name: str) -> bool:
    kind, colon, budget = _plain(name).partition(":")
    if colon:
        return kind in _WITH_BUDGET and budget.isdecimal() and len(budget) < 20
    return kind in BUILT_IN


def as_built_in(name: str) -> str:
    """For a name that is known not to be a relative path."""
    return BUILT_IN_PREFIX + _plain(name) if is_built_in(name) else name


def holds_agent(path: Path) -> bool:
    """Whether the path is a file, a run folder or a folder of runs."""
    found = os.path.isfile  # Path's method raises on over-long names
    return found(path) or found(path / LATEST) or found(path / "run.json")


def refuse_two_meanings(name: str, folder: Path) -> None:
    if is_built_in(name) and name != as_built_in(name) and holds_agent(folder / name):
        raise InputError(
            f"{name} is a built-in agent and also a path here: "
            f"write {as_built_in(name)} for the first, or ./{name} for the second"
        )


def names_weights(name: str) -> bool:
    """Whether it is the path of a folder, or of a file that is not Python code."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for unknown users)
    exists = bool(name) and os.path.exists(path)  # noqa: PTH110 (Path's raises on over-long names)
    return exists and (path.suffix.lower() != ".py" or path.is_dir())


def user_class_named(name: AgentLike | Player) -> UserClass | None:
    """The class that a name stands for, if any, without running its code."""
    if not isinstance(name, str | os.PathLike):
        return None
    text = os.fspath(name)
    return None if is_built_in(text) or names_weights(text) else UserClass.named(text)


def _plain(name: str) -> str:
    return name.strip().lower().removeprefix(BUILT_IN_PREFIX)


def _resolve(given: str | os.PathLike[str]) -> Player:
    name = os.fspath(given)
    if isinstance(given, str) and is_built_in(name):
        refuse_two_meanings(name, Path())
        kind, _, budget = _plain(name).partition(":")
        agent = _WITH_BUDGET[kind](int(budget)) if budget else BUILT_IN[kind]()
        return Player(_plain(name), agent, built_in=True)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for unknown users)
    if names_weights(name):
        return Player(f"./{name}" if is_built_in(name) else name, _load(path))
    if user_class := UserClass.named(name):
        return built_from(name, user_class)
    if os.path.isfile(f"{path}.zip"):  # noqa: PTH113 (SB3's save and load add this ending too)
        return Player(name, _load(Path(f"{path}.zip")))
    raise InputError(
        f"unknown agent {brief(name)}, and no such file: "
        f"give one of {', '.join(BUILT_IN)}, a run folder, "
        "a checkpoint (.safetensors or .zip), file.py, file.py:Class or module:Class"
    )


def _load(path: Path) -> Any:
    if path.suffix.lower() == ".zip" or (path.is_file() and zipfile.is_zipfile(path)):
        return load_sb3_zip(path)
    network = load_network(path)
    if isinstance(network, ModuleWeights):
        raise InputError(
            f"{path} holds weights for a class of yours, and loading weights runs no code. "
            f"Name the class too: {class_at(network.class_name, path)}"
        )
    return network
