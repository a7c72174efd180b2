"""Every agent against every other, on the same deals from every seat."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

import platformdirs

from ..agents.names import AgentLike, make_player, rules_for
from ..agents.players import Player
from ..game import InputError, Rules
from ..game.engine import WHOLE_WIN
from ..game.plumbing.streams import check_seed
from ..game.rules import RulesLike
from .evaluation import DEFAULT_GAMES, Progress, deals_for, provenance
from .match import Match
from .pairings import KeptPairings
from .ratings import Rating, rate
from .statistics import Result
from .tally import Tally, total
from .workers import Workers

MAX_AGENTS = 32


@dataclass(frozen=True)
class Style:
    """How an agent played, over the games of its row in the matrix."""

    agent: str
    eights_kept: float | None  # the share of turns with an 8 and another card to play
    cards_drawn: float
    game_length: float  # everybody's actions
    win_rate_by_seat: tuple[float, ...]

    @classmethod
    def of(cls, agent: str, tally: Tally) -> "Style":
        habits = tally.agent
        return cls(
            agent,
            habits.wilds_kept / habits.wild_choices if habits.wild_choices else None,
            habits.cards_drawn / habits.seats,
            habits.game_actions / habits.seats,
            tuple(wins / (tally.wins.deals * WHOLE_WIN) for wins in tally.wins_by_seat),
        )


@dataclass(frozen=True)
class Tournament:
    rules: Rules
    seed: int
    games: int  # in each cell of the matrix
    ratings: list[Rating]  # the best first, and the rest in this order
    matrix: dict[str, dict[str, Result]]  # by agent, then by opponent
    styles: list[Style]

    def as_dict(self) -> dict[str, Any]:
        return {
            "format": "crazy-eights-tournament",
            "version": 1,
            **provenance(self.rules, self.seed),
            "games": self.games,
            "ratings": [asdict(rating) for rating in self.ratings],
            "results": [
                {"agent": agent, **asdict(result)}
                for agent, row in self.matrix.items()
                for result in row.values()
            ],
            "styles": [asdict(style) for style in self.styles],
        }


def tournament(
    agents: Sequence[AgentLike],
    rules: RulesLike | None = None,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Tournament:
    """Play `games` games for each pair. With `out`, write JSON, CSV and an HTML report there."""
    from .report import prepare_folder, write_report

    if isinstance(agents, str) or not 2 <= len(agents) <= MAX_AGENTS:
        raise InputError(f"a tournament needs a list of 2 to {MAX_AGENTS} agents")
    players = [make_player(name, None) for name in agents]
    rules = rules_for(rules, players)
    players = _numbered([make_player(player, rules) for player in players])
    names = [player.name for player in players]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{repeated[0]} is in the tournament twice; each agent needs its own name")
    seed, deals = check_seed(seed), deals_for(games, rules)
    folder = platformdirs.user_cache_path("crazy-eights") if out is None else prepare_folder(out)
    kept = KeptPairings(folder / "unfinished", deals, optional=out is None)

    with Workers(workers, scheduler) as pool:
        tallies = _play_pairings(pool, rules, players, seed, deals, kept, progress)
    ratings = rate(names, tallies, names.index("easy") if "easy" in names else None)
    if rules.players == 2:
        tallies |= {(b, a): tally.mirrored() for (a, b), tally in tallies.items()}
    order = sorted(range(len(names)), key=lambda index: -ratings[index].elo)
    result = Tournament(
        rules,
        seed,
        deals * rules.players,
        [ratings[a] for a in order],
        {
            names[a]: {names[b]: Result.of(names[b], tallies[a, b]) for b in order if b != a}
            for a in order
        },
        [Style.of(names[a], total(tallies[a, b] for b in order if b != a)) for a in order],
    )
    if out is not None:
        write_report(result, Path(out))
    kept.clear()
    return result


def _numbered(players: list[Player]) -> list[Player]:
    """Objects are named after their class, so a second one of a class gets a number."""
    numbered = []
    for index, player in enumerate(players):
        earlier = sum(other.name == player.name for other in players[:index])
        by_class = earlier and player.name == type(player.agent).__name__
        numbered.append(
            replace(player, name=f"{player.name} {earlier + 1}") if by_class else player
        )
    return numbered


def _play_pairings(
    pool: Workers,
    rules: Rules,
    players: list[Player],
    seed: int,
    deals: int,
    kept: KeptPairings,
    progress: Progress | None,
) -> dict[tuple[int, int], Tally]:
    # At a larger table, one A among Bs and one B among As are different games.
    pairs = list((combinations if rules.players == 2 else permutations)(range(len(players)), 2))
    matches = {(a, b): Match(rules, (players[a],), players[b], seed) for a, b in pairs}
    found = {pair: kept.find(match) for pair, match in matches.items()}
    played = sum(tally.games for tally in found.values() if tally)

    def on_games(games: int) -> None:
        nonlocal played
        played += games
        if progress:
            progress("tournament", played, len(pairs) * deals * rules.players)

    tallies = {}
    for pair, match in matches.items():
        tally = found[pair]
        if tally is None:
            tally = pool.play(match, range(deals), on_games).tallies[0]
            kept.keep(match, tally)
        tallies[pair] = tally
    return tallies
