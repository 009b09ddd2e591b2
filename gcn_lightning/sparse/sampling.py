"""Neighbour sampling, straight from the graph's CSR arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from gcn_lightning.graph.links import Links, offsets
from gcn_lightning.sparse.adjacency import Rowset
from gcn_lightning.sparse.matrix import Pattern, SparseMatrix

UNLIMITED = -1


class Sample(NamedTuple):
    """Some of the entries in some rows of the links.

    Attributes:
        nodes: [R] the rows.
        indptr: [R + 1].
        entries: Their positions in the links. Each row's first is its self-loop.
        boost: What to multiply each by, so that a row's expected sum is that of all its entries.
    """

    nodes: np.ndarray
    indptr: np.ndarray
    entries: np.ndarray
    boost: np.ndarray

    def matrix(self, rowset: Rowset) -> SparseMatrix:
        """[R, N]."""
        matrix = rowset.matrix(self.nodes, self.indptr, self.entries)
        matrix.values.mul_(torch.from_numpy(self.boost))
        return matrix


def sample_rows(links: Links, nodes: np.ndarray, most: int, rng: np.random.Generator) -> Sample:
    """The self-loop and at most so many distinct neighbours of each node.

    They are evenly spaced among its d neighbours, from a random start. Each is thus taken with
    the chance `most` / d, at the price of one random number a node.
    """
    loops = links.indptr[nodes]
    degree = links.indptr[nodes + 1] - loops - 1
    taken = degree if most == UNLIMITED else np.minimum(degree, most)
    indptr, counts, divisor = offsets(taken + 1), taken + 1, np.maximum(taken, 1)
    start = rng.integers(np.maximum(degree, 1))
    # In 64 bits, since a hub's degree times its entry's rank can pass 2^31.
    rank = np.arange(indptr[-1], dtype=np.int64) - np.repeat(indptr[:-1] + 1, counts)
    rank *= np.repeat(degree, counts)
    rank += np.repeat(start, counts)
    rank //= np.repeat(divisor, counts)
    entries = np.add(rank, np.repeat(loops + 1, counts), out=rank)
    boost = np.repeat((degree / divisor).astype(np.float32), counts)
    entries[indptr[:-1]], boost[indptr[:-1]] = loops, 1
    return Sample(nodes, indptr, entries, boost)


class Sampler:
    """Draws a field: for each hop, outwards from the targets, a fresh sample of every row."""

    def __init__(self, links: Links, fanout: Sequence[int]) -> None:
        self._links, self._fanout = links, fanout
        self._position = np.full(links.num_nodes, -1, np.int32)  # all -1 between draws

    def draw(
        self,
        targets: np.ndarray,
        rowsets: Sequence[Rowset],
        rng: np.random.Generator,
        renumber_inputs: bool = True,
    ) -> tuple[np.ndarray | None, list[list[SparseMatrix]]]:
        """The input nodes, and for each rowset one operator per hop, the first hop's first.

        Each hop's outputs are the first of its inputs, as in a `Field`. Unless `renumber_inputs`,
        the first hop reads the graph's own rows instead, which saves finding and copying them.
        """
        nodes, position, hops = targets, self._position, []
        position[nodes] = np.arange(len(nodes))
        try:
            for hop, most in enumerate(self._fanout, 1):
                sample = sample_rows(self._links, nodes, most, rng)
                matrices = [sample.matrix(rowset) for rowset in rowsets]
                if renumber_inputs or hop < len(self._fanout):
                    read = matrices[0].pattern
                    senders = read.indices.numpy()
                    new = _distinct(senders[position[senders] < 0])
                    nodes = np.concatenate([nodes, new])
                    position[new] = np.arange(len(nodes) - len(new), len(nodes))
                    pattern = Pattern(read.indptr, torch.from_numpy(position[senders]), len(nodes))
                    matrices = [SparseMatrix(pattern, matrix.values) for matrix in matrices]
                hops.append(matrices)
        finally:
            position[nodes] = -1
        operators = [list(reversed(each)) for each in zip(*hops, strict=True)]
        return nodes if renumber_inputs else None, operators


def _distinct(nodes: np.ndarray) -> np.ndarray:
    """`np.unique` hashes, which is several times slower than this vectorised sort."""
    nodes.sort()
    return nodes[np.diff(nodes, prepend=-1) > 0]
