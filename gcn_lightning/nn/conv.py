"""The two layers with weights. Both take dense or sparse input."""

import torch
from torch import Tensor, nn

from gcn_lightning.nn.pair_norm import Centred
from gcn_lightning.sparse.matrix import SparseMatrix

Input = Tensor | SparseMatrix | Centred


def _glorot(in_channels: int, out_channels: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(in_channels, out_channels)))


class Linear(nn.Module):
    """X W + b, with Glorot weights of shape [in, out]."""

    def __init__(self, in_channels: int, out_channels: int, bias: bool) -> None:
        super().__init__()
        self.weight = _glorot(in_channels, out_channels)
        self.bias = nn.Parameter(torch.zeros(out_channels)) if bias else None

    def forward(self, x: Input) -> Tensor:
        return self._biased(x @ self.weight)

    def _biased(self, out: Tensor) -> Tensor:
        return out if self.bias is None else out.add_(self.bias)


class GraphConv(Linear):
    """Â X W + b (Kipf and Welling 2017), plus X W' with `self_weights`.

    Â may have fewer rows than columns; the outputs are then those of the first nodes.
    """

    def __init__(
        self, in_channels: int, out_channels: int, bias: bool = True, self_weights: bool = False
    ) -> None:
        super().__init__(in_channels, out_channels, bias)
        self.self_weight = _glorot(in_channels, out_channels) if self_weights else None

    def forward(self, x: Input, adjacency: SparseMatrix) -> Tensor:  # type: ignore[override]
        rows = adjacency.shape[0]
        in_channels, out_channels = self.weight.shape
        # Propagation costs in proportion to the width, so it goes on the narrower side.
        if isinstance(x, Tensor) and in_channels <= out_channels:
            constant = not x.requires_grad and torch.is_grad_enabled()
            out = (adjacency.times_constant(x) if constant else adjacency @ x) @ self.weight
        else:
            out = adjacency @ (x @ self.weight)
        if self.self_weight is not None:
            dense = isinstance(x, Tensor)
            out += x[:rows] @ self.self_weight if dense else (x @ self.self_weight)[:rows]
        return self._biased(out)
