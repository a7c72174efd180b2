"""The CPU time that agents take for a move."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from .match import Match, Outcome


def seconds_per_move(played: Iterable[tuple[Match, Outcome]]) -> dict[str, float]:
    """For each agent that was timed."""
    seconds, moves = defaultdict(float), Counter()
    for match, outcome in played:
        for index, player in enumerate(match.players):
            seconds[player.name] += outcome.seconds[index]
            moves[player.name] += outcome.decisions[index]
    return {name: seconds[name] / count for name, count in moves.items() if count}


def as_duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-5 else "<0.01 ms"
