"""Turns a name into an agent, for every command and for `opponent=`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..game import InputError, Rules
from ..game.plumbing.errors import brief
from ..game.plumbing.streams import check_seed
from ..game.rules import DEFAULT_PRESET, RulesLike
from .levels.agents import LEVELS, Expert
from .loading.file_agent import FileAgent, FilePlayer, Limits
from .loading.sb3_zip import load_sb3_zip, starts_as_zip
from .loading.user_classes import AGENT_FILE, UserClass, split_name, typed_path
from .neural.champion import Champion
from .neural.checkpoint import LATEST, ModuleWeights, load_network
from .neural.stored_code import NO_FILE, class_at
from .players import Player
from .protocols import Agent, BatchAgent, is_agent, reset_agent
from .search.master import Master
from .wrappers import PREFIXES, own_rules, wrapped

AgentLike = str | os.PathLike[str] | Agent | BatchAgent
BUILT_IN: dict[str, Any] = {**LEVELS, "champion": Champion, "master": Master}
BUILT_IN_PREFIX = "builtin:"
# For defaults, which must mean the levels whatever the working folder holds.
THE_LEVELS = tuple(BUILT_IN_PREFIX + name for name in LEVELS)
_WITH_BUDGET = {"expert": lambda n: Expert(deals=n), "master": lambda n: Master(play_outs=n)}
_exists, _is_file = os.path.exists, os.path.isfile  # Path's methods raise on over-long names


class DamagedAgent(InputError):
    """The name is that of a file or a folder, but no agent can be read from it."""


def make_agent(name: AgentLike, seed: int | None = None, rules: RulesLike | None = None) -> Any:
    """The agent that `name` stands for. With `rules`, one that cannot play them is refused."""
    agent = make_player(name, None if rules is None else Rules.load(rules)).agent
    if seed is not None:
        reset_agent(agent, check_seed(seed))
    return agent


def make_player(name: AgentLike | Player, rules: Rules | None) -> Player:
    player = named_player(name)
    own_rules(player.agent)  # which loads a file, so that its faults show now
    if rules is not None:
        player.traits(rules)
    return player


def named_player(name: AgentLike | Player) -> Player:
    """It runs none of a file's code."""
    if isinstance(name, Player):
        return name
    if isinstance(name, str | os.PathLike):
        return _resolve(name)
    if not is_agent(name):
        raise InputError(
            f"an agent is a name or an object with act(view) or act_batch(views), not {brief(name)}"
            + ("; for a torch module, use crazy_eights.train.as_agent" * hasattr(name, "inputs"))
        )
    if isinstance(name, FileAgent):  # from `make_agent`
        return FilePlayer(name.name, name)
    return Player(str(getattr(name, "name", type(name).__name__)), name)


def split_names(text: str) -> list[str]:
    """At the commas, but for those within the path of something that exists."""
    parts, names = text.split(","), []
    while parts:
        count = len(parts)
        while count > 1 and not _leads_somewhere(",".join(parts[:count])):
            count -= 1
        names.append(",".join(parts[:count]).strip())
        del parts[:count]
    return list(filter(None, names))


def _leads_somewhere(name: str) -> bool:
    rest = without_prefixes(name.strip())[1]
    where, _, argument = split_name(rest) or (rest, "", None)
    paths = [part for part in (str(where), argument or "") if "," in part]
    return all(_exists(typed_path(path)) for path in paths)


def rules_for(rules: RulesLike | None, players: Sequence[Player]) -> Rules:
    """The given rules, or else those of the first trained network, or else the default.

    A mapping without a `base` changes the latter two.
    """
    if rules is not None and not isinstance(rules, Mapping):
        return Rules.load(rules)
    trained = filter(None, (own_rules(player.agent) for player in players))
    return Rules.load(next(trained, Rules(DEFAULT_PRESET)), **rules or {})


def is_built_in(name: str) -> bool:
    kind, colon, budget = _plain(without_prefixes(name)[1]).partition(":")
    if colon:
        return kind in _WITH_BUDGET and budget.isdecimal() and len(budget) < 20
    return kind in BUILT_IN


def as_built_in(name: str) -> str:
    """For a name that is known not to be a relative path."""
    prefixes, rest = without_prefixes(name)
    return "".join(prefixes) + BUILT_IN_PREFIX + _plain(rest) if is_built_in(name) else name


