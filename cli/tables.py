"""Results as terminal tables."""

from collections.abc import Iterable, Mapping, Sequence
from string import ascii_uppercase

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ..arena import Evaluation, Result, Tournament
from ..arena.reports.results import as_duration
from ..game import Rules
from ..game.plumbing.formats import ENVIRONMENT, LEVELS_VERSION
from ..jobs.safe_text import command_line, printable, some_of

_MATRIX_COLUMNS = 6  # as many as fit in 80 characters
_GRADE_COLUMNS = 3  # likewise
_LARGEST_MATRIX = 12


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
        headers = ("opponent", "% points", "95% interval", "verdict", "games unpaired")
        show_table(title, headers, rows)
    times = evaluation.seconds_per_move
    _show_each("CPU time for a move", {name: as_duration(times[name]) for name in times})
    _show_transferred(evaluation.transferred)
    _show_allowed(evaluation.allowed_changes)
    show_footer(evaluation.rules, evaluation.seed, evaluation.weights)


def show_tournament(tournament: Tournament) -> None:
    if tournament.ratings:
        _show_ratings(tournament)
    else:
        print("Fewer than two entrants are left, so there are no ratings.\n")
    if tournament.against:
        _show_grades(tournament)
    elif tournament.ratings:
        _show_matrix(tournament)
    _show_withdrawn(tournament)
    print(f"{tournament.pairings_reused:,} of {tournament.pairings:,} pairings were reused")
    weights = {tournament.short_names[name]: each for name, each in tournament.weights.items()}
    _show_transferred(tournament.transferred)
    _show_allowed(tournament.allowed_changes)
    show_footer(tournament.rules, tournament.seed, weights)


def _show_ratings(tournament: Tournament) -> None:
    times = tournament.seconds_per_move
    width = len(str(len(tournament.ratings)))
    has_matrix = not tournament.against and len(tournament.matrix) <= _LARGEST_MATRIX
    rows = [
        (
            f"{tournament.ranks[at]:>{width}} {tournament.short_names[rating.agent]}",
            str(round(rating.elo)),
            "{} to {}".format(*map(round, rating.ci95)),
            f"{tournament.styles[at].win_rate:.1%}",
            *([as_duration(times.get(rating.agent))] if times else []),
            *([ascii_uppercase[at]] if has_matrix else []),
        )
        for at, rating in enumerate(tournament.ratings)
    ]
    headers = ("agent", "Elo", "95% interval", "win rate", *(["a move"] if times else []))
    headers += ("below",) if has_matrix else ()
    show_table("Ratings", headers, rows)


def _show_matrix(tournament: Tournament) -> None:
    if len(tournament.matrix) > _LARGEST_MATRIX:
        print(f"Each pairing's {tournament.games:,} games are in --out and --json.\n")
        return
    places = dict(zip(tournament.matrix, ascii_uppercase, strict=False))
    title = f"Win % of the row against the column, with 95% intervals, {tournament.games:,} games"
    for first in range(0, len(places), _MATRIX_COLUMNS):
        columns = list(places)[first : first + _MATRIX_COLUMNS]
        rows = []
        for agent, results in tournament.matrix.items():
            cells = [_matrix_cell(results.get(name)) for name in columns]
            rows += zip((places[agent], ""), *cells, strict=True)
        show_table(title, ("", *(places[name] for name in columns)), rows)


def _show_grades(tournament: Tournament) -> None:
    short = tournament.short_names
    title = f"Win % against each opponent, with 95% intervals, {tournament.games:,} games"
    for first in range(0, len(tournament.against), _GRADE_COLUMNS):
        columns = tournament.against[first : first + _GRADE_COLUMNS]
        rows = []
        for name in tournament.graded:
            results = map(tournament.grades[name].get, columns)
            cells = ["{} ({})".format(*_matrix_cell(each)) if each else "-" for each in results]
            rows.append((short[name], *cells))
        show_table(title, ("agent", *(short[name] for name in columns)), rows)


def _show_withdrawn(tournament: Tournament) -> None:
    if not tournament.withdrawn:
        return
    Console().print("Withdrawn", style="bold")
    for each in tournament.withdrawn:
        against = f", against {tournament.short_names[each.opponent]}" if each.opponent else ""
        lines = [f"{tournament.short_names[each.agent]}{against}: {each.cause}"]
        lines += [f"  {each.file}, line {each.line}"] if each.file else []
        if each.record_path:
            lines.append("  " + command_line("crazy-eights", "replay", each.record_path))
        print(*(f"  {printable(line)}" for line in lines), sep="\n")
    print()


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


def show_footer(rules: Rules, seed: int, weights: Mapping[str, str] | None = None) -> None:
    _show_each("weights", weights or {})
    print(f"rules {rules.name}, par {1 / rules.players:.1%}, seed {seed},", end=" ")
    print(f"{ENVIRONMENT}, levels version {LEVELS_VERSION}")


def _show_transferred(trained_for: Mapping[str, str]) -> None:
    _show_each("transferred", {name: f"(trained for {own})" for name, own in trained_for.items()})


def _show_allowed(files: Mapping[str, Sequence[str]]) -> None:
    _show_each("allowed to change", {name: f"({some_of(files[name])})" for name in files})


def _show_each(what: str, by_agent: Mapping[str, str]) -> None:
    if by_agent:
        print(printable(f"{what}: " + ", ".join(map(" ".join, by_agent.items()))))


def _text(text: str) -> Text:
    return Text(printable(text))
