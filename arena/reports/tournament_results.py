"""What a tournament finds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ...agents.agent_name import AgentName
from ...game import Record, Rules
from ...game.engine import WHOLE_WIN
from ...game.plumbing.formats import Format
from ...jobs.safe_text import command_line
from ..statistics.intervals import Result
from ..statistics.ratings import Rating, ranking_key
from ..statistics.tally import Tally
from .results import as_duration, footer, provenance
from .tables import Printable, Table

TOURNAMENT_FORMAT = Format("tournament", 2, "crazy-eights-tournament")
_MATRIX_COLUMNS = 6  # as many as fit in 80 characters
_GRADE_COLUMNS = 3  # likewise
_LARGEST_MATRIX = 12


@dataclass(frozen=True)
class PlayStyle:
    """How an agent played, over the games of its row in the matrix."""

    agent: str
    eights_kept: float | None  # of the turns with a wild card and another to play, whatever is wild
    cards_drawn: float
    game_length: float  # everybody's actions
    win_rate_by_seat: tuple[float, ...]

    @classmethod
    def of(cls, agent: str, tally: Tally) -> "PlayStyle":
        habits = tally.agent
        return cls(
            agent,
            habits.wilds_held_back / habits.wild_choices if habits.wild_choices else None,
            habits.cards_drawn / habits.seats,
            habits.game_actions / habits.seats,
            tuple(wins / (tally.wins.deals * WHOLE_WIN) for wins in tally.wins_by_seat),
        )

    @property
    def win_rate(self) -> float:
        return sum(self.win_rate_by_seat) / len(self.win_rate_by_seat)


@dataclass(frozen=True)
class Withdrawal:
    """An entrant that failed: the `cause`, its `file` and `line`, and a `record` of the game."""

    agent: str
    cause: str
    file: str | None
    line: int | None
    record: Record | None  # the game up to the fault; None if it failed before any
    results: list[Result]  # of the pairings that give grades, as far as it finished them
    opponent: str | None = None  # in the game of the fault
    record_path: str | None = field(default=None, compare=False)

    def as_dict(self) -> dict[str, Any]:
        where = {"file": self.file, "line": self.line, "record": self.record_path}
        results = [asdict(result) for result in self.results]
        return {
            "agent": self.agent,
            "cause": self.cause,
            "opponent": self.opponent,
            **where,
            "results": results,
        }


@dataclass(frozen=True, repr=False)
class Tournament(Printable):
    """What `tournament` returns. Print it for its tables, or read `ratings` and `matrix`.

    With fewer than two entrants left, it has no ratings, matrix or styles.
    """

    rules: Rules
    seed: int
    games: int  # in each cell of the matrix
    ratings: list[Rating]  # the best first, and the rest in this order
    matrix: dict[str, dict[str, Result]]  # by agent, then by opponent
    styles: list[PlayStyle]
    withdrawn: list[Withdrawal]
    short_names: dict[str, str]
    weights: dict[str, str]  # a digest, for each agent with any
    transferred: dict[str, str]  # the rules that each such agent was trained for
    against: list[str]  # the only opponents of the others; none if all met all
    # For every entrant, withdrawn or not: against each built-in agent and each of `against`.
    grades: dict[str, dict[str, Result]]
    seconds_per_move: dict[str, float] = field(compare=False)
    pairings_reused: int = field(compare=False)
    allowed_changes: dict[str, list[str]] = field(compare=False)  # the files, by agent
    limits: dict[str, float | None] = field(compare=False)  # for agents' files

    @property
    def ranks(self) -> list[int]:
        """For each of `ratings`. Equal ones share a rank: 1, 2, 2, 4."""
        keys = [ranking_key(rating) for rating in self.ratings]
        return [keys.index(key) + 1 for key in keys]

    @property
    def steps(self) -> dict[str, int]:
        """For each rated agent that is a run's checkpoint."""
        steps = {rating.agent: AgentName.of(rating.agent).steps for rating in self.ratings}
        return {agent: number for agent, number in steps.items() if number is not None}

    @property
    def curves(self) -> dict[str, list[tuple[int, Rating]]]:
        """For each run with several checkpoints here: their steps and ratings, in order."""
        steps, by_run = self.steps, defaultdict(list)
        checkpoints = [rating for rating in self.ratings if rating.agent in steps]
        for rating in sorted(checkpoints, key=lambda rating: steps[rating.agent]):
            name = AgentName.of(rating.agent)
            run = Path(name.weights or "").parent.parent
            by_run["".join(name.prefixes) + str(run)].append((steps[rating.agent], rating))
        return {run: points for run, points in by_run.items() if len(points) > 1}

    @property
    def graded(self) -> list[str]:
        """The entrants that met `against`, the rated ones first."""
        names = dict.fromkeys((*self.matrix, *self.short_names))
        return [name for name in names if name not in self.against]

    @property
    def pairings(self) -> int:
        cells = sum(map(len, self.matrix.values()))
        return cells // 2 if self.rules.players == 2 else cells

    def as_dict(self) -> dict[str, Any]:
        """The JSON that `tournament --json` prints."""
        return {
            **TOURNAMENT_FORMAT.header(),
            **provenance(self.rules, self.seed),
            "games": self.games,
            "against": self.against,
            "ratings": [asdict(rating) for rating in self.ratings],
            "results": [
                {"agent": agent, **asdict(result)}
                for agent, row in self.matrix.items()
                for result in row.values()
            ],
            "styles": [asdict(style) for style in self.styles],
            "withdrawn": [withdrawal.as_dict() for withdrawal in self.withdrawn],
            "short_names": self.short_names,
            "steps": self.steps,
            "weights": self.weights,
            "transferred": self.transferred,
            "seconds_per_move": self.seconds_per_move,
            "pairings_reused": self.pairings_reused,
            "allowed_changes": self.allowed_changes,
            "limits": self.limits,
        }

    def parts(self) -> Iterator[Table | str]:
        yield from self._grade_tables()
        if not self.ratings:
            yield "Fewer than two entrants are left, so there are no ratings."
        elif self.against:
            yield self._ratings_table(with_letters=False)
        elif len(self.matrix) > _LARGEST_MATRIX:
            yield self._ratings_table(with_letters=False)
            yield f"Each pairing's {self.games:,} games are in --out and --json."
        else:
            yield self._ratings_table(with_letters=True)
            yield from self._matrix_tables()
        yield from self._withdrawal_lines()
        if self.pairings_reused:
            yield f"{self.pairings_reused:,} of {self.pairings:,} pairings were reused"
        weights = {self.short_names[name]: digest for name, digest in self.weights.items()}
        yield from footer(self.rules, self.seed, weights, self.transferred, self.allowed_changes)

    def _ratings_table(self, with_letters: bool) -> Table:
        times = self.seconds_per_move
        width = len(str(len(self.ratings)))
        rows = [
            (
                f"{self.ranks[at]:>{width}} {self.short_names[rating.agent]}",
                str(round(rating.elo)),
                "{} to {}".format(*map(round, rating.ci95)),
                f"{self.styles[at].win_rate:.1%}",
                *([as_duration(times.get(rating.agent))] if times else []),
                *([ascii_uppercase[at]] if with_letters else []),
            )
            for at, rating in enumerate(self.ratings)
        ]
        headers = ("agent", "Elo", "95% interval", "win rate", *(["a move"] if times else []))
        headers += ("below",) if with_letters else ()
        return Table("Ratings", headers, rows)

    def _matrix_tables(self) -> Iterator[Table]:
        letters = dict(zip(self.matrix, ascii_uppercase, strict=False))
        title = f"Win % of the row against the column, with 95% intervals, {self.games:,} games"
        for first in range(0, len(letters), _MATRIX_COLUMNS):
            columns = list(letters)[first : first + _MATRIX_COLUMNS]
            rows = []
            for agent, results in self.matrix.items():
                cells = [_rate_and_interval(results.get(name)) for name in columns]
                rows += zip((letters[agent], ""), *cells, strict=True)
            yield Table(title, ("", *(letters[name] for name in columns)), rows)

    def _grade_tables(self) -> Iterator[Table]:
        short = self.short_names
        title = f"Win % against each opponent, with 95% intervals, {self.games:,} games"
        for first in range(0, len(self.against), _GRADE_COLUMNS):
            columns = self.against[first : first + _GRADE_COLUMNS]
            rows = [
                (short[name], *(_grade(self.grades[name].get(column)) for column in columns))
                for name in self.graded
            ]
            yield Table(title, ("agent", *(short[name] for name in columns)), rows)

    def _withdrawal_lines(self) -> Iterator[str]:
        if self.withdrawn:
            yield "Withdrawn"
        for each in self.withdrawn:
            against = f", against {self.short_names[each.opponent]}" if each.opponent else ""
            yield f"  {self.short_names[each.agent]}{against}: {each.cause}"
            if each.file:
                yield f"    {each.file}, line {each.line}"
            if each.record_path:
                yield "    " + command_line("crazy-eights", "replay", each.record_path)


def _rate_and_interval(result: Result | None) -> tuple[str, str]:
    if result is None:
        return "", ""
    return f"{100 * result.win_rate:.1f}", f"{100 * result.ci95[0]:.1f}–{100 * result.ci95[1]:.1f}"


def _grade(result: Result | None) -> str:
    return "{} ({})".format(*_rate_and_interval(result)) if result else "-"
