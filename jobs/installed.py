"""Tells the files of Python and of installed packages from a user's own."""

import csv
import json
import sysconfig
from functools import cache, lru_cache
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}  # the second is Debian's and Colab's
_PYTHON = Path(sysconfig.get_path("stdlib"))


def is_of_python(file: Path) -> bool:
    return file.is_relative_to(_PYTHON) and not _LIBRARY_FOLDERS.intersection(file.parts)


def is_installed(file: Path) -> bool:
    """In a folder of libraries, or wherever else `pip install --target` has put it."""
    if _LIBRARY_FOLDERS.intersection(file.parts):
        return True
    return any(file in _files_installed_in(folder) for folder in file.parents)


@lru_cache(maxsize=256)
def _files_installed_in(folder: Path) -> set[Path]:
    records = (package.read_text("RECORD") or "" for package in distributions(path=[str(folder)]))
    return {folder / row[0] for record in records for row in csv.reader(record.splitlines()) if row}


@cache
def editable_projects() -> list[Path]:
    """The folders that `pip install -e` has installed."""
    folders = []
    for package in distributions():
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable"):
            folders.append(Path(url2pathname(urlparse(origin["url"]).path)))
    return folders
