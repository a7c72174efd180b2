"""A user's torch module as a policy: `inputs(views)`, then `forward` to logits and a value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...game import InputError, Rules, View, Views
from ...game.cards import ACTIONS
from ...game.plumbing.errors import brief
from ...game.plumbing.structs import Integers
from ..faults import blamed
from ..neural.checkpoint import ModuleWeights, Tensors
from ..neural.networks import check_trained_for
from ..protocols import Traits, check_turn, check_turns


def build_module(module_class: Any, rules: Rules, name: str) -> torch.nn.Module:
    if not (isinstance(module_class, type) and issubclass(module_class, torch.nn.Module)):
        raise InputError(f"{name} is not a subclass of torch.nn.Module")
    if not hasattr(module_class, "inputs"):
        raise InputError(f"{name} needs a method inputs(self, views) that gives forward's arrays")
    with blamed(f"{name} could not be built as {module_class.__name__}(rules)"):
        return module_class(rules)


def inputs_for(module: Any, views: Views, name: str) -> list[NDArray[Any]]:
    with blamed(f"{name} failed in inputs(views)"):
        given = module.inputs(views)
        arrays = [np.asarray(a) for a in (given if isinstance(given, tuple | list) else [given])]
    for place, array in enumerate(arrays, start=1):
        if array.shape[:1] != (len(views),) or array.dtype.kind not in "biuf":
            raise InputError(
                f"{name}: inputs(views) must give arrays of numbers with one row a decision, but "
                f"for {len(views)} decisions, array {place} is {array.dtype} {list(array.shape)}"
            )
    return arrays


def as_tensor(array: NDArray[Any], device: Any) -> torch.Tensor:
    """Whole numbers become what embeddings take, and fractions what layers take."""
    kinds = {"b": torch.bool, "f": torch.float32}
    tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    return tensor.to(device, kinds.get(array.dtype.kind, torch.int64))


def run_module(
    module: torch.nn.Module, inputs: Sequence[torch.Tensor], count: int, name: str
) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits, [count, 58], and the values, [count]."""
    with blamed(f"{name} failed in forward"):
        outputs = module(*inputs)
    parts = outputs if isinstance(outputs, tuple | list) else [outputs]
    shapes = [list(p.shape) if isinstance(p, torch.Tensor) else brief(p) for p in parts]
    if shapes not in ([[count, ACTIONS], [count]], [[count, ACTIONS], [count, 1]]):
        raise InputError(
            f"{name}: forward must return logits [n, {ACTIONS}] and values [n], "
            f"but for n = {count} it returned {' and '.join(map(str, shapes)) or 'nothing'}"
        )
    return parts[0].float(), parts[1].float().reshape(count)


def device_of(module: torch.nn.Module) -> torch.device:
    return next((parameter.device for parameter in module.parameters()), torch.device("cpu"))


def weights_of(module: torch.nn.Module) -> dict[str, NDArray[Any]]:
    return {name: as_array(tensor) for name, tensor in module.state_dict().items()}


def as_array(tensor: torch.Tensor) -> NDArray[Any]:
    """A copy. NumPy has no bfloat16, and loading casts back."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True).copy()


def load_weights(module: torch.nn.Module, tensors: Tensors, what: str) -> None:
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in tensors.items()})
    except RuntimeError as error:
        cause = " ".join(str(error).split("\n")[1:2]).strip()[:200]
        raise InputError(f"{what}: {cause}") from None


class ModuleAgent:
    """Takes the legal action with the highest logit."""

    def __init__(self, module: torch.nn.Module, weights: ModuleWeights, name: str) -> None:
        self.module, self.weights, self.name = module.eval(), weights, name
        self.rules = weights.rules

    @classmethod
    def at_weights(
        cls, module_class: Any, weights: ModuleWeights, name: str, device: str = "cpu"
    ) -> "ModuleAgent":
        with torch.random.fork_rng(devices=[]):
            module = build_module(module_class, weights.rules, name)
        load_weights(module, weights.tensors, f"{name}: the weights do not fit the class")
        return cls(module.to(device), weights, name)

    def traits_for(self, rules: Rules) -> Traits:
        check_trained_for(self.name, self.rules, rules)
        return Traits(weights=self.weights.digest)

    def act(self, view: View) -> int:
        check_turn(view)
        return int(self.act_batch(Views.of([view]))[0])

    @torch.no_grad()
    def act_batch(self, views: Views) -> Integers:
        check_turns(views)
        check_trained_for(self.name, self.rules, views.rules)
        device, mask = device_of(self.module), views.action_mask()
        inputs = [as_tensor(array, device) for array in inputs_for(self.module, views, self.name)]
        logits = run_module(self.module, inputs, len(views), self.name)[0].numpy(force=True)
        if np.isnan(logits[mask]).any():
            raise InputError(f"{self.name}: forward returned a NaN as the logit of a legal action")
        return np.where(mask, np.nan_to_num(logits), -np.inf).argmax(axis=1)
