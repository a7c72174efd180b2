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


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[torch.Tensor], lr: float) -> None:
        super().__init__(matrices, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                update = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
                matrix.add_(update, alpha=-group["lr"] * _ADAM_LIKE_SIZE * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=_LINEAR)
    return matrix
