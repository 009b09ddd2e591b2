"""Edges in their one canonical form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gcn_lightning.errors import InputError, require
from gcn_lightning.graph.limits import check_size
from gcn_lightning.graph.links import Links

_EDGES_IN_CACHE = 1 << 15
_LARGEST_WEIGHT = 1e30  # degrees are sums of weights, and must stay finite in float32


@dataclass(frozen=True)
class Edges:
    """E distinct edges, sorted.

    Attributes:
        edge_index: [2, E] int32 node positions. Messages flow from row 0 to row 1, and back too
            unless `directed`. An undirected edge is listed once, unlike in PyG.
        edge_weight: [E] float32, or None where all weigh one.
        num_nodes: How many nodes the graph has.
        directed: Whether messages flow one way only.
        merged: How many of the given rows repeated another.
    """

    edge_index: np.ndarray
    edge_weight: np.ndarray | None
    num_nodes: int
    directed: bool
    merged: int

    def __len__(self) -> int:
        return self.edge_index.shape[1]

    @cached_property
    def links(self) -> Links:
        return Links.of(self.edge_index, self.edge_weight, self.num_nodes, self.directed)

    @classmethod
    def merge(
        cls,
        name: str,
        ends: tuple[np.ndarray, np.ndarray],
        num_nodes: int,
        weight: np.ndarray | None = None,
        directed: bool = False,
    ) -> "Edges":
        """Check the rows of an edge list and merge the repeats, keeping the largest weight.

        The largest, because it gives a list with both directions the same graph as one without.
        """
        source, target = ends
        check_size(name, nodes=num_nodes, edges=len(source))
        for end in ends:
            require(
                not len(end) or (end.min() >= 0 and end.max() < num_nodes),
                f"{name} has edges whose ends are not among its nodes, 0 to {num_nodes - 1}.",
            )
        pairs = np.empty(len(source), np.int64)
        for start in range(0, len(pairs), _EDGES_IN_CACHE):
            part = slice(start, start + _EDGES_IN_CACHE)
            a, b = source[part].astype(np.int64), target[part].astype(np.int64)
            pairs[part] = a << 32 | b if directed else np.minimum(a, b) << 32 | np.maximum(a, b)
        if weight is None:
            pairs.sort()
        else:
            _check_weights(name, weight, len(pairs))
            order = pairs.argsort()
            pairs, weight = pairs[order], weight[order].astype(np.float32)
        is_first = np.ones(len(pairs), bool)
        is_first[1:] = pairs[1:] != pairs[:-1]
        if weight is not None and len(weight):
            weight = np.maximum.reduceat(weight, np.flatnonzero(is_first))
        pairs = pairs if is_first.all() else pairs[is_first]
        edge_index = np.empty((2, len(pairs)), np.int32)
        np.right_shift(pairs, 32, out=edge_index[0], casting="unsafe")
        edge_index[1] = pairs  # the low half
        return cls(edge_index, weight, num_nodes, directed, len(is_first) - len(pairs))

    def without_loops(self) -> np.ndarray:
        """`edge_index`, less the edges from a node to itself."""
        return np.compress(self.edge_index[0] != self.edge_index[1], self.edge_index, axis=1)


def _check_weights(name: str, weight: np.ndarray, count: int) -> None:
    require(weight.shape == (count,), f"{name} needs one weight for each of its {count:,} edges.")
    bad = np.flatnonzero(~((weight >= 0) & (weight <= _LARGEST_WEIGHT)))
    if len(bad):
        raise InputError(
            f"{name}: {len(bad):,} edge weights are negative, missing or infinite, the first on "
            f"edge {bad[0] + 1:,} ({weight[bad[0]]}). Weights must lie from 0 to {_LARGEST_WEIGHT}."
        )
