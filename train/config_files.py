"""Reads a config from a file and from `KEY=VALUE` options, on top of its trainer's defaults."""

import math
import os
import re
import tomllib
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from ..agents.agent_name import AgentName, exists, is_file, typed_path
from ..agents.names import refuse_two_meanings
from ..game import InputError
from ..game.plumbing.errors import brief, validate
from ..game.plumbing.files import CONFIGS, read_toml
from ..game.plumbing.values import plain
from ..game.rules import RULE_KEYS, preset_named
from .config import Config
from .old_configs import migrated
from .sb3_config import Sb3Config
from .selfplay_config import SelfPlayConfig
from .user_code.code_names import with_file
from .user_config import UncheckedConfig, config_class_of

# Each has its defaults in configs/NAME.toml.
TRAINERS: dict[str, type[Config]] = {"selfplay": SelfPlayConfig, "sb3": Sb3Config}

MAX_RUNS = 1000
NAMED_WEIGHTS = "named-weights"  # in a run folder: a copy of the network that a key names
_KEYS_THAT_BRING_SIZES = {"network", "network_args", "start_from"}


def load_config(config: str | os.PathLike[str] = "selfplay", /, **changes: Any) -> Config:
    """Make the settings for `train`.

    Args:
        config: A shipped config, such as "selfplay" or "sb3", or a TOML file.
        changes: Config keys and rules, such as `minutes=1` or `players=4`.

    Returns:
        A checked `Config`.
    """
    loaded, ignored = load_with_ignored_keys(config, changes)
    for key, reason in ignored.items():
        raise InputError(f"{key} would be ignored, because {reason}")
    return loaded


