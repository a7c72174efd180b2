"""Every agent against every other, on the same deals from every seat."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import combinations, permutations
from pathlib import Path

from ..agents.faults import AgentError, Fault, FaultError
from ..agents.loading.file_agent import FileAgent, Limits
from ..agents.names import AgentLike, DamagedAgent, named_player, rules_for
from ..agents.players import Player
from ..agents.workers.pool import Workers
from ..game import InputError, Rules
from ..game.plumbing.streams import check_seed
from ..game.rules import RulesLike
from .evaluation import DEFAULT_GAMES, Progress, deals_for
from .playing.entrants import MEMORY_GB, MOVE_SECONDS, Field, admit
from .playing.match import Match, Outcome, seconds_per_move
from .playing.saved_pairings import FINISHED, SavedPairings
from .playing.schedule import play_matches
from .playing.sweeps import each_run
from .reports.files import ReportFolder, with_saved_records
from .reports.results import Tournament, WayOfPlaying, Withdrawal
from .reports.short_names import short_names
from .statistics.intervals import Result
from .statistics.ratings import rate
from .statistics.tally import total

MAX_AGENTS = 128


def tournament(
    agents: Sequence[AgentLike],
    rules: RulesLike | None = None,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    move_seconds: float = MOVE_SECONDS,
    memory_gb: float = MEMORY_GB,
    transfer: bool = False,
    resume: bool = False,
    progress: Progress | None = None,
    announce: Callable[[str], object] | None = None,
) -> Tournament:
    """Play `games` games for each pair. With `out`, write JSON, CSV and an HTML report there.

    An entrant that fails is withdrawn. `resume` reuses the pairings of unchanged files, and renews
    the results in `out`. `announce` gets a sentence for each withdrawal, and one on what is reused.
    """
    names = [] if isinstance(agents, str) else [run for name in agents for run in each_run(name)]
    if not 2 <= len(names) <= MAX_AGENTS:
        raise InputError(f"a tournament needs a list of 2 to {MAX_AGENTS} agents")
    # Bad settings are refused before any writing.
    seed, withdrawn = check_seed(seed), _Withdrawn(announce or str)
    deals_for(games, Rules() if isinstance(rules, Mapping) else rules_for(rules, []))
    pool, limits = Workers(workers, scheduler), Limits(move_seconds, memory_gb)
    all_names, players = _entered(names, withdrawn)

    folder = None if out is None else ReportFolder(Path(out), resume)
    with folder.locked() if folder else nullcontext():
        with pool:
            field = admit(pool, players, rules, limits, transfer, withdrawn.add)
            deals = deals_for(games, field.rules)
            if folder:
                folder.check_same(field.rules, deals * field.rules.players, seed)
            saved = SavedPairings(folder and folder.path, field, seed, deals, resume)
            pairings = _Pairings(field, seed, deals, saved, withdrawn)
            pairings.play(pool, progress)
        result = pairings.result(all_names)
        if folder:
            result = folder.write(result, {FINISHED: saved.as_finished(pairings.left())})
        saved.clear()
    return result if folder else with_saved_records(result)


class _Withdrawn(dict[str, Withdrawal]):
    def __init__(self, announce: Callable[[str], object]) -> None:
        self.announce = announce

    def add(self, name: str, error: Exception) -> None:
        cause, place = (
            error.fault if isinstance(error, AgentError | FaultError) else Fault(str(error))
        )
        record = error.record if isinstance(error, AgentError) else None
        file, line = place or (None, None)
        self[name] = Withdrawal(name, cause.removeprefix(f"{name} "), file, line, record)
        self.announce(f"Withdrawn: {name}")

    def spare(self, match: Match) -> bool:
        return not any(player.name in self for player in match.players)


def _entered(names: list[AgentLike], withdrawn: _Withdrawn) -> tuple[list[str], list[Player]]:
    """A name that stands for nothing is the caller's mistake. A damaged file is the entrant's."""
    all_names, players, seen = [], [], Counter[str]()
    for name in names:
        try:
            player = named_player(name)
        except DamagedAgent as error:
            all_names.append(str(name))
            withdrawn.add(str(name), error)
            continue
        seen[player.name] += 1
        # Objects are named after their class, so a second one of a class gets a number.
        if seen[player.name] > 1 and player.name == type(player.agent).__name__:
            player = replace(player, name=f"{player.name} {seen[player.name]}")
        all_names.append(player.name)
        players.append(player)
    if repeated := [name for name in all_names if all_names.count(name) > 1]:
        raise InputError(f"{repeated[0]} is in the tournament twice; each agent needs its own name")
    return all_names, players


def _precedence(player: Player, rules: Rules) -> tuple[bool, str, bytes, str]:
    """Who comes first decides a pairing's seat seeds, so it must follow from the two alone."""
    source = player.agent.user_class.source if isinstance(player.agent, FileAgent) else b""
    return player.built_in, player.traits(rules).weights or "", source, player.name


