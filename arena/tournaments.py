"""Every agent against every other, on the same deals from every seat."""

import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import combinations, permutations
from pathlib import Path

import platformdirs

from ..agents.faults import AgentError
from ..agents.names import AgentLike, each_run, rules_for
from ..game import InputError, Rules
from ..game.plumbing.streams import check_seed
from ..game.rules import RulesLike
from .entrants import Entrant
from .evaluation import DEFAULT_GAMES, Progress, deals_for, weights_of
from .field import admitted, chosen_rules, entered
from .jobs import Chunk, Job
from .match import MATCH_NUMBERS, Match, Outcome
from .ratings import rate
from .report import UNFINISHED, ReportFolder, with_saved_records
from .results import Tournament, WayOfPlaying, Withdrawal
from .saved_pairings import SavedPairings
from .short_names import short_names
from .statistics import Result
from .tally import total
from .thinking import seconds_per_move
from .workers import DEFAULT_MOVE_SECONDS, Failure, Workers

MAX_AGENTS = 128

Pair = tuple[Entrant, Entrant]


def tournament(
    agents: Sequence[AgentLike],
    rules: RulesLike | None = None,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    move_seconds: float = DEFAULT_MOVE_SECONDS,
    resume: bool = False,
    progress: Progress | None = None,
    announce: Callable[[str], object] | None = None,
) -> Tournament:
    """Play `games` games for each pair. With `out`, write JSON, CSV and an HTML report there.

    An entrant that fails is withdrawn. `resume` vouches that users' agents are as they were in an
    interrupted run. `announce` gets a sentence for each withdrawal, and one on reused pairings.
    """
    names = [] if isinstance(agents, str) else [run for name in agents for run in each_run(name)]
    if not 2 <= len(names) <= MAX_AGENTS:
        raise InputError(f"a tournament needs a list of 2 to {MAX_AGENTS} agents")
    seed, withdrawn = check_seed(seed), _Withdrawn(announce)
    deals_for(games, Rules() if isinstance(rules, Mapping) else rules_for(rules, []))
    pool = Workers(workers, scheduler, move_seconds)  # bad settings are refused before any writing
    entrants = _numbered(entered(names, withdrawn.add))
    all_names = [entrant.name for entrant in entrants] + list(withdrawn)
    if repeated := [name for name in all_names if all_names.count(name) > 1]:
        raise InputError(f"{repeated[0]} is in the tournament twice; each agent needs its own name")

    with nullcontext() if out is None else ReportFolder(Path(out)) as folder:
        with pool:
            rules = chosen_rules(pool, rules, entrants, withdrawn.add)
            deals = deals_for(games, rules)
            if folder:
                folder.claim([all_names, rules.as_options(), deals, seed])
            entrants = admitted(pool, rules, withdrawn.left_of(entrants), withdrawn.add)
            root = folder.path if folder else platformdirs.user_cache_path("crazy-eights")
            saved = SavedPairings(
                root / UNFINISHED, rules, seed, deals, resume, optional=not folder
            )
            pairings = _Pairings(rules, entrants, seed, deals, saved, withdrawn)
            pairings.play(pool, progress)
        result = with_saved_records(pairings.result(all_names), folder)
        if folder:
            folder.write(result)
        saved.clear()
    return result


def _numbered(entrants: list[Entrant]) -> list[Entrant]:
    """Objects are named after their class, so a second one of a class gets a number."""
    numbered = []
    for index, entrant in enumerate(entrants):
        earlier = sum(other.name == entrant.name for other in entrants[:index])
        by_class = earlier and entrant.name == type(entrant.agent).__name__
        name = f"{entrant.name} {earlier + 1}" if by_class else entrant.name
        numbered.append(replace(entrant, name=name))
    return numbered


class _Withdrawn(dict[str, Withdrawal]):
    def __init__(self, announce: Callable[[str], object] | None) -> None:
        self.announce = announce or str

    def add(self, failure: Failure) -> None:
        if not failure.agent:
            raise failure
        cause, place = failure.fault
        record = failure.record if isinstance(failure, AgentError) else None
        file, line = place or (None, None)
        cause = cause.removeprefix(f"{failure.agent} ")
        self[failure.agent] = Withdrawal(failure.agent, cause, file, line, record)
        self.announce(f"Withdrawn: {failure.agent}")

    def left_of(self, entrants: Sequence[Entrant]) -> list[Entrant]:
        return [entrant for entrant in entrants if entrant.name not in self]

    def spare(self, entrants: Sequence[Entrant]) -> bool:
        return not any(entrant.name in self for entrant in entrants)


