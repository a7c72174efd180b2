"""The files of agents that a config names, such as an opponent or a trainer's teacher."""

import os
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...agents.agent_name import AGENT_FILE, AgentName, is_file, typed_path
from ...agents.neural.stored_code import Originals
from ...jobs.installed import is_installed
from ...jobs.shipped_folders import files_under
from ..config import Config, LoadedAgents, NetworkConfig
from ..ppo_config import PpoConfig
from .user_modules import Source

AGENTS = "named-agents/"  # in a run's copy of the source, with a folder for each


def _own_keys(config: Config) -> dict[str, str]:
    """Those of a user's trainer or network whose values may be names."""
    own = {key: value for key, value in config if key not in NetworkConfig.model_fields}
    args = {f"network_args.{k}": value for k, value in getattr(config, "network_args", {}).items()}
    values = args if config.function else args | own
    return {key: value for key, value in values.items() if isinstance(value, str)}


def _main_file(name: AgentName, start: Path = Path()) -> Path:
    path = start / typed_path(name.subject)
    if name.kind == "module" and name.subject.isidentifier():
        return Path(os.path.realpath(f"{name.subject}.py"))
    return Path(os.path.realpath(path if name.kind == "file" else path / AGENT_FILE))


def _copy_of(file: Path, listed: Originals) -> str | None:
    return next((at for at in listed if at.startswith(AGENTS) and listed[at] == file), None)


def agents_sources(config: Config, agents: LoadedAgents, listed: Originals) -> dict[str, Source]:
    """By their paths in a run's copy. `listed` are those that it has already."""
    imports = {name: [] for name in _own_keys(config).values()}
    for player in agents.opponents:
        if player.folder:
            imports[player.name] = [player.folder / each for each in player.imports]
    sources = {}
    for text, imported in imports.items():
        main = _main_file(name := AgentName.of(text))
        if not is_file(main):
            continue
        known = _copy_of(main, listed)
        home = known.removesuffix(main.name) if known else f"{AGENTS}{zlib.crc32(bytes(main)):08x}/"
        beside = files_under(main.parent) if name.kind == "folder" else imported
        for file in {main, *beside}:
            if file.suffix == ".py" and file.is_relative_to(main.parent) and not is_installed(file):
                in_copy = home + file.relative_to(main.parent).as_posix()
                sources[in_copy] = Source(file, file.read_bytes())
    return sources


def names_in_copy(config: Config, run: Path, listed: Originals, copy: Path) -> dict[str, Any]:
    """The changes to the config that make it name the copies of those agents."""

    def moved(text: str, start: Path = Path()) -> str:
        name = AgentName.of(text)
        if name.is_built_in or not (in_copy := _copy_of(_main_file(name, start), listed)):
            return text
        return str(replace(name, subject=str(copy / in_copy)))

    changes: dict[str, Any] = {k: moved(v) for k, v in _own_keys(config).items() if moved(v) != v}
    if isinstance(config, PpoConfig):  # a path that is gone is still as the run's config has it
        changes["opponents"] = {moved(name, run): share for name, share in config.opponents.items()}
    return changes
