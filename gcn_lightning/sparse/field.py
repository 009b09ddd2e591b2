"""The part of a graph that a network reads in order to score some of its nodes."""

import numpy as np
from torch import Tensor

from gcn_lightning.graph.links import Links
from gcn_lightning.sparse.adjacency import Adjacency, Weights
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
        self.nodes, sizes = field_nodes(links, targets, hops, whole_hops)
        self.sizes = sizes

        position = np.empty(links.num_nodes, np.int32)
        position[self.nodes] = np.arange(len(self.nodes), dtype=np.int32)
        indptr, entries = links.rows(self.nodes[: sizes[-2]])
        columns = position[links.senders[entries]]
        self.pattern = Pattern(as_index(indptr, device), as_index(columns, device), sizes[-1])
        #: The edge number of each entry.
        self.edges = as_index(links.numbers[entries], device)
        self._nodes = as_index(self.nodes, device)
        self._shapes = [(sizes[hop], sizes[hop + 1]) for hop in reversed(range(hops))]
        self._corners = {shape: self.pattern.corner(*shape) for shape in self._shapes}

    def operators(
        self, dropped: Tensor | None = None, lasting: bool = False
    ) -> tuple[SparseMatrix, ...]:
        """One normalised [outputs, inputs] matrix per hop, the first hop's first.

        Degrees are those of the whole graph, less the `dropped` edges.
        """
        adjacency = self._adjacency
        weights = adjacency.undropped if dropped is None else adjacency.without(dropped)
        return self.operators_for(self.own(weights), lasting)

    def own(self, weights: Weights) -> Weights:
        """The graph's weights, by this field's entries and nodes."""
        edge = None if weights.edge is None else weights.edge.index_select(0, self.edges)
        return Weights(edge, weights.degree.index_select(0, self._nodes))

    def operators_for(self, own: Weights, lasting: bool = False) -> tuple[SparseMatrix, ...]:
        scale = self._adjacency.scale(own.degree)
        values = self._adjacency.values(self.pattern, own.edge, scale, scale)
        matrices = {
            shape: SparseMatrix(corner, values[: len(corner.indices)], lasting)
            for shape, corner in self._corners.items()
        }
        return tuple(matrices[shape] for shape in self._shapes)


def field_nodes(
    links: Links, targets: np.ndarray, hops: int, whole_hops: int
) -> tuple[np.ndarray, list[int]]:
    """The nodes in a field's order, and how many of them are needed at 0, 1, ... hops."""
    rings = links.reach(targets, max(hops - whole_hops - bool(whole_hops), 0))
    nodes, sizes = np.concatenate(rings), np.cumsum([len(ring) for ring in rings]).tolist()
    if not whole_hops:
        return nodes, sizes
    rest = np.ones(links.num_nodes, bool)
    rest[nodes] = False
    sizes = sizes[: hops - whole_hops] + [links.num_nodes] * (whole_hops + 1)
    return np.concatenate([nodes, np.flatnonzero(rest)]), sizes
