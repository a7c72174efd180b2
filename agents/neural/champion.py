"""The trained networks that ship with the package: one for any rules, and some for one preset."""

from functools import cache
from pathlib import Path

from ...game import Rules, View, Views
from ..protocols import Traits
from .checkpoint import Checkpoint
from .networks import MoveNetwork, Scorer, Scores

WEIGHTS = Path(__file__).parent / "weights"


@cache
def _shipped() -> dict[Rules | None, MoveNetwork]:
    networks = (Checkpoint.load(path).network for path in WEIGHTS.glob("*.safetensors"))
    return {network.rules: network for network in networks if isinstance(network, MoveNetwork)}


def champion_network(rules: Rules | None) -> MoveNetwork:
    """The specialist for these rules if there is one, else the network for any."""
    return _shipped().get(rules) or _shipped()[None]


class Champion(Scorer):
    """Plays each rule set with the best shipped network for it."""

    rules, reward = None, "win"

    def traits_for(self, rules: Rules) -> Traits:
        return champion_network(rules).traits_for(rules)

    def scores(self, views: View | Views) -> Scores:
        return champion_network(views.rules).scores(views)
