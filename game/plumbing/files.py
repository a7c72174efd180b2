"""Reading users' files within a size limit, and writing files whole or not at all."""

import hashlib
import io
import json
import os
import secrets
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from .errors import InputError

CONFIGS = Path(__file__).parents[2] / "configs"
MAX_TOML_BYTES = 64 * 1024
_PAUSES = (0, 0.02, 0.1, 0.4)  # seconds; a reader or a virus scanner soon lets go of a file


def check_file(path: Path, max_bytes: int) -> None:
    """Refuse anything but a regular file of at most `max_bytes`."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on over-long names)
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 1024:,} KiB")


def read_toml(path: Path) -> dict[str, Any]:
    return _parse(_content_of(path, MAX_TOML_BYTES), path, tomllib.loads, "TOML")


def read_json(path: Path, max_bytes: int) -> Any:
    return parse_json(_content_of(path, max_bytes), path)


def parse_json(content: bytes, source: object) -> Any:
    return _parse(content, source, json.loads, "JSON")


def _content_of(path: Path, max_bytes: int) -> bytes:
    check_file(path, max_bytes)
    if not (content := path.read_bytes()):
        raise InputError(f"{path}: the file is empty")
    return content


def _parse(content: bytes, source: object, loads: Callable[[str], Any], language: str) -> Any:
    try:
        return loads(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read())
    except UnicodeDecodeError:
        raise InputError(f"{source}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid {language}: {error}") from None


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class FileInUse(InputError):
    """Windows does not replace a file that another program has open."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return (
            f"{self.path} could not be replaced. Close any program that has it open, and then "
            f"put {_pending(self.path).name} in its place, which has the new content"
        )


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash or a full disk, `path` holds either its old content or all of the new."""
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` if the block ends without an error."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        put_in_place(partial, path)
    except OSError as error:
        raise with_filename(path, error) from None
    finally:
        partial.unlink(missing_ok=True)


def put_in_place(new: Path, path: Path) -> None:
    """If `path` stays in use, the new file is left beside it."""
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            new.replace(path)
        except PermissionError:
            continue
        with suppress(OSError):
            _pending(path).unlink()
        return
    new.replace(_pending(path))
    raise FileInUse(path)


def _pending(path: Path) -> Path:
    return path.with_name(f"{path.name}.pending")


def relative_path(path: Path, folder: Path) -> str:
    """From `folder`, with forward slashes."""
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # Windows has no path from one drive to another
        return path.as_posix()


def with_filename(path: Path, error: OSError) -> OSError:
    """A failed write does not say which file it was to."""
    return OSError(error.errno, error.strerror, str(path))
