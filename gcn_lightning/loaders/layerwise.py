"""One batch that stands for the whole graph, and holds next to nothing of it."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch

from gcn_lightning.graph.record import Graph
from gcn_lightning.loaders.batch import Batch, feature_rows
from gcn_lightning.sparse import large
from gcn_lightning.sparse.adjacency import Adjacency
from gcn_lightning.sparse.layerwise import Deferred, layerwise_hops, needed_rows
from gcn_lightning.sparse.matrix import as_tensor


class LayerwiseLoader:
    """For exact evaluation, layer by layer.

    Args:
        graph: The features and labels.
        adjacency: The edges, on the host.
        targets: The nodes to score.
        hops: See `Field`.
        whole_hops: See `Field`.
        device: Where the network is.
        together: See `Share`.
    """

    def __init__(
        self,
        graph: Graph,
        adjacency: Adjacency,
        targets: np.ndarray,
        hops: int,
        whole_hops: int,
        device: torch.device,
        together: bool = False,
    ) -> None:
        self._graph, self._targets, self._device = graph, targets, device
        self._adjacency = adjacency
        self._shares = needed_rows(adjacency.links, targets, hops, whole_hops, together)

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[Batch]:
        large.release()
        x, device = self._graph.x, self._device
        at_hand = None if sp.issparse(x) or device.type != "cpu" else as_tensor(x, device)
        hops = layerwise_hops(self._adjacency, self._shares)
        yield Batch(
            x=Deferred(lambda nodes: feature_rows(x, nodes, device), at_hand),
            adjacencies=hops,
            undropped=hops,
            y=torch.from_numpy(self._graph.labels.y[self._targets]).to(device),
            targets=self._targets,
        )
