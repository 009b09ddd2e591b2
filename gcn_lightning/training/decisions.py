"""Turning probabilities into classes, with thresholds chosen on validation nodes."""

import torch
from torch import Tensor

from gcn_lightning.graph.schema import Schema
from gcn_lightning.training.scores import Outputs, probabilities

_OWN_THRESHOLD_FROM = 50  # validation nodes with a label; fewer give too noisy a choice


def decide(logits: Tensor, schema: Schema, thresholds: Tensor | None) -> Tensor:
    """[T] class positions, or [T, C] flags for multi-label data."""
    if thresholds is None:
        return logits.argmax(1)
    passed = (probabilities(logits, schema) >= thresholds).long()
    return passed if schema.multilabel else passed[:, 1]


def choose_thresholds(validation: Outputs, schema: Schema) -> Tensor | None:
    """None where the most probable class is the right answer.

    It is not with two imbalanced classes, where the rare one may never be the more probable. The
    threshold on the second class then maximises macro-F1. For multi-label data, common labels
    get the threshold that maximises their own F1, and rare ones that which maximises micro-F1.
    """
    logits, y = validation
    if schema.multilabel:
        p = probabilities(logits, schema)
        thresholds = _best_cut(p.flatten(), y.flatten()).repeat(y.shape[1])
        for label in (y.sum(0) >= _OWN_THRESHOLD_FROM).nonzero().flatten().tolist():
            thresholds[label] = _best_cut(p[:, label], y[:, label])
        return thresholds
    if schema.binary and schema.imbalanced and y.min() != y.max():
        return _best_cut(probabilities(logits, schema)[:, 1], y, both_classes=True)
    return None


def _best_cut(p: Tensor, y: Tensor, both_classes: bool = False) -> Tensor:
    """The threshold with the best F1, midway between two neighbouring probabilities."""
    p, order = p.sort(descending=True)
    hits = y[order].cumsum(0).double()
    flagged, positives, total = torch.arange(1, len(p) + 1), hits[-1], len(p)
    f1 = 2 * hits / (flagged + positives)
    if both_classes:
        f1 += 2 * (total - flagged - positives + hits) / (2 * total - flagged - positives)
    below = torch.cat([p[1:], p.new_zeros(1)])
    cut = f1.masked_fill(p == below, -1).argmax()  # no threshold can part equal probabilities
    middle = (p[cut] + below[cut]) / 2
    return torch.where(middle > below[cut], middle, p[cut])