def holds_agent(path: Path) -> bool:
    """Whether the path is a file, an agent's folder, a run folder or a folder of runs."""
    return any(_is_file(path / inner) for inner in ("", AGENT_FILE, LATEST, "run.json"))


def refuse_two_meanings(name: str, folder: Path) -> None:
    if is_built_in(name) and name != as_built_in(name) and holds_agent(folder / name):
        raise InputError(
            f"{name} is a built-in agent and also a path here: "
            f"write {as_built_in(name)} for the first, or ./{name} for the second"
        )


def without_prefixes(name: str) -> tuple[tuple[str, ...], str]:
    """Such as `sampled:`, and the rest."""
    found: Any = re.match(rf"(?i)(?:\s*(?:{'|'.join(PREFIXES)}))*", name)
    return tuple(re.findall(r"\w+:", found[0].lower())), name[found.end() :]


def _plain(name: str) -> str:
    return name.strip().lower().removeprefix(BUILT_IN_PREFIX)


def _resolve(given: str | os.PathLike[str]) -> Player:
    is_text = isinstance(given, str)
    prefixes, name = without_prefixes(given) if is_text else ((), os.fspath(given))
    path, built_in = typed_path(name), is_text and is_built_in(name)
    name = f"./{name}" if is_built_in(name) and not built_in else name
    is_code = path.suffix.lower() == ".py" and _is_file(path)
    is_code |= _is_file(path / AGENT_FILE) and not _is_file(path / LATEST)
    if built_in:
        refuse_two_meanings(name, Path())
        kind, _, budget = (name := _plain(name)).partition(":")
        agent = _WITH_BUDGET[kind](int(budget)) if budget else BUILT_IN[kind]()
    elif name and _exists(path) and not is_code:
        agent = _load(path)
    elif (user_class := UserClass.named(name)) and user_class.module == NO_FILE:
        agent = user_class.build(user_class.import_module())  # a notebook's class exists only here
    elif user_class:
        name = "".join(prefixes) + name
        user_class = replace(user_class, name=name, prefixes=prefixes)
        return FilePlayer(name, FileAgent(user_class, Limits()))
    elif _is_file(f"{path}.zip"):  # SB3's save and load add this ending too
        agent = _load(Path(f"{path}.zip"))
    else:
        raise InputError(
            f"unknown agent {brief(name)}, and no such file: give one of {', '.join(BUILT_IN)}, "
            f"a run folder, a checkpoint (.safetensors or .zip), file.py, file.py:Class, "
            f"a folder with {AGENT_FILE} or module:Class"
        )
    return Player("".join(prefixes) + name, wrapped(agent, name, prefixes), built_in)


def _load(path: Path) -> Any:
    try:
        if path.suffix.lower() == ".zip" or starts_as_zip(path):
            return load_sb3_zip(path)
        network = load_network(path)
    except InputError as error:
        is_hand_in = (
            path.is_dir() and not holds_agent(path) and not any(path.glob(f"*/**/{LATEST}"))
        )
        raise DamagedAgent(_what_is_missing(path) if is_hand_in else str(error)) from None
    if isinstance(network, ModuleWeights):
        raise needs_class(path, class_at(network.class_name, path))
    return network


def _what_is_missing(folder: Path) -> str:
    """For a folder that holds no agent: what was expected, and what was found."""
    expected = f"{folder} has no {AGENT_FILE}, and is not a run folder"
    if nested := sorted(folder.glob(f"*/{AGENT_FILE}")):
        inner = nested[0].relative_to(folder)
        return f"{expected}. It has {inner}, one folder too deep: move that up"
    names = sorted(path.name for path in folder.glob("[!.]*"))
    if code := [name for name in names if name.lower().endswith(".py")]:
        return f"{expected}. It has {', '.join(code[:5])}: rename the agent's file to {AGENT_FILE}"
    return f"{expected}. It has {', '.join(names[:5]) or 'nothing'}"


def needs_class(path: Path, name: str) -> InputError:
    if name.startswith(f"{NO_FILE}:"):
        return InputError(
            f"{path} holds weights for a class of a notebook or a script, which has no stored "
            f"source. Where that class is defined, name {name}. Elsewhere, put it in a file and "
            f"name {name.replace(NO_FILE, 'FILE.py', 1)}"
        )
    return InputError(
        f"{path} holds weights for a class of yours, and loading weights runs no code. "
        f"Name the class too: {name}"
    )
