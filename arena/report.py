"""A tournament's files: JSON, CSV and a self-contained HTML page."""

import csv
import io
import json
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..game import InputError
from ..game.plumbing.files import write_atomically
from ..game.plumbing.formats import versions

if TYPE_CHECKING:
    from .tournaments import Tournament

_FILES = ("matrix.csv", "ratings.csv", "report.html", "results.json")


def prepare_folder(out: str | os.PathLike[str]) -> Path:
    """Make sure, before any game is played, that the report can be written and replaces nothing."""
    folder = Path(out)
    if existing := [name for name in _FILES if (folder / name).exists()]:
        raise InputError(f"{folder / existing[0]} exists already; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder


def write_report(tournament: "Tournament", folder: Path) -> None:
    run = {"rules": tournament.rules.name, "games": tournament.games, "seed": tournament.seed}
    run |= versions()
    cells = [
        {"agent": agent, "opponent": opponent, "win_rate": cell.win_rate} | _ends(cell.ci95) | run
        for agent, row in tournament.matrix.items()
        for opponent, cell in row.items()
    ]
    ratings = [
        {"agent": rating.agent, "elo": rating.elo} | _ends(rating.ci95) | run
        for rating in tournament.ratings
    ]
    texts = (
        _csv(cells),
        _csv(ratings),
        _html(tournament),
        json.dumps(tournament.as_dict(), indent=1),
    )
    for name, text in zip(_FILES, texts, strict=True):
        # Without the byte-order mark, Excel garbles accents.
        encoding = "utf-8-sig" if name.endswith(".csv") else "utf-8"
        write_atomically(folder / name, text.encode(encoding, "replace"))


def _ends(interval: tuple[float, float]) -> dict[str, float]:
    return {"ci95_low": interval[0], "ci95_high": interval[1]}


def _csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    writer.writerows([_as_text(value) for value in row.values()] for row in rows)
    return text.getvalue()


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _html(tournament: "Tournament") -> str:
    import jinja2

    from .plots import plots

    source = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    return template.render(tournament=tournament, plots=plots(tournament), versions=versions())
