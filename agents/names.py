"""Turns a name into an agent, for every command and for `opponent=`."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..game import InputError, Rules
from ..game.plumbing.errors import brief
from ..game.plumbing.streams import check_seed
from ..game.rules import DEFAULT_PRESET, RulesLike
from .agent_name import (
    AGENT_FILE,
    BUILT_IN_PREFIX,
    LATEST,
    AgentName,
    as_built_in,
    exists,
    is_file,
    typed_path,
)
from .files.file_agent import AgentFile, FileAgent
from .files.file_player import FilePlayer
from .files.user_classes import UserClass
from .game_loop.players import Player
from .levels.agents import LEVELS, Expert
from .master import Master
from .neural.champion import Champion
from .neural.checkpoint import ModuleWeights, load_network
from .neural.stored_code import NO_FILE, class_at
from .neural.torch.sb3_zip import load_sb3_zip, starts_as_zip
from .protocols import Agent, BatchAgent, MaskedModel, is_agent, reset_agent
from .wrappers import own_rules, wrapped

AgentLike = str | os.PathLike[str] | Agent | BatchAgent | MaskedModel
BUILT_IN: dict[str, Any] = {**LEVELS, "champion": Champion, "master": Master}
# For defaults, which must mean the levels whatever the working folder holds.
THE_LEVELS = tuple(BUILT_IN_PREFIX + name for name in LEVELS)
_WITH_BUDGET = {"expert": lambda n: Expert(deals=n), "master": lambda n: Master(play_outs=n)}


class DamagedAgent(InputError):
    """The name is that of a file or a folder, but no agent can be read from it."""


def make_agent(name: AgentLike, seed: int | None = None, rules: RulesLike | None = None) -> Any:
    """Make the agent that a name stands for, such as "hard", "runs/mine" or "my_agent.py".

    Args:
        name: Any agent's name. A MaskablePPO or an agent object will do too.
        seed: Is passed to the agent's `reset`.
        rules: If these are given, an agent that cannot play them is refused.

    Returns:
        An object with `act(view)`, `act_batch(views)` or both.
    """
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
        return _resolve(AgentName.of(name))
    if not is_agent(name):
        name = _live_model(name)
    if isinstance(name, FileAgent):  # from `make_agent`
        return FilePlayer(name.name, name)
    return Player(str(getattr(name, "name", type(name).__name__)), name)


def _live_model(model: Any) -> Any:
    """The agent for an SB3 model, which is the one other kind of object that is taken."""
    sb3 = sys.modules.get("stable_baselines3.common.base_class")  # whoever has one has imported it
    if sb3 and isinstance(model, sb3.BaseAlgorithm):
        from .neural.torch.sb3_model import LiveModel

        return LiveModel(model)
    hint = ""
    if isinstance(model, type):
        hint = f"; for an object of this class, write {model.__name__}()"
    elif isinstance(model, int):
        hint = f"; for a number of games, write games={model}"
    elif hasattr(model, "inputs"):
        hint = "; for a torch module, use crazy_eights.train.as_agent"
    raise InputError(
        "an agent is a name, a MaskablePPO, or an object with act(view) or act_batch(views), "
        f"not {brief(model)}{hint}"
    )


def with_players(rules: RulesLike | None, players: int | None) -> RulesLike | None:
    """What the options `rules` and `players` say together, for `rules_for`."""
    if players is None:
        return rules
    if rules is None or isinstance(rules, Mapping):
        return {**(rules or {}), "players": players}
    return Rules.load(rules, players=players)


def rules_for(rules: RulesLike | None, players: Sequence[Player]) -> Rules:
    """The given rules, or else those of the first trained network, or else the default.

    A mapping without a `base` changes the latter two.
    """
    if rules is not None and not isinstance(rules, Mapping):
        return Rules.load(rules)
    trained = filter(None, (own_rules(player.agent) for player in players))
    return Rules.load(next(trained, Rules(DEFAULT_PRESET)), **rules or {})


def holds_agent(path: Path) -> bool:
    """Whether the path is a file, an agent's folder, a run folder or a folder of runs."""
    return any(is_file(path / inner) for inner in ("", AGENT_FILE, LATEST, "run.json"))


def refuse_two_meanings(name: AgentName, folder: Path) -> None:
    """Refuse a name that stands for two agents. Its paths start in `folder`."""
    path = typed_path(name.subject)
    is_bare_folder = name.kind == "folder" and not (name.class_name or name.argument)
    if is_bare_folder and is_file(folder / path / "run.json"):
        raise DamagedAgent(
            f"{path} has an {AGENT_FILE} and is also a run: "
            f"write {path / AGENT_FILE} for the first, or {path / LATEST} for the second"
        )
    if name.is_built_in and not name.is_explicit and holds_agent(folder / name.subject):
        raise InputError(
            f"{name.subject} is a built-in agent and also a path here: "
            f"write {as_built_in(name.subject)} for the first, or ./{name.subject} for the second"
        )


def _resolve(name: AgentName) -> Player:
    shown = str(replace(name, is_explicit=False))
    refuse_two_meanings(name, Path())
    if name.is_built_in:
        kind, _, budget = name.subject.partition(":")
        agent = _WITH_BUDGET[kind](int(budget)) if budget else BUILT_IN[kind]()
    elif name.kind == "weights":
        agent = _load(_path_of_weights(name.subject))
    else:
        user_class = UserClass.named(name)
        if user_class.module != NO_FILE:
            return FilePlayer(shown, FileAgent(AgentFile(user_class)))
        return Player(shown, user_class.build(user_class.import_module()))  # it exists only here
    return Player(shown, wrapped(agent, name.subject, name.prefixes), name.is_built_in)


def _path_of_weights(typed: str) -> Path:
    path = typed_path(typed)
    if typed and exists(path):
        return path
    if is_file(f"{path}.zip"):  # SB3's save and load add this ending too
        return Path(f"{path}.zip")
    for meant in (f"{typed}.py", f"{typed}.safetensors"):
        if is_file(typed_path(meant)):
            raise InputError(f"unknown agent {brief(typed)}: did you mean {meant}?")
    if typed.strip().lower() == "random":
        raise InputError(f"unknown agent {brief(typed)}: the random player is called easy")
    raise InputError(
        f"unknown agent {brief(typed)}, and no such file: give one of {', '.join(BUILT_IN)}, "
        f"a run folder, a checkpoint (.safetensors or .zip), file.py, file.py:Class, "
        f"a folder with {AGENT_FILE} or module:Class"
    )


def _load(path: Path) -> Any:
    try:
        if path.suffix.lower() == ".zip" or starts_as_zip(path):
            return load_sb3_zip(path)
        network = load_network(path)
    except InputError as error:
        is_submission = (
            path.is_dir() and not holds_agent(path) and not any(path.glob(f"*/**/{LATEST}"))
        )
        raise DamagedAgent(_what_is_missing(path) if is_submission else str(error)) from None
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
