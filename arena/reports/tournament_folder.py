"""A tournament's files: JSON, CSV, a self-contained HTML page, and the withdrawn agents' games."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ...agents.agent_name import AgentName
from ...game import InputError, Rules
from ...game.plumbing.errors import plot_may_fail, validate
from ...game.plumbing.files import FileInUse, put_in_place, read_json, write_atomically
from ...game.plumbing.formats import NewerVersionError, versions
from ...jobs.safe_text import some_of
from ...jobs.user_faults import Fault
from ..saving.manifests import full_name
from ..saving.saved_matches import SavedMatches
from .results import as_duration
from .spreadsheets import ENCODING, as_csv
from .tournament_results import TOURNAMENT_FORMAT, Tournament

_RESULTS, _WITHDRAWN = "results.json", "withdrawn"
CURVE = "elo.png"
_MAX_BYTES = 2**26


class _Row(BaseModel):
    agent: str
    record: str | None = None  # of a withdrawal


class _EarlierResults(BaseModel):
    """What a resume reads of them."""

    rule_options: dict[str, Any]
    games: int
    seed: int
    short_names: dict[str, str] = {}
    ratings: list[_Row] = []
    withdrawn: list[_Row] = []


def _earlier_results(saved: SavedMatches) -> _EarlierResults | None:
    """Damaged ones are made anew from the store."""
    path = saved.folder / _RESULTS
    if not any((saved.folder / name).exists() for name in _FILES):
        return None
    try:
        fields = TOURNAMENT_FORMAT.checked(read_json(path, _MAX_BYTES), path)
        return validate(_EarlierResults, fields, path)
    except InputError as error:
        if isinstance(error, NewerVersionError) or not saved.earlier:
            raise
        return _EarlierResults(**saved.earlier)


class ReportFolder:
    """Old results stay until all the new files are written."""

    def __init__(self, saved: SavedMatches) -> None:
        self.path, self._saved = saved.folder, saved
        self._old = old = _earlier_results(saved)
        # The first release had no short names.
        self._short_names = (
            (old.short_names or {row.agent: "" for row in old.ratings}) if old else {}
        )

    def check_same(self, rules: Rules, games: int, seed: int) -> None:
        """A forgotten option must not replace results with those of another tournament."""
        if not (old := self._old):
            return
        old_rules = Rules.load(old.rule_options)
        if (old_rules, old.games, old.seed) != (rules, games, seed):
            raise InputError(
                f"{self.path} has results for the rules {old_rules.name}, --games {old.games} and "
                f"--seed {old.seed}: resume with the same, or choose another folder"
            )

    def earlier_names(self, names: Sequence[str]) -> dict[str, str]:
        """For those of `names` that are in the results: how they were spelt there."""
        spellings = {self._saved.earlier_full_name(name): name for name in self._short_names}
        found = {n: n if n in self._short_names else spellings.get(full_name(n)) for n in names}
        return {name: earlier for name, earlier in found.items() if earlier}

    def check_entrants(self, names: Sequence[str], dropped: Sequence[str]) -> None:
        """Nobody leaves the results by being forgotten."""
        staying = set(self.earlier_names(names).values())
        by_any_name = {short: name for name, short in self._short_names.items()}
        by_any_name |= self.earlier_names(dropped)
        for name in dropped:
            if name not in by_any_name:
                raise InputError(f"{name} cannot be dropped: it is not in {self.path}")
            if by_any_name[name] in staying:
                raise InputError(f"{name} cannot be dropped: it is also named as an entrant")
        accounted_for = staying | {by_any_name[name] for name in dropped}
        if missing := [name for name in self._short_names if name not in accounted_for]:
            raise InputError(
                f"{self.path} also has results of {some_of(missing)}. Name all entrants again, "
                "the earlier opponents too, or remove one from the results with --drop NAME"
            )

    def write(self, tournament: Tournament) -> Tournament:
        """Returns it with the paths of its records."""
        with tempfile.TemporaryDirectory(dir=self.path, prefix=".new-") as temporary:
            new = Path(temporary)
            tournament = _with_records(tournament, new / _WITHDRAWN, self.path / _WITHDRAWN)
            contents = {name: make(tournament) for name, make in _FILES.items()}
            for name, text in contents.items():
                encoding = ENCODING if name.endswith(".csv") else "utf-8"
                write_atomically(new / name, text.encode(encoding, "replace"))
            names = list(contents)
            if tournament.curves:
                with plot_may_fail(CURVE):
                    from .plots import elo_by_step_png

                    write_atomically(new / CURVE, elo_by_step_png(tournament))
                    names.append(CURVE)
            records = [file.relative_to(new) for file in new.glob("*/*")]
            self._move_in(new, [*names, *records])
        self._remove_old_records(but_for={record.name for record in records})
        return tournament

    def _remove_old_records(self, but_for: set[str]) -> None:
        paths = [withdrawal.record for withdrawal in self._old.withdrawn] if self._old else []
        for name in {Path(path).name for path in paths if path} - but_for:
            with suppress(FileNotFoundError, PermissionError):
                (self.path / _WITHDRAWN / name).unlink()

    def _move_in(self, new: Path, names: Sequence[str | Path]) -> None:
        """A file that is in use does not keep the others out."""
        in_use = []
        for name in names:
            (self.path / name).parent.mkdir(exist_ok=True)
            try:
                put_in_place(new / name, self.path / name)
            except FileInUse as error:
                in_use.append(str(error.path))
        if in_use:
            raise InputError(
                f"the tournament is finished and saved, but {' and '.join(in_use)} could not be "
                "replaced. Close any program that has it open, and repeat the command with "
                "--resume. No game is played again"
            )


def with_saved_records(tournament: Tournament) -> Tournament:
    """In a temporary folder, if one can be written."""
    with suppress(OSError):
        if any(withdrawal.record for withdrawal in tournament.withdrawn):
            folder = Path(tempfile.mkdtemp(prefix="crazy-eights-"))
            return _with_records(tournament, folder, folder)
    return tournament


def _with_records(tournament: Tournament, folder: Path, final_folder: Path) -> Tournament:
    withdrawn = list(tournament.withdrawn)
    for at, withdrawal in enumerate(withdrawn):
        if withdrawal.record:
            name = re.sub(r"\W+", "-", tournament.short_names[withdrawal.agent])[-40:].strip("-")
            folder.mkdir(exist_ok=True)
            withdrawal.record.save(path := folder / f"{at + 1}-{name}.json")
            withdrawn[at] = replace(withdrawal, record_path=str(final_folder / path.name))
    return replace(tournament, withdrawn=withdrawn)


def _json(tournament: Tournament) -> str:
    return json.dumps(tournament.as_dict(), indent=1)


def _matrix_csv(tournament: Tournament) -> str:
    weights = tournament.weights.get
    run = _run(tournament)
    header = ["agent", "opponent", "win_rate", "ci95_low", "ci95_high", *run]
    rows = [
        [agent, other, cell.win_rate, *cell.ci95, *run.values(), weights(agent), weights(other)]
        for agent, row in tournament.matrix.items()
        for other, cell in row.items()
    ]
    return as_csv([[*header, "weights", "opponent_weights"], *rows])


def _ratings_csv(tournament: Tournament) -> str:
    run = _run(tournament)
    by_agent = {
        "short_name": tournament.short_names,
        "weights": tournament.weights,
        "seconds_per_move": tournament.seconds_per_move,
        "transferred_from": tournament.transferred,
        "steps": tournament.steps,
    }
    rows = [
        [r.agent, r.elo, *r.ci95, *run.values(), *(each.get(r.agent) for each in by_agent.values())]
        for r in tournament.ratings
    ]
    return as_csv([["agent", "elo", "ci95_low", "ci95_high", *run, *by_agent], *rows])


def _entrants_csv(tournament: Tournament) -> str:
    """A row for every name that entered: the ranked ones in their order, and then the rest."""
    short = tournament.short_names
    graders = sorted(n for n in short if AgentName.of(n).is_built_in or n in tournament.against)
    standings, failed_against = {}, {}
    for rank, rating in zip(tournament.ranks, tournament.ratings, strict=True):
        standings[rating.agent] = [rank, "ranked", None, rating.elo, *rating.ci95]
    for each in tournament.withdrawn:
        cause = Fault(each.cause, (each.file, each.line or 0) if each.file else None)
        standings[each.agent] = [None, "withdrawn", str(cause), None, None, None]
        failed_against[each.agent] = each.opponent
    for name in short:
        standings.setdefault(name, [None, "unrated", "no other entrant was left", None, None, None])

    def grades(name: str) -> Iterator[float | None]:
        for result in map(tournament.grades[name].get, graders):
            rates = (result.win_rate, *result.ci95) if result else ()
            yield from [round(rate, 6) for rate in rates] or [None] * 3

    header = ["agent", "short_name", "rank", "status", "cause", "elo", "ci95_low", "ci95_high"]
    figures = "win_rate", "ci95_low", "ci95_high"
    header += [f"{figure}_against_{name}" for name in graders for figure in figures]
    rows = [
        [name, short[name], *standing, *grades(name), failed_against.get(name)]
        for name, standing in standings.items()
    ]
    return as_csv([[*header, "failed_against"], *rows])


def _run(tournament: Tournament) -> dict[str, Any]:
    run = {"rules": tournament.rules.name, "games": tournament.games, "seed": tournament.seed}
    return run | versions()


def _html(tournament: Tournament) -> str:
    import jinja2

    pictures: dict[str, Any] = {"plots": {}, "shade": lambda rate: "white"}
    with plot_may_fail("The report's plots"):
        from .plots import plots, shade

        if tournament.ratings:
            pictures = {"plots": plots(tournament), "shade": shade(tournament)}
    source = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    return template.render(
        tournament=tournament,
        **pictures,
        as_duration=as_duration,
        versions=versions(),
    )


# The numbers first, since the rest can be made from them.
_FILES = {
    _RESULTS: _json,
    "matrix.csv": _matrix_csv,
    "ratings.csv": _ratings_csv,
    "entrants.csv": _entrants_csv,
    "report.html": _html,
}
