"""The layers with weights."""

import math

import torch
from torch import Tensor, nn

from gcn_lightning.nn.architecture import Init
from gcn_lightning.nn.pair_norm import Centred
from gcn_lightning.nn.products import convolve, transform
from gcn_lightning.sparse.matrix import SparseMatrix

Input = Tensor | SparseMatrix | Centred


def _initial(shape: tuple[int, ...], init: Init) -> nn.Parameter:
    """An [in, out] weight or an [out] bias."""
    glorot = math.sqrt(6 / sum(shape)) if len(shape) == 2 else 0
    bound = glorot if init == "glorot" else 1 / math.sqrt(shape[-1])
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def top(h: Tensor, rows: int) -> Tensor:
    """`h[:rows]`. Even a slice that cuts nothing would cost a copy of its gradient."""
    return h if len(h) == rows else h[:rows]


class Linear(nn.Module):
    """X W + b, for dense or sparse X."""

    def __init__(self, in_channels: int, out_channels: int, bias: bool, init: Init) -> None:
        super().__init__()
        self.weight = _initial((in_channels, out_channels), init)
        self.bias = _initial((out_channels,), init) if bias else None

    def forward(self, x: Input) -> Tensor:
        return self._biased(transform(x, self.weight) if isinstance(x, Tensor) else x @ self.weight)

    def _biased(self, out: Tensor) -> Tensor:
        return out if self.bias is None else out.add_(self.bias)


class GraphConv(Linear):
    """Â X W + b (Kipf and Welling 2017), plus X W' with `self_weights`.

    Â may have fewer rows than columns; the outputs are then those of the first nodes.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        bias: bool = True,
        init: Init = "glorot",
        self_weights: bool = False,
    ) -> None:
        super().__init__(in_channels, out_channels, bias, init)
        self.self_weight = _initial((in_channels, out_channels), init) if self_weights else None

    def forward(self, x: Input, adjacency: SparseMatrix, constant: bool = False) -> Tensor:  # type: ignore[override]
        """`constant` says that the same x comes every epoch."""
        rows = adjacency.shape[0]
        if not isinstance(x, Tensor):
            out = adjacency @ (x @ self.weight)
        elif constant and adjacency.lasting:
            out = transform(adjacency.times_constant(x), self.weight)
        else:
            out = convolve(adjacency, x, self.weight)
        if self.self_weight is not None:
            if isinstance(x, Tensor):
                out += transform(top(x, rows), self.self_weight)
            else:
                out += top(x @ self.self_weight, rows)
        return self._biased(out)


class InitialResidualConv(Linear):
    """((1 - a) Â H + a H0) ((1 - b) I + b W): the layer of GCNII (Chen et al. 2020)."""

    def __init__(
        self, channels: int, init: Init, initial_share: float, weight_share: float
    ) -> None:
        super().__init__(channels, channels, bias=False, init=init)
        self.initial_share, self.weight_share = initial_share, weight_share

    def forward(self, h: Tensor, adjacency: SparseMatrix, first: Tensor) -> Tensor:  # type: ignore[override]
        a, b = self.initial_share, self.weight_share
        # The factor 1 - a moves to the small matrix, which saves a pass over the large one.
        mixed = (adjacency @ h).add_(top(first, adjacency.shape[0]), alpha=a / (1 - a))
        weight = self.weight * (b * (1 - a))
        weight.diagonal().add_((1 - b) * (1 - a))
        return transform(mixed, weight)
