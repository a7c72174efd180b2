"""Muon: momentum whose update is orthogonalised, so that every direction of a matrix learns.

The method and its coefficients are Keller Jordan's. Torch's version works in bfloat16, which is
slow on most CPUs.
"""

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM = 0.9
_NEWTON_SCHULZ_STEPS = 4
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_ADAM_LIKE_SIZE = 0.2  # so that one learning rate suits both optimisers


class Muon(torch.optim.Adam):
    """Muon for real weight matrices; Adam for the rest, and for heads of one or two outputs."""

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float) -> None:
        parameters = list(parameters)
        super().__init__(parameters, lr, fused=not any(map(torch.is_complex, parameters)))

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                is_matrix = matrix.ndim == 2 and min(matrix.shape) > 2 and not matrix.is_complex()
                if is_matrix and matrix.grad is not None:
                    self._update(matrix, group["lr"])
                    matrix.grad = None  # so that Adam passes it over
        return super().step(closure)

    def _update(self, matrix: Any, learning_rate: float) -> None:
        state = self.state[matrix]
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(matrix))
        state["step"] += 1
        state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
        update = _orthogonalised(matrix.grad.lerp(state["momentum"], _MOMENTUM))
        matrix.add_(update, alpha=-learning_rate * _ADAM_LIKE_SIZE * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=_LINEAR)
    return matrix
