"""A torch module as an agent: `inputs(views)`, then `forward` to logits and values."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ....game import Game, InputError, Rules, View, Views
from ....game.cards import ACTIONS
from ....game.plumbing.errors import brief
from ....game.plumbing.structs import Floats
from ....jobs.user_faults import as_user_error
from ...protocols import Traits
from ..checkpoint import ModuleWeights, Tensors
from ..choices import choices_of
from ..networks import LOGIT, Arrays, Scorer, Scores
from ..recipe import Recipe
from .seeding import seeded
from .weights import load_weights, weights_of

_FIXED_GAMES, _FIXED_MOVES, _FIXED_POSITIONS = 8, 120, 47
_ROUNDING = 1e-3  # by which another processor's float32 outputs may differ


def check_class(module_class: Any, name: str) -> None:
    if not (isinstance(module_class, type) and issubclass(module_class, nn.Module)):
        raise InputError(f"{name} is not a subclass of torch.nn.Module")
    if not hasattr(module_class, "inputs"):
        raise InputError(f"{name} needs a method inputs(self, views) that gives forward's arrays")


class ModuleAgent(Scorer):
    """Every call of a module goes through here, so that a mistake in it gets one clear line."""

    def __init__(self, module: nn.Module, recipe: Recipe, name: str) -> None:
        self.module, self.recipe, self.name = module, recipe, name
        self.rules, self.reward = recipe.trained_for, recipe.reward
        self._loaded: ModuleWeights | None = None

    @classmethod
    def build(cls, module_class: Any, recipe: Recipe, name: str) -> Self:
        """With new weights, from torch's random numbers."""
        check_class(module_class, name)
        call = ", ".join(["rules", *(f"{key}={brief(v)}" for key, v in recipe.args.items())])
        failure = f"{name} could not be built as {module_class.__name__}({call})"
        with as_user_error(failure), recipe.in_force():
            agent = cls(module_class(recipe.rules, **recipe.args), recipe, name)
        if any(map(nn.parameter.is_lazy, agent.module.state_dict().values())):
            agent.scores(fixed_positions(recipe.rules))  # gives them their shapes
        return agent

    @classmethod
    def rebuilt(
        cls, module_class: Any, recipe: Recipe, tensors: Tensors, name: str, device: Any = "cpu"
    ) -> Self:
        with seeded(0):
            agent = cls.build(module_class, recipe, name)
        load_weights(agent.module, tensors, f"{name}: the weights do not fit the class")
        agent.module.eval().to(device)
        return agent

    @classmethod
    def at_weights(cls, module_class: Any, weights: ModuleWeights, name: str) -> Self:
        """Refuses a class that no longer computes with these weights what was trained."""
        try:
            agent = cls.rebuilt(module_class, weights.recipe, weights.tensors, name)
            if not agent.computes(weights.fingerprint()):
                raise InputError(f"{name}: the class no longer computes what was trained")
        except InputError as error:
            if not (copy := weights.with_copy) or name.startswith(copy.partition("@")[0]):
                raise
            raise InputError(f"{error}. The run's own copy of the class is {copy}") from error
        agent._loaded = weights
        return agent

    def copy_at(self, tensors: Tensors) -> Self:
        """A new module of the same class, on the same device."""
        return self.rebuilt(type(self.module), self.recipe, tensors, self.name, self.device)

    @property
    def weights(self) -> ModuleWeights:
        """As they were loaded, or else a copy of the present ones."""
        if self._loaded:
            return self._loaded
        module_class = type(self.module)
        tensors = weights_of(self.module)
        fingerprint = partial(_fingerprint, module_class, self.recipe, tensors, self.name)
        return ModuleWeights(self.name, tensors, self.recipe, fingerprint)

    @property
    def device(self) -> torch.device:
        return next(self.module.parameters(), torch.empty(0)).device

    def tensors(self, arrays: Iterable[NDArray[Any]]) -> tuple[Tensor, ...]:
        """On the module's device. They may share the arrays' memory."""
        device = self.device
        tensors = (torch.from_numpy(np.ascontiguousarray(a)) for a in arrays)
        return tuple(tensor.to(device, _type_for(tensor)) for tensor in tensors)

    def traits_for(self, rules: Rules) -> Traits:
        self.check_rules(rules)
        return Traits(weights=self.weights.digest)

    def transferred(self, rules: Rules) -> Self:
        agent = super().transferred(rules)
        with as_user_error(f"the inputs of {self.name} do not fit the rules {rules.name}"):
            agent.scores(fixed_positions(rules))
        return agent

    def scores(self, views: View | Views) -> Scores:
        """A module that is given a row for each candidate chooses among the candidates."""
        views = views if isinstance(views, Views) else Views.of([views])
        inputs = self.arrays_from("inputs", views)
        is_packed = any(array.shape[:1] != (len(views),) for array in inputs)
        choices = choices_of(views.info_states(), is_packed)
        self.check_rows("inputs", inputs, {len(views), len(choices.candidates)})
        copies = self.tensors(array.copy() for array in inputs)  # forward may change them in place
        with torch.no_grad(), _in_eval_mode(self.module):
            logits, q_values, _ = self.forward(copies, len(views))
        picked = choices.decisions, choices.candidates
        outputs = np.stack([part.numpy(force=True)[picked] for part in (logits, q_values)], axis=1)
        return Scores(choices, inputs, outputs)

    def arrays_from(self, method: str, *arguments: Any) -> Arrays:
        with as_user_error(f"{self.name} failed in {method}"), self.recipe.in_force():
            given = getattr(self.module, method)(*arguments)
            return [np.asarray(a) for a in (given if isinstance(given, tuple | list) else [given])]

    def check_rows(self, method: str, arrays: Arrays, allowed: set[int]) -> None:
        for place, array in enumerate(arrays, start=1):
            if not array.ndim or len(array) not in allowed or array.dtype.kind not in "biuf":
                raise InputError(
                    f"{self.name}: {method} must give arrays of numbers with one row a decision, "
                    f"but for {min(allowed)} decisions, array {place} is "
                    f"{array.dtype} {list(array.shape)}"
                )

    def forward(self, inputs: Sequence[Tensor], count: int) -> tuple[Tensor, Tensor, tuple]:
        """The logits and the Q-values, both [count, 58], and all that the module returned."""
        with as_user_error(f"{self.name} failed in forward"):
            given = self.module(*inputs)
        outputs: tuple = tuple(given) if isinstance(given, tuple | list) else (given,)
        shapes = [list(part.shape) if isinstance(part, Tensor) else part for part in outputs[:2]]
        fitting = ([[count, ACTIONS], [count, *width]] for width in ([], [1], [ACTIONS]))
        if not all(isinstance(part, Tensor) for part in outputs[:2]) or shapes not in fitting:
            raise InputError(
                f"{self.name}: forward must return logits [n, {ACTIONS}] and values [n], "
                f"but for n = {count} it returned {' and '.join(map(brief, shapes)) or 'nothing'}"
            )
        logits, values = [*outputs][:2]
        values = values if values.ndim == 2 else values[:, None]
        return logits.float(), values.float().expand(count, ACTIONS), outputs

    def _checked_scores(self, views: View | Views) -> Scores:
        if np.isnan((scores := super()._checked_scores(views)).outputs[:, LOGIT]).any():
            raise InputError(f"{self.name}: forward returned a NaN as the logit of a legal action")
        return scores

    def fingerprint(self) -> Floats:
        """Its outputs in fixed positions; none where they depend on chance or on past calls."""
        views = fixed_positions(self.recipe.rules)
        tries = []
        for seed in range(2):
            with seeded(seed):
                tries.append(self.scores(views).outputs)
        return tries[0] if np.array_equal(*tries) else tries[0][:0]

    def computes(self, fingerprint: Floats) -> bool:
        if not len(fingerprint):
            return True
        kinds = (part.dtype for part in self.module.parameters() if part.is_floating_point())
        rounding = max([_ROUNDING, *(8 * torch.finfo(kind).eps for kind in kinds)])
        own = self.fingerprint()
        return own.shape == fingerprint.shape and np.allclose(own, fingerprint, rounding, rounding)


