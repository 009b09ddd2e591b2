"""Which class or classes each node has."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gcn_lightning.errors import require

ClassName = str | int | float | bool


@dataclass(frozen=True)
class Labels:
    """Labels of N nodes among C classes.

    Attributes:
        y: [N] int64 positions in `classes`, -1 where unknown; or [N, C] bool for multi-label.
        known: [N] bool, false for unlabelled nodes.
        classes: The class names, as the user gave them.
    """

    y: np.ndarray
    known: np.ndarray
    classes: tuple[ClassName, ...]

    @classmethod
    def single(cls, y: np.ndarray, classes: Sequence[ClassName]) -> "Labels":
        return cls(y.astype(np.int64), y >= 0, tuple(classes))

    @classmethod
    def none(cls, num_nodes: int) -> "Labels":
        return cls.single(np.full(num_nodes, -1), ())

    @property
    def multilabel(self) -> bool:
        return self.y.ndim == 2

    def of(self, node: int) -> ClassName | list[ClassName] | None:
        return class_names(self.y[node], self.classes) if self.known[node] else None

    def counts(self, nodes: np.ndarray) -> np.ndarray:
        """[C], how many of these labelled nodes have each class."""
        y = self.y[nodes]
        return y.sum(0) if self.multilabel else np.bincount(y, minlength=len(self.classes))

    def aligned(self, classes: Sequence[ClassName], multilabel: bool) -> "Labels":
        """The same labels in a trained model's class order. Classes new to it come last."""
        position = {class_key(name): index for index, name in enumerate(classes)}
        names = list(classes)
        for name in self.classes:
            if position.setdefault(class_key(name), len(names)) == len(names):
                names.append(name)
        moved = np.array([position[class_key(name)] for name in self.classes] + [-1])
        if not multilabel:
            require(not self.multilabel, "The model gives one label a node; this data has several.")
            return Labels.single(moved[self.y], names)
        y = np.zeros((len(self.y), len(names)), bool)
        nodes, held = self.y.nonzero() if self.multilabel else (self.known, self.y[self.known])
        y[nodes, moved[held]] = True
        return Labels(y, self.known, tuple(names))


def class_names(y: np.ndarray, classes: Sequence[ClassName]) -> ClassName | list[ClassName]:
    """The name for one node's class position, or the names for its flags."""
    return [classes[index] for index in np.flatnonzero(y).tolist()] if y.ndim else classes[int(y)]


def class_key(name: ClassName) -> str:
    """What a class is matched by, since files spell one value as 1 and 1.0, or True and TRUE."""
    text = unicodedata.normalize("NFC", str(name))
    if text.lower() in ("true", "false"):
        return text.lower()
    return text.removesuffix(".0") if text.removesuffix(".0").lstrip("-").isdigit() else text