def load_with_ignored_keys(
    config: str | os.PathLike[str], changes: dict[str, Any], imports_trainer: bool = True
) -> tuple[Config, dict[str, str]]:
    """The config, and the keys that were given but have no effect in it, each with the reason."""
    path = _find(config)
    options = read_toml(path)
    if options and options.keys() <= {"base", *RULE_KEYS}:
        raise InputError(f"{path} holds rules, not a training config: give it as --rules {path}")
    is_of_a_run = path.with_name("run.json").exists()
    options = _with_absolute_paths(
        migrated(options, path.parent) if is_of_a_run else options, path.parent
    )
    changes = {key: plain(value) for key, value in changes.items() if value is not None}
    changes = _with_absolute_paths(changes, Path.cwd())
    in_file = options.pop("trainer", "selfplay")
    kind, defaults = _trainer(changes.pop("trainer", in_file), path, imports_trainer)
    if path == CONFIGS / f"{in_file}.toml":
        options = {}  # those are defaults, and of another trainer if it was changed
    given = {key.partition(".")[0] for key, value in (options | changes).items() if value}
    if kind is SelfPlayConfig and given & _KEYS_THAT_BRING_SIZES:
        del defaults["hidden_sizes"]
    if kind is SelfPlayConfig and "network" in given:
        del defaults["lag"]  # it then follows from the network's class
    try:
        with_defaults = kind.merged(defaults, options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    of_file = validate(kind, with_defaults, path)
    loaded = of_file.changed(**changes)
    # A run's config lists every key. In any file, a key may have served until it was overruled.
    changed_in_file = {key for key, value in options.items() if value != defaults.get(key)}
    unused_in_file = set() if is_of_a_run else changed_in_file & of_file.unused_keys().keys()
    suspects = unused_in_file | changes.keys()
    return loaded, {key: why for key, why in loaded.unused_keys().items() if key in suspects}


def _trainer(trainer: Any, source: Path, imports_it: bool) -> tuple[type[Config], dict[str, Any]]:
    """The class of a trainer's config, and its defaults."""
    if (name := str(trainer).lower()) in TRAINERS:
        return TRAINERS[name], read_toml(CONFIGS / f"{name}.toml")
    if not (callable(trainer) or (isinstance(trainer, str) and ":" in trainer)):
        raise InputError(
            f"{source}: trainer must be {', '.join(TRAINERS)} or file.py:function, "
            f"not {brief(trainer)}"
        )
    usual = read_toml(CONFIGS / "selfplay.toml")
    common = {key: usual[key] for key in usual.keys() & Config.model_fields.keys()}
    kind = config_class_of(trainer) if imports_it else UncheckedConfig
    return kind, common | {"trainer": trainer}


def _find(config: str | os.PathLike[str]) -> Path:
    shipped = {path.stem: path for path in sorted(CONFIGS.glob("*.toml"))}
    if isinstance(config, str) and config.lower() in shipped:
        if is_file(config):
            raise InputError(
                f"{config} is a shipped config and also a file here: "
                f"write ./{config} for the file, or {shipped[config.lower()]} for the other"
            )
        return shipped[config.lower()]
    if not exists(config):
        raise InputError(
            f"unknown config {brief(str(config))}, and no such file: "
            f"give {', '.join(shipped)} or a TOML file's path"
        )
    return Path(config)


def _with_absolute_paths(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make the options' paths absolute, starting in `folder`.

    Paths in a file are relative to it, and a run must resume from any working folder.
    """

    def absolute(name: str) -> str:
        found = folder / typed_path(name)
        is_path = name.lower().endswith(".py") or (name and exists(found))
        return str(found.resolve()) if is_path else name

    def agent(name: str) -> str:
        parsed = AgentName.of(name, folder)
        refuse_two_meanings(parsed, folder)
        return name if parsed.is_built_in else str(parsed.with_paths(absolute))

    options = with_agents(options, agent)
    for key in options.keys() & {"rules", "trainer", "network"}:
        name = os.fspath(options[key]) if isinstance(options[key], os.PathLike) else options[key]
        if isinstance(name, str) and key != "rules":
            options[key] = with_file(name, absolute)
        elif isinstance(name, str) and not preset_named(name):
            options[key] = absolute(name)
    return options


def with_agents(options: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """The same options, with `change` applied to each agent's name."""

    def agent(name: Any) -> Any:
        name = str(Path(name).absolute()) if isinstance(name, os.PathLike) else name
        return change(name) if isinstance(name, str) else name

    changed = {}
    for key, value in options.items():
        table, dot, opponent = key.partition(".")
        if table == "opponents" and dot:
            changed[f"opponents.{agent(opponent)}"] = value
        elif key == "opponents" and isinstance(value, dict):
            changed[key] = {agent(name): share for name, share in value.items()}
        else:
            is_agent = key == "start_from" or NAMED_WEIGHTS in str(value)
            changed[key] = agent(value) if is_agent else value
    return changed


def read_grid(assignments: Sequence[str], seeds: int = 1) -> list[dict[str, Any]]:
    """Every combination of `KEY=VALUE,VALUE` options. A value is TOML, or else plain text.

    An empty one is None, which leaves the key as the config has it.
    """
    grid: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not key or not text:
            raise InputError(f"--set takes KEY=VALUE or KEY=VALUE,VALUE, not {brief(assignment)}")
        if key in grid:
            raise InputError(f"{key} is set twice: for a grid, put commas between its values")
        grid[key] = list(map(_value, _split_outside_brackets(text)))
        if len({*map(repr, grid[key])}) < len(grid[key]):
            raise InputError(f"{brief(assignment)} has a value twice; a list is written [64,64]")
    if (runs := seeds * math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise InputError(f"that makes {runs:,} runs, and the limit is {MAX_RUNS:,}")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _split_outside_brackets(text: str) -> list[str]:
    pieces, depth = [""], 0
    for token in re.findall(r""""[^"]*"|'[^']*'|.""", text, re.DOTALL):
        if token in "[{":
            depth += 1
        elif token in "]}":
            depth -= 1
        if token == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += token
    return [piece.strip() for piece in pieces]


def _value(text: str) -> Any:
    if not text:
        return None
    spelled = text.lower() if text in ("True", "False") else re.sub(r"^\.(?=\d)", "0.", text)
    try:
        return tomllib.loads(f"value = {spelled}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text
