"""The torch module that self-play trains: how it acts, and what its loss is given."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..agents.neural.checkpoint import Tensors
from ..agents.neural.networks import Arrays, Scores
from ..agents.neural.torch.modules import ModuleAgent
from ..agents.neural.torch.weights import load_weights, weights_of
from ..game import ACTIONS, InputError, Views
from ..game.plumbing.errors import brief
from ..jobs.user_faults import as_user_error
from .experience import Actor, HiddenCards
from .minibatches import Minibatch
from .move_net import NEVER, MoveNet, as_compiled, has_move_nets_layers, plays_as_move_net
from .selfplay_config import SelfPlayConfig
from .single_run.torch_state import has_fast_bfloat16, torch_threads

# On fewer decisions, torch's threads mostly wait for each other, and on a busy machine for long.
_WORTH_THREADS = 256
_PPO_TERMS = ("policy", "value")


class Batch(NamedTuple):
    """A minibatch of n decisions, as a module's `loss` gets it."""

    inputs: tuple[Tensor, ...]  # from the module's `inputs`
    targets: tuple[Tensor, ...]  # from its `targets`
    outputs: tuple[Any, ...]  # all that its `forward` returned
    mask: Tensor  # [n, 58]: what it chose among
    log_probs: Tensor  # [n, 58], with gradients; about -1e9 outside the mask
    actions: Tensor  # this and the rest are [n]
    old_log_prob: Tensor  # of the action, when it was taken
    advantages: Tensor
    returns: Tensor
    progress: float  # the share of the budget that is spent


class Prediction(NamedTuple):
    """What the module now says of a minibatch, with gradients."""

    log_probs: Tensor  # [choices]
    q_values: Tensor  # [choices]
    outputs: tuple[Any, ...]  # all that `forward` returned


