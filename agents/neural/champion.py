"""The trained networks that ship with the package: one for any rules, and some for one preset."""

from functools import cache
from pathlib import Path

from ...game import Rules, View, Views
from ...game.plumbing.structs import Floats, Integers
from ..protocols import Traits, check_turn, check_turns
from .checkpoint import Checkpoint
from .networks import MoveNetwork

WEIGHTS = Path(__file__).parent / "weights"


@cache
def _shipped() -> dict[Rules | None, MoveNetwork]:
    networks = (Checkpoint.load(path).network for path in WEIGHTS.glob("*.safetensors"))
    return {network.rules: network for network in networks if isinstance(network, MoveNetwork)}


def champion_network(rules: Rules | None) -> MoveNetwork:
    """The specialist for these rules if there is one, else the network for any."""
    return _shipped().get(rules) or _shipped()[None]


class Champion:
    """Plays each rule set with the best shipped network for it."""

    def traits_for(self, rules: Rules) -> Traits:
        return champion_network(rules).traits_for(rules)

    def act(self, view: View) -> int:
        check_turn(view)
        return champion_network(view.rules).act(view)

    def act_batch(self, views: Views) -> Integers:
        check_turns(views)
        return champion_network(views.rules).act_batch(views)

    def policy(self, views: Views) -> tuple[Floats, Floats]:
        check_turns(views)
        return champion_network(views.rules).policy(views)

    def estimates(self, view: View) -> dict[int, float]:
        check_turn(view)
        return champion_network(view.rules).estimates(view)
