"""The keys of the self-play trainer."""

from typing import Any, Self

from pydantic import Field, model_validator

from ..agents.loading.user_classes import UserClass
from ..agents.names import as_built_in, make_player
from ..agents.neural.champion import Champion, champion_network
from ..agents.neural.checkpoint import Checkpoint, ModuleWeights
from ..agents.neural.networks import FlatNetwork, MoveNetwork
from ..game import InputError, Rules
from ..game.plumbing.errors import brief
from .config import Parts, Share, refuse_change
from .ppo_config import MOST_UPDATE_STEPS, PpoConfig

_STEPS_A_GAME = 20  # about that of the first release's presets, whose updates counted games


class SelfPlayConfig(PpoConfig):
    function = "crazy_eights.train.selfplay:train_selfplay"

    network: str | None = None
    steps_per_update: int = Field(ge=1, le=MOST_UPDATE_STEPS)
    random_rules: int = Field(ge=0, le=256)
    past_selves: Share
    past_selves_kept: int = Field(ge=1, le=64)
    past_self_every: int = Field(ge=1)
    start_from: str | None = None

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        if self.past_selves + sum(self.opponents.values()) > 1 + 1e-9:
            raise ValueError("past_selves and opponents are shares of the games: at most 1 in all")
        if self.network and self.random_rules:
            raise ValueError(
                "random_rules needs our own network, as yours is built for one rule set"
            )
        return self

    @classmethod
    def merged(cls, options: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        changes = dict(changes)
        if type(games := changes.pop("games_per_update", None)) is int:
            changes.setdefault("steps_per_update", _STEPS_A_GAME * games)
        elif games is not None:
            raise InputError(f"games_per_update is a whole number, not {brief(games)}")
        return super().merged(options, changes)

    @property
    def network_rules(self) -> Rules | None:
        return None if self.random_rules else self.rules

    def load_parts(self, resumed: Checkpoint | None) -> Parts:
        from .policies import check_module

        opponents = self._opponents()
        trained = (getattr(player.agent, "rules", None) for player in opponents)
        if self.random_rules and any(isinstance(rules, Rules) for rules in trained):
            raise InputError("with random_rules, every opponent must be able to play any rules")
        start = self._resumed_network(resumed) if resumed else self._starting_network()
        if not self.network:
            return Parts(opponents, start)
        if not (network_class := UserClass.named(self.network)) or network_class.argument:
            raise InputError(f"network is file.py:Class or module:Class, not {brief(self.network)}")
        parts = Parts(opponents, start, network_class)
        check_module(self, parts)
        return parts

    def _resumed_network(self, resumed: Checkpoint) -> Any:
        network = resumed.network
        refuse_change(
            "trainer", "sb3" if isinstance(network, FlatNetwork) else "selfplay", "selfplay"
        )
        then = network.class_name if isinstance(network, ModuleWeights) else ""
        refuse_change(
            "network", *(n.rpartition(":")[2] or "ours" for n in (then, self.network or ""))
        )
        refuse_change(
            "rules", *(r.name if r else "random" for r in (network.rules, self.network_rules))
        )
        if isinstance(network, MoveNetwork) and not self.start_from:
            self._check_layers(network)
        return network

    def _starting_network(self) -> MoveNetwork | ModuleWeights | None:
        if self.start_from is None:
            return None
        name = as_built_in(self.start_from)
        if self.network and name == self.start_from and "@" not in name:
            name = f"{self.network}@{name}"
        agent = make_player(name, self.rules).agent
        start = champion_network(self.network_rules) if isinstance(agent, Champion) else agent
        start = getattr(start, "weights", start)
        if not isinstance(start, ModuleWeights if self.network else MoveNetwork):
            allowed = "a run of that network" if self.network else "champion or a self-play run"
            raise InputError(f"start_from needs {allowed}, not {self.start_from}")
        if self.random_rules and start.rules:
            raise InputError(
                f"with random_rules, start_from must play any rules: {self.start_from}"
            )
        return start
