"""A graph's links with one self-loop per node, and their normalisation."""

from typing import Literal

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gcn_lightning.sparse.matrix import Pattern, as_index

Normalization = Literal["symmetric", "row", "first_order"]


class Adjacency:
    """A + I, with a row for each receiving node and a column for each sender.

    Edges are numbered 0 to E - 1, and node i's self-loop is number E + i. Both directions of an
    undirected edge share a number, and so share a weight and are dropped together.

    The normalisations, with D the weighted in-degrees:

    - symmetric: D^-1/2 (A + I) D^-1/2 (Kipf and Welling 2017)
    - row: D^-1 (A + I)
    - first_order: I + D^-1/2 A D^-1/2, where D leaves the self-loops out
    """

    def __init__(
        self,
        edge_index: np.ndarray,
        edge_weight: np.ndarray | None,
        num_nodes: int,
        directed: bool,
        normalization: Normalization,
        device: torch.device,
    ) -> None:
        self.directed, self.normalization, self.device = directed, normalization, device
        if edge_weight is None:
            edge_weight = np.ones(edge_index.shape[1], np.float32)
        is_loop = edge_index[0] == edge_index[1]
        loop_weight = np.ones(num_nodes, np.float32)
        loop_weight[edge_index[0, is_loop]] = edge_weight[is_loop]
        source, target = edge_index[0][~is_loop], edge_index[1][~is_loop]
        self.num_edges = len(source)
        self._source, self._target = as_index(source, device), as_index(target, device)
        weight = np.concatenate([edge_weight[~is_loop], loop_weight])
        self._weight = torch.from_numpy(weight).to(device)

        nodes = np.arange(num_nodes, dtype=np.int32)
        edges = np.arange(self.num_edges, dtype=np.int32)
        parts = [(target, source, edges), (nodes, nodes, nodes + self.num_edges)]
        if not directed:
            parts.append((source, target, edges))
        rows, columns, numbers = (np.concatenate(part) for part in zip(*parts, strict=True))
        #: Each entry holds its edge's number.
        self.links = sp.csr_array((numbers, (rows, columns)), shape=(num_nodes, num_nodes))

    def normalised(
        self, pattern: Pattern, edges: Tensor, nodes: Tensor, dropped: Tensor | None = None
    ) -> Tensor:
        """The values for part of the matrix, with degrees from the whole graph after DropEdge.

        Args:
            pattern: The part's entries.
            edges: The edge number of each entry.
            nodes: The node behind each row and column.
            dropped: Numbers of the edges to leave out.
        """
        weight = self._weight if dropped is None else self._weight.index_fill(0, dropped, 0)
        between, loops = weight[: self.num_edges], weight[self.num_edges :]
        degree = torch.zeros_like(loops) if self.normalization == "first_order" else loops.clone()
        degree.index_add_(0, self._target, between)
        if not self.directed:
            degree.index_add_(0, self._source, between)
        degree = degree.index_select(0, nodes)
        scale = degree.reciprocal() if self.normalization == "row" else degree.rsqrt()
        scale.nan_to_num_(posinf=0)

        values = weight.index_select(0, edges).mul_(scale.index_select(0, pattern.rows))
        if self.normalization != "row":
            values.mul_(scale.index_select(0, pattern.indices))
        if self.normalization == "first_order":
            values.masked_fill_(edges >= self.num_edges, 1)
        return values
