"""Reads a config from a file and from `KEY=VALUE` options, on top of its trainer's defaults."""

import math
import os
import re
import tomllib
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from ..agents.names import is_built_in, refuse_two_meanings
from ..game import InputError
from ..game.plumbing.errors import brief, validate
from ..game.plumbing.files import CONFIGS, read_toml
from ..game.rules import RULE_KEYS, preset_named
from .config import Config
from .sb3_config import Sb3Config
from .selfplay_config import SelfPlayConfig

# Each has its defaults in configs/NAME.toml.
TRAINERS: dict[str, type[Config]] = {"selfplay": SelfPlayConfig, "sb3": Sb3Config}
MAX_RUNS = 1000
_FILE_AND_CLASS = re.compile(r"(.+?)(:[^\W\d]\w*|(?<=\.py))(?:@(.+))?")


def load_config(config: str | os.PathLike[str] = "selfplay", /, **changes: Any) -> Config:
    """A shipped config by name, or a TOML file, with `changes` on top."""
    path = _find(config)
    options = read_toml(path)
    if options and options.keys() <= {"base", *RULE_KEYS}:
        raise InputError(f"{path} holds rules, not a training config: give it as --rules {path}")
    in_file = str(options.pop("trainer", "selfplay")).lower()
    trainer = str(changes.pop("trainer", None) or in_file).lower()
    if trainer not in TRAINERS:
        raise InputError(f"{path}: trainer must be {' or '.join(TRAINERS)}, not {brief(trainer)}")
    kind, defaults = TRAINERS[trainer], read_toml(CONFIGS / f"{trainer}.toml")
    if path == CONFIGS / f"{in_file}.toml":
        options = {}  # those are defaults, and of the other trainer if it was changed
    try:
        options = kind.merged(defaults, _with_absolute_paths(options, path.parent))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return validate(kind, options, path).changed(**_with_absolute_paths(changes, Path.cwd()))


def _find(config: str | os.PathLike[str]) -> Path:
    shipped = {path.stem: path for path in sorted(CONFIGS.glob("*.toml"))}
    if isinstance(config, str) and config.lower() in shipped:
        if os.path.isfile(config):  # noqa: PTH113
            raise InputError(
                f"{config} is a shipped config and also a file here: "
                f"write ./{config} for the file, or {shipped[config.lower()]} for the other"
            )
        return shipped[config.lower()]
    if not os.path.exists(config):  # noqa: PTH110 (Path's raises on over-long names)
        raise InputError(
            f"unknown config {brief(str(config))}, and no such file: "
            f"give {', '.join(shipped)} or a TOML file's path"
        )
    return Path(config)


def _with_absolute_paths(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in a file are relative to it, and a run must resume from any working folder."""

    def path(name: str) -> str:
        found = folder.absolute() / os.path.expanduser(name)  # noqa: PTH111
        return str(found) if name and os.path.exists(found) else name  # noqa: PTH110

    def agent(name: Any) -> Any:
        if not isinstance(name, str):
            return str(Path(name).absolute()) if isinstance(name, os.PathLike) else name
        if is_built_in(name):
            refuse_two_meanings(name, folder)
            return name
        if path(name) == name and (parts := _FILE_AND_CLASS.fullmatch(name)):
            where = path(parts[1]) if parts[1].lower().endswith(".py") else parts[1]
            return where + parts[2] + (f"@{path(parts[3])}" if parts[3] else "")
        return path(name)

    def absolute(key: str, value: Any) -> tuple[str, Any]:
        if key.startswith("opponents."):
            return f"opponents.{agent(key.removeprefix('opponents.'))}", value
        if key == "opponents" and isinstance(value, dict):
            return key, {agent(name): share for name, share in value.items()}
        if key == "rules" and isinstance(value, str) and not preset_named(value):
            return key, path(value)
        return key, agent(value) if key in ("start_from", "network") else value

    return dict(absolute(key, value) for key, value in options.items())


def read_grid(assignments: Sequence[str], seeds: int = 1) -> list[dict[str, Any]]:
    """Every combination of `KEY=VALUE,VALUE` options. A value is TOML, or else plain text."""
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
        depth += (token in "[{") - (token in "]}")
        if token == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += token
    return [piece.strip() for piece in pieces if piece.strip()] or [text]


def _value(text: str) -> Any:
    spelled = text.lower() if text in ("True", "False") else re.sub(r"^\.(?=\d)", "0.", text)
    try:
        return tomllib.loads(f"value = {spelled}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text
