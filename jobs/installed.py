"""Tells the files of Python and of installed packages from a user's own."""

import csv
import sys
import sysconfig
from functools import lru_cache
from importlib.metadata import distributions
from pathlib import Path

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}  # the second is Debian's and Colab's
# Windows keeps Python's compiled modules, such as _asyncio, apart from the others.
_PYTHON = (Path(sysconfig.get_path("stdlib")), Path(sys.base_exec_prefix, "DLLs"))


def is_users_module(name: str, place: Path) -> bool:
    """Whether a module is the user's code: any that is not installed, wherever it lies.

    An editable install counts as theirs, unless it is of this package.
    """
    is_ours = name.partition(".")[0] in ("crazy_eights", "__main__", "__mp_main__")
    return place.is_absolute() and not (is_ours or is_library(place))


def is_library(file: Path) -> bool:
    return is_of_python(file) or is_installed(file)


def is_of_python(file: Path) -> bool:
    return any(map(file.is_relative_to, _PYTHON)) and not _LIBRARY_FOLDERS.intersection(file.parts)


def is_installed(file: Path) -> bool:
    """In a folder of libraries, or wherever else `pip install --target` has put it."""
    if _LIBRARY_FOLDERS.intersection(file.parts):
        return True
    return any(file in _files_installed_in(folder) for folder in file.parents)


@lru_cache(maxsize=256)
def _files_installed_in(folder: Path) -> set[Path]:
    records = (package.read_text("RECORD") or "" for package in distributions(path=[str(folder)]))
    return {folder / row[0] for record in records for row in csv.reader(record.splitlines()) if row}
