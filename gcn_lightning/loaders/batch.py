"""What the network is fed."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from gcn_lightning.sparse.matrix import SparseMatrix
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
    """

    x: Tensor | SparseMatrix
    adjacencies: tuple[SparseMatrix, ...]
    undropped: tuple[SparseMatrix, ...]
    y: Tensor
    targets: np.ndarray
    noise: Noise | None = None
