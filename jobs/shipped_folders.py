"""Folders that go along with work to a cluster, whose workers may share no disk with us."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..game import InputError

MAX_BYTES, MAX_FILES = 64 * 2**20, 2000
_MOST_FILES_COUNTED = 50_000  # of one part

Files = dict[str, bytes]  # by their path within a folder. One that ends in / is a folder


@dataclass(frozen=True, eq=False)
class ShippedFolder:
    """A folder or a file. In a job on a cluster, `path` is a copy that lasts as long as the job."""

    path: Path  # absolute
    original: Path | None = None  # of a copy
    whole: bool = False  # hidden files, caches and empty folders are sent too
    leaving_out: Path | None = None  # a folder within it


def files_under(path: Path, leaving_out: Path | None = None) -> Iterator[Path]:
    """In a fixed order, without hidden files, caches and virtual environments."""
    if path.is_file():
        yield path
    elif path.is_dir() and not (path / "pyvenv.cfg").exists():
        for inner in sorted(path.glob("[!.]*")):
            if inner.name != "__pycache__" and inner != leaving_out:
                yield from files_under(inner, leaving_out)


def read_folder(folder: ShippedFolder) -> Files:
    """One above the limit is refused before any of it is read."""
    path, files, size = folder.path, [], 0
    for file in path.rglob("*") if folder.whole else files_under(path, folder.leaving_out):
        files.append(file)
        size += file.stat().st_size
        if size > MAX_BYTES or len(files) > MAX_FILES:
            raise InputError(
                f"{path} is too large to send to a cluster: the limit is {MAX_BYTES / 2**20:g} MiB "
                f"and {MAX_FILES:,} files. {largest_part(path)}. Give the code a folder of its own "
                "with what it needs, or install it on the workers and name it as module:Class"
            )
    return read_files(path, files)


def read_files(folder: Path, paths: Iterable[Path]) -> Files:
    content = {}
    for path in paths:
        name = path.relative_to(folder).as_posix()
        content |= {f"{name}/": b""} if path.is_dir() else {name: path.read_bytes()}
    return content


def largest_part(folder: Path) -> str:
    """A sentence for a folder that is over a limit. It counts no further than it takes to tell."""

    def size_of(part: Path) -> int:
        paths = [part, *islice(part.rglob("*"), _MOST_FILES_COUNTED)]
        return sum(path.stat().st_size for path in paths if path.is_file())

    sizes = {part: size_of(part) for part in folder.glob("*")} or {folder: size_of(folder)}
    part = max(sizes, key=lambda part: sizes[part])
    kind = ", a virtual environment" if (part / "pyvenv.cfg").exists() else ""
    return f"Its largest part is {part.name}{kind}, with at least {sizes[part] // 2**20:,} MiB"


def write_folder(path: Path, files: Files) -> None:
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            (path / name).mkdir(exist_ok=True)
        else:
            (path / name).write_bytes(content)
