"""Folders that stand for several entrants: seeds, a sweep, and a run's checkpoints."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...agents.agent_name import LATEST, SNAPSHOTS, AgentName, typed_path
from ...agents.names import THE_LEVELS, AgentLike, holds_agent, needs_class
from ...agents.neural.checkpoint import ModuleWeights, load_network
from ...agents.neural.stored_code import class_at
from ...game import InputError
from ...jobs.safe_text import command_line

_MOST_CHECKPOINTS = 24


def entrants_of(agents: Sequence[AgentLike], may_add_levels: bool) -> list[AgentLike]:
    """Replace each folder of runs or of checkpoints by the agents in it.

    If there are only checkpoints, the four levels join them, to give their Elo a scale.
    """
    names = [entrant for name in agents for entrant in _each_checkpoint(name) or each_run(name)]
    are_checkpoints = may_add_levels and bool(names) and all(map(_each_checkpoint, agents))
    return [*names, *THE_LEVELS] if are_checkpoints else names


def _each_checkpoint(name: AgentLike) -> list[AgentLike]:
    """The checkpoints in a run's folder of them. Of many, it takes some evenly spaced ones."""
    if not isinstance(name, str | os.PathLike) or not (parsed := AgentName.of(name)).weights:
        return []
    folder = typed_path(parsed.weights)
    files = sorted(folder.glob("step-*.safetensors")) if folder.name == SNAPSHOTS else []
    places = np.linspace(0, len(files) - 1, min(len(files), _MOST_CHECKPOINTS)).round()
    if files and parsed.kind == "weights" and (class_name := _class_of(files[0])):
        (named,) = _names_for(folder, {folder.parent: class_name})
        raise needs_class(folder, named)
    return [str(parsed.with_weights(files[int(place)])) for place in places]


def each_run(name: AgentLike) -> list[AgentLike]:
    """The runs in a folder of seeds or a sweep, also after `Class@`; else the name itself."""
    if not isinstance(name, str | os.PathLike):
        return [name]
    parsed = AgentName.of(name)
    if not parsed.weights or not holds_agent(folder := typed_path(parsed.weights)):
        return [name]
    checkpoints = [*folder.glob(f"seed-*/{LATEST}"), *folder.glob(f"*/seed-*/{LATEST}")]
    classes = {file.parent: _class_of(file) for file in sorted(checkpoints)}
    if not any(classes.values()):
        return [str(parsed.with_weights(run)) for run in classes] or [name]
    if parsed.kind == "weights":
        names = ["".join(parsed.prefixes) + each for each in _names_for(folder, classes)]
        raise needs_class(folder, command_line(*names))
    without_class = AgentName("weights", "", parsed.prefixes)
    return [str((parsed if classes[run] else without_class).with_weights(run)) for run in classes]


def _class_of(checkpoint: Path) -> str | None:
    with suppress(InputError, OSError):
        network = load_network(checkpoint)
        return network.class_name if isinstance(network, ModuleWeights) else None


def _names_for(whole: Path, classes: dict[Path, str | None]) -> list[str]:
    """The names to type for a folder whose weights need a class. `classes` has each run's.

    One will do if a single class was trained. Else each setting needs its own.
    """
    is_single = len(set(classes.values()) - {None}) == 1
    names = {}
    for run, class_name in classes.items():
        folder = whole if is_single else run.parent
        if class_name:
            names.setdefault(folder, f"{class_at(class_name, run).removesuffix(str(run))}{folder}")
        elif not is_single:
            names[folder] = str(folder)
    return list(names.values())
