"""The report's plots, as SVG images in data URLs, and the colours of its tables."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from .tournament_results import Tournament

_BLUE = "#2563a8"
_LONGEST_LABEL = 28
_STYLE: Any = {
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",  # the browser has glyphs for every script
    "svg.hashsalt": "crazy-eights",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def plots(tournament: Tournament) -> dict[str, str]:
    names = [_label(tournament.short_names[rating.agent]) for rating in tournament.ratings]
    urls = {}
    with _our_style():
        figures = {"curves": _elo_by_step(tournament)} if tournament.curves else {}
        for title, draw in {"ratings": _ratings, "styles": _styles}.items():
            figures[title] = Figure((9, 1.1 + 0.22 * len(names)), layout="constrained")
            draw(figures[title], tournament, names)
        for title, figure in figures.items():
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", metadata={"Date": None})
            urls[title] = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return urls


def elo_by_step_png(tournament: Tournament) -> bytes:
    picture = io.BytesIO()
    with _our_style():
        _elo_by_step(tournament).savefig(picture, format="png", dpi=110)
    return picture.getvalue()


@contextmanager
def _our_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _elo_by_step(tournament: Tournament) -> Figure:
    """A line for each run, and a level band for each other entrant."""
    figure = Figure((9, 4.8), layout="constrained")
    axes = figure.subplots()
    lines, on_curves = [], set()
    for points in tournament.curves.values():
        steps = [step for step, _ in points]
        ratings = [rating for _, rating in points]
        (line,) = axes.plot(steps, [rating.elo for rating in ratings], ".-")
        lows, highs = zip(*(rating.ci95 for rating in ratings), strict=True)
        axes.fill_between(steps, lows, highs, color=line.get_color(), alpha=0.2, linewidth=0)
        lines.append(line)
        on_curves.update(ratings)
    for rating in tournament.ratings:
        if rating not in on_curves:
            axes.axhspan(*rating.ci95, color="0.5", alpha=0.15, linewidth=0)
            axes.axhline(rating.elo, color="0.45", linewidth=0.8, linestyle="--")
            name = _label(tournament.short_names[rating.agent])
            axes.text(1.01, rating.elo, name, va="center", transform=axes.get_yaxis_transform())
    axes.set(xlabel="steps", ylabel="Elo, with 95% intervals")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    labels = list(map(_label, tournament.curves))
    figure.legend(lines, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure


def shade(tournament: Tournament) -> Callable[[float], str]:
    """A win rate's colour: blue above par, red below, and always pale enough for black text."""
    par = 1 / tournament.rules.players
    colours = matplotlib.colormaps["RdBu"]
    gaps = [abs(cell.win_rate - par) for row in tournament.matrix.values() for cell in row.values()]
    reach = max([0.01, *gaps])
    return lambda rate: to_hex(colours(0.5 + 0.28 * max(-1, min(1, (rate - par) / reach))))


def _label(name: str) -> str:
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    return name if len(name) <= _LONGEST_LABEL else "…" + name[1 - _LONGEST_LABEL :]


def _list_agents(axes: Any, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _ratings(figure: Figure, tournament: Tournament, names: list[str]) -> None:
    axes = figure.subplots()
    for row, rating in enumerate(tournament.ratings):
        axes.plot(rating.ci95, [row, row], color=_BLUE, linewidth=2, marker="|")
        axes.plot(rating.elo, row, "o", color=_BLUE)
    _list_agents(axes, names)
    axes.set_xlabel("Elo, with 95% interval")
    axes.grid(alpha=0.3)


def _styles(figure: Figure, tournament: Tournament, names: list[str]) -> None:
    styles = tournament.styles
    panels = [
        ("wild cards held back", [style.eights_kept or 0 for style in styles], "{:.0%}"),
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
