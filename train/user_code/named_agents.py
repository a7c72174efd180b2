"""The files of agents that a config names, such as an opponent or a trainer's teacher."""

import os
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...agents.agent_name import AGENT_FILE, AgentName, is_file, typed_path
from ...agents.files.file_player import FilePlayer
from ...agents.neural.stored_code import Originals
from ...jobs.installed import is_installed
from ...jobs.shipped_folders import files_under
from ..config import Config, LoadedAgents
from ..ppo_config import PpoConfig
from .module_files import path_in_copy
from .user_modules import Source

AGENTS = "named-agents/"  # in a run's copy of the source, with a folder for each


def _own_keys(config: Config) -> dict[str, str]:
    """Those of a user's trainer or network whose values may be names."""
    own = {key: text for key, text in config.possible_agents.items() if key != "start_from"}
    args = getattr(config, "network_args", {}).items()
    return own | {f"network_args.{key}": text for key, text in args if isinstance(text, str)}


def _main_file(name: AgentName, start: Path = Path()) -> Path:
    path = start / typed_path(name.subject)
    if name.kind == "module" and name.subject.isidentifier():
        return Path(os.path.realpath(f"{name.subject}.py"))
    return Path(os.path.realpath(path if name.kind == "file" else path / AGENT_FILE))


def _copy_of(file: Path, listed: Originals) -> str | None:
    return next((at for at in listed if at.startswith(AGENTS) and listed[at] == file), None)


def agents_sources(config: Config, agents: LoadedAgents, listed: Originals) -> dict[str, Source]:
    """The code of the config's agents, by its paths in a run's copy, which has `listed` already.

    An agent's modules are copied beside it, wherever they lie, so that its copy imports them.
    """
    imports: dict[str, dict[str, Path]] = {name: {} for name in _own_keys(config).values()}
    for player in agents.opponents:
        if isinstance(player, FilePlayer):
            modules = player.agent.info.modules.items()
            files = {name: player.folder / module.file for name, module in modules}
            imports[player.name] = {path_in_copy(name, file): file for name, file in files.items()}
    sources = {}
    for text, imported in imports.items():
        main = _main_file(name := AgentName.of(text))
        if not (is_file(main) or imported):
            continue
        known = _copy_of(main, listed)
        home = known.removesuffix(main.name) if known else f"{AGENTS}{zlib.crc32(bytes(main)):08x}/"
        beside = files_under(main.parent if name.kind == "folder" else main)
        files = imported | {file.relative_to(main.parent).as_posix(): file for file in beside}
        for in_copy, file in files.items():
            if file.suffix == ".py" and not is_installed(file):
                sources[home + in_copy] = Source(file, file.read_bytes())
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
