"""X W and Â X W, in the order and with the memory that suit their size."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from gcn_lightning.sparse.large import is_large, large_empty
from gcn_lightning.sparse.layerwise import Hop, rowwise
from gcn_lightning.sparse.matrix import SparseMatrix

# A multiply-add along an edge takes about as long as this many in a dense product.
_SPARSE_COST = 8
_HEAVY = 1 << 28  # multiply-adds

Operator = SparseMatrix | Hop


def transform(x: Any, weight: Tensor) -> Tensor:
    """For dense, sparse or centred x."""
    if isinstance(x, Tensor) and is_large(len(x), max(weight.shape), x):
        return _LargeTransform.apply(*_working_precision(x, weight))
    if isinstance(x, Tensor) and _is_heavy_block(x, weight):
        # As a 1 x 1 convolution it runs in oneDNN, which on AMD's cores is a fifth faster than MKL.
        image, kernel = x[None, None].permute(0, 3, 1, 2), weight.T[:, :, None, None]
        return F.conv2d(image, kernel).permute(0, 2, 3, 1)[0, 0]
    return x @ weight


def _is_heavy_block(x: Tensor, weight: Tensor) -> bool:
    return len(x) * weight.numel() >= _HEAVY and x.is_cpu and torch.is_inference_mode_enabled()


def convolve(adjacency: Operator, x: Any, weight: Tensor) -> Any:
    if _transform_first(adjacency, x, *weight.shape):
        return adjacency @ rowwise(partial(transform, weight=weight), x)
    if isinstance(adjacency, SparseMatrix) and _in_blocks(adjacency, x, *weight.shape):
        return _LargeConvolution.apply(adjacency, *_working_precision(x, weight))
    return rowwise(partial(transform, weight=weight), adjacency @ x)


def _transform_first(adjacency: Operator, x: Any, inputs: int, outputs: int) -> bool:
    """That narrows what is propagated, but transforms every input row, not every output row."""
    if isinstance(adjacency, Hop):  # where the narrower side is also less to hold
        return inputs > outputs or not isinstance(x.example, Tensor)
    rows, columns = adjacency.shape
    saved = _SPARSE_COST * len(adjacency.values) * (inputs - outputs)
    return not isinstance(x, Tensor) or saved > (columns - rows) * inputs * outputs


def _in_blocks(adjacency: SparseMatrix, x: Tensor, inputs: int, outputs: int) -> bool:
    rows, columns = adjacency.shape
    if adjacency.values.requires_grad or not is_large(rows, inputs, x):
        return False
    # Its backward pass multiplies a row for every input.
    return not torch.is_grad_enabled() or (inputs == outputs and columns <= 1.2 * rows)


def _working_precision(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Autocast passes over products that are given their output."""
    if torch.is_autocast_enabled("cpu"):
        return tuple(tensor.to(torch.get_autocast_dtype("cpu")) for tensor in tensors)
    return tensors


def _product(a: Tensor, b: Tensor) -> Tensor:
    return torch.mm(a, b, out=large_empty(len(a), b.shape[1], a))


class _LargeTransform(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, weight)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor]:
        x, weight = ctx.saved_tensors
        return _product(grad, weight.T) if ctx.needs_input_grad[0] else None, x.T @ grad


class _LargeConvolution(torch.autograd.Function):
    """Block by block in both directions, so that neither Â X nor its gradient is ever whole."""

    @staticmethod
    def forward(ctx: Any, adjacency: SparseMatrix, x: Tensor, weight: Tensor) -> Tensor:
        ctx.adjacency = adjacency
        ctx.save_for_backward(x, weight)
        out = large_empty(adjacency.shape[0], weight.shape[1], x)
        for rows, block in adjacency.blocks(x):
            torch.mm(block, weight, out=out[rows])
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor | None, Tensor]:
        x, weight = ctx.saved_tensors
        x_grad = large_empty(len(x), x.shape[1], x) if ctx.needs_input_grad[1] else None
        weight_grad = torch.zeros_like(weight, dtype=torch.float32)
        for rows, block in ctx.adjacency.T.blocks(grad):
            weight_grad += x[rows].T @ block
            if x_grad is not None:
                torch.mm(block, weight.T, out=x_grad[rows])
        return None, x_grad, weight_grad.to(weight.dtype)
