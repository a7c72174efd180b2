"""An agent's fault in a game, with the record that shows it."""

import inspect

from ..game import Game, Record
from ..jobs.user_faults import Fault, SourceLocation, fault_of, user_location
from .protocols import has_method


class AgentError(Exception):
    """An agent raised, played illegally or overran. `record` is the game up to that moment."""

    def __init__(
        self, fault: Fault, record: Record, seat: int, run_seed: int | None = None
    ) -> None:
        super().__init__(fault, record, seat, run_seed)
        self.fault, self.seat, self.run_seed = fault, seat, run_seed
        self.agent = record.players[seat]
        self.record = record.model_copy(update={"fault": f"{self.agent} failed: {fault}"})

    def __str__(self) -> str:
        return (
            f"{self.agent} failed in seat {self.seat} at move {len(self.record.moves) + 1} "
            f"of the game with seed {self.record.seed}: {self.fault}"
        ) + ("" if self.run_seed is None else f" [run with seed {self.run_seed}]")

    @classmethod
    def of(cls, error: BaseException, game: Game, names: list[str], seat: int) -> "AgentError":
        return cls(fault_of(error), Record.from_game(game, names), seat)


def acting_place(agent: object) -> SourceLocation | None:
    """Where the method that acts begins, for a fault that has no line of its own."""
    method = getattr(agent, "act_batch" if has_method(agent, "act_batch") else "act")
    code = getattr(inspect.unwrap(method), "__code__", None)
    return code and user_location([(code.co_filename, code.co_firstlineno)])
