"""Many batches an epoch, each with a sample of its targets' neighbourhood."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from gcn_lightning.errors import require, require_range
from gcn_lightning.graph.record import Graph
from gcn_lightning.loaders.batch import Batch, feature_rows
from gcn_lightning.sparse import large
from gcn_lightning.sparse.adjacency import Adjacency, Rowset
from gcn_lightning.sparse.noise import Noise
from gcn_lightning.sparse.sampling import UNLIMITED, Sampler

Fanout = list[int] | int | str | None

_BATCH_SIZE = 1024
_FANOUT = (15, 10, 5)  # and the last again for further hops


class Sampling(NamedTuple):
    """`fanout` has a number for each hop, outwards from the targets."""

    batch_size: int
    fanout: Sequence[int]

    @classmethod
    def of(cls, batch_size: int | None, fanout: Fanout, hops: int) -> "Sampling":
        """From the user's flags, either of which may be left out."""
        if fanout is None:
            fanout = [_FANOUT[min(hop, len(_FANOUT) - 1)] for hop in range(hops)]
        elif not isinstance(fanout, list):  # 5, or 15,10,5
            words = str(fanout).replace(",", " ").split()
            numbers = all(word.removeprefix("-").isdecimal() for word in words)
            require(numbers, f"--data.fanout takes numbers, as in '[15,10,5]', not {fanout!r}.")
            fanout = list(map(int, words))
        fanout = fanout * hops if len(fanout) == 1 else fanout
        require(
            len(fanout) == hops,
            f"--data.fanout has {len(fanout)} numbers, but the network reads {hops} hops. "
            "Give one for each layer, or one number for all.",
        )
        require(
            all(1 <= most < 2**31 or most == UNLIMITED for most in fanout),
            f"--data.fanout {fanout} must hold counts from 1, or {UNLIMITED} for all neighbours.",
        )
        batch_size = _BATCH_SIZE if batch_size is None else batch_size
        require_range("data.batch_size", batch_size, 1)
        return cls(batch_size, fanout)

    def steps(self, targets: int, ranks: int) -> int:
        """For each process. None may be left without targets, or the others would wait for it."""
        return min(math.ceil(targets / (self.batch_size * ranks)), targets // ranks)


@dataclass
class SampledLoader:
    """Samples on the host, and moves each batch to the device.

    Attributes:
        graph: The features and labels.
        adjacency: The edges, on the host.
        targets: The nodes to score. Each is in exactly one batch of one process in an epoch.
        sampling: The sizes.
        device: Where the network is.
        epoch_key: Gives the current (seed, epoch).
        drop_edge: DropEdge's share, drawn from the full graph each epoch.
        rank: This process, from 0.
        ranks: How many there are.
        unscored: Add as many other nodes as targets, for a loss that reads no labels.
        in_place: The network only sums the features, so it can read them where they lie.
    """

    graph: Graph
    adjacency: Adjacency
    targets: np.ndarray
    sampling: Sampling
    device: torch.device
    epoch_key: Callable[[], tuple[int, int]]
    drop_edge: float = 0.0
    rank: int = 0
    ranks: int = 1
    unscored: bool = False
    in_place: bool = False

    def __len__(self) -> int:
        return self.sampling.steps(len(self.targets), self.ranks)

    def __iter__(self) -> Iterator[Batch]:
        large.release()
        key, adjacency = self.epoch_key(), self.adjacency
        rowsets = [Rowset(adjacency, adjacency.undropped)]
        if self.drop_edge:
            noise = Noise((*key, self.rank), adjacency.device)
            dropped = noise.subset(adjacency.num_edges, self.drop_edge)
            # Only a loss with unscored nodes reads the undropped operators.
            rowsets = [Rowset(adjacency, adjacency.without(dropped)), *rowsets[: self.unscored]]
        sampler = Sampler(adjacency.links, self.sampling.fanout)
        # Sizes differ by one at most, so there is no small last batch to weigh as a whole one.
        order = np.random.default_rng(key).permutation(self.targets)
        parts = np.array_split(order, len(self) * self.ranks)[self.rank :: self.ranks]
        for step, targets in enumerate(parts, 1):
            noise = Noise((*key, self.rank, step), self.device)
            yield self._batch(np.sort(targets), sampler, rowsets, noise)

    def _batch(
        self, targets: np.ndarray, sampler: Sampler, rowsets: list[Rowset], noise: Noise
    ) -> Batch:
        graph, outputs = self.graph, targets
        if self.unscored:
            others = noise.host.integers(graph.num_nodes, size=len(targets))
            outputs = np.concatenate([targets, np.setdiff1d(others, targets)])
        nodes, drawn = sampler.draw(outputs, rowsets, noise.host, not self.in_place)
        operators = [[matrix.to(self.device) for matrix in matrices] for matrices in drawn]
        return Batch(
            x=feature_rows(graph.x, slice(None) if nodes is None else nodes, self.device),
            adjacencies=operators[0],
            undropped=operators[-1],
            y=torch.from_numpy(graph.labels.y[targets]).to(self.device),
            targets=targets,
            noise=noise,
        )
