"""The trained networks that ship with the package, one for each preset."""

from functools import cache
from pathlib import Path

from ..game import InputError, Rules, View
from ..game.rules import PRESETS
from ..game.state import Integers, Records, pack_rules
from .base import BatchAgent, check_turn
from .checkpoint import Checkpoint
from .networks import MoveNetwork, training_command

WEIGHTS = Path(__file__).parent / "weights"


def has_champion(rules: Rules) -> bool:
    return any(rules == Rules.load(preset) for preset in PRESETS)


@cache
def champion_network(rules: Rules) -> MoveNetwork:
    if not has_champion(rules):
        raise InputError(
            f"champion and master play only {' and '.join(PRESETS)}, not {rules.name}. "
            f"To train an agent for these rules: {training_command(rules)}"
        )
    network = Checkpoint.load(WEIGHTS / f"{rules.name}.safetensors").network
    assert isinstance(network, MoveNetwork)
    return network


class Champion(BatchAgent):
    """Plays each preset with the network that was trained for it."""

    def check_rules(self, rules: Rules) -> None:
        champion_network(rules)

    def act(self, view: View) -> int:
        check_turn(view)
        return champion_network(view.rules).act(view)

    def estimates(self, view: View) -> dict[int, float]:
        check_turn(view)
        return champion_network(view.rules).estimates(view)

    def choose(self, states: Records, rows: Integers) -> Integers:
        packed = states[0]["table"]["rules"].tobytes()
        rules = next(r for r in map(Rules.load, PRESETS) if pack_rules(r).tobytes() == packed)
        return champion_network(rules).choose(states, rows)
