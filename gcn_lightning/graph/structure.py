"""Features from the edges alone, for graphs that have no others.

Each depends only on a node's surroundings, so new nodes and other graphs get comparable values.
"""

import numpy as np
import scipy.sparse as sp

from gcn_lightning.graph.edges import Edges
from gcn_lightning.graph.quantiles import apply_quantiles, fit_quantiles
from gcn_lightning.graph.record import Encoding


def structural_features(
    edges: Edges, num_nodes: int, fitted: list[Encoding] | None
) -> tuple[np.ndarray, list[Encoding]]:
    """[N, F] scaled features, and the scaling, which is fitted here unless given."""
    columns = _degree_profile(edges, num_nodes)
    fitted = fitted or [fit_quantiles(column) for column in columns]
    scaled = [apply_quantiles(*pair) for pair in zip(columns, fitted, strict=True)]
    return np.stack(scaled, 1), fitted


def _degree_profile(edges: Edges, num_nodes: int) -> list[np.ndarray]:
    """Each node's degree, and a summary of its neighbours' (Cai and Wang 2018)."""
    source, target = edges.without_loops()
    links = sp.csr_array((np.ones(len(source)), (target, source)), shape=(num_nodes, num_nodes))
    in_degree = np.diff(links.indptr)
    links = links.maximum(links.T)
    degree = np.diff(links.indptr)
    size, linked = np.log1p(degree), degree > 0
    mean = links @ size / np.maximum(degree, 1)
    variance = links @ size**2 / np.maximum(degree, 1) - mean**2
    extremes = np.zeros((2, num_nodes))
    for row, extreme in zip(extremes, (np.minimum, np.maximum), strict=True):
        row[linked] = extreme.reduceat(size[links.indices], links.indptr[:-1][linked])
    columns = [degree, links @ degree, mean, variance, *extremes] + [in_degree] * edges.directed
    # Rounded, since the order of a sum must not move a node across a tie in the quantiles.
    return [np.round(column.astype(float), 6) for column in columns]
