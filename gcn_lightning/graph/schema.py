"""What a trained model remembers about its data. It holds no graph."""

from dataclasses import dataclass, replace

import numpy as np

from gcn_lightning.graph.labels import ClassName
from gcn_lightning.graph.record import Encoding, Graph
from gcn_lightning.graph.splits import TEST, TRAIN, UNUSED, VAL, Split

_DOMINANT_SHARE = 0.75


@dataclass(frozen=True)
class Schema:
    """Enough to rebuild the network, encode new nodes, and keep seen nodes out of a test.

    Attributes:
        dataset: The training graph's name.
        num_features: The width of the encoded features.
        encoding: How raw columns become those features.
        classes: The class names, in the order of the network's outputs.
        multilabel: Whether a node may have several.
        class_counts: How many training nodes have each.
        train_keys: Sorted `Graph.keys` of the nodes trained on.
        val_keys: The same for those validated on.
    """

    dataset: str
    num_features: int
    encoding: Encoding
    classes: tuple[ClassName, ...]
    multilabel: bool
    class_counts: list[int]
    train_keys: np.ndarray
    val_keys: np.ndarray

    @classmethod
    def of(cls, graph: Graph, split: Split) -> "Schema":
        train, val = split.nodes(TRAIN), split.nodes(VAL)
        return cls(
            dataset=graph.name,
            num_features=graph.x.shape[1],
            encoding=graph.encoding,
            classes=graph.labels.classes,
            multilabel=graph.labels.multilabel,
            class_counts=graph.labels.counts(train).tolist(),
            train_keys=np.sort(graph.keys[train]),
            val_keys=np.sort(graph.keys[val]),
        )

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2 and not self.multilabel

    @property
    def landmarks(self) -> int:
        """How many of the last features are links to landmark nodes. See `structure`."""
        return len(self.encoding.get("structure", {}).get("landmarks", ()))

    @property
    def imbalanced(self) -> bool:
        """Whether always guessing one class would already look accurate."""
        return max(self.class_counts) >= _DOMINANT_SHARE * sum(self.class_counts)

    def describes(self, graph: Graph) -> bool:
        """Whether the graph's features and classes are as the model expects them."""
        labels = graph.labels
        same_classes = labels.classes[: len(self.classes)] == self.classes
        return same_classes and (graph.encoding, labels.multilabel) == (
            self.encoding,
            self.multilabel,
        )

    def same_nodes(self, other: "Schema") -> bool:
        same_train = np.array_equal(self.train_keys, other.train_keys)
        return same_train and np.array_equal(self.val_keys, other.val_keys)

    def extended(self, later: "Schema") -> "Schema":
        """This schema after further training on the data that `later` describes."""
        return replace(
            self,
            class_counts=later.class_counts[: len(self.classes)],
            train_keys=np.union1d(self.train_keys, later.train_keys),
            val_keys=np.union1d(self.val_keys, later.val_keys),
        )

    def honoured(self, graph: Graph, split: Split, training: bool) -> Split:
        """`split`, changed so that nodes which the model has seen keep their roles.

        Other nodes may join training or validation only if `training` goes on. Otherwise a random
        split tests all of them, and any other split those that it names.
        """
        roles = split.roles.copy()
        if not training:
            tested = roles != UNUSED if split.kind == "random" else roles == TEST
            roles = np.where(tested, TEST, UNUSED).astype(np.int8)
        for role, keys in ((TRAIN, self.train_keys), (VAL, self.val_keys)):
            nodes = graph.find(keys)
            roles[nodes[nodes >= 0]] = role
        return replace(split, roles=roles)
