"""What a run keeps of its user's code: a copy of each module, and where the original was."""

import json
import os
from pathlib import Path

from pydantic import BaseModel

from ...game.plumbing.errors import validate
from ...game.plumbing.files import read_json, relative_path, write_atomically
from ...game.plumbing.formats import Format
from ..agent_name import LATEST

SOURCE = "source"  # in a run folder: the copies
NO_FILE = "__main__"  # in place of a module's name, for code of a notebook or of the running script
_ORIGINALS = "source.json"
_FORMAT = Format("list of a run's modules", 1, "crazy-eights-source")
_MAX_BYTES = 2**22

Originals = dict[str, Path]  # by each copy's path within SOURCE


class _Listing(BaseModel):
    originals: dict[str, str]  # relative to the run


def read_originals(run: Path) -> Originals:
    """None are known for a run of release 0.3, whose config names the copy itself."""
    path = run / _ORIGINALS
    if not path.exists():
        return {}
    listing = validate(_Listing, _FORMAT.checked(read_json(path, _MAX_BYTES), path), path)
    return {name: (run / original).resolve() for name, original in listing.originals.items()}


def write_originals(run: Path, originals: Originals) -> None:
    listing = {name: relative_path(file, run) for name, file in sorted(originals.items())}
    text = json.dumps(_FORMAT.header() | {"originals": listing}, indent=1)
    write_atomically(run / _ORIGINALS, text.encode())


def edited_and_gone(run: Path, listed: Originals | None = None) -> tuple[list[Path], list[Path]]:
    """The originals that differ from their copies, and those that are no longer there."""
    edited, gone = [], []
    for name, original in (read_originals(run) if listed is None else listed).items():
        copy = run / SOURCE / name
        if not original.is_file():
            gone.append(original)
        elif copy.is_file() and copy.read_bytes() != original.read_bytes():
            edited.append(original)
    return edited, gone


def class_at(class_name: str, weights: Path) -> str:
    """The agent's name, as one would type it here: with the original file, if it is unchanged."""
    file, _, member = class_name.rpartition(":")
    if run := _run_with_copy_of(file, weights):
        original = read_originals(run).get(file)
        is_unchanged = original and not any(edited_and_gone(run))
        class_name = f"{original if is_unchanged else run / SOURCE / file}:{member}"
    typed = class_name.removeprefix(f"{Path.cwd()}{os.sep}")
    return f"{typed}@{_as_typed(weights)}"


def class_in_copy(class_name: str, weights: Path) -> str | None:
    """The agent's name with the run's own copy of the class, if it has one."""
    run = _run_with_copy_of(class_name.rpartition(":")[0], weights)
    return run and f"{run / SOURCE / class_name}@{_as_typed(weights)}"


def _run_with_copy_of(file: str, weights: Path) -> Path | None:
    """`weights` is a run, its latest checkpoint, or an earlier one a folder further down."""
    for run in (_as_typed(weights), *weights.parents[1:2]):
        # Version 2 of checkpoints has absolute paths, and no copy.
        if not Path(file).is_absolute() and os.path.isfile(run / SOURCE / file):  # noqa: PTH113
            return run
    return None


def _as_typed(weights: Path) -> Path:
    return weights.parent if weights.name == LATEST else weights
