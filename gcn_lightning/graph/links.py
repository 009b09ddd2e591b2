"""Edges in the form that messages are passed along."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

_ROWS_AT_A_TIME = 1 << 14


class Links(NamedTuple):
    """A + I as CSR, with a row for each receiving node. A row's first entry is its self-loop.

    Edges are numbered 0 to E - 1, and node i's self-loop is number E + i. Both directions of an
    undirected edge share a number, and so share a weight and are dropped together.

    Attributes:
        indptr: [N + 1] int32, where each row starts.
        senders: [entries] int32 nodes.
        numbers: [entries] int32 edge numbers.
        weight: [E + N] float32 by number, or None where all weigh one.
    """

    indptr: np.ndarray
    senders: np.ndarray
    numbers: np.ndarray
    weight: np.ndarray | None

    @property
    def num_nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def num_edges(self) -> int:
        return int(self.numbers[0])

    @classmethod
    def of(
        cls, edge_index: np.ndarray, weight: np.ndarray | None, num_nodes: int, directed: bool
    ) -> "Links":
        is_loop = edge_index[0] == edge_index[1]
        if weight is not None:
            loop_weight = np.ones(num_nodes, np.float32)
            loop_weight[edge_index[0, is_loop]] = weight[is_loop]
            weight = np.concatenate([weight[~is_loop], loop_weight])
        source, target = np.compress(~is_loop, edge_index, 1) if is_loop.any() else edge_index
        nodes, edges = (np.arange(count, dtype=np.int32) for count in (num_nodes, len(source)))
        parts = [(nodes, nodes, nodes + len(edges)), (target, source, edges)]
        if not directed:
            parts.append((source, target, edges))
        rows, columns, numbers = (np.concatenate(part) for part in zip(*parts, strict=True))
        del parts, edges, source, target
        entries = sp.coo_array((numbers, (rows, columns)), shape=(num_nodes, num_nodes))
        entries.has_canonical_format = True  # no repeats to sum, so each row keeps this order
        matrix = entries.tocsr()
        return cls(matrix.indptr, matrix.indices, matrix.data, weight)

    def rows(self, nodes: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray | slice]:
        """The `indptr` of these nodes' rows alone, and where their entries lie."""
        if isinstance(nodes, slice):
            indptr = self.indptr[nodes.start : nodes.stop + 1]
            return indptr - indptr[0], slice(indptr[0], indptr[-1])
        starts = self.indptr[nodes]
        counts = self.indptr[nodes + 1] - starts
        indptr = offsets(counts)
        return indptr, np.repeat(starts - indptr[:-1], counts) + np.arange(indptr[-1])

    def reach(self, targets: np.ndarray, hops: int) -> list[np.ndarray]:
        """The targets, and then the sorted nodes first met at each of so many hops from them."""
        reached = np.zeros(self.num_nodes, bool)
        reached[targets] = True
        rings = [targets]
        for _ in range(hops):
            near = reached.copy()
            if not reached.all():
                for start in range(0, len(rings[-1]), _ROWS_AT_A_TIME):
                    entries = self.rows(rings[-1][start : start + _ROWS_AT_A_TIME])[1]
                    near[self.senders[entries]] = True
            rings.append(np.flatnonzero(near & ~reached))
            reached = near
        return rings


def offsets(counts: np.ndarray) -> np.ndarray:
    """The `indptr` of rows with so many entries."""
    indptr = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=indptr[1:])
    return indptr
