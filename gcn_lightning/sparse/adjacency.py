"""The normalisation of a graph's links."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gcn_lightning.graph.links import Links
from gcn_lightning.sparse.matrix import Pattern, SparseMatrix, as_index, as_tensor

Normalization = Literal["symmetric", "row", "first_order"]


class Weights(NamedTuple):
    """The graph after one draw of DropEdge.

    Attributes:
        edge: [E + N] by edge number, or None where all weigh one.
        degree: [N] weighted in-degrees.
    """

    edge: Tensor | None
    degree: Tensor


class Adjacency:
    """Â for any rows of a graph. With D the weighted in-degrees, the normalisations are:

    - symmetric: D^-1/2 (A + I) D^-1/2 (Kipf and Welling 2017)
    - row: D^-1 (A + I)
    - first_order: I + D^-1/2 A D^-1/2, where D leaves the self-loops out
    """

    def __init__(self, links: Links, normalization: Normalization, device: torch.device) -> None:
        self.links, self.normalization, self.device = links, normalization, device
        self.num_edges = links.num_edges

    @cached_property
    def undropped(self) -> Weights:
        if self.links.weight is not None:
            return self._with_degrees(as_tensor(self.links.weight, self.device))
        degree = np.diff(self.links.indptr) - (self.normalization == "first_order")
        return Weights(None, as_tensor(degree.astype(np.float32), self.device))

    def without(self, dropped: Tensor) -> Weights:
        """`dropped` holds the numbers of the edges to leave out."""
        weight = self.undropped.edge
        if weight is None:
            weight = torch.ones(self.num_edges + self.links.num_nodes, device=self.device)
        return self._with_degrees(weight.index_fill(0, dropped, 0))

    def _with_degrees(self, weight: Tensor) -> Weights:
        counted = weight
        if self.normalization == "first_order":
            counted = weight.clone()
            counted[self.num_edges :] = 0
        indptr, numbers = self._incidence
        sums = F.embedding_bag(numbers, counted[:, None], indptr[:-1], mode="sum")
        return Weights(weight, sums[:, 0])

    @cached_property
    def _incidence(self) -> tuple[Tensor, Tensor]:
        return as_index(self.links.indptr, self.device), as_index(self.links.numbers, self.device)

    def scale(self, degree: Tensor) -> Tensor:
        linked = degree > 0
        safe = degree.where(linked, 1)
        return (safe.reciprocal() if self.normalization == "row" else safe.rsqrt()) * linked

    def values(
        self, pattern: Pattern, weight: Tensor | None, receivers: Tensor, senders: Tensor
    ) -> Tensor:
        """The entries of some rows, each of which starts with its self-loop.

        Args:
            pattern: Where they lie.
            weight: Each one's edge weight.
            receivers: The `scale` of the node behind each row.
            senders: The same for each column.
        """
        values = receivers.index_select(0, pattern.rows)
        if self.normalization != "row":
            values.mul_(senders.index_select(0, pattern.indices))
        if weight is not None:
            values.mul_(weight)
        if self.normalization == "first_order":
            values.index_fill_(0, pattern.indptr[:-1].long(), 1)
        return values


class Rowset:
    """Rows of Â whose columns are the graph's own nodes, for one set of weights."""

    def __init__(self, adjacency: Adjacency, weights: Weights) -> None:
        self._adjacency, self._weight = adjacency, weights.edge
        self._scale = adjacency.scale(weights.degree)

    def matrix(
        self, nodes: np.ndarray | slice, indptr: np.ndarray, entries: np.ndarray | slice
    ) -> SparseMatrix:
        """[nodes, N], holding only these entries of the links."""
        links, device = self._adjacency.links, self._adjacency.device
        senders = as_index(links.senders[entries], device)
        pattern, weight = Pattern(as_index(indptr, device), senders, links.num_nodes), None
        if self._weight is not None:
            weight = self._weight.index_select(0, as_index(links.numbers[entries], device))
        values = self._adjacency.values(pattern, weight, self._scale[nodes], self._scale)
        return SparseMatrix(pattern, values)
