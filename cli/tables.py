"""Results as terminal tables."""

import statistics
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ..arena import Evaluation, Result, Tournament
from ..game import Rules
from ..game.plumbing.formats import ENVIRONMENT, LEVELS_VERSION
from ..game.plumbing.text import printable

_MATRIX_COLUMNS = 6  # as many as fit in 80 characters


def show_evaluation(evaluation: Evaluation) -> None:
    rows = [
        (result.opponent, f"{result.games:,}", f"{result.win_rate:.1%}", _interval(result))
        for result in evaluation.results
    ]
    show_table(evaluation.agent, ("opponent", "games", "win rate", "95% interval"), rows)
    if evaluation.comparisons:
        rows = [
            (
                paired.opponent,
                f"{100 * paired.difference:+.2f}",
                f"{100 * paired.ci95[0]:+.2f} to {100 * paired.ci95[1]:+.2f}",
                paired.verdict,
                f"{paired.pairing_gain:.1f}×" if paired.pairing_gain else "-",
            )
            for paired in evaluation.comparisons
        ]
        title = f"{evaluation.agent} minus {evaluation.baseline}, on the same deals"
        show_table(title, ("opponent", "% points", "95% interval", "verdict", "pairing saves"), rows)
    show_footer(evaluation.rules, evaluation.seed)


def show_seeds(evaluations: Sequence[Evaluation]) -> None:
    first = evaluations[0]
    rates = [[result.win_rate for result in evaluation.results] for evaluation in evaluations]
    rows = [
        (evaluation.agent, *(f"{rate:.1%}" for rate in row))
        for evaluation, row in zip(evaluations, rates, strict=True)
    ]
    columns = list(zip(*rates, strict=True))
    rows.append(("mean", *(f"{statistics.mean(column):.1%}" for column in columns)))
    rows.append(("standard deviation", *(f"{statistics.stdev(column):.1%}" for column in columns)))
    margin = max(result.margin for evaluation in evaluations for result in evaluation.results)
    title = f"Win rates in {first.results[0].games:,} games each, ±{100 * margin:.1f} points (95%)"
    show_table(title, ("run", *(result.opponent for result in first.results)), rows)
    show_footer(first.rules, first.seed)


def show_tournament(tournament: Tournament) -> None:
    ratings = [
        (f"{place} {rating.agent}", f"{rating.elo:.0f}", "{:.0f} to {:.0f}".format(*rating.ci95))
        for place, rating in enumerate(tournament.ratings, start=1)
    ]
    show_table("Ratings", ("agent", "Elo", "95% interval"), ratings)
    places = {name: str(place) for place, name in enumerate(tournament.matrix, start=1)}
    title = f"Win % of the row against the column, with 95% intervals, {tournament.games:,} games"
    for first in range(0, len(places), _MATRIX_COLUMNS):
        columns = list(places)[first : first + _MATRIX_COLUMNS]
        rows = []
        for agent, results in tournament.matrix.items():
            cells = [_matrix_cell(results.get(name)) for name in columns]
            rows += zip((places[agent], ""), *cells, strict=True)
        show_table(title, ("", *(places[name] for name in columns)), rows)
    show_footer(tournament.rules, tournament.seed)


def _interval(result: Result) -> str:
    return f"{result.ci95[0]:.1%} to {result.ci95[1]:.1%}"


def _matrix_cell(result: Result | None) -> tuple[str, str]:
    if result is None:
        return "", ""
    return f"{100 * result.win_rate:.1f}", f"{100 * result.ci95[0]:.1f}–{100 * result.ci95[1]:.1f}"


def show_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    columns = (
        Column(_text(header), justify="right" if place else "left", overflow="fold")
        for place, header in enumerate(headers)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(_text, row))
    console = Console()
    console.print(_text(title), style="bold", soft_wrap=True)
    console.print(table)


def show_footer(rules: Rules, seed: int) -> None:
    print(f"rules {rules.name}, par {1 / rules.players:.1%}, seed {seed},", end=" ")
    print(f"{ENVIRONMENT}, levels version {LEVELS_VERSION}")


def _text(text: str) -> Text:
    return Text(printable(text))
