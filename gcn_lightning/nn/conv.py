"""The layers with weights."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from gcn_lightning.nn.architecture import Init
from gcn_lightning.nn.products import Operator, convolve, transform
from gcn_lightning.sparse.layerwise import rowwise
from gcn_lightning.sparse.matrix import SparseMatrix

#: Values for each node: a Tensor, or one that is `Deferred`. Features may be sparse or centred.
Rows = Any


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

    def forward(self, x: Rows) -> Rows:
        return rowwise(lambda rows: self._biased(transform(rows, self.weight)), x)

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

    def forward(self, x: Rows, adjacency: Operator, constant: bool = False) -> Rows:  # type: ignore[override]
        """`constant` says that the same x comes every epoch."""
        if (
            constant
            and isinstance(x, Tensor)
            and isinstance(adjacency, SparseMatrix)
            and adjacency.lasting
        ):
            out = transform(adjacency.times_constant(x), self.weight)
        else:
            out = convolve(adjacency, x, self.weight)
        if self.self_weight is not None:
            out = rowwise(partial(_plus_own, weight=self.self_weight), out, x)
        return rowwise(self._biased, out)


def _plus_own(out: Tensor, x: Rows, weight: Tensor) -> Tensor:
    rows = len(out)
    return out.add_(
        transform(top(x, rows), weight) if isinstance(x, Tensor) else top(x @ weight, rows)
    )


class InitialResidualConv(Linear):
    """((1 - a) Â H + a H0) ((1 - b) I + b W): the layer of GCNII (Chen et al. 2020)."""

    def __init__(
        self, channels: int, init: Init, initial_share: float, weight_share: float
    ) -> None:
        super().__init__(channels, channels, bias=False, init=init)
        self.initial_share, self.weight_share = initial_share, weight_share

    def forward(self, h: Rows, adjacency: Operator, first: Rows) -> Rows:  # type: ignore[override]
        a, b = self.initial_share, self.weight_share
        # The factor 1 - a moves to the small matrix, which saves a pass over the large one.
        weight = self.weight * (b * (1 - a))
        weight.diagonal().add_((1 - b) * (1 - a))

        def mix(near: Tensor, own: Tensor) -> Tensor:
            return transform(near.add_(top(own, len(near)), alpha=a / (1 - a)), weight)

        return rowwise(mix, adjacency @ h, first)
