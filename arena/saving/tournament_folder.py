"""A tournament's folder, and which resumes it takes."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from pydantic import BaseModel

from ...game import InputError
from ...game.plumbing.errors import validate
from ...game.plumbing.files import read_json
from ...game.plumbing.formats import NewerVersionError
from ...jobs.safe_text import some_of
from ..matches.entrants import AdmittedPlayers
from ..matches.match import Match
from ..reports.logs import Logs
from ..reports.tournament_files import FILES, RESULTS
from ..reports.tournament_results import TOURNAMENT_FORMAT
from .manifests import full_name
from .old_folders import copy_old_pairings
from .out_folder import OutFolder
from .requests import Request
from .saved_matches import SavedMatches

_MAX_BYTES = 2**26


class _Row(BaseModel):
    agent: str
    record: str | None = None  # of a withdrawal


class _EarlierResults(BaseModel):
    """What a resume reads of them."""

    short_names: dict[str, str] = {}
    ratings: list[_Row] = []
    withdrawn: list[_Row] = []


class TournamentFolder(OutFolder):
    command = "tournament"

    def __init__(
        self,
        path: Path,
        resume: bool,
        cleanup: ExitStack,
        short_names: Mapping[str, str],
        dropped: Sequence[str],
    ) -> None:
        """`short_names` has every entrant. Each earlier one must be there, or in `dropped`."""
        super().__init__(path, resume, cleanup)
        self.logs, self._short_names = Logs(path, short_names), short_names
        self._has_results = any((path / name).exists() for name in FILES)
        old = self._earlier_results() if self._has_results else _EarlierResults()
        self.old_records = [row.record for row in old.withdrawn if row.record]
        # The first release had no short names.
        self._old_names = old.short_names or {row.agent: "" for row in old.ratings}
        self._staying = self._earlier_names(list(short_names))
        self._check_entrants(dropped)
        # By both of their names, so that the command can be repeated.
        gone = self._old_names.keys() - self._staying.values()
        gone |= {self._old_names[name] for name in gone}
        self._dropped = sorted({*self.settings.get("dropped", ()), *dropped, *gone})

    def _earlier_results(self) -> _EarlierResults:
        """Read results.json. For a damaged one, the store says who played."""
        path = self.path / RESULTS
        try:
            fields = TOURNAMENT_FORMAT.checked(read_json(path, _MAX_BYTES), path)
            return validate(_EarlierResults, fields, path)
        except InputError as error:
            if isinstance(error, NewerVersionError) or not self.settings:
                raise
            return _EarlierResults(**self.settings)

    def _earlier_names(self, names: Sequence[str]) -> dict[str, str]:
        """For those of `names` that are in the results: how they were spelt there."""
        spellings = {self.earlier_full_name(name): name for name in self._old_names}
        found = {n: n if n in self._old_names else spellings.get(full_name(n)) for n in names}
        return {name: earlier for name, earlier in found.items() if earlier}

    def _check_entrants(self, dropped: Sequence[str]) -> None:
        """Make sure that nobody leaves the results by being forgotten."""
        staying = set(self._staying.values())
        by_any_name = {short: name for name, short in self._old_names.items()}
        by_any_name |= self._earlier_names(dropped)
        for name in dropped:
            if by_any_name.get(name) in staying or name in self._short_names:
                raise InputError(f"{name} cannot be dropped: it is also named as an entrant")
            if name not in {*by_any_name, *self.settings.get("dropped", ())}:
                raise InputError(f"{name} cannot be dropped: it is not in {self.path}")
        accounted_for = staying | set(map(by_any_name.get, dropped))
        if missing := [name for name in self._old_names if name not in accounted_for]:
            raise InputError(
                f"{self.path} also has results of {some_of(missing)}. Name all entrants again, "
                "the earlier opponents too, or remove one from the results with --drop NAME"
            )

    def begin(
        self,
        admitted: AdmittedPlayers,
        matches: Sequence[Match],
        request: Request,
        allow_changed: Sequence[str],
    ) -> SavedMatches:
        """Store the request, and give the saved pairings. Other results are never replaced."""
        if self._has_results:
            self.refuse_another(request)
        saved = SavedMatches(self.store, admitted, request, self.earlier_players, allow_changed)
        for player in saved.changes:
            self.logs.start_anew(player.name)
        self.save_settings(request, saved, short_names=self._short_names, dropped=self._dropped)
        copy_old_pairings(saved, admitted, matches, request.deals, self._staying)
        return saved