class Learner:
    def __init__(self, agent: ModuleAgent, config: SelfPlayConfig) -> None:
        self.agent, self.module, self._config = agent, agent.module, config
        self._first: dict[str, list[tuple[np.dtype[Any], list[int]]]] = {}  # by method
        is_plain = plays_as_move_net(self.module)
        self._in_bfloat16 = bool(config.bfloat16)
        # By default only a MoveNet's own layers are, so that no user's code meets bfloat16.
        is_fast = config.bfloat16 is None and config.device == "cpu" and has_fast_bfloat16()
        self._layers_in_bfloat16 = is_fast and has_move_nets_layers(self.module)
        self.lag = int(is_plain) if config.lag is None else config.lag
        self._copy = agent.copy_at(weights_of(self.module)) if self.lag else agent
        if self.lag and not (is_plain or len(self._copy.fingerprint())):
            raise InputError(
                f"{agent.name} draws random numbers or keeps a state as it acts, so no copy of it "
                "can play for it: set lag = 0"
            )

    def actor(self, weights: Tensors | None = None) -> Actor:
        """The module itself, or a copy at `weights` that serves until the next call.

        It acts in compiled code where that is the same, since that is faster.
        """
        agent = self._copy if weights else self.agent
        if weights:
            load_weights(agent.module, weights, f"{agent.name} does not fit its own weights")
        agent.module.eval()
        network = as_compiled(agent)
        return Actor(
            network.scores if network else partial(self._score, agent),
            network,
            needs_hidden_cards=hasattr(self.module, "targets"),
            by_points=self._config.reward == "points",
            gae_lambda=self._config.gae_lambda,
        )

    def _score(self, agent: ModuleAgent, views: Views) -> Scores:
        is_small = not self.lag and len(views) < _WORTH_THREADS
        with torch_threads(1) if is_small else nullcontext():
            scores = agent.scores(views)
        self._check_shapes("inputs", scores.inputs)
        return scores._replace(inputs=[array.copy() for array in scores.inputs])

    def targets(self, hidden: HiddenCards) -> Arrays:
        """Only for games that have no more moves, so that no module can play on what it saw."""
        targets = self.agent.arrays_from("targets", hidden.views, hidden.hands)
        self.agent.check_rows("targets", targets, {len(hidden.views)})
        self._check_shapes("targets", targets)
        return [array.copy() for array in targets]  # a module may hand out the same buffer again

    def _check_shapes(self, method: str, arrays: Arrays) -> None:
        rows = [(array.dtype, list(array.shape[1:])) for array in arrays]
        if rows != (first := self._first.setdefault(method, rows)):
            then, now = (", ".join(f"{d} {shape}" for d, shape in each) for each in (first, rows))
            raise InputError(
                f"{self.agent.name}: {method} must give rows of the same types and shapes every "
                f"time{' and under all rules' if self.agent.recipe.any_rules else ''}, "
                f"but gave {then} and then {now}"
            )

    def predict(self, samples: Minibatch) -> Prediction:
        # Forward may change its inputs in place, and `loss` must still find them as they were.
        arrays = map(np.copy, samples.inputs) if hasattr(self.module, "loss") else samples.inputs
        places, *inputs = self.agent.tensors([samples.places, *arrays])
        with self._precision():
            if type(self.module) is MoveNet:  # its outputs need not be spread over the 58 actions
                hidden = self.module.embed_candidates(inputs[0])
                outputs = ()
                logits, q_values = self.module.last_layer(hidden).unbind(1)
            else:
                *spread, outputs = self.agent.forward(inputs, len(samples.mask))
                logits, q_values = (each.flatten().gather(0, places) for each in spread)
        log_probs = log_softmax_by_decision(logits, places // ACTIONS, len(samples.mask))
        return Prediction(log_probs, q_values, outputs)

    @contextmanager
    def _precision(self) -> Iterator[None]:
        module: Any = self.module
        with ExitStack() as cleanup, torch.autocast("cpu", torch.bfloat16, self._in_bfloat16):
            if self._layers_in_bfloat16:
                module.learns_in_bfloat16 = True
                cleanup.callback(setattr, module, "learns_in_bfloat16", False)
            yield

    def own_terms(self, samples: Minibatch, now: Prediction, progress: float) -> dict[str, Tensor]:
        """What the module adds to the loss, by the names under which it is logged."""
        name = self.agent.name
        loss = getattr(self.module, "loss", None)
        if not loss:
            return {}
        inputs = self.agent.tensors(samples.inputs)
        targets = self.agent.tensors(samples.targets)
        mask, places, chosen, old_log_prob, advantages, returns = self.agent.tensors(samples[2:])
        log_probs = now.log_probs.new_full(mask.shape, NEVER).masked_scatter(mask, now.log_probs)
        batch = Batch(
            inputs,
            targets,
            tuple(map(self._in_full_precision, now.outputs)),
            mask,
            log_probs,
            places[chosen] % ACTIONS,
            old_log_prob,
            advantages,
            returns,
            progress,
        )
        with as_user_error(f"{name} failed in loss"):
            terms = loss(batch)
        if not isinstance(terms, Mapping):
            raise InputError(f'{name}: loss must return {{"name": term}}, not {brief(terms)}')
        for key, term in terms.items():
            if key in _PPO_TERMS:
                raise InputError(f"{name}: PPO's own loss has a term {key}, so rename yours")
            if not isinstance(term, Tensor) or term.numel() != 1:
                found = f"the shape {[*term.shape]}" if isinstance(term, Tensor) else brief(term)
                raise InputError(
                    f"{name}: each term of loss must be a tensor of one number, such as a mean, "
                    f"but {key} has {found}"
                )
        return {f"loss/{key}": term.reshape(()) for key, term in terms.items()}

    def _in_full_precision(self, output: Any) -> Any:
        is_reduced = self._in_bfloat16 and getattr(output, "dtype", None) == torch.bfloat16
        return output.float() if is_reduced else output

    def backward(self, loss: Tensor) -> None:
        """Leaves dense gradients, which are all that clipping and the optimiser take."""
        if not loss.requires_grad:
            raise InputError(f"{self.agent.name}: forward's results have no gradient to learn by")
        try:
            loss.backward()
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{self.agent.name} failed in the backward pass: {cause}") from error
        for parameter in self.module.parameters():
            if parameter.grad is not None and parameter.grad.is_sparse:
                parameter.grad = parameter.grad.to_dense()


def is_own_term(metric: str) -> bool:
    """Whether it is logged for a term of a module's `loss`."""
    return metric.startswith("loss/") and metric.removeprefix("loss/") not in _PPO_TERMS


def log_softmax_by_decision(logits: Tensor, decision_of_row: Tensor, decisions: int) -> Tensor:
    zeros = logits.new_zeros(decisions)
    best = zeros.scatter_reduce(0, decision_of_row, logits.detach(), "amax", include_self=False)
    logits = logits - best.gather(0, decision_of_row)
    totals = zeros.scatter_add(0, decision_of_row, logits.exp())
    return logits - totals.log().gather(0, decision_of_row)
