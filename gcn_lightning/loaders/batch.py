"""What the network is fed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gcn_lightning.graph.record import Features
from gcn_lightning.sparse import large
from gcn_lightning.sparse.layerwise import Deferred
from gcn_lightning.sparse.matrix import HOST, SparseMatrix, as_tensor
from gcn_lightning.sparse.noise import Noise


class Batch(NamedTuple):
    """T target nodes and the part of the graph that their scores depend on.

    Attributes:
        x: [nodes, features], the targets first.
        adjacencies: One [outputs, inputs] operator per hop. The outputs are the first inputs.
            Those of the last hop are the targets, and then any nodes that are needed unscored.
        undropped: The same before DropEdge.
        y: [T] class positions or [T, classes] flags.
        targets: [T] positions in the graph.
        noise: The step's randomness; None in evaluation.

    Layer by layer, `x` is deferred and the operators are `Hop`s, all in the graph's own order.
    """

    x: Tensor | SparseMatrix | Deferred
    adjacencies: Sequence[Any]
    undropped: Sequence[Any]
    y: Tensor
    targets: np.ndarray
    noise: Noise | None = None

    def of_targets(self, rows: Tensor | Deferred, most: int | None = None) -> Tensor:
        """The targets' rows of a layer's output, or those of the first `most`."""
        targets = self.targets[:most]
        if isinstance(rows, Deferred):
            return self.undropped[-1].outputs.of(targets).gather(rows).float()
        return rows[: len(targets)].float()


def feature_rows(
    x: Features, nodes: np.ndarray | slice, device: torch.device
) -> Tensor | SparseMatrix:
    if sp.issparse(x):
        return SparseMatrix.of(x[nodes], device)
    if isinstance(nodes, slice):
        return as_tensor(x[nodes], device)
    # NumPy gathers on one thread only, and into fresh memory.
    host = as_tensor(x, HOST)
    out = large.empty(len(nodes), x.shape[1], host)
    return torch.index_select(host, 0, torch.from_numpy(nodes), out=out).to(device)
