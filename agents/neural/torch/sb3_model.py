"""A MaskablePPO in memory as an agent, which plays as its own `predict` does."""

from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from ....game import InputError, Rules, View, Views
from ....game.plumbing.structs import Integers
from ...protocols import Traits, check_turn, check_turns
from ..networks import Trained, digest_of
from .sb3_wrappers import rules_of
from .weights import weights_of


class LiveModel(Trained):
    """It keeps the model itself, so each move comes from the weights of that moment."""

    def __init__(self, model: Any) -> None:
        self._model, self.name = model, str(getattr(model, "name", type(model).__name__))
        if not isinstance(model.policy, MaskableActorCriticPolicy):
            raise InputError(
                f"{self.name} takes no action mask, so it would play illegal moves. "
                "Train a MaskablePPO instead, from sb3_contrib"
            )
        self.rules = rules_of(model, self.name)

    def traits_for(self, rules: Rules) -> Traits:
        self.check_rules(rules)
        arrays = list(weights_of(self._model.policy).values())
        if (normaliser := self._model.get_vec_normalize_env()) and normaliser.norm_obs:
            arrays += [normaliser.obs_rms.mean, normaliser.obs_rms.var]
        return Traits(weights=digest_of(arrays))

    def check_rules(self, rules: Rules) -> None:
        super().check_rules(rules)
        self.check_inputs(self._model.observation_space.shape[0], rules)

    def act(self, view: View) -> int:
        check_turn(view)
        return self.act_batch(Views.of([view])).item()

    def act_batch(self, views: Views) -> Integers:
        check_turns(views)
        self.check_rules(views.rules)
        observations, masks = views.observation(), views.action_mask()
        if normaliser := self._model.get_vec_normalize_env():
            observations = normaliser.normalize_obs(observations)
        return self._model.predict(observations, action_masks=masks, deterministic=True)[0]
