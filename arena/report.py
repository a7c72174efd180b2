"""A tournament's files: JSON, CSV, a self-contained HTML page, and the withdrawn agents' games."""

import csv
import io
import json
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import filelock

from ..game import InputError
from ..game.plumbing.files import write_atomically
from ..game.plumbing.formats import versions
from .results import Tournament
from .thinking import as_duration

UNFINISHED, WITHDRAWN = "unfinished", "withdrawn"
_FILES = ("results.json", "matrix.csv", "ratings.csv", "report.html")


class ReportFolder:
    """Belongs to one tournament at a time, and never loses a finished one's results."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = filelock.FileLock(path / ".lock")
        self._half_written = path / UNFINISHED / "half-written.json"  # says by which tournament
        self._key, self._is_written = b"", False

    def __enter__(self) -> Self:
        if not self._half_written.exists():
            self._refuse_results()
        self.path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=self.path).close()
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another tournament is writing to {self.path}") from None
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_written:
            shutil.rmtree(self.path / UNFINISHED, ignore_errors=True)
        self._lock.release()
        with suppress(OSError):
            if self._is_written:  # from now on its results keep others out
                Path(self._lock.lock_file).unlink()

    def claim(self, settings: Any) -> None:
        """Only the tournament that failed to write all its files may replace those it did."""
        self._key = json.dumps(settings).encode()
        if not self._half_written.exists() or self._half_written.read_bytes() != self._key:
            self._refuse_results()

    def _refuse_results(self) -> None:
        if existing := [name for name in _FILES if (self.path / name).exists()]:
            raise InputError(f"{self.path / existing[0]} exists already; choose another folder")

    def write(self, tournament: Tournament) -> None:
        """The numbers first, since the rest can be made from them."""
        self._half_written.parent.mkdir(exist_ok=True)
        write_atomically(self._half_written, self._key)
        for name, make in zip(_FILES, (_json, _matrix_csv, _ratings_csv, _html), strict=True):
            # Without the byte-order mark, Excel garbles accents.
            encoding = "utf-8-sig" if name.endswith(".csv") else "utf-8"
            write_atomically(self.path / name, make(tournament).encode(encoding, "replace"))
        self._is_written = True


def with_saved_records(tournament: Tournament, folder: ReportFolder | None) -> Tournament:
    """Without a folder they go to a temporary one, if that can be written."""
    withdrawn, records = list(tournament.withdrawn), None
    for at, withdrawal in enumerate(withdrawn):
        if withdrawal.record:
            with suppress(*(() if folder else (OSError,))):
                records = records or (folder.path / WITHDRAWN if folder else _temporary_folder())
                records.mkdir(exist_ok=True)
                name = re.sub(r"\W+", "-", tournament.short_names[withdrawal.agent])[-40:]
                withdrawal.record.save(path := records / f"{at + 1}-{name.strip('-')}.json")
                withdrawn[at] = replace(withdrawal, record_path=str(path))
    return replace(tournament, withdrawn=withdrawn)


def _temporary_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="crazy-eights-"))


def _json(tournament: Tournament) -> str:
    return json.dumps(tournament.as_dict(), indent=1)


def _matrix_csv(tournament: Tournament) -> str:
    weights, run = tournament.weights.get, _run(tournament)
    header = ["agent", "opponent", "win_rate", "ci95_low", "ci95_high", *run]
    rows = [
        [agent, rival, cell.win_rate, *cell.ci95, *run.values(), weights(agent), weights(rival)]
        for agent, row in tournament.matrix.items()
        for rival, cell in row.items()
    ]
    return _csv([[*header, "weights", "opponent_weights"], *rows])


def _ratings_csv(tournament: Tournament) -> str:
    run = _run(tournament)
    by_agent = {
        "short_name": tournament.short_names,
        "weights": tournament.weights,
        "seconds_per_move": tournament.seconds_per_move,
    }
    rows = [
        [r.agent, r.elo, *r.ci95, *run.values(), *(each.get(r.agent) for each in by_agent.values())]
        for r in tournament.ratings
    ]
    return _csv([["agent", "elo", "ci95_low", "ci95_high", *run, *by_agent], *rows])


def _run(tournament: Tournament) -> dict[str, Any]:
    run = {"rules": tournament.rules.name, "games": tournament.games, "seed": tournament.seed}
    return run | versions()


def _csv(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_as_text(value) for value in row] for row in rows)
    return text.getvalue()


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _html(tournament: Tournament) -> str:
    import jinja2

    from .plots import plots, shade

    source = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    return template.render(
        tournament=tournament,
        plots=plots(tournament) if tournament.ratings else {},
        shade=shade(tournament),
        as_duration=as_duration,
        versions=versions(),
    )
