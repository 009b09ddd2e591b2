"""The scores of a model on one set of nodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from gcn_lightning.graph.labels import ClassName
from gcn_lightning.training.calibration import Reliability
from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.module import GCNModule
from gcn_lightning.training.scores import (
    Outputs,
    baseline,
    per_class,
    probabilities,
    score,
    score_names,
)

Evaluation = dict[str, Any]


def evaluate(module: GCNModule, data: GraphDataModule, outputs: Outputs, role: str) -> Evaluation:
    """Plain values, as `gcn test --output` writes them."""
    schema, predicted = module.schema, module.decide(outputs.logits)
    p = probabilities(outputs.logits / module.calibration().temperature, schema)
    rows = zip(schema.classes, per_class(outputs, predicted), strict=True)
    return {
        "dataset": data.graph.name,
        "split": data.split.kind,
        "split_seed": data.split.seed,
        "role": role,
        "nodes": len(outputs.y),
        **score(outputs, predicted, score_names(schema, outputs.y)),
        "calibration_error": Reliability.of(p, outputs.y, predicted).error,
        "baseline": baseline(outputs.y, schema),
        "per_class": [{"class": name} | row for name, row in rows],
    }


class Confusion(NamedTuple):
    """[K, K] counts by label and prediction, and [K] nodes with each label."""

    names: list[str]
    counts: np.ndarray
    totals: np.ndarray


def confusion(y: Tensor, predicted: Tensor, classes: Sequence[ClassName], most: int) -> Confusion:
    """For the `most` commonest classes, and the others as one.

    With several labels, a node counts for each pair of a label and a predicted label.
    """

    def flags(given: np.ndarray, width: int) -> sp.csr_array:
        if given.ndim == 2:
            return sp.csr_array(given, dtype=np.int64)
        entries = (np.ones(len(given), np.int64), given, np.arange(len(given) + 1))
        return sp.csr_array(entries, shape=(len(given), width))

    labelled, guessed = (flags(part.numpy(), len(classes)) for part in (y, predicted))
    shown = np.sort(np.argsort(-labelled.sum(0), kind="stable")[:most])
    names = [str(classes[index]) for index in shown] + ["(others)"] * (len(classes) > most)
    place = np.full(len(classes), len(shown))
    place[shown] = np.arange(len(shown))
    labelled, guessed = (part @ flags(place, len(names)) for part in (labelled, guessed))
    return Confusion(names, (labelled.T @ guessed).toarray(), labelled.sum(0))
