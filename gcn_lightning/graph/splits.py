"""Which labelled nodes are trained on, validated on and tested on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gcn_lightning.errors import require
from gcn_lightning.graph.record import Graph

SplitKind = Literal["auto", "public", "full", "rest", "pygcn", "per_class", "random", "column"]
STORED_KINDS = ("public", "full", "rest", "column")

UNUSED, TRAIN, VAL, TEST = range(4)
ROLE_NAMES = (None, "train", "val", "test")
ROLE_WORDS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "dev"], VAL),
    **dict.fromkeys(["test", "testing"], TEST),
}


@dataclass(frozen=True)
class Split:
    """`roles` is [N] int8: UNUSED, TRAIN, VAL or TEST for each node."""

    kind: SplitKind
    seed: int
    roles: np.ndarray

    def nodes(self, role: int) -> np.ndarray:
        return np.flatnonzero(self.roles == role)

    def __str__(self) -> str:
        return split_name(self.kind, self.seed)


def split_name(kind: str, seed: int) -> str:
    drawn = kind in ("per_class", "random")
    return f"{kind} split" + (f" (seed {seed})" if drawn or seed else "")


def make_split(graph: Graph, kind: SplitKind, seed: int) -> Split:
    """Assign roles. `auto` takes the split that comes with the data, or else a random one."""
    if kind == "auto":
        kind = "random" if graph.stored_splits is None else "public"
    if kind == "random":
        roles = _stratified(graph, seed)
    elif kind == "per_class":
        roles = _per_class(graph, seed)
    elif kind == "pygcn":
        roles = _pygcn(graph)
    else:
        roles = _stored(graph, kind, seed)
    return Split(kind, seed, np.where(graph.labels.known, roles, UNUSED).astype(np.int8))


def roles_from_masks(name: str, train: np.ndarray, val: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Three boolean masks as roles of the same shape."""
    require(train.shape == val.shape == test.shape, f"{name} has masks of different shapes.")
    shared = np.count_nonzero((train & val) | (train & test) | (val & test))
    require(not shared, f"{name} puts {shared:,} nodes in more than one of train, val and test.")
    return (train * TRAIN + val * VAL + test * TEST).astype(np.int8)


def _stored(graph: Graph, kind: str, index: int) -> np.ndarray:
    stored = graph.stored_splits if graph.stored_splits is not None else np.empty(0)
    require(
        len(stored),
        f"{graph.name} comes with no split, which --data.split {kind} needs. "
        "Use --data.split random or per_class.",
    )
    require(
        index < len(stored),
        f"{graph.name} comes with {len(stored)} split(s), so --data.split_seed must be below "
        f"{len(stored)}. For drawn splits, use --data.split random or per_class.",
    )
    roles = stored[index]
    return np.where(roles == UNUSED, {"full": TRAIN, "rest": TEST}.get(kind, UNUSED), roles)


def _pygcn(graph: Graph) -> np.ndarray:
    require(graph.num_nodes >= 1500, "--data.split pygcn needs at least 1,500 nodes.")
    roles = np.zeros(graph.num_nodes, np.int8)
    roles[:140], roles[200:500], roles[500:1500] = TRAIN, VAL, TEST
    return roles


def _stratified(graph: Graph, seed: int) -> np.ndarray:
    """60 / 20 / 20 of each class. A class's first node is trained on, and its second validated."""
    nodes, rank, size = _ranked_in_class(graph, seed)
    val = np.where(size >= 2, np.maximum(1, np.round(size * 0.2)), 0)
    test = np.where(size >= 3, val, 0)
    roles = np.zeros(graph.num_nodes, np.int8)
    roles[nodes] = np.select([rank < size - val - test, rank < size - test], [TRAIN, VAL], TEST)
    return roles


def _per_class(graph: Graph, seed: int) -> np.ndarray:
    """20 a class / 500 / 1,000, as in Planetoid; smaller classes and graphs give what they can."""
    nodes, rank, size = _ranked_in_class(graph, seed)
    trained = rank < np.minimum(20, np.ceil(size * 0.6))
    rest = nodes[~trained]
    # A second draw, since the first would under-represent small classes among those left.
    rest = rest[_draw(_draw(graph.keys[rest], seed), seed).argsort()][:1500]
    roles = np.zeros(graph.num_nodes, np.int8)
    roles[nodes[trained]] = TRAIN
    roles[rest[: len(rest) // 3]], roles[rest[len(rest) // 3 :]] = VAL, TEST
    return roles


def _ranked_in_class(graph: Graph, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labelled nodes, each one's random rank in its class, and that class's size."""
    labels = graph.labels
    nodes = np.flatnonzero(labels.known)
    nodes = nodes[_draw(graph.keys[nodes], seed).argsort()]
    group = labels.y[nodes]
    if labels.multilabel:  # a node counts towards its rarest class
        by_rarity = labels.counts(nodes).argsort(kind="stable")
        group = group[:, by_rarity].argmax(1)
    order = group.astype(np.int16).argsort(kind="stable")  # 16 bits get a radix sort
    nodes, group = nodes[order], group[order]
    sizes = np.bincount(group)
    return nodes, np.arange(len(nodes)) - (sizes.cumsum() - sizes)[group], sizes[group]


def _draw(keys: np.ndarray, seed: int) -> np.ndarray:
    """A random number for each key, by SplitMix64's finaliser: no other node affects it."""
    z = keys.view(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> 31)
