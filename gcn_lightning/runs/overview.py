"""Facts about a graph and its split, for `gcn inspect` and the report."""

import numpy as np

from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.splits import TEST, TRAIN, VAL, Split

Table = tuple[tuple[str, ...], list[tuple[object, ...]]]

_MOST_EDGES = 1_000_000  # ample for a share shown to three digits


def columns(graph: Graph) -> Table:
    """It has no rows unless the graph came from tables."""
    encoding, rows = graph.encoding, list[tuple[object, ...]]()
    if "columns" in encoding:
        rows += [(encoding["id"], "ID", ""), (encoding["label"], "label", "")]
        rows += [(c["name"], f"left out: {c['reason']}", "") for c in encoding["left_out"]]
        rows += [(c["name"], c["kind"], c["width"]) for c in encoding["columns"]]
    return ("column", "read as", "features"), rows


def classes(graph: Graph, split: Split) -> Table:
    labels = graph.labels
    nodes = [np.flatnonzero(labels.known & (split.roles == role)) for role in (TRAIN, VAL, TEST)]
    counts = [labels.counts(part).tolist() for part in (np.flatnonzero(labels.known), *nodes)]
    rows = list(zip(map(str, labels.classes), *counts, strict=True))
    return ("class", "nodes", "train", "val", "test"), rows


def links(graph: Graph, split: Split) -> list[str]:
    labels, ends = graph.labels, graph.edges.without_loops()
    linked = np.zeros(graph.num_nodes, bool)
    linked[ends] = True
    lines = [
        f"Unlabelled nodes: {np.count_nonzero(~labels.known):,}",
        f"Isolated nodes: {np.count_nonzero(~linked):,}",
        f"Self-loops: {len(graph.edges) - ends.shape[1]:,}",
    ]
    visible = labels.known & np.isin(split.roles, (TRAIN, VAL))
    ends = ends[:, visible[ends].all(0)]
    if count := ends.shape[1]:
        source, target = ends[:, :: count // _MOST_EDGES + 1]
        chance = _sharing(labels.y, source, np.random.default_rng(0).permutation(ends.ravel()))
        lines.append(
            f"Neighbours share a label on {_sharing(labels.y, source, target):.1%} of the "
            f"{count:,} edges among train and val nodes; chance would give {chance:.1%}."
        )
    return lines


def _sharing(y: np.ndarray, source: np.ndarray, target: np.ndarray) -> float:
    target = target[: len(source)]
    if y.ndim == 1:
        return float((y[source] == y[target]).mean())
    packed = np.packbits(y, axis=1)
    return float((packed[source] & packed[target]).any(1).mean())
