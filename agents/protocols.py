"""What it takes to be an agent, and what an agent may state about itself."""

import math
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from ..game import ACTIONS, IllegalActionError, InputError, Rules, View, Views
from ..game.plumbing.errors import brief
from ..game.plumbing.structs import Floats, Integers

NOT_FUSED = 0
_METHODS = ("act", "act_batch")


@runtime_checkable
class Agent(Protocol):
    """Moves in one game. It may also have `reset(seed)`, called before each game."""

    def act(self, view: View) -> int:
        """Return one of `view.legal_actions`."""
        ...


@runtime_checkable
class BatchAgent(Protocol):
    """Moves in many games at once, and is asked only where it has a choice."""

    def act_batch(self, views: Views) -> Any: ...


class MaskedModel(Protocol):
    """A MaskablePPO, from sb3_contrib."""

    def predict(self, observation: Any, *, action_masks: Any, deterministic: bool) -> Any: ...


@runtime_checkable
class Adviser(Agent, Protocol):
    """An agent that can say what it thinks of each legal action."""

    def estimates(self, view: View) -> dict[int, float]:
        """The chance of winning after each legal action, the agent's own choice first."""
        ...


class Reads(IntEnum):
    """What has to be kept up for an agent, beyond the table. Each includes those before it."""

    NOTHING = 0
    CLUES = 1
    HISTORY = 2


class Traits(NamedTuple):
    """An agent's `traits_for(rules)` returns these, or refuses the rules. Defaults fit anyone."""

    reads: Reads = Reads.HISTORY
    fused_as: int = NOT_FUSED  # the code of a level that the runner's kernel plays itself
    on_threads: bool = False  # it releases the GIL, and one object can serve several threads
    games_per_block: int = 2048  # enough to outweigh the sending, and few enough to share out
    identity: str | None = None  # agents with the same one are known to play alike
    weights: str | None = None  # a digest, for results


def has_method(agent: object, method: str) -> bool:
    """Whether `method` speaks for the agent.

    A subclass that overrides only `act` must not be played through its parent's `act_batch` or
    with its parent's traits, so a method counts only if neither way of acting is more specific.
    """
    nearest = min(_depth(agent, name) for name in _METHODS)
    return callable(getattr(agent, method, None)) and _depth(agent, method) <= nearest


def _depth(agent: object, name: str) -> float:
    """How far up from the object itself the attribute is defined."""
    for depth, owner in enumerate((agent, *type(agent).__mro__)):
        if getattr(owner, "__dict__", {}).get(name):
            return depth
    return math.inf


def is_agent(agent: object) -> bool:
    return not isinstance(agent, type) and any(has_method(agent, name) for name in _METHODS)


def traits_of(agent: Any, rules: Rules) -> Traits:
    stated = agent.traits_for(rules) if hasattr(agent, "traits_for") else Traits()
    return stated if has_method(agent, "traits_for") else Traits()


def reset_agent(agent: object, seed: int) -> None:
    if reset := getattr(agent, "reset", None):
        reset(seed)


def check_turn(view: View) -> None:
    if not isinstance(view, View):
        raise InputError(f"an agent acts on a View, not on a {type(view).__name__}")
    if not view.legal_actions:
        raise InputError(f"seat {view.seat} has no move: it is not its turn, or the game is over")


def check_turns(views: Views) -> None:
    if not isinstance(views, Views):
        raise InputError(f"act_batch takes Views, not a {type(views).__name__}")
    if not (legal := views.info_states()["legal"]).all():
        check_turn(views[int(legal.argmin())])


def as_actions(actions: Any, count: int) -> Integers:
    """A list, an array or a tensor of `count` whole numbers, as a fresh array."""
    try:
        array = np.asarray(actions.cpu() if hasattr(actions, "cpu") else actions)
    except (ValueError, TypeError, RuntimeError):
        array = np.empty(0)
    if array.shape != (count,) or array.dtype.kind not in "iu":
        given = f"{array.dtype} of the shape {array.shape}" if array.size > 4 else brief(actions)
        raise IllegalActionError(f"the actions must be {count:,} whole numbers, not {given}")
    return array.astype(np.int64)


def policy_of(agent: Any, views: Views) -> tuple[Floats, Floats]:
    """`agent.policy(views)`, checked, since compiled code will read it."""
    probabilities, value = (np.asarray(part, np.float32, order="C") for part in agent.policy(views))
    if (probabilities.shape, value.shape) != ((len(views), ACTIONS), (len(views),)):
        raise InputError(
            f"policy must give probabilities [n, {ACTIONS}] and values [n], but for "
            f"n = {len(views)} it gave {list(probabilities.shape)} and {list(value.shape)}"
        )
    legal_share = np.einsum("na,na->n", probabilities, views.action_mask())
    if not (probabilities.min(initial=0) == 0 and ((legal_share > 0) & (legal_share < 2)).all()):
        raise InputError("policy must give probabilities from 0 to 1, and some to a legal action")
    return probabilities, value
