"""When each file beside an agent was last written to. The folder may be too large to read."""

from collections.abc import Container
from pathlib import Path

from ..game_loop.players import UNKNOWN, Manifest

MOST_FILES = 100_000
_NO_DATA = ("__pycache__", ".git")  # tools write to these whenever they look at the code


def last_writes(root: Path, left_out: Container[Path]) -> Manifest:
    """Each file's size and time. `root` may be a file, and is then called "."."""
    stamps, paths = {}, [root]
    for path in paths:
        if len(paths) > MOST_FILES:
            return {".": UNKNOWN}
        try:
            if path.is_file():
                status = path.stat()
                stamps[path.relative_to(root).as_posix()] = f"{status.st_size} {status.st_mtime_ns}"
            elif path.is_dir() and not (path / "pyvenv.cfg").exists():
                inner = (each for each in path.iterdir() if each.name not in _NO_DATA)
                paths += [each for each in inner if each not in left_out]
        except (PermissionError, FileNotFoundError):  # then the agent cannot read it either
            continue
    return stamps