def _type_for(tensor: Tensor) -> torch.dtype:
    """Whole numbers become what embeddings take, and fractions what layers take."""
    if tensor.is_floating_point():
        return torch.float32
    return torch.bool if tensor.dtype == torch.bool else torch.int64


def _fingerprint(module_class: Any, recipe: Recipe, tensors: Tensors, name: str) -> Floats:
    """From a new module on the CPU, as whoever loads these weights will have it."""
    return ModuleAgent.rebuilt(module_class, recipe, tensors, name).fingerprint()


def fixed_positions(rules: Rules) -> Views:
    """Stored fingerprints are about these positions, so they must never change."""
    return Views.of(_fixed_views(rules))


@lru_cache(maxsize=16)
def _fixed_views(rules: Rules) -> list[View]:
    views = []
    for seed in range(_FIXED_GAMES):
        game = Game(rules, seed)
        for move in range(_FIXED_MOVES):
            if not (legal := game.legal_actions):
                break
            if len(legal) > 1 or not move:
                views.append(game.view())
            game.step(legal[(seed + move) % len(legal)])
    return views[:: math.ceil(len(views) / _FIXED_POSITIONS)]


@contextmanager
def _in_eval_mode(module: nn.Module) -> Iterator[None]:
    """Each part gets its own mode back, as a frozen one may be in another than the whole."""
    training = [part for part in module.modules() if part.training] if module.training else []
    if training:
        module.eval()
    try:
        yield
    finally:
        for part in training:
            part.training = True
