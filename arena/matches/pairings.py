"""Plays a tournament's pairings, and decides whom their faults withdraw."""

from collections.abc import Callable, Collection, Mapping
from itertools import combinations, permutations
from typing import Any

from ...agents.faults import AgentError
from ...agents.files.file_player import FilePlayer
from ...agents.game_loop.players import Player
from ...jobs.pool import Workers
from ...jobs.processes.launcher import KILLED
from ..reports.logs import Logs
from ..saving.saved_matches import SavedMatches
from .entrants import AdmittedPlayers
from .match import Match, Outcome
from .schedule import Progress, play_matches


def _in_order(admitted: AdmittedPlayers) -> list[Player]:
    """Sort the players. Their order decides a pairing's games, so it follows from the two alone."""

    def precedence(player: Player) -> tuple[Any, ...]:
        files = {}
        if isinstance(player, FilePlayer):
            files = player.file.submission.digests if player.file.submission else player.imports
        weights = player.traits(admitted.rules).weights or ""
        return player.built_in, weights, player.code, sorted(files.items()), player.name

    return sorted(admitted.players, key=precedence)


def withdrawals(faults: Mapping[Match, AgentError]) -> dict[str, AgentError]:
    """Each entrant that is out, with its fault. One against an entrant that is out does not count.

    Where entrants have failed only against each other, all of them are out.
    """
    out: dict[str, AgentError] = {}
    while counting := {m: fault for m, fault in faults.items() if not _names(m) & out.keys()}:
        suspects = {fault.agent for fault in counting.values()}
        certain = [fault for match, fault in counting.items() if len(_names(match) & suspects) == 1]
        for fault in certain or counting.values():
            out.setdefault(fault.agent, fault)
    return out


def _names(match: Match) -> set[str]:
    return {player.name for player in match.players}


def pairings_of(admitted: AdmittedPlayers, seed: int, against: Collection[str]) -> list[Match]:
    """The matches of all against all. With `against`, those of one of these and another entrant."""
    # At a larger table, one A among Bs and one B among As are different games.
    pairs = (combinations if admitted.rules.players == 2 else permutations)(_in_order(admitted), 2)
    matches = [Match(admitted.rules, (agent,), opponent, seed) for agent, opponent in pairs]
    return [match for match in matches if not against or len(_names(match) & {*against}) == 1]


class Pairings:
    """A tournament's matches as they are played, with their outcomes and the withdrawals.

    Nothing about a pairing depends on the other entrants, so any of them can be withdrawn.
    """

    def __init__(
        self,
        admitted: AdmittedPlayers,
        matches: list[Match],
        deals: int,
        against: Collection[str],
        saved: SavedMatches | None,
        logs: Logs | None,
    ) -> None:
        self._matches, self._deals = matches, range(deals)
        self._saved, self._logs = saved, logs
        self._games = deals * admitted.rules.players
        self.players = _in_order(admitted)
        # The opponents that grades are made of.
        self.graders = [each.name for each in self.players if each.built_in or each.name in against]
        found = {match: saved and saved.outcome(match, self._deals) for match in matches}
        self.finished = {match: outcome for match, outcome in found.items() if outcome}
        self.reused = set(self.finished)
        self.withdrawn: dict[str, AgentError] = {}
        self._faults: dict[Match, AgentError] = {}
        self._killed_once: set[Match] = set()

    def play(
        self, pool: Workers, progress: Progress | None, announce: Callable[[str], object]
    ) -> None:
        """Play the pairings that are not finished.

        Those that give grades come first, and are played whoever is withdrawn.
        """
        # A withdrawal can take another one back, whose pairings are then to be played after all.
        while unplayed := [m for m in self._wanted() if m not in self.finished]:
            unplayed.sort(key=lambda match: not self._gives_a_grade(match))
            self._play(pool, unplayed, progress, announce)

    def _play(
        self,
        pool: Workers,
        matches: list[Match],
        progress: Progress | None,
        announce: Callable[[str], object],
    ) -> None:
        outcomes: dict[Match, Outcome] = {}
        wanted = set(matches)
        planned = len(self._wanted())
        done = planned - len(wanted)
        plan = dict.fromkeys(matches, self._deals)
        reports = play_matches(pool, plan, outcomes, self._saved, wanted.__contains__, self._logs)
        for match, failure in reports:
            if failure:
                self._note(match, failure, announce)
                still_wanted = self._wanted()
                wanted.intersection_update(set(still_wanted) - {match})
                planned = len(still_wanted)
                done = len(self.finished.keys() & still_wanted)
                continue
            played = outcomes[match].tallies[0].games
            if progress:
                progress("tournament", done * self._games + played, planned * self._games)
            if played == self._games:
                self.finished[match] = outcomes.pop(match)
                if self._saved:
                    self._saved.add_outcome(match, self._deals, self.finished[match])
                done += 1

    def _note(self, match: Match, failure: AgentError, announce: Callable[[str], object]) -> None:
        """Keep a fault, and work out the withdrawals again.

        A kill may have come from outside, so it counts only if it happens again.
        """
        if KILLED in failure.fault.cause and match not in self._killed_once:
            self._killed_once.add(match)
            return
        self._faults[match] = failure
        self.withdrawn = withdrawals(self._faults)
        (rival,) = _names(match) - {failure.agent}
        announce(f"{failure.agent} failed against {rival}.")

    def _wanted(self) -> list[Match]:
        sound = [match for match in self._matches if match not in self._faults]
        return [match for match in sound if self._gives_a_grade(match) or self._counts(match)]

    def _gives_a_grade(self, match: Match) -> bool:
        return not _names(match).isdisjoint(self.graders)

    def _counts(self, match: Match) -> bool:
        return not _names(match) & self.withdrawn.keys()

    def counted(self) -> dict[Match, Outcome]:
        """The outcomes between the entrants that are not withdrawn.

        They are in the order of the matches, so that a resumed run adds up as a fresh one does.
        """
        counting = filter(self._counts, self._matches)
        return {match: self.finished[match] for match in counting if match in self.finished}
