"""Dropout with masks from a `Noise`. Without one, as in evaluation, nothing is dropped."""

from typing import Any

import torch
from torch import Tensor

from gcn_lightning.sparse.matrix import SparseMatrix
from gcn_lightning.sparse.noise import Noise


def feature_dropout(
    x: Tensor | SparseMatrix, p: float, noise: Noise | None
) -> Tensor | SparseMatrix:
    """Dropping a zero changes nothing, so a sparse matrix draws for its stored values only."""
    if noise is None or not p:
        return x
    if isinstance(x, SparseMatrix):
        return SparseMatrix(x.pattern, noise.dropout_mask(x.values.shape, p).mul_(x.values))
    return x * noise.dropout_mask(x.shape, p).to(x.dtype)


def relu_dropout_(h: Tensor, p: float, noise: Noise | None) -> Tensor:
    """ReLU and then dropout, overwriting `h`."""
    if noise is None or not p:
        return h.relu_()
    return _ReluDropout.apply(h, p, noise)


class _ReluDropout(torch.autograd.Function):
    """The gradient passes exactly where the output is positive, so no mask has to be kept."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, p: float, noise: Noise) -> Tensor:
        h.relu_().mul_(noise.dropout_mask(h.shape, p))
        ctx.mark_dirty(h)
        ctx.save_for_backward(h)
        ctx.scale = 1 / (1 - p)
        return h

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        (output,) = ctx.saved_tensors
        return torch.ops.aten.threshold_backward(grad, output, 0).mul_(ctx.scale), None, None
