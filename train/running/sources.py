"""A run's copy of its user's modules: keeping it, and choosing between it and the originals."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from ...agents.agent_name import LATEST
from ...agents.neural.stored_code import (
    SOURCE,
    Originals,
    edited_and_gone,
    read_originals,
    write_originals,
)
from ...game import InputError
from ...game.plumbing.errors import brief
from ...game.plumbing.files import write_atomically
from ...game.plumbing.text import command_line, printable
from ...jobs.folders import Files
from .status import EditedCode
from .user_code import Code, CodeName, Source, root_of

Choice = Literal["original", "copy"]
_log = logging.getLogger("crazy_eights")


class Whereabouts(NamedTuple):
    """Where a training takes its user's code from."""

    names: dict[str, Code]  # by the config's key
    modules: Originals  # the files that it has trained with, or their copies
    is_original: bool = True  # then the run's copy is kept up

    @property
    def roots(self) -> list[Path]:
        """The folders from which the code is imported."""
        places = (CodeName.of(code).where for code in self.names.values())
        folders = [place.parent for place in places if isinstance(place, Path)]
        folders += [root_of(file, name) for name, file in self.modules.items()]
        return list(dict.fromkeys(folders))

    def moved(self, new_roots: Mapping[Path, Path]) -> "Whereabouts":
        """With each of `roots` in another place."""
        names = {}
        for key, code in self.names.items():
            where, _ = name = CodeName.of(code)
            names[key] = _moved(name, new_roots[where.parent]) if isinstance(where, Path) else code
        modules = {
            name: new_roots[root_of(file, name)] / name for name, file in self.modules.items()
        }
        return Whereabouts(names, modules, is_original=False)


def whereabouts_of(
    run: Path,
    names: Mapping[str, Code],
    choice: Choice | None,
    resume_words: tuple[object, ...] = (),
) -> Whereabouts:
    """The originals if they are unchanged, and the copy if they are gone. Else the user chooses.

    `resume_words` follow `--resume` in the commands that are then offered.
    """
    if choice not in (None, "original", "copy"):
        raise InputError(f"--code is original or copy, not {brief(choice)}")
    originals = read_originals(run)
    edited, gone = edited_and_gone(run)
    if edited and not choice:
        resume = ("crazy-eights", "train", "--resume", *(resume_words or [run]), "--code")
        raise EditedCode(
            f"{', '.join(map(str, edited))} changed after {run} began to train with it.\n"
            f"To go on with the edit: {command_line(*resume, 'original')}\n"
            f"To go on with the copy: {command_line(*resume, 'copy')}\n"
            'In Python, give resume code="original" or code="copy".'
        )
    if choice == "original" or not (gone or (choice and originals)):
        present = {name: file for name, file in originals.items() if file not in gone}
        return Whereabouts(dict(names), present)
    copy = (run / SOURCE).resolve()
    if not choice:
        _log.warning(printable(f"{gone[0]} is gone, so the copy in {run / SOURCE} is used."))
    in_copy = {key: _moved(CodeName.of(code), copy) for key, code in names.items()}
    return Whereabouts(dict(in_copy), {name: copy / name for name in originals}, is_original=False)


def _moved(name: CodeName, folder: Path) -> str:
    return str(folder / name.short) if isinstance(name.where, Path) else str(name)


def keep_sources(run: Path, sources: Mapping[str, Source], others: Originals) -> None:
    """Bring the run's copy up to date. `others` stay listed, though they are not imported yet."""
    new = {}
    for name, (_, content) in sources.items():
        copy = run / SOURCE / name
        if not (copy.is_file() and copy.read_bytes() == content):
            new[name] = content
    write_files(run / SOURCE, new)
    originals = others | {name: file for name, (file, _) in sources.items() if file}
    if originals != read_originals(run):
        write_originals(run, originals)
    if new:
        _log.warning(printable(f"Copied to {run / SOURCE}: {', '.join(sorted(new))}"))


def share_sources(sweep: Path, run: Path) -> None:
    """Give a run the copy that its sweep began with, so that an edit in between is noticed."""
    if originals := read_originals(sweep):
        copies = (sweep / SOURCE).rglob("*.py")
        files = {path.relative_to(sweep).as_posix(): path.read_bytes() for path in copies}
        write_files(run, files)
        write_originals(run, originals)


def write_files(folder: Path, files: Files) -> None:
    """A checkpoint comes last, so that a run which has it has all the rest."""
    for name in sorted(files, key=lambda name: name == LATEST):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name])
