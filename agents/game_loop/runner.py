"""Plays many games side by side, for the envs, the arena and the trainers.

Compiled code makes the forced moves and those of the fused levels. Where another agent has to
move, the runner hands it `Views` and takes its actions. Where the caller has to, it stops.
It never asks what class an agent is: `Traits` say what one reads, and whether it runs on threads.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game import Game, IllegalActionError, InputError, Rules, View, Views
from ...game.cards import CARDS
from ...game.events import Histories
from ...game.game import check_action, refusal
from ...game.plumbing.parallel import parallel_for
from ...game.plumbing.structs import Flags, Integers, Seeds, Structs
from ...game.referee import NO_DECK
from ...game.state import INFO_STATE, pack_rules
from ...game.views import METADATA_ROWS, RunnerContext
from ...jobs.threads import stop_if_asked
from ...jobs.user_faults import AGENT_FAULTS, FaultInRow, MachineError, fault_of
from ..candidates import NO_ACTION
from ..faults import AgentError
from ..protocols import NOT_FUSED, Reads, Traits, as_actions
from . import kernels
from .event_log import EventLog

NO_NUMBERS = np.zeros(0, np.int64)


class Seated(NamedTuple):
    """All that the runner knows of an agent."""

    name: str
    traits: Traits
    act_batch: Callable[[Views], Any]
    # It wraps `act`, so it is asked at forced moves too, and told of each new game.
    every_turn: bool = False
    begin: Callable[[Views], object] | None = None  # gets its seats in games that were just dealt


class Runner:
    """`size` games. A seating holds indices into `agents`, in which None is the caller."""

    def __init__(
        self,
        rules: Rules,
        size: int,
        agents: Sequence[Seated | None],
        threads: int = 1,
        games: Structs = None,
    ) -> None:
        self.packed_rules = pack_rules(rules)
        self.rules, self.rows = rules, np.arange(size)
        self.games = np.zeros(size, kernels.GAME) if games is None else games
        self._deals_itself = games is None  # else no game has a seed to make a record with
        self.legal = np.zeros(size, np.int64)  # the actions of whoever each game waits for
        self.waiting_for = np.full(size, kernels.NOBODY)
        self._queue = np.empty(size, np.int64)
        self.log = EventLog(size, threads)
        self._decks: dict[int, tuple[int, ...]] = {}
        self.context = RunnerContext(size * rules.players, threads)
        self._were_begun: set[object] = set()  # the `begin` of each agent that has had a game
        self.set_agents(agents)

    def set_agents(self, agents: Sequence[Seated | None]) -> None:
        """The indices of the seatings in `games` must fit this list."""
        self._agents = agents
        self._to_tell = {index: a for index, a in enumerate(agents) if a and a.begin}
        self._were_begun &= {agent.begin for agent in self._to_tell.values()}
        self._reads = int(max(Reads.HISTORY if a is None else a.traits.reads for a in agents))
        self.occupants = np.zeros(len(agents), kernels.OCCUPANT)
        for index, (occupant, agent) in enumerate(zip(self.occupants, agents, strict=True)):
            occupant["agent"] = index
            occupant["is_caller"] = agent is None
            occupant["level"] = NOT_FUSED if agent is None else agent.traits.fused_as
            occupant["every_turn"] = agent is not None and agent.every_turn

    @classmethod
    def at(
        cls, rules: Rules, games: Structs, histories: Histories, agents: Sequence[Seated | None]
    ) -> "Runner":
        """One that takes over these GAMEs in mid-play."""
        runner = cls(rules, len(games), agents, games=games)
        kernels.resume_games(games, runner.legal, runner.waiting_for)
        if runner._reads >= Reads.HISTORY:
            runner.log.fill(histories)
        return runner

    @property
    def histories(self) -> Histories:
        return self.log.histories

    def deal(
        self, rows: Integers, seeds: Seeds, seating: Integers, seat_seeds: Seeds, numbers: Integers
    ) -> None:
        """Start a game in each of `rows`. `seating` and `seat_seeds` are [rows, players]."""
        rules, spans = self.packed_rules, self.log.spans
        kernels.deal(self.games, rows, seeds, numbers, rules, spans, self._reads)
        self.seat(rows, seating, seat_seeds)

    def use_deck(self, rows: Integers, deck: tuple[int, ...] | None) -> NDArray[np.int8]:
        """Note the deck of these rows' next games, for their records. Gives it for `deal_one`."""
        if deck or self._decks:
            self._decks |= dict.fromkeys(rows.tolist(), deck or ())
        return NO_DECK if deck is None else np.array(deck, np.int8)

    def seat(self, rows: Integers, seating: Integers, seat_seeds: Seeds) -> None:
        kernels.seat(self.games, rows, self.occupants, seating, seat_seeds)
        self.announce(rows)

    def seating(self, rows: Any) -> Integers:
        """[rows, players]: indices into the agents."""
        return self.games["occupants"]["agent"][rows, : self.rules.players].astype(np.int64)

    def announce(self, which: Integers | Flags) -> None:
        """Tell the agents that these games are new."""
        for index, agent in self._to_tell.items():
            # One that plays all games at once is reset before its first, and when all are new.
            is_due = agent.every_turn or agent.begin not in self._were_begun
            if len(rows := self.rows[which]) == len(self.rows) or is_due:
                self._begin(index, agent.begin, rows)

    def _begin(self, index: int, begin: Any, rows: Integers) -> None:
        at, seats = map(np.ascontiguousarray, (self.seating(rows) == index).nonzero())
        if len(at):
            self._ask(begin, rows[at], seats)
            self._were_begun.add(begin)

    def advance(self, rows: Integers, actions: Integers = NO_NUMBERS) -> None:
        """Make the caller's actions in `rows`, if any, and play on until it has a choice again."""
        self._play_on(rows, actions)
        self.ask_agents()

    def ask_agents(self) -> bool:
        """Play on until every game is over or waits for the caller. False if all did already."""
        last_asked = kernels.NOBODY
        asked, count = kernels.fill_queue(self._queue, self.waiting_for, last_asked)
        anybody_waited = count > 0
        while count:
            rows = self._queue[:count]
            if asked == kernels.MORE_ROOM:
                self.log.make_room()
                self._play_on(rows, NO_NUMBERS)
            else:
                self._play_on(rows, self._ask(self._actions_of(asked), rows, NO_NUMBERS))
                last_asked = asked
            asked, count = kernels.fill_queue(self._queue, self.waiting_for, last_asked)
        return anybody_waited

    def answer_in(self, row: int, waiting_for: int) -> int:
        """Get one game what it waits for: an agent's legal action, or else room and NO_ACTION."""
        if waiting_for == kernels.MORE_ROOM:
            self.log.make_room()
            return NO_ACTION
        rows = self.rows[row : row + 1]
        action = self._ask(self._actions_of(waiting_for), rows, NO_NUMBERS).item()
        if not (action >= 0 and self.legal.item(row) >> action & 1):
            self._refuse(row, action)
        return action

    def check_legal(self, rows: Integers, actions: Integers) -> None:
        """For the caller's actions, before any is made."""
        if (at := kernels.first_illegal(self.legal, rows, actions)) >= 0:
            why = self._refusal(int(rows[at]), int(actions[at]))
            raise IllegalActionError(f"in game {rows[at]} of the batch, {why}")

    def _play_on(self, rows: Integers, actions: Integers) -> None:
        if len(actions) and (at := kernels.first_illegal(self.legal, rows, actions)) >= 0:
            self._refuse(int(rows[at]), int(actions[at]))
        parallel_for(
            kernels.advance,
            len(rows),
            self.context.threads,
            self.games,
            rows,
            actions,
            self.legal,
            self.waiting_for,
            self.log.events,
            self.log.spans,
            self._reads,
        )

    def _actions_of(self, index: int) -> Callable[[Views], Integers]:
        agent: Any = self._agents[index]
        return lambda views: as_actions(agent.act_batch(views), len(views))

    def _ask(self, question: Callable[[Views], Any], rows: Integers, seats: Integers) -> Any:
        stop_if_asked()
        views = self.views(rows, seats)
        try:
            return question(views)
        except MachineError:
            raise
        except AGENT_FAULTS as error:
            if self._reads < Reads.HISTORY:
                raise  # only our own agents read less, and there is no record to give
            at, cause = 0, error
            if isinstance(error, FaultInRow):
                # A process that is ended between two batches still shows a row of the first.
                at = min(error.row, len(rows) - 1)
                cause = error.__cause__ or error
            raise self._fault(cause, int(rows[at]), int(views.seat[at])) from cause

    def _refusal(self, row: int, action: int) -> str:
        """Why an action is illegal."""
        return refusal(self.game(row).mover, check_action(action), int(self.legal[row]))

    def _refuse(self, row: int, action: int) -> None:
        try:
            raise IllegalActionError(self._refusal(row, action))
        except IllegalActionError as error:
            raise self._fault(error, row, self.game(row).mover) from None

    def _fault(self, error: BaseException, row: int, seat: int) -> Exception:
        names = self._names_at(row)
        if not self._deals_itself:
            return InputError(f"{names[seat]} failed in game {row} of the batch: {fault_of(error)}")
        return AgentError.of(error, self.game(row), names, seat)

    def _names_at(self, row: int) -> list[str]:
        seated = [self._agents[index] for index in self.seating(row)]
        return [agent.name if agent else "learner" for agent in seated]

    def play(self, seeds: Seeds, seating: Integers, seat_seeds: Seeds, numbers: Integers) -> None:
        """Deal a game in each of the first rows, and play it as far as the caller lets it."""
        rows = self.rows[: len(seeds)]
        self.deal(rows, seeds, seating, seat_seeds, numbers)
        self.advance(rows)

    def was_dealt(self, rows: Any) -> bool:
        return bool(self.games["state"]["public"]["pile"][rows].all())

    def are_over(self, rows: Integers) -> Flags:
        return self.waiting_for.take(rows) == kernels.NOBODY

    def views(self, rows: Integers, seats: Integers = NO_NUMBERS) -> Views:
        """What `seats` see of the games in `rows`; by default, the movers."""
        log = self.log
        info = self.context.memory.empty("info", (len(rows),), INFO_STATE)
        metadata = np.empty((METADATA_ROWS, len(rows)), np.int64)
        threads = self.context.threads
        parallel_for(
            kernels.fill_views,
            len(rows),
            threads,
            info,
            metadata,
            self.games,
            rows,
            seats,
            log.spans,
        )
        return Views._from_parts(self.rules, self.context, info, metadata, log.events)

    def view(self, row: int, seat: int) -> View:
        """What `seat` sees of one game."""
        info = bytearray(INFO_STATE.itemsize)
        legal, first, end = kernels.see(info, self.games, self.log.spans, row, seat)
        events = self.log.events[first:end].tobytes()
        return View._from_parts(self.rules, seat, legal, bytes(info), events)

    def rewards(self, rows: Integers, by_points: bool = False) -> NDArray[np.float64]:
        """[rows, players]; zero for a game that is not over."""
        by_seat = np.empty((len(rows), self.rules.players))
        kernels.fill_rewards(by_seat, self.games, rows, by_points)
        return by_seat

    def hands(self, rows: Integers) -> Flags:
        """[rows, players, 52]: the true hands, by seat."""
        hands = np.empty((len(rows), self.rules.players, CARDS), bool)
        kernels.fill_hands(hands, self.games, rows)
        return hands

    def game(self, row: int) -> Game:
        """A copy of one game, with all its cards."""
        states = self.games["state"][row : row + 1].copy()
        seed = int(self.games["seed"][row])
        events = self.histories.as_bytes(row)
        deck = self._decks.get(row) or None
        beginning = "dealt" if self._deals_itself else "copied from Games"
        return Game._from_parts(self.rules, states, events, beginning, seed, deck)
