"""One agent against several opponents, alone or paired with a baseline."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

from ..agents.levels.agents import LEVELS
from ..agents.names import THE_LEVELS, AgentLike, make_player, rules_for
from ..agents.players import Player
from ..game import InputError, Rules
from ..game.plumbing.errors import brief, whole_number
from ..game.plumbing.formats import versions
from ..game.plumbing.streams import check_seed
from ..game.rules import RulesLike
from .match import Match
from .statistics import Comparison, Result
from .workers import Workers

DEFAULT_GAMES = 10_000
MAX_GAMES = 10**9
FINEST_PRECISION, COARSEST_PRECISION = 0.0001, 0.2
_PILOT_GAMES = 1000

# Called with what is being played, the games finished and the games planned.
Progress = Callable[[str, int, int], object]


@dataclass(frozen=True)
class Evaluation:
    agent: str
    rules: Rules
    seed: int
    results: list[Result]
    baseline: str | None
    comparisons: list[Comparison]

    def as_dict(self) -> dict[str, Any]:
        report = {"agent": self.agent, **provenance(self.rules, self.seed)}
        report["results"] = [asdict(result) for result in self.results]
        if self.baseline:
            report["baseline"] = self.baseline
            report["comparisons"] = [asdict(comparison) for comparison in self.comparisons]
        return report


def provenance(rules: Rules, seed: int) -> dict[str, Any]:
    return {
        "rules": rules.name,
        "rule_options": rules.as_options(),
        "seed": seed,
        "versions": versions(),
    }


def deals_for(games: int, rules: Rules) -> int:
    """Whole deals for at least `games` games; two at the least, or there is no interval."""
    return max(2, math.ceil(whole_number("games", games, 1, MAX_GAMES) / rules.players))


def evaluate(
    agent: AgentLike | Player,
    against: AgentLike | Sequence[AgentLike | Player] = THE_LEVELS,
    rules: RulesLike | None = None,
    games: int | None = None,
    seed: int = 0,
    *,
    precision: float | None = None,
    compare: AgentLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Play `games` games against each opponent, or as many as give a margin of `precision`.

    `compare` names a baseline that plays the same deals. `rules` defaults to those that the agent
    was trained for, or else to classic.
    """
    player = make_player(agent, None)
    rules = rules_for(rules, [player])
    seed = check_seed(seed)
    agents = tuple(make_player(name, rules) for name in (player, compare) if name is not None)
    names: Any = against if isinstance(against, list | tuple) else [against]
    opponents = [make_player(name, rules) for name in names]
    if not opponents:
        raise InputError(f"name at least one opponent, such as {', '.join(LEVELS)}")
    deals = _first_deals(games, precision, rules)

    results, comparisons = [], []
    with Workers(workers, scheduler) as pool:
        for number, opponent in enumerate(opponents):
            match = Match(rules, agents, opponent, seed, number=number)
            result, comparison = _play(pool, match, deals, precision, progress)
            results.append(result)
            comparisons += [comparison] if comparison else []
    baseline = agents[1].name if len(agents) > 1 else None
    return Evaluation(player.name, rules, seed, results, baseline, comparisons)


def _first_deals(games: int | None, precision: float | None, rules: Rules) -> int:
    if precision is None:
        return deals_for(DEFAULT_GAMES if games is None else games, rules)
    if games is not None:
        raise InputError("give either games or precision, not both")
    if not isinstance(precision, Real) or not FINEST_PRECISION <= precision <= COARSEST_PRECISION:
        raise InputError(
            f"precision must be from {FINEST_PRECISION} to {COARSEST_PRECISION} "
            f"(0.005 is half a point), not {brief(precision)}"
        )
    return deals_for(_PILOT_GAMES, rules)


def _play(
    pool: Workers, match: Match, deals: int, precision: float | None, progress: Progress | None
) -> tuple[Result, Comparison | None]:
    name = match.opponent.name
    games_a_deal = match.rules.players * len(match.agents)
    played = 0

    def on_games(games: int) -> None:
        nonlocal played
        played += games
        if progress:
            progress(f"against {name}", played, deals * games_a_deal)

    outcome = pool.play(match, range(deals), on_games)
    while True:
        tallies = outcome.tallies
        result = Result.of(name, tallies[0])
        comparison = Comparison.of(name, *tallies, outcome.lead) if len(tallies) > 1 else None
        margin = (comparison or result).margin
        if precision is None or margin <= precision:
            return result, comparison
        # Stopping looks at the margin alone, never at who leads. At most tenfold, as few deals
        # can overstate the margin.
        done, deals = deals, math.ceil(deals * min(10, 1.01 * (margin / precision) ** 2))
        outcome += pool.play(match, range(done, deals), on_games)
