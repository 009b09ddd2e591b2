"""Exact evaluation layer by layer, in blocks of rows, through the network's own `forward`.

Everything that a network does between two hops treats each node alone. So those steps are put
off, and run a block at a time when the next hop needs their result. Only what a hop reads is ever
held for all nodes.
"""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from gcn_lightning.graph.links import Links
from gcn_lightning.progress import progress_bar
from gcn_lightning.sparse import large
from gcn_lightning.sparse.adjacency import Adjacency, Rowset
from gcn_lightning.sparse.matrix import SparseMatrix

#: Positions in the graph. A slice has both its ends.
Nodes = np.ndarray | slice


class Deferred:
    """An [N, width] matrix of which rows are computed when they are asked for."""

    def __init__(self, compute: Callable[[Nodes], Any], known: Tensor | None = None) -> None:
        self._compute, self._whole = compute, known

    def __getitem__(self, nodes: Nodes) -> Any:
        return self._compute(nodes) if self._whole is None else self._whole[nodes]

    @cached_property
    def example(self) -> Any:
        """One row, for its type and width."""
        return self[slice(0, 1)]

    def whole(self, share: "Share") -> Tensor:
        """All N rows, of which only the share's hold values. Later calls may ask for no others."""
        if self._whole is None:
            example = self.example
            out = large.empty(share.num_nodes, example.shape[1], example)
            for nodes, block in share.blocks(self):
                out[nodes] = block
            self._whole = out
            del self._compute  # and with it the layers before
        return self._whole


def rowwise(function: Callable[..., Any], *inputs: Any) -> Any:
    """`function(*inputs)`, which must treat each row alone. It is put off if its inputs are."""
    if not isinstance(inputs[0], Deferred):
        return function(*inputs)
    return Deferred(lambda nodes: function(*(each[nodes] for each in inputs)))


class Share:
    """The rows of a layer that are needed: those of `nodes`, or all.

    With `together`, every process of torch.distributed must ask for the same. They then divide the
    work, and each gets all of the result.
    """

    def __init__(self, num_nodes: int, nodes: np.ndarray | None, together: bool = False) -> None:
        self.num_nodes, self.nodes, self._together = num_nodes, nodes, together

    def __len__(self) -> int:
        return self.num_nodes if self.nodes is None else len(self.nodes)

    def of(self, nodes: np.ndarray) -> "Share":
        return Share(self.num_nodes, nodes, self._together)

    def gather(self, matrix: Deferred) -> Tensor:
        """[len(self), width]."""
        return torch.cat([block for _, block in self.blocks(matrix)])

    def chunks(self, matrix: Deferred) -> Iterator[tuple[slice, Tensor]]:
        """Blocks joined to a size that suits a file, as float32 on the host, with their places."""
        start, parts = 0, []
        for _, block in self.blocks(matrix):
            parts.append(block)
            end = start + sum(map(len, parts))
            if end == len(self) or (end - start) * block.shape[1] >= large.BLOCK * 4:
                yield slice(start, end), torch.cat(parts).float().cpu()
                start, parts = end, []

    def blocks(self, matrix: Deferred) -> Iterator[tuple[Nodes, Tensor]]:
        rank, ranks = (dist.get_rank(), dist.get_world_size()) if self._together else (0, 1)
        example = matrix.example
        step = large.LAYER_ROWS if example.is_cpu else 8 * large.LAYER_ROWS
        step = min(step, -(-len(self) // ranks))
        with progress_bar("Evaluating", "node", len(self), if_slow=True) as bar:
            for first in range(0, len(self), step * ranks):
                starts = range(first, min(first + step * ranks, len(self)), step)
                parts = [slice(start, min(start + step, len(self))) for start in starts]
                picked = [part if self.nodes is None else self.nodes[part] for part in parts]
                own = matrix[picked[rank]] if rank < len(parts) else example
                for owner, (part, nodes) in enumerate(zip(parts, picked, strict=True)):
                    count = part.stop - part.start
                    block = own if owner == rank else example.new_empty(count, example.shape[1])
                    if ranks > 1:
                        block = block.contiguous()
                        dist.broadcast(block, owner)
                    bar.update(count)
                    yield nodes, block


class Hop:
    """Â, for deferred matrices. It reads the rows of `inputs`, and can give those of `outputs`."""

    def __init__(
        self, rows: Callable[[Nodes], SparseMatrix], inputs: Share, outputs: Share
    ) -> None:
        self._rows, self.inputs, self.outputs = rows, inputs, outputs

    def __matmul__(self, matrix: Deferred) -> Deferred:
        whole = matrix.whole(self.inputs)
        return Deferred(lambda nodes: self._rows(nodes).to(whole.device) @ whole)


def _normalised_rows(adjacency: Adjacency) -> Callable[[Nodes], SparseMatrix]:
    """A large graph's are made anew for each hop, since they would double its memory."""
    links, rowset = adjacency.links, Rowset(adjacency, adjacency.undropped)

    def rows(nodes: Nodes) -> SparseMatrix:
        return rowset.matrix(nodes, *links.rows(nodes))

    if len(links.senders) > large.LARGE:
        return rows
    kept = cache(lambda start, stop: rows(slice(start, stop)))
    return lambda nodes: kept(nodes.start, nodes.stop) if isinstance(nodes, slice) else rows(nodes)


def needed_rows(
    links: Links, targets: np.ndarray, hops: int, whole_hops: int, together: bool
) -> list[Share]:
    """Of the input, and then of each hop's output. See `Field` for the arguments."""
    count, nodes = links.num_nodes, targets
    shares = [Share(count, None, together)] * (hops + 1)
    for distance in range(hops - whole_hops + (not whole_hops)):
        nodes = np.concatenate(links.reach(nodes, 1)) if distance else nodes
        if len(nodes) > 0.8 * count:  # picking the rows out would cost more than it saves
            break
        shares[hops - distance] = Share(count, np.sort(nodes), together)
    return shares


def layerwise_hops(adjacency: Adjacency, shares: list[Share]) -> list[Hop]:
    """For one pass, after which what they keep should be freed."""
    rows = _normalised_rows(adjacency)
    return [Hop(rows, inputs, outputs) for inputs, outputs in pairwise(shares)]
