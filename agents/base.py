"""What it takes to be an agent."""

from abc import ABC, abstractmethod
from typing import Protocol, runtime_checkable

from ..game import InputError, Rules, View
from ..game.state import Integers, Records


@runtime_checkable
class Agent(Protocol):
    """Anything with `act`. An agent may also have `reset(seed)`, called before each game."""

    def act(self, view: View) -> int: ...


@runtime_checkable
class Adviser(Agent, Protocol):
    """An agent that can say what it thinks of each legal action."""

    def estimates(self, view: View) -> dict[int, float]:
        """The chance of winning after each legal action, the agent's own choice first."""
        ...


class BatchAgent(ABC):
    """A built-in agent that can move in many games at once, and on several threads."""

    @abstractmethod
    def choose(self, states: Records, rows: Integers) -> Integers:
        """A legal action for the mover in each of `states[rows]`, from what the mover can see."""


def check_turn(view: View) -> None:
    if not isinstance(view, View):
        raise InputError(f"an agent acts on a View, not on a {type(view).__name__}")
    if not view.legal_actions:
        raise InputError(f"seat {view.seat} has no move: it is not its turn, or the game is over")


def check_rules(agent: object, rules: Rules) -> None:
    """Refuse rules that the agent was not made for."""
    if check := getattr(agent, "check_rules", None):
        check(rules)


def reset_agent(agent: object, seed: int) -> None:
    if reset := getattr(agent, "reset", None):
        reset(seed)
