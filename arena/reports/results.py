"""What an evaluation finds, and how any result says what was played."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ...game import Rules
from ...game.plumbing.formats import ENVIRONMENT, LEVELS_VERSION, versions
from ...jobs.safe_text import some_of
from ..statistics.intervals import Comparison, Result
from .tables import Printable, Table, line_by_agent


def provenance(rules: Rules, seed: int) -> dict[str, Any]:
    return {
        "rules": rules.name,
        "rule_options": rules.as_options(),
        "seed": seed,
        "versions": versions(),
    }


def footer(
    rules: Rules,
    seed: int,
    weights: Mapping[str, str],
    transferred: Mapping[str, str],
    changes: Mapping[str, Sequence[str]],
) -> Iterator[str]:
    """The lines under a result's tables, which say what was played."""
    trained_for = {name: f"(trained for {own})" for name, own in transferred.items()}
    yield from line_by_agent("transferred", trained_for)
    changed = {name: f"({some_of(files)})" for name, files in changes.items()}
    yield from line_by_agent("allowed to change", changed)
    yield from line_by_agent("weights", weights)
    yield (
        f"rules {rules.name}, par {1 / rules.players:.1%}, seed {seed}, "
        f"{ENVIRONMENT}, levels version {LEVELS_VERSION}"
    )


def win_rate_cells(games: int, win_rate: float, ci95: Sequence[float]) -> list[str]:
    return [f"{games:,}", f"{win_rate:.1%}", "{:.1%} to {:.1%}".format(*ci95)]


def as_duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-5 else "<0.01 ms"


@dataclass(frozen=True, repr=False)
class Evaluation(Printable):
    """What `evaluate` returns. Print it for a table, or read `results[0].win_rate`.

    `results` and `comparisons` have an entry for each opponent. Times do not count for `==`.
    """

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
    # For agents' files.
    limits: dict[str, float | None] = field(default_factory=dict, compare=False)

    def as_dict(self) -> dict[str, Any]:
        """The JSON that `evaluate --json` prints."""
        report = {"agent": self.agent, **provenance(self.rules, self.seed)}
        report["results"] = [asdict(result) for result in self.results]
        if self.baseline:
            report["baseline"] = self.baseline
            report["comparisons"] = [asdict(comparison) for comparison in self.comparisons]
        report |= {"weights": self.weights, "transferred": self.transferred}
        report |= {"allowed_changes": self.allowed_changes, "limits": self.limits}
        return report | {"seconds_per_move": self.seconds_per_move}

    def parts(self) -> Iterator[Table | str]:
        rows = [
            [result.opponent, *win_rate_cells(result.games, result.win_rate, result.ci95)]
            for result in self.results
        ]
        yield Table(self.agent, ("opponent", "games", "win rate", "95% interval"), rows)
        if self.comparisons:
            title = f"{self.agent} minus {self.baseline}, on the same deals"
            headers = ("opponent", "% points", "95% interval", "verdict", "games unpaired")
            yield Table(title, headers, list(map(_comparison_cells, self.comparisons)))
        times = {name: as_duration(seconds) for name, seconds in self.seconds_per_move.items()}
        yield from line_by_agent("CPU time for a move", times)
        yield from footer(
            self.rules, self.seed, self.weights, self.transferred, self.allowed_changes
        )


def _comparison_cells(paired: Comparison) -> list[str]:
    return [
        paired.opponent,
        f"{100 * paired.difference:+.2f}",
        f"{100 * paired.ci95[0]:+.2f} to {100 * paired.ci95[1]:+.2f}",
        paired.verdict,
        f"{paired.pairing_gain:.1f}×" if paired.pairing_gain else "-",
    ]
