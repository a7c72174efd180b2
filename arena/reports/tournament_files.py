"""A tournament's files: JSON, CSV, a self-contained HTML page, and the withdrawn agents' games."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...agents.agent_name import AgentName
from ...game import InputError
from ...game.plumbing.errors import plot_may_fail
from ...game.plumbing.files import FileInUse, put_in_place, write_atomically
from ...game.plumbing.formats import versions
from ...jobs.user_faults import Fault
from .results import as_duration
from .spreadsheets import ENCODING, as_csv
from .tournament_results import Tournament

RESULTS, CURVE, _WITHDRAWN = "results.json", "elo.png", "withdrawn"


def write_report(tournament: Tournament, folder: Path, old_records: Sequence[str]) -> Tournament:
    """Write all the files, and then replace the old ones. Return it with its records' paths."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".new-") as temporary:
        new = Path(temporary)
        tournament = _with_records(tournament, new / _WITHDRAWN, folder / _WITHDRAWN)
        for name, make in FILES.items():
            encoding = ENCODING if name.endswith(".csv") else "utf-8"
            write_atomically(new / name, make(tournament).encode(encoding, "replace"))
        names = list(FILES)
        if tournament.curves:
            with plot_may_fail(CURVE):
                from .plots import elo_by_step_png

                write_atomically(new / CURVE, elo_by_step_png(tournament))
                names.append(CURVE)
        records = [file.relative_to(new) for file in new.glob("*/*")]
        _move(new, folder, [*names, *records])
    for name in {Path(path).name for path in old_records} - {record.name for record in records}:
        with suppress(FileNotFoundError, PermissionError):
            (folder / _WITHDRAWN / name).unlink()
    return tournament


def _move(new: Path, folder: Path, names: Sequence[str | Path]) -> None:
    """Move the files into `folder`. One that is in use does not keep the others out."""
    in_use = []
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        try:
            put_in_place(new / name, folder / name)
        except FileInUse as error:
            in_use.append(str(error.path))
    if in_use:
        raise InputError(
            f"the tournament is finished and saved, but {' and '.join(in_use)} could not be "
            "replaced. Close any program that has it open, and repeat the command with "
            "--resume. No game is played again"
        )


def with_saved_records(tournament: Tournament) -> Tournament:
    """Save the withdrawn agents' records in a temporary folder, if one can be written."""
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
FILES = {
    RESULTS: _json,
    "matrix.csv": _matrix_csv,
    "ratings.csv": _ratings_csv,
    "entrants.csv": _entrants_csv,
    "report.html": _html,
}
