"""What an evaluation and a tournament find. Times are left out when results are compared."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...agents.agent_name import AgentName
from ...game import Record, Rules
from ...game.engine import WHOLE_WIN
from ...game.plumbing.formats import Format, versions
from ..statistics.intervals import Comparison, Result
from ..statistics.ratings import Rating, ranking_key
from ..statistics.tally import Tally

TOURNAMENT_FORMAT = Format("tournament", 2, "crazy-eights-tournament")


def provenance(rules: Rules, seed: int) -> dict[str, Any]:
    return {
        "rules": rules.name,
        "rule_options": rules.as_options(),
        "seed": seed,
        "versions": versions(),
    }


def as_duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-5 else "<0.01 ms"


@dataclass(frozen=True)
class Evaluation:
    agent: str
    rules: Rules
    seed: int
    results: list[Result]
    baseline: str | None
    comparisons: list[Comparison]
    weights: dict[str, str] = field(default_factory=dict)  # a digest, for each agent with any
    transferred: dict[str, str] = field(default_factory=dict)  # the rules that each was trained for
    seconds_per_move: dict[str, float] = field(default_factory=dict, compare=False)
    allowed_changes: dict[str, list[str]] = field(default_factory=dict, compare=False)  # by agent
    standard_error: float | None = None  # of the mean of the results' win rates

    def as_dict(self) -> dict[str, Any]:
        report = {"agent": self.agent, **provenance(self.rules, self.seed)}
        report["results"] = [asdict(result) for result in self.results]
        if self.baseline:
            report["baseline"] = self.baseline
            report["comparisons"] = [asdict(comparison) for comparison in self.comparisons]
        report |= {"weights": self.weights, "transferred": self.transferred}
        report["allowed_changes"] = self.allowed_changes
        return report | {"seconds_per_move": self.seconds_per_move}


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


@dataclass(frozen=True)
class Tournament:
    """With fewer than two entrants left, it has no ratings, matrix or styles."""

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
        }
