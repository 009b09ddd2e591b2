"""Dropout with masks from a `Noise`. Without one, as in evaluation, nothing is dropped."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from gcn_lightning.sparse import large
from gcn_lightning.sparse.matrix import SparseMatrix
from gcn_lightning.sparse.noise import Noise

_VALUES_IN_CACHE = 1 << 18


def feature_dropout(
    x: Tensor | SparseMatrix, p: float, noise: Noise | None
) -> Tensor | SparseMatrix:
    """Dropping a zero changes nothing, so a sparse matrix draws for its stored values only."""
    if noise is None or not p:
        return x
    if isinstance(x, SparseMatrix):
        return SparseMatrix(x.pattern, noise.dropout_mask(x.values.shape, p).mul_(x.values))
    return x * noise.dropout_mask(x.shape, p).to(x.dtype)


def rare_dropout(
    x: Tensor | SparseMatrix, common: Tensor, noise: Noise | None
) -> Tensor | SparseMatrix:
    """Drop half the values of a sparse matrix, but for those in its [features] `common` columns.

    A network can memorise nodes by their rare words, but needs a table's few numbers intact.
    """
    if noise is None or isinstance(x, Tensor):
        return x
    mask = noise.dropout_mask(x.values.shape, 0.5)
    mask.lerp_(mask.new_ones(()), common.index_select(0, x.pattern.indices))
    return SparseMatrix(x.pattern, mask.mul_(x.values))


def node_dropout(x: Tensor | SparseMatrix, p: float, noise: Noise | None) -> Tensor | SparseMatrix:
    """Drop whole rows: the DropNode of GRAND (Feng et al. 2020)."""
    if noise is None or not p:
        return x
    mask = noise.dropout_mask(x.shape[:1], p)
    if isinstance(x, SparseMatrix):
        return SparseMatrix(x.pattern, mask.index_select(0, x.pattern.rows).mul_(x.values))
    return x * mask[:, None]


def relu_dropout_(h: Tensor, p: float, noise: Noise | None) -> Tensor:
    """ReLU and then dropout, overwriting `h`."""
    if noise is None or not p:
        return h.relu_()
    return _ReluDropout.apply(h, p, noise)


class _ReluDropout(torch.autograd.Function):
    """The gradient passes exactly where the output is positive, so no mask has to be kept."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, p: float, noise: Noise) -> Tensor:
        for part in _in_cache(h):
            part.relu_().mul_(noise.dropout_mask(part.shape, p))
        ctx.mark_dirty(h)
        ctx.save_for_backward(h)
        ctx.scale = 1 / (1 - p)
        return h

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        (output,) = ctx.saved_tensors
        out = large.empty(len(grad), grad.shape[1], grad)
        for given, kept, part in zip(*map(_in_cache, (grad, output, out)), strict=True):
            torch.ops.aten.threshold_backward(given, kept, 0, grad_input=part).mul_(ctx.scale)
        return out, None, None


def _in_cache(h: Tensor) -> Sequence[Tensor]:
    """Blocks of rows that several passes in turn find in the cache."""
    rows = max(1, _VALUES_IN_CACHE // h.shape[1]) if h.is_cpu else len(h)
    return h.split(rows) if rows < len(h) else [h]
