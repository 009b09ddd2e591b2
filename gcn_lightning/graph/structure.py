"""Features from the edges alone.

A degree profile says what role a node plays, and means the same in any graph. Links to landmarks,
the best-connected nodes, say where it is, and carry over to new nodes of the same graph.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gcn_lightning.graph.quantiles import apply_quantiles, fit_quantiles
from gcn_lightning.graph.record import Encoding, Features, Graph
from gcn_lightning.graph.scaling import unit_rows

_MOST_LANDMARKS = 20_000
#: How many columns just before the landmarks shift as a graph grows. Those before them are ratios.
DEGREE_COLUMNS = 4
#: The profile's columns. The first exists only for some directed graphs.
PROFILE_NAMES = (
    "share of incoming edges",
    "degree against the neighbours'",
    "degree",
    "spread of the neighbours' degrees",
    "lowest neighbour degree",
    "highest neighbour degree",
)


class Structure(NamedTuple):
    blocks: list[Features]
    encoding: Encoding
    note: str


def structural_features(graph: Graph, fitted: Encoding | None, landmarks: bool) -> Structure:
    """The encoding is fitted here, with or without `landmarks`, unless it is given."""
    source, target = graph.edges.without_loops()
    shape = (graph.num_nodes, graph.num_nodes)
    links = sp.csr_array((np.ones(len(source), np.float32), (target, source)), shape=shape)
    in_degree, both_ways = np.diff(links.indptr), not (graph.edges.directed and graph.x.shape[1])
    links = links.maximum(links.T) if both_ways else links
    columns = _degree_profile(links)
    if graph.edges.directed and both_ways:
        columns.insert(0, (in_degree + 0.5) / (np.diff(links.indptr) + 1))
    if fitted is None:
        fitted = {"profile": list(map(fit_quantiles, columns))}
        fitted |= _choose_landmarks(graph, links, _MOST_LANDMARKS * landmarks)
    scaled = [apply_quantiles(*pair) for pair in zip(columns, fitted["profile"], strict=True)]
    linked = _landmark_links(graph, links, fitted)
    note = f"Made features from the edges: {len(columns)} of degrees"
    if linked.nnz:
        note += f", and links to {linked.shape[1]:,} landmark nodes"
    elif fitted["landmarks"]:
        note += ", and no links to landmark nodes, since this is not the graph of the fit"
    return Structure([np.stack(scaled, 1), linked], fitted, note + ".")


def _degree_profile(links: sp.csr_array) -> list[np.ndarray]:
    """A node's degree against its neighbours', itself, and their spread (Cai and Wang 2018)."""
    degree = np.diff(links.indptr).astype(float)
    size, linked = np.log1p(degree), degree > 0
    mean = links @ size / np.maximum(degree, 1)
    variance = links @ size**2 / np.maximum(degree, 1) - mean**2
    extremes = np.zeros((2, len(degree)))
    for row, extreme in zip(extremes, (np.minimum, np.maximum), strict=True):
        row[linked] = extreme.reduceat(size[links.indices], links.indptr[:-1][linked])
    # Rounded, since the order of a sum must not move a node across a tie in the quantiles.
    return [column.round(6) for column in (size - mean, degree, variance, *(extremes - mean))]


def _choose_landmarks(graph: Graph, links: sp.csr_array, most: int) -> Encoding:
    """Their keys, and for each that of one neighbour, by which to know the graph again."""
    degree = np.bincount(links.indices, minlength=graph.num_nodes)
    nodes = np.lexsort((graph.keys, -degree))[:most]
    nodes = nodes[degree[nodes] >= 2]
    rows = links[:, nodes].T.tocsr()
    return {
        "landmarks": graph.keys[nodes].tolist(),
        "witnesses": np.minimum.reduceat(graph.keys[rows.indices], rows.indptr[:-1]).tolist(),
        "idf": (np.log(graph.num_nodes / degree[nodes]) + 1).tolist(),
    }


def _landmark_links(graph: Graph, links: sp.csr_array, fitted: Encoding) -> sp.csr_array:
    """[N, landmarks] TF-IDF, as if a node's neighbours were its words."""
    found = graph.find(np.array([fitted["landmarks"], fitted["witnesses"]], np.int64))
    present = found >= 0
    # Another graph may use the same IDs, such as 0, 1, 2, for other nodes.
    pairs = found[:, present.all(0)]
    same_graph = pairs.size > 0 and links[pairs[1], pairs[0]].mean() >= 0.5
    used = np.flatnonzero(present[0] & same_graph)
    entries = (np.array(fitted["idf"], np.float32)[used], (found[0, used], used))
    matrix = links @ sp.csr_array(entries, shape=(graph.num_nodes, found.shape[1]))
    return unit_rows(matrix)
