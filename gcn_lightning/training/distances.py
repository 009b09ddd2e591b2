"""Showing over-smoothing: how far apart each hidden layer leaves the nodes."""

import torch

from gcn_lightning.loaders.batch import Batch
from gcn_lightning.nn.conv import Rows
from gcn_lightning.nn.network import Network

_MOST_COMPARED = 500  # nodes, each with each


def mean_distances(network: Network, batch: Batch) -> dict[str, float]:
    """Between the batch's targets after each convolution, by the curve's name."""
    means: list[float] = []

    def compare(h: Rows) -> None:
        means.append(torch.pdist(batch.of_targets(h, _MOST_COMPARED)).mean().item())

    network(batch.x, batch.undropped, watch=compare)
    convolved = means if network.project is None else means[1:]
    return {f"distance/layer_{depth:02}": mean for depth, mean in enumerate(convolved, 1)}
