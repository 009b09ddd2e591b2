"""PairNorm (Zhao and Akoglu 2020), for hidden layers and for input features."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from gcn_lightning.nn.architecture import PairNormMode
from gcn_lightning.sparse.matrix import SparseMatrix

EPS = 1e-6  # the authors' value; PyG uses 1e-5


class PairNorm(nn.Module):
    """With column means m, centred rows c = h - m and scale s:

    - PN: s c / sqrt(eps + mean over nodes of |c|^2)
    - PN-SI: s c / sqrt(eps + |c|^2)
    - PN-SCS: s h / sqrt(eps + |h|^2) - m

    Unlike the paper's, it keeps the statistics of the last pass that measured them. Predictions
    use those, so that one node's result does not depend on unrelated nodes.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, channels: int, scale: float, mode: PairNormMode = "PN") -> None:
        super().__init__()
        self.scale, self.mode = scale, mode
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(()))  # the mean over nodes of |c|^2

    def observe(self, mean: Tensor, variance: Tensor) -> None:
        """Keep the statistics of rows whose columns have these."""
        self.mean.copy_(mean)
        if self.mode == "PN":
            self.spread.copy_(variance.sum())

    def forward(self, h: Tensor, measure: bool) -> Tensor:
        mean = h.mean(0) if measure else self.mean
        if measure:
            self.mean.copy_(mean.detach())
        if self.mode == "PN-SCS":
            return h * self._factor(h.square().sum(1, keepdim=True)) - mean
        centred = h - mean
        if self.mode == "PN-SI":
            return centred * self._factor(centred.square().sum(1, keepdim=True))
        spread = centred.square().sum() / len(h) if measure else self.spread
        if measure:
            self.spread.copy_(spread.detach())
        return centred * self._factor(spread)

    def _factor(self, squared_length: Tensor) -> Tensor:
        return self.scale * (squared_length + EPS).rsqrt()


class Centred(NamedTuple):
    """factor * (x - mean), never formed: centring would make a sparse x dense."""

    x: SparseMatrix
    mean: Tensor
    factor: Tensor

    def __matmul__(self, weight: Tensor) -> Tensor:
        weight = weight * self.factor
        return (self.x @ weight).sub_(self.mean @ weight)


class InputPairNorm(PairNorm):
    """PN whose statistics are measured once, on the training graph's undropped features."""

    def measure(self, x: np.ndarray | sp.csr_array) -> None:
        mean = x.mean(0, dtype=np.float64)
        values = x.ravel() if isinstance(x, np.ndarray) else x.data
        spread = np.einsum("i,i", values, values, dtype=np.float64) / x.shape[0] - mean @ mean
        self.mean.copy_(torch.from_numpy(mean))
        self.spread.fill_(max(spread, 0))

    def normalise(self, x: Tensor | SparseMatrix) -> Tensor | Centred:
        if isinstance(x, SparseMatrix):
            return Centred(x, self.mean, self._factor(self.spread))
        return self(x, measure=False)
