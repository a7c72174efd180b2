"""Plays games one after another, for tables with an agent that has only `act`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from time import thread_time

import numpy as np

from ...game import Record, Rules
from ...game.cards import MAX_PLAYERS
from ...game.events import Events
from ...game.plumbing.bits import count, lowest
from ...game.plumbing.compiled import entry
from ...game.plumbing.structs import Flags, Integers, Structs
from ...game.referee import fill_info_state
from ...jobs.threads import holding_loop_lock, stop_if_asked, without_loop_lock
from ...jobs.user_faults import FaultInRow
from ..candidates import NO_ACTION
from ..faults import AgentError
from .event_log import LENGTH, START
from .kernels import HISTORY, MORE_ROOM, NOBODY, play_on
from .runner import NO_NUMBERS, Runner, Seated
from .turns import TURN, TurnTaker

_MOST_WAITING_TURNS = 32
_WORTH_A_THREAD_SECONDS = 75e-6


class SerialRunner(Runner):
    """A runner that plays each game to its end before it begins the next.

    `takers` has a TurnTaker for each seat that an `every_turn` agent fills in all its games.
    """

    def __init__(
        self,
        rules: Rules,
        size: int,
        agents: Sequence[Seated],
        takers: Mapping[int, TurnTaker],
        after_each_game: Callable[[Runner, int], None] | None = None,
    ) -> None:
        """`after_each_game` gets this runner and the game's row."""
        super().__init__(rules, size, agents)
        self._after_each_game = after_each_game
        self._takers = takers
        self.turns_taken = dict.fromkeys(takers, 0)
        self._turns = np.zeros((MAX_PLAYERS, _MOST_WAITING_TURNS), TURN)
        self._turns_as_bytes = [seats_turns.view(np.uint8).data for seats_turns in self._turns]
        self._waiting_turns = np.zeros(MAX_PLAYERS, np.int64)
        # For each taker: its seed until it has been reset, and the moves that it has been told.
        self._seeds: dict[int, int] = {}
        self._moves_told: dict[int, int] = {}
        self._seconds_a_question = 0.0  # of the agents with act_batch

    def announce(self, which: Integers | Flags) -> None:
        """Do nothing: each game is a batch of its own, and is announced when its turn comes."""

    def advance(self, rows: Integers, actions: Integers = NO_NUMBERS) -> None:
        """Play each of these games to its end."""
        are_elsewhere = all(taker.is_elsewhere for taker in self._takers.values())
        with holding_loop_lock() if are_elsewhere else nullcontext():
            for row in rows.tolist():
                stop_if_asked()
                self._play_one(row)
                if self._after_each_game:
                    self._after_each_game(self, row)

    def _play_one(self, row: int) -> None:
        for index, agent in self._to_tell.items():
            self._begin(index, agent.begin, self.rows[row : row + 1])
        seeds = self.games["occupants"]["seed"][row].tolist()
        self._seeds = {seat: seeds[seat] for seat in self._takers}
        self._moves_told = dict.fromkeys(self._takers, 0)
        log, action = self.log, NO_ACTION
        while True:
            waiting_for, legal, mover, first_event, moves = _play_to_a_choice(
                self.games, row, action, log.events, log.spans, self._turns, self._waiting_turns
            )
            if waiting_for == NOBODY:
                break
            if waiting_for != MORE_ROOM and mover in self._takers:
                action = self._hand_over_turns(row, mover, first_event, moves)
            else:
                self.legal[row] = legal
                action = self._timed_answer_in(row, waiting_for)
        self.waiting_for[row], self.legal[row] = NOBODY, 0
        for seat in self._takers:
            if self._waiting_turns[seat] or seat in self._seeds:
                self._hand_over_turns(row, seat, first_event, moves)

    def _hand_over_turns(self, row: int, seat: int, first_event: int, moves: int) -> int:
        seed = self._seeds.pop(seat, None)
        waiting = self._waiting_turns.item(seat)
        turns = self._turns_as_bytes[seat][: waiting * TURN.itemsize].tobytes()
        events = self.log.events[first_event + self._moves_told[seat] : first_event + moves]
        self._waiting_turns[seat], self._moves_told[seat] = 0, moves
        self.turns_taken[seat] += waiting
        try:
            return self._takers[seat].take_turns(seed, turns, events.tobytes())
        except FaultInRow as error:
            moves_by_call = self._turns["moves"][seat, :waiting].tolist()
            if seed is not None:
                moves_by_call.insert(0, 0)  # for `reset`
            moves_before = moves_by_call[min(error.row, len(moves_by_call) - 1)]
            raise self._fault_after(moves_before, error, row, seat) from error.__cause__ or error

    def _timed_answer_in(self, row: int, waiting_for: int) -> int:
        started = thread_time()
        if self._seconds_a_question > _WORTH_A_THREAD_SECONDS:
            action = without_loop_lock(self.answer_in, row, waiting_for)
        else:
            action = self.answer_in(row, waiting_for)
        # An average, since even a search answers some questions at once.
        self._seconds_a_question += (thread_time() - started - self._seconds_a_question) / 16
        return action

    def _fault_after(self, moves: int, error: FaultInRow, row: int, seat: int) -> AgentError:
        """Make the error for a taker's fault, with a record of the first `moves` moves.

        The game may have gone on past a forced turn, and its record must stop at the fault.
        """
        record = Record.from_game(self.game(row), self._names_at(row))
        record = record.model_copy(update={"moves": record.moves[:moves]})
        return AgentError(error.fault, record, seat)


@entry
def _play_to_a_choice(
    games: Structs,
    row: int,
    action: int,
    events: Events,
    spans: Integers,
    turns: Structs,
    waiting_turns: Integers,
) -> tuple[int, int, int, int, int]:
    """Make the action, if any, and play on. The takers' turns are noted in `turns`, by seat.

    Returns whom the game waits for, their actions and their seat, and the span of its events.
    """
    game, span = games[row], spans[:, row]
    while True:
        waiting_for, legal = play_on(game, action, events, span, np.int64(HISTORY))
        seat = game.state.public.mover
        if not (legal and game.occupants[seat].every_turn):
            break
        turn = turns[seat, waiting_turns[seat]]
        turn.seat, turn.legal, turn.moves = seat, legal, span[LENGTH]
        fill_info_state(turn.info, game.state, seat)
        waiting_turns[seat] += 1
        if count(legal) > 1 or waiting_turns[seat] == _MOST_WAITING_TURNS:
            break
        action = lowest(legal)
    return waiting_for, legal, seat, span[START], span[LENGTH]
