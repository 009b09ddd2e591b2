"""One batch an epoch, cut to what the scored nodes can see."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from gcn_lightning.graph.record import Graph
from gcn_lightning.loaders.batch import Batch, feature_rows
from gcn_lightning.sparse.adjacency import Adjacency
from gcn_lightning.sparse.field import Field
from gcn_lightning.sparse.noise import Noise


class WholeGraphLoader:
    """Keeps its batch on the adjacency's device. A plain iterable: there is nothing to collate.

    Args:
        graph: The features and labels.
        adjacency: The edges.
        targets: The nodes to score.
        hops: See `Field`.
        whole_hops: See `Field`.
        noise: Gives the current epoch's randomness. None for evaluation.
        drop_edge: DropEdge's share (Rong et al. 2020), drawn from the full graph each epoch.
        lasting: Whether it serves many epochs, so that constant products are worth keeping.
    """

    def __init__(
        self,
        graph: Graph,
        adjacency: Adjacency,
        targets: np.ndarray,
        hops: int,
        whole_hops: int = 0,
        noise: Callable[[], Noise] | None = None,
        drop_edge: float = 0.0,
        lasting: bool = False,
    ) -> None:
        self._noise, self._drop_edge, self._num_edges = noise, drop_edge, adjacency.num_edges
        self._field = Field(adjacency, targets, hops, whole_hops)
        nodes, device = self._field.nodes, adjacency.device
        operators = self._field.operators(lasting=lasting)
        self._batch = Batch(
            x=feature_rows(graph.x, nodes, device),
            adjacencies=operators,
            undropped=operators,
            y=torch.from_numpy(graph.labels.y[targets]).to(device),
            targets=targets,
        )

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[Batch]:
        batch = self._batch
        if self._noise is not None:
            noise = self._noise()
            batch = batch._replace(noise=noise)
            if self._drop_edge:
                dropped = noise.subset(self._num_edges, self._drop_edge)
                batch = batch._replace(adjacencies=self._field.operators(dropped))
        yield batch
