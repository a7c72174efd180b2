"""What `sampled:NAME` and `search:NAME` make of an agent with `policy`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..game import InputError, Rules, View, Views
from ..game.plumbing.streams import check_seed
from ..game.plumbing.structs import Integers
from .agent_name import SAMPLED
from .master import Master
from .protocols import Reads, Traits, check_turn, policy_of, traits_of


class Sampled:
    """Plays the mixed strategy of an agent with `policy`, which itself takes its likeliest move."""

    def __init__(self, agent: Any) -> None:
        self._agent, self.rules = agent, own_rules(agent)
        self.reward = getattr(agent, "reward", "win")  # what the value of its policy counts
        self.reset(None)

    def reset(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(check_seed(seed))

    def traits_for(self, rules: Rules) -> Traits:
        traits = traits_of(self._agent, rules)
        identity = traits.identity and SAMPLED + traits.identity
        return traits._replace(reads=Reads.HISTORY, identity=identity)

    def policy(self, views: Views) -> Any:
        return self._agent.policy(views)

    def act(self, view: View) -> int:
        check_turn(view)
        return int(self._draw(Views.of([view]), self._rng.random(1))[0])

    def act_batch(self, views: Views) -> Integers:
        return self._draw(views, views.random())

    def _draw(self, views: Views, fractions: NDArray[np.float64]) -> Integers:
        running_totals = np.cumsum(
            policy_of(self._agent, views)[0] * views.action_mask(), axis=1, dtype=np.float64
        )
        drawn = fractions * running_totals[:, -1]
        return (running_totals > drawn[:, None]).argmax(axis=1)


def own_rules(agent: Any) -> Rules | None:
    """Those that it was trained for, if it is tied to any."""
    rules = getattr(agent, "rules", None)
    return rules if isinstance(rules, Rules) else None


def wrapped(agent: Any, name: str, prefixes: Sequence[str]) -> Any:
    """A wrapper can be `transferred` to other rules, as its agent can."""
    if not prefixes:
        return agent
    inner = wrapped(agent, name, prefixes[1:])
    if not callable(getattr(inner, "policy", None)):
        raise InputError(
            f"{name} has no policy(views), which {prefixes[0]} needs: "
            "name champion, a run, or a class with that method"
        )
    wrapper: Any = Sampled(inner) if prefixes[0] == SAMPLED else Master(network=inner)
    wrapper.transferred = partial(_moved, agent, name, prefixes)
    return wrapper


def _moved(agent: Any, name: str, prefixes: Sequence[str], rules: Rules) -> Any:
    return wrapped(transferred(agent, rules), name, prefixes)


def transferred(agent: Any, rules: Rules) -> Any:
    """A network for other rules than its own. Any other agent stays as it is."""
    return agent.transferred(rules) if hasattr(agent, "transferred") else agent
