"""The record that every reader returns, and the checks that all of them share."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from xxhash import xxh3_64_intdigest

from gcn_lightning.errors import InputError, examples, require
from gcn_lightning.graph.edges import Edges
from gcn_lightning.graph.labels import Labels
from gcn_lightning.graph.limits import check_size

#: A NumPy array or a SciPy CSR array. SciPy has no types to tell them apart by.
Features: TypeAlias = Any
#: How raw columns became features, as plain values that a checkpoint can hold.
Encoding = dict[str, Any]


@dataclass(frozen=True)
class Graph:
    """N nodes in the order of the user's rows.

    Attributes:
        name: The data set or file, for messages.
        ids: [N] distinct integers or strings, as the user gave them.
        x: [N, F] float32, dense or CSR.
        edges: PyG's `edge_index` and `edge_weight`, merged.
        labels: PyG's `y`, and the class names.
        stored_splits: [S, N] roles (see `splits`), where the data comes with S splits.
        encoding: What made `x`; applying it to new nodes gives the same features.
        notes: What the reader decided, merged or left out.
    """

    name: str
    ids: np.ndarray
    x: Features
    edges: Edges
    labels: Labels
    stored_splits: np.ndarray | None = None
    encoding: Encoding = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require(self.num_nodes, f"{self.name} has no nodes.")
        check_size(self.name, nodes=self.num_nodes, features=self.x.shape[1])
        counts = {"rows of features": self.x.shape[0], "labels": len(self.labels.y)}
        if self.stored_splits is not None:
            counts["entries in each mask"] = self.stored_splits.shape[1]
        for what, count in counts.items():
            require(
                count == self.num_nodes,
                f"{self.name} has {self.num_nodes:,} nodes but {count:,} {what}.",
            )

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    @cached_property
    def keys(self) -> np.ndarray:
        return id_keys(self.ids)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The position of the node with each key, or -1."""
        order, in_order = self._sorted_keys
        found = in_order.searchsorted(keys) % len(order)
        return np.where(in_order[found] == keys, order[found], -1)

    @cached_property
    def _sorted_keys(self) -> tuple[np.ndarray, np.ndarray]:
        order = self.keys.argsort()
        return order, self.keys[order]


def id_keys(ids: np.ndarray) -> np.ndarray:
    """[N] int64 hashes of the IDs' text: the same on every machine and in every row order."""
    text = map(str.encode, map(str, ids.tolist()))
    return np.fromiter(map(xxh3_64_intdigest, text), np.uint64, len(ids)).view(np.int64)


def require_distinct(name: str, ids: np.ndarray) -> None:
    values, counts = np.unique(ids, return_counts=True)
    if len(values) < len(ids):
        repeated = examples(values[counts > 1])
        raise InputError(f"{name} gives several nodes the same ID: {repeated}. Keep one of each.")