class _Pairings:
    """Nothing about a pairing depends on the other entrants, so any of them can be withdrawn."""

    def __init__(
        self,
        rules: Rules,
        entrants: list[Entrant],
        seed: int,
        deals: int,
        saved: SavedPairings,
        withdrawn: _Withdrawn,
    ) -> None:
        self._rules, self._entrants, self._seed, self._deals = rules, entrants, seed, deals
        self._saved, self._withdrawn = saved, withdrawn
        # At a larger table, one A among Bs and one B among As are different games.
        pairs = (combinations if rules.players == 2 else permutations)(entrants, 2)
        self._matches = {(a, b): self._match(a, b) for a, b in pairs}
        self._outcomes = {pair: found for pair in self._matches if (found := saved.find(pair))}
        self._reused = set(self._outcomes)
        if self._reused:
            withdrawn.announce(f"Reusing {len(self._reused):,} of {len(self._matches):,} pairings.")

    def _match(self, agent: Entrant, opponent: Entrant) -> Match:
        number = zlib.crc32(ascii((agent.name, opponent.name)).encode()) % MATCH_NUMBERS
        return Match(self._rules, (agent,), opponent, self._seed, number=number)

    def play(self, pool: Workers, progress: Progress | None) -> None:
        def is_wanted(job: Job) -> bool:
            return self._withdrawn.spare(job.entrants)

        chunks = (
            Chunk(match, deals, pool.move_seconds)
            for pair, match in self._matches.items()
            if pair not in self._reused
            for deals in match.chunks(range(self._deals))
        )
        played, planned = self._games_so_far()
        for chunk, outcome in pool.results(chunks, is_wanted):
            if isinstance(outcome, Failure):
                self._withdrawn.add(outcome)
                played, planned = self._games_so_far()
                continue
            pair, played = (chunk.entrants[0], chunk.entrants[1]), played + outcome.tallies[0].games
            self._outcomes[pair] = self._outcomes[pair] + outcome if chunk.deals.start else outcome
            if progress:
                progress("tournament", played, planned)
            if chunk.deals.stop == self._deals:
                self._saved.save(pair, self._outcomes[pair])

    def _left(self) -> dict[Pair, Outcome]:
        return {
            pair: found for pair, found in self._outcomes.items() if self._withdrawn.spare(pair)
        }

    def _games_so_far(self) -> tuple[int, int]:
        played = sum(outcome.tallies[0].games for outcome in self._left().values())
        pairs = sum(map(self._withdrawn.spare, self._matches))
        return played, pairs * self._deals * self._rules.players

    def result(self, all_names: list[str]) -> Tournament:
        outcomes = self._left()
        entrants = self._withdrawn.left_of(self._entrants) if outcomes else []
        names, index = [e.name for e in entrants], {e: at for at, e in enumerate(entrants)}
        tallies = {
            (index[a], index[b]): outcomes[a, b].tallies[0]
            for a, b in self._matches
            if (a, b) in outcomes
        }
        anchor = names.index("easy") if "easy" in names else None
        ratings = rate(names, tallies, anchor) if tallies else []
        if self._rules.players == 2:
            tallies |= {(b, a): tally.mirrored() for (a, b), tally in tallies.items()}
        order = sorted(range(len(names)), key=lambda at: -round(ratings[at].elo, 6))
        return Tournament(
            self._rules,
            self._seed,
            self._deals * self._rules.players,
            [ratings[a] for a in order],
            {
                names[a]: {names[b]: Result.of(names[b], tallies[a, b]) for b in order if b != a}
                for a in order
            },
            [
                WayOfPlaying.of(names[a], total(tallies[a, b] for b in order if b != a))
                for a in order
            ],
            [self._withdrawn[name] for name in all_names if name in self._withdrawn],
            short_names(all_names),
            weights_of(entrants),
            seconds_per_move((self._matches[pair], found) for pair, found in outcomes.items()),
            len(self._reused & outcomes.keys()),
        )
