"""The folder that `--out` names: its lock, its store, and what an earlier run was asked for."""

import json
import tempfile
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from ...game import InputError, Rules
from ...game.plumbing.formats import Format
from ...jobs.locks import try_lock
from ...jobs.signals import termination_as_ctrl_c
from .manifests import SavedPlayer, full_name
from .old_folders import old_request
from .requests import Request
from .saved_matches import SETTINGS, SavedMatches
from .store import Store

Command = Literal["evaluation", "tournament"]
_STORE = Path("saved", "matches")
_FORMAT = Format("store of matches", 2, "crazy-eights-matches")
_COPIES_OF_SETTINGS = 3  # all games depend on them, and one damaged byte can spoil two lines
# What only one command leaves in its folder, in this release or an earlier one.
_FILES_OF: dict[Command, tuple[str, ...]] = {
    "evaluation": ("games.csv", "games.jsonl", "saved/evaluation.json"),
    "tournament": ("report.html", "matrix.csv", "ratings.csv", "entrants.csv", "unfinished"),
}


def has_saved_games(folder: Path) -> bool:
    with suppress(OSError), closing(Store(folder / _STORE)) as store:
        return bool(set(store.keys) - {SETTINGS})
    return False


class OutFolder:
    """What the folders of the two commands share.

    A command opens one, fills its options in from `stored_request`, and admits its players. The
    subclass's `begin` then checks the request, and gives the `SavedMatches` to play with.
    """

    command: Command

    def __init__(self, path: Path, resume: bool, cleanup: ExitStack) -> None:
        """Hold the folder until `cleanup` ends. Refuse one that this command would spoil."""
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
        if not (lock := try_lock(path / ".lock")):
            raise InputError(f"another {self.command} is writing to {path}")
        cleanup.callback(lock.release)
        cleanup.enter_context(termination_as_ctrl_c())
        self.store = cleanup.enter_context(closing(Store(path / _STORE)))
        names = ["results.json", *_FILES_OF["evaluation"], *_FILES_OF["tournament"]]
        found = [path / name for name in names if (path / name).exists()]
        found += [self.store.path] if set(self.store.keys) - {SETTINGS} else []
        self.holds_work = bool(found)
        stored = self.store.values(SETTINGS) if found or resume else []
        self.settings = _FORMAT.checked(json.loads(stored[-1]), path) if stored else {}
        other = "tournament" if self.command == "evaluation" else "evaluation"
        others_files = {path / name for name in _FILES_OF[other]}
        if self.settings.get("command") == other or others_files.intersection(found):
            raise InputError(
                f"{path} holds no {self.command}, but the {other} of another command: "
                "choose another folder"
            )
        if found and not resume:
            raise InputError(f"{found[0]} exists already: choose another folder, or add --resume")
        players = self.settings.get("players", []) if found else []
        self.earlier_players = [SavedPlayer(**each) for each in players]

    @cached_property
    def stored_request(self) -> dict[str, Any]:
        """The options of the last run here, as far as they are known."""
        stored = self.settings.get("request") or old_request(self.path, self.settings, self.store)
        return stored | {"rules": Rules.load(stored["rules"])} if stored else {}

    def earlier_full_name(self, name: str) -> str:
        """What a name meant when it was saved, perhaps in another working folder."""
        stored = (each.full_name for each in self.earlier_players if each.name == name)
        return next(stored, None) or full_name(name)

    def refuse_another(self, request: Request) -> None:
        if conflict := request.conflict_with(self.stored_request):
            raise InputError(
                f"{self.path} holds games {conflict}: leave that option out, "
                "or choose another folder"
            )

    def save_settings(self, request: Request, saved: SavedMatches, **more: Any) -> None:
        """Store what is asked and who plays. Call it once nothing is left to refuse."""
        settings = _FORMAT.header() | {
            "command": self.command,
            "request": request.as_json(),
            "versions": saved.asked["versions"],
            "players": [each.model_dump() for each in saved.all_players],
        }
        for _ in range(_COPIES_OF_SETTINGS):
            self.store.add(SETTINGS, json.dumps(settings | more).encode())
