"""Tells whether an agent is still the one whose games are saved, and which of its files differ."""

import glob
import hashlib
import json
import os
import secrets
from collections.abc import Collection, Sequence
from fnmatch import fnmatch
from pathlib import Path

from pydantic import BaseModel

from ...agents.agent_name import AgentName, typed_path
from ...agents.files.file_player import FilePlayer
from ...agents.game_loop.players import Player
from ...game import InputError, Rules
from ...game.plumbing.errors import brief
from ...game.plumbing.files import relative_path
from ..matches.entrants import AdmittedPlayers
from ..matches.match import is_users_object

# What an agent is checked by: a digest for each file, by its path from the player's folder.
Manifest = dict[str, str]
ITSELF = ""  # in place of a path: the agent as a whole
UNKNOWN = "unknown"  # in place of a digest: it may always have changed
MOST_FILES = 100_000
_NO_DATA = ("__pycache__", ".git")  # tools write to these whenever they look at the code

Patterns = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class SavedPlayer(BaseModel):
    name: str
    full_name: str  # with absolute paths, so that it is known however it is spelt
    key: str  # of its games. It stays through the changes that are allowed
    manifest: Manifest
    allowed: list[str] = []  # the files whose changes were

    @classmethod
    def new(cls, name: str, manifest: Manifest, namesakes: int = 0) -> "SavedPlayer":
        salt = secrets.token_hex() if UNKNOWN in manifest.values() else ""
        key = digest([name, namesakes, sorted(manifest.items()), salt])
        return cls(name=name, full_name=full_name(name), key=key, manifest=manifest)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def full_name(name: str) -> str:
    return str(AgentName.of(name).with_paths(lambda path: str(_resolved(path))))


def _resolved(typed: str) -> Path:
    return Path(os.path.realpath(typed_path(typed.replace("\0", ""))))


def paths_of(admitted: AdmittedPlayers, out: Path) -> set[Path]:
    """What no agent counts as its data: `out`, and the paths and folders of all the players."""
    players = admitted.players
    paths = {out.resolve(), *(each.folder for each in players if isinstance(each, FilePlayer))}
    for player in players:
        if not is_users_object(player, admitted.rules):
            name = AgentName.of(player.name)
            subject = None if name.kind in ("built-in", "module") else name.subject
            paths.update(_resolved(path) for path in (subject, name.argument) if path)
    return paths


def manifest_of(player: Player, rules: Rules, left_out: Collection[Path]) -> Manifest:
    """What the player is checked by. It is blind to `left_out`, but for modules that it imports."""
    traits = player.traits(rules)
    if not isinstance(player, FilePlayer):
        return {ITSELF: traits.identity or traits.weights or UNKNOWN}
    found, submission, folder = player.file.user_class, player.file.submission, player.folder
    files = dict(submission.digests) if submission else _last_writes(folder, left_out)
    if found.attachment:
        attached = found.attachment.path.resolve()
        for name, stamp in _last_writes(attached, left_out).items():
            files[relative_path(attached / name, folder)] = stamp
    if traits.weights:
        path = found.argument if found.weights else None
        files[relative_path(Path(path).resolve(), folder) if path else ITSELF] = traits.weights
    if found.home:
        files[found.module] = hashlib.sha256(found.source).hexdigest()
    return files | player.imports


def _last_writes(root: Path, left_out: Collection[Path]) -> Manifest:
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


def changed_files(
    player: Player, then: Manifest, now: Manifest, left_out: Collection[Path]
) -> list[str]:
    """The files that differ, as a user would type them, but for what has become another entrant."""
    changed = []
    for name in sorted(then.keys() | now.keys()):
        if then.get(name) == now.get(name) != UNKNOWN:
            continue
        if name == ITSELF or not isinstance(player, FilePlayer):
            changed.append(player.name)
            continue
        path = Path(os.path.normpath(player.folder / name))
        within = [each for each in (path, *path.parents) if not player.folder.is_relative_to(each)]
        if name in now or not any(each in left_out for each in within):
            here = Path.cwd().resolve()
            changed.append(str(path.relative_to(here) if path.is_relative_to(here) else path))
    return changed


def as_patterns(given: Patterns, resume: bool) -> list[str]:
    patterns = list(given) if isinstance(given, list | tuple | set) else [given]
    if not all(isinstance(each, str | os.PathLike) and str(each) for each in patterns):
        raise InputError(f"allow_changed takes paths, patterns and names, not {brief(given)}")
    if patterns and not resume:
        raise InputError("--allow-changed is about saved games, so it needs --resume")
    return list(map(str, patterns))


def is_allowed(changed: str, patterns: Sequence[str]) -> bool:
    """Whether one of the patterns covers the changed file or agent.

    A folder stands for all that it holds. A pattern without a folder fits in any.
    """
    path = Path(os.path.abspath(changed))  # noqa: PTH100 (a link in the folder is not followed)
    here = Path(glob.escape(str(Path.cwd())))
    for pattern in patterns:
        if pattern == changed or path.is_relative_to(_resolved(pattern)):
            return True
        typed = typed_path(pattern.removeprefix("**/"))
        is_bare = len(typed.parts) == 1 and glob.escape(pattern) != pattern
        whole = f"*{os.sep}{typed}" if is_bare else os.path.normpath(here / typed)
        if any(fnmatch(str(each), whole) for each in (path, *path.parents)):
            return True
    return False
