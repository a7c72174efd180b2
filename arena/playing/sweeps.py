"""A folder of seeds, or of a sweep, enters a tournament as each of its runs."""

import os
from contextlib import suppress
from pathlib import Path

from ...agents.loading.user_classes import split_name, typed_path
from ...agents.names import AgentLike, holds_agent, is_built_in, needs_class, without_prefixes
from ...agents.neural.checkpoint import LATEST, ModuleWeights, load_network
from ...agents.neural.stored_code import class_at
from ...game import InputError
from ...game.plumbing.text import command_line


def each_run(name: AgentLike) -> list[AgentLike]:
    """The runs in such a folder, also after `Class@`; else the name itself."""
    if not isinstance(name, str | os.PathLike) or is_built_in(os.fspath(name)):
        return [name]
    prefixes, rest = without_prefixes(os.fspath(name))
    folder = rest if holds_agent(typed_path(rest)) else (split_name(rest) or [None])[-1]
    if not folder or not holds_agent(path := typed_path(folder)):
        return [name]
    found = (*path.glob(f"seed-*/{LATEST}"), *path.glob(f"*/seed-*/{LATEST}"))
    classes = {file.parent: _class_of(file) for file in sorted(found)}
    prefix, user_class = "".join(prefixes), rest.removesuffix(folder)
    if not any(classes.values()):
        return [f"{prefix}{user_class}{run}" for run in classes] or [name]
    if not user_class:
        raise needs_class(
            path, command_line(*(prefix + each for each in _names_for(path, classes)))
        )
    return [f"{prefix}{user_class if classes[run] else ''}{run}" for run in classes]


def _class_of(checkpoint: Path) -> str | None:
    with suppress(InputError, OSError):
        network = load_network(checkpoint)
        return network.class_name if isinstance(network, ModuleWeights) else None


def _names_for(sweep: Path, classes: dict[Path, str | None]) -> list[str]:
    """One will do if a single class was trained. Else each setting needs its own."""
    is_single = len(set(classes.values()) - {None}) == 1
    names = {}
    for run, class_name in classes.items():
        folder = sweep if is_single else run.parent
        if class_name:
            names.setdefault(folder, f"{class_at(class_name, run).removesuffix(str(run))}{folder}")
        elif not is_single:
            names[folder] = str(folder)
    return list(names.values())
