"""One agent against several opponents, alone or paired with a baseline."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NoReturn

from ..agents.levels.agents import LEVELS
from ..agents.names import THE_LEVELS, AgentLike
from ..agents.players import Player
from ..game import InputError, Rules
from ..game.plumbing.errors import brief, whole_number
from ..game.plumbing.streams import check_seed
from ..game.rules import RulesLike
from .entrants import Entrant
from .field import admitted, chosen_rules
from .jobs import Chunk
from .match import Match, Outcome
from .results import Evaluation
from .statistics import Comparison, Result
from .thinking import seconds_per_move
from .workers import DEFAULT_MOVE_SECONDS, Failure, Workers

DEFAULT_GAMES = 10_000
MAX_GAMES = 10**9
FINEST_PRECISION, COARSEST_PRECISION = 0.0001, 0.2
_PILOT_GAMES = 1000

# Called with what is being played, the games finished and the games planned.
Progress = Callable[[str, int, int], object]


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
    move_seconds: float = DEFAULT_MOVE_SECONDS,
    progress: Progress | None = None,
) -> Evaluation:
    """Play `games` games against each opponent, or as many as give a margin of `precision`.

    `compare` names a baseline that plays the same deals. `rules` defaults to those that the agent
    was trained for, or else to classic. `move_seconds` limits one call of a Python agent.
    """
    names: Any = against if isinstance(against, list | tuple) else [against]
    if not names:
        raise InputError(f"name at least one opponent, such as {', '.join(LEVELS)}")
    seed = check_seed(seed)
    _first_deals(games, precision, Rules())
    sides = [agent] if compare is None else [agent, compare]
    entrants = [Entrant.named(name) for name in (*sides, *names)]

    with Workers(workers, scheduler, move_seconds) as pool:
        rules = chosen_rules(pool, rules, entrants[:1], _stop)
        entrants = admitted(pool, rules, entrants, _stop)
        agents, deals = tuple(entrants[: len(sides)]), _first_deals(games, precision, rules)
        matches = [
            Match(rules, agents, opponent, seed, number=number)
            for number, opponent in enumerate(entrants[len(sides) :])
        ]
        played = [(match, _play(pool, match, deals, precision, progress)) for match in matches]
    measured = [_measured(match, outcome) for match, outcome in played]
    return Evaluation(
        agents[0].name,
        rules,
        seed,
        [result for result, _ in measured],
        agents[1].name if len(agents) > 1 else None,
        [comparison for _, comparison in measured if comparison],
        weights_of(entrants),
        seconds_per_move(played),
    )


def weights_of(entrants: Sequence[Entrant]) -> dict[str, str]:
    return {each.name: weights for each in entrants if (weights := each.profile.traits.weights)}


def _stop(failure: Failure) -> NoReturn:
    raise failure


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
) -> Outcome:
    games_a_deal, done = match.rules.players * len(match.agents), 0
    outcome: Any = None
    while True:
        chunks = (
            Chunk(match, part, pool.move_seconds) for part in match.chunks(range(done, deals))
        )
        for chunk, found in pool.results(chunks):
            if isinstance(found, Failure):
                raise found
            outcome, done = outcome + found if done else found, chunk.deals.stop
            if progress:
                progress(
                    f"against {match.opponent.name}", done * games_a_deal, deals * games_a_deal
                )
        result, comparison = _measured(match, outcome)
        margin = (comparison or result).margin
        if precision is None or margin <= precision:
            return outcome
        # Stopping looks at the margin alone, never at who leads. At most tenfold, as few deals
        # can overstate the margin.
        deals = math.ceil(deals * min(10, 1.01 * (margin / precision) ** 2))


def _measured(match: Match, outcome: Outcome) -> tuple[Result, Comparison | None]:
    name, (agent, *others) = match.opponent.name, outcome.tallies
    comparison = Comparison.of(name, agent, others[0], outcome.lead) if others else None
    return Result.of(name, agent), comparison
