"""A run's copy of its user's modules: keeping it, and choosing between it and the originals."""

import logging
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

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
from ...jobs.safe_text import printable
from ...jobs.shipped_folders import Files
from ..config import Config
from ..single_run.status import EditedCode
from .code_names import Code, CodeName
from .module_files import root_of
from .named_agents import AGENTS, names_in_copy
from .user_modules import Source

Choice = Literal["original", "copy"]
_EARLIER = "earlier-source"  # in a run folder: the copy as it was before each edit
_log = logging.getLogger("crazy_eights")


class CodeLocation(NamedTuple):
    """Where a training takes its user's code from."""

    names: dict[str, Code]  # of the network and the trainer, by the config's key
    files: Originals  # those that it has trained with, or their copies
    is_original: bool = True  # then the run's copy is kept up
    agents: Mapping[str, Any] = {}  # changes to the config, for the agents that it names

    @property
    def modules(self) -> Originals:
        """Those of `files` that are imported in the training's own process."""
        return {name: file for name, file in self.files.items() if not name.startswith(AGENTS)}

    @property
    def roots(self) -> list[Path]:
        """The folders from which the code is imported."""
        places = (CodeName.of(code).where for code in self.names.values())
        folders = [place.parent for place in places if isinstance(place, Path)]
        folders += [root_of(file, name) for name, file in self.modules.items()]
        return list(dict.fromkeys(folders))

    def moved(self, new_roots: Mapping[Path, Path]) -> "CodeLocation":
        """With each of `roots` in another place."""
        names = {}
        for key, code in self.names.items():
            where, _ = name = CodeName.of(code)
            names[key] = _moved(name, new_roots[where.parent]) if isinstance(where, Path) else code
        files = {name: new_roots[root_of(file, name)] / name for name, file in self.modules.items()}
        return CodeLocation(names, files, is_original=False)


def locate_code(
    run: Path, config: Config, choice: Choice | None, named_anew: Collection[str] = ()
) -> CodeLocation:
    """The originals if they are unchanged, and the copy if they are gone. Else the user chooses.

    The code of the keys in `named_anew` is where the config says.
    """
    if choice not in (None, "original", "copy"):
        raise InputError(f"--code is original or copy, not {brief(choice)}")
    listed = read_originals(run)
    all_is_named_anew = named_anew and set(config.code) <= set(named_anew)
    if all_is_named_anew:
        listed = {name: file for name, file in listed.items() if name.startswith(AGENTS)}
    edited, gone = edited_and_gone(run, listed)
    if edited and not choice:
        raise EditedCode(
            f"{', '.join(map(str, edited))} changed after {run} began to train with it."
        )
    uses_copy = choice == "copy" if choice else bool(gone)
    if not (uses_copy and listed):
        present = {name: file for name, file in listed.items() if file not in gone}
        return CodeLocation(config.code, present)
    if not choice:
        _log.warning(printable(f"{gone[0]} is gone, so the copy in {run / SOURCE} is used."))
    copy = (run / SOURCE).resolve()
    names = {
        key: code if key in named_anew else _moved(CodeName.of(code), copy)
        for key, code in config.code.items()
    }
    files = {name: copy / name for name in listed}
    return CodeLocation(names, files, False, names_in_copy(config, run, listed, copy))


def _moved(name: CodeName, folder: Path) -> str:
    return str(folder / name.short) if isinstance(name.where, Path) else str(name)


def keep_sources(run: Path, sources: Mapping[str, Source], others: Originals, steps: int) -> None:
    """Bring the run's copy up to date, `steps` into its training.

    `others` stay listed, though they are not imported yet.
    """
    copy = run / SOURCE
    old = {name: (copy / name).read_bytes() for name in sources if (copy / name).is_file()}
    new = {name: content for name, (_, content) in sources.items() if content != old.get(name)}
    if steps and new.keys() & old.keys():
        _keep_earlier_copy(run, steps)
    write_files(copy, new)
    originals = others | {name: file for name, (file, _) in sources.items() if file}
    if originals != read_originals(run):
        write_originals(run, originals)
    if new:
        _log.warning(printable(f"Copied to {copy}: {', '.join(sorted(new))}"))


def has_earlier_source(run: Path) -> bool:
    return (run / _EARLIER).exists()


def _keep_earlier_copy(run: Path, steps: int) -> None:
    earlier = run / _EARLIER / f"until-step-{steps:012}"
    if not earlier.exists():  # else the code that came after it has not trained
        unfinished = earlier.with_name(".unfinished")
        shutil.copytree(run / SOURCE, unfinished, dirs_exist_ok=True)
        unfinished.rename(earlier)
        _log.warning(printable(f"The code that trained so far is kept in {earlier}"))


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
