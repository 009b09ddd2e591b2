"""The table of predictions, one row per node."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from gcn_lightning.graph.labels import ClassName
from gcn_lightning.graph.splits import ROLE_NAMES
from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.module import GCNModule
from gcn_lightning.training.scores import probabilities


def prediction_table(module: GCNModule, data: GraphDataModule, logits: Tensor) -> pa.Table:
    """`confidence` is the probability of the predicted class, or of the whole set of labels."""
    schema, labels = module.schema, data.graph.labels
    p, predicted = probabilities(logits, schema).numpy(), module.decide(logits).numpy()
    if schema.multilabel:
        confidence = np.where(predicted, p, 1 - p).prod(1)
    else:
        confidence = np.take_along_axis(p, predicted[:, None], 1)[:, 0]
    columns = {
        "id": pa.array(data.graph.ids),
        "prediction": _named(predicted, schema.classes, np.ones(len(p), bool)),
        "confidence": confidence,
        "label": _named(labels.y, labels.classes, labels.known),
        "split": pa.array(ROLE_NAMES).take(data.split.roles),
    }
    by_class = zip(schema.classes, torch.from_numpy(p).T.contiguous().numpy(), strict=True)
    return pa.table(columns | {f"p_{name}": values for name, values in by_class})


def _named(y: np.ndarray, classes: Sequence[ClassName], known: np.ndarray) -> pa.Array:
    """Class names for [N] positions, or lists of them for [N, C] flags; null where unknown."""
    one_type = len(set(map(type, classes))) == 1
    names = pa.array(classes if one_type else list(map(str, classes)))
    if y.ndim == 1:
        return names.take(pa.array(y, mask=~known))
    offsets = np.concatenate([[0], np.count_nonzero(y, axis=1).cumsum()]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, names.take(y.nonzero()[1]), mask=pa.array(~known))
