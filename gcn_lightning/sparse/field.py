"""The part of a graph that a network reads in order to score some of its nodes."""

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from gcn_lightning.sparse.adjacency import Adjacency
from gcn_lightning.sparse.matrix import Pattern, SparseMatrix, as_index


class Field:
    """The targets, then the nodes one hop from them, then two hops, and so on.

    In that order each hop's outputs are the first of its inputs, so every hop's operator is a
    top-left corner of one matrix and a residual link is a slice.

    Args:
        adjacency: The whole graph.
        targets: The nodes to score.
        hops: How many times the network propagates.
        whole_hops: How many of the first hops keep every node, for a layer or a loss that reads
            all of them.
    """

    def __init__(
        self, adjacency: Adjacency, targets: np.ndarray, hops: int, whole_hops: int
    ) -> None:
        self._adjacency = adjacency
        links, device = adjacency.links, adjacency.device
        self.nodes, sizes = _rings(links, targets, hops, whole_hops)

        position = np.empty(links.shape[0], np.int32)
        position[self.nodes] = np.arange(len(self.nodes), dtype=np.int32)
        part = links[self.nodes[: sizes[-2]]]
        self._pattern = Pattern(
            as_index(part.indptr, device), as_index(position[part.indices], device), sizes[-1]
        )
        self._edges, self._nodes = as_index(part.data, device), as_index(self.nodes, device)
        self._shapes = [(sizes[hop], sizes[hop + 1]) for hop in reversed(range(hops))]
        self._corners = {shape: self._pattern.corner(*shape) for shape in self._shapes}

    def operators(
        self, dropped: Tensor | None = None, lasting: bool = False
    ) -> tuple[SparseMatrix, ...]:
        """One normalised [outputs, inputs] matrix per hop, the first hop's first."""
        values = self._adjacency.normalised(self._pattern, self._edges, self._nodes, dropped)
        matrices = {
            shape: SparseMatrix(corner, values[: len(corner.indices)], lasting)
            for shape, corner in self._corners.items()
        }
        return tuple(matrices[shape] for shape in self._shapes)


def _rings(
    links: sp.csr_array, targets: np.ndarray, hops: int, whole_hops: int
) -> tuple[np.ndarray, list[int]]:
    """The nodes by distance from the targets, and how many lie within 0, 1, ... hops."""
    reached = np.zeros(links.shape[0], bool)
    reached[targets] = True
    rings, sizes = [targets], []
    for distance in range(hops + 1):
        everything = whole_hops > 0 and distance >= hops - whole_hops
        if (everything or distance) and not reached.all():
            near = np.full(len(reached), everything)
            if not everything:
                near[links[rings[-1]].indices] = True
            rings.append(np.flatnonzero(near & ~reached))
            reached |= near
        sizes.append(sum(map(len, rings)))
    return np.concatenate(rings), sizes