class _Pairings:
    """Nothing about a pairing depends on the other entrants, so any of them can be withdrawn."""

    def __init__(
        self, field: Field, seed: int, deals: int, saved: SavedPairings, withdrawn: _Withdrawn
    ) -> None:
        self._field, self._seed, self._deals = field, seed, deals
        self._saved, self._withdrawn = saved, withdrawn
        self._players = sorted(field.players, key=lambda player: _precedence(player, field.rules))
        # At a larger table, one A among Bs and one B among As are different games.
        pairs = (combinations if field.rules.players == 2 else permutations)(self._players, 2)
        self._matches = [Match(field.rules, (a,), b, seed) for a, b in pairs]
        self._outcomes = {match: found for match in self._matches if (found := saved.find(match))}
        self._reused = set(self._outcomes)
        if self._reused:
            withdrawn.announce(f"Finished pairings to reuse: {len(self._reused):,}.")

    def play(self, pool: Workers, progress: Progress | None) -> None:
        plan = {match: range(self._deals) for match in self._matches if match not in self._reused}
        games, spare = self._deals * self._field.rules.players, self._withdrawn.spare
        finished, pairings = len(self._reused), len(self._matches)
        for match, failure in play_matches(pool, plan, self._outcomes, spare):
            if failure:
                self._withdrawn.add(failure.agent, failure)
                finished, pairings = len(self.left()), sum(map(spare, self._matches))
                continue
            played = self._outcomes[match].tallies[0].games
            if progress:
                progress("tournament", finished * games + played, pairings * games)
            if played == games:
                self._saved.save(match, self._outcomes[match])
                finished += 1

    def left(self) -> dict[Match, Outcome]:
        """In the order of the matches, so that a resumed run adds up as a fresh one does."""
        left = filter(self._withdrawn.spare, self._matches)
        return {match: self._outcomes[match] for match in left if match in self._outcomes}

    def result(self, all_names: list[str]) -> Tournament:
        outcomes, rules = self.left(), self._field.rules
        names = [p.name for p in self._players if outcomes and p.name not in self._withdrawn]
        index = {name: at for at, name in enumerate(names)}
        tallies = {
            (index[match.agents[0].name], index[match.opponent.name]): outcome.tallies[0]
            for match, outcome in outcomes.items()
        }
        ratings = rate(names, tallies, index.get("easy")) if tallies else []
        if rules.players == 2:
            tallies |= {(b, a): tally.mirrored() for (a, b), tally in tallies.items()}
        order = sorted(range(len(names)), key=lambda at: -round(ratings[at].elo, 6))
        return Tournament(
            rules,
            self._seed,
            self._deals * rules.players,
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
            {name: digest for name, digest in self._field.weights.items() if name in index},
            self._field.transferred,
            seconds_per_move(outcomes),
            len(self._reused & outcomes.keys()),
        )
