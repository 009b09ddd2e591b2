"""The tables of predictions and of embeddings, one row per node, a part at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from gcn_lightning.graph.labels import ClassName
from gcn_lightning.graph.links import offsets
from gcn_lightning.graph.splits import ROLE_NAMES
from gcn_lightning.inference.sets import Sets
from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.decisions import decide
from gcn_lightning.training.module import GCNModule, Inferred
from gcn_lightning.training.scores import probabilities


@dataclass
class Tables:
    module: GCNModule
    data: GraphDataModule
    inferred: Inferred

    def predictions(self, calibrated: bool = True, sets: Sets | None = None) -> Iterator[pa.Table]:
        """`confidence` is the probability of the predicted class, or of the whole set of labels."""
        schema, graph, roles = self.module.schema, self.data.graph, self.data.split.roles
        labels, thresholds = graph.labels, self.module.thresholds()
        temperature = self.module.calibration().temperature if calibrated else 1
        for rows, logits in self.inferred.share.chunks(self.inferred.logits):
            # Class by class in memory, which is how the columns want them.
            p = probabilities(
                torch.div(logits.T, temperature, out=torch.empty(logits.T.shape)).T, schema
            )
            predicted = decide(logits, schema, thresholds)
            columns = {
                "id": pa.array(graph.ids[rows]),
                "prediction": _named(predicted.numpy(), schema.classes),
                "confidence": confidence(p, predicted).numpy(),
                "label": _named(labels.y[rows], labels.classes, labels.known[rows]),
                "split": pa.array(ROLE_NAMES).take(roles[rows]),
            }
            columns |= zip((f"p_{name}" for name in schema.classes), _columns(p), strict=True)
            if sets is not None:
                columns["prediction_set"] = _named(sets.members(logits).numpy(), schema.classes)
            yield pa.table(columns)

    def embeddings(self) -> Iterator[pa.Table]:
        for rows, hidden in self.inferred.share.chunks(self.inferred.hidden):
            values = {f"e_{index}": column for index, column in enumerate(_columns(hidden))}
            yield pa.table({"id": pa.array(self.data.graph.ids[rows])} | values)


def confidence(p: Tensor, predicted: Tensor) -> Tensor:
    if predicted.ndim == 2:
        return torch.where(predicted.bool(), p, 1 - p).prod(1)
    return p.gather(1, predicted[:, None])[:, 0]


def _columns(matrix: Tensor) -> np.ndarray:
    return matrix.T.contiguous().numpy()


def _named(
    y: np.ndarray, classes: Sequence[ClassName], known: np.ndarray | None = None
) -> pa.Array:
    """Class names for [N] positions, or lists of them for [N, C] flags; null where not `known`."""
    one_type = len(set(map(type, classes))) == 1
    names = pa.array(classes if one_type else list(map(str, classes)))
    unknown = np.zeros(len(y), bool) if known is None else ~known
    if y.ndim == 1:
        return names.take(pa.array(y, mask=unknown))
    starts = offsets(np.count_nonzero(y, axis=1))
    return pa.ListArray.from_arrays(starts, names.take(y.nonzero()[1]), mask=pa.array(unknown))
