"""The report's plots, as SVG images in data URLs."""

import base64
import io
import warnings
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

if TYPE_CHECKING:
    from .tournaments import Tournament

_BLUE = "#2563a8"
_LONGEST_LABEL = 28
_STYLE: Any = {
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",  # the browser has glyphs for every script
    "svg.hashsalt": "crazy-eights",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def plots(tournament: "Tournament") -> dict[str, str]:
    names = [_label(rating.agent) for rating in tournament.ratings]
    drawings = {"ratings": _ratings, "matrix": _matrix, "styles": _styles, "seats": _seats}
    urls = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for title, draw in drawings.items():
            figure = Figure((9, 1.3 + 0.42 * len(names)), layout="constrained")
            draw(figure, tournament, names)
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", metadata={"Date": None})
            urls[title] = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return urls


def _label(name: str) -> str:
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    return name if len(name) <= _LONGEST_LABEL else "…" + name[1 - _LONGEST_LABEL :]


def _list_agents(axes: Any, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _ratings(figure: Figure, tournament: "Tournament", names: list[str]) -> None:
    axes = figure.subplots()
    for row, rating in enumerate(tournament.ratings):
        axes.plot(rating.ci95, [row, row], color=_BLUE, linewidth=2, marker="|")
        axes.plot(rating.elo, row, "o", color=_BLUE)
    _list_agents(axes, names)
    axes.set_xlabel("Elo, with 95% interval")
    axes.grid(axis="x", alpha=0.3)


def _matrix(figure: Figure, tournament: "Tournament", names: list[str]) -> None:
    matrix = tournament.matrix
    rates = [[row[b].win_rate if b in row else np.nan for b in matrix] for row in matrix.values()]
    figure.set_figheight(figure.get_figheight() + 0.8)
    _heat_map(figure.subplots(), np.array(rates), tournament, names, names, "opponent")


def _seats(figure: Figure, tournament: "Tournament", names: list[str]) -> None:
    rates = np.array([style.win_rate_by_seat for style in tournament.styles])
    seats = [str(seat) for seat in range(tournament.rules.players)]
    _heat_map(figure.subplots(), rates, tournament, names, seats, "seat (0 moves first)")


def _heat_map(
    axes: Any, rates: Any, tournament: "Tournament", rows: list[str], columns: list[str], label: str
) -> None:
    par = 1 / tournament.rules.players
    reach = 1.8 * max(np.nanmax(abs(rates - par)), 0.01)  # pale enough for black text
    axes.pcolormesh(
        range(len(columns)),
        range(len(rows)),
        rates,
        cmap="RdBu",
        vmin=par - reach,
        vmax=par + reach,
    )
    for row, column in np.argwhere(~np.isnan(rates)):
        size = min(10, 130 / len(columns))
        axes.text(column, row, f"{rates[row, column]:.1%}", ha="center", va="center", size=size)
    slanted = max(map(len, columns)) * len(columns) > 70
    tilt = {"rotation": 30, "ha": "right"} if slanted else {}
    axes.set_xticks(range(len(columns)), columns, **tilt)
    axes.set_xlabel(label)
    _list_agents(axes, rows)


def _styles(figure: Figure, tournament: "Tournament", names: list[str]) -> None:
    styles = tournament.styles
    panels = [
        ("8s held back", [style.eights_kept or 0 for style in styles], "{:.0%}"),
        ("cards drawn a game", [style.cards_drawn for style in styles], "{:.1f}"),
        ("actions a game", [style.game_length for style in styles], "{:.1f}"),
    ]
    all_axes = figure.subplots(1, len(panels), sharey=True)
    for axes, (title, values, pattern) in zip(all_axes, panels, strict=True):
        axes.bar_label(
            axes.barh(range(len(names)), values, 0.6, color=_BLUE), fmt=pattern, padding=3
        )
        axes.set_title(title, size=11)
        axes.margins(x=0.2)
    all_axes[0].xaxis.set_major_formatter(PercentFormatter(1))
    all_axes[0].set_xticks([0, 0.5, 1])
    _list_agents(all_axes[0], names)
