"""From logits to losses, predictions and scores."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torchmetrics.functional import classification as metrics

from gcn_lightning.graph.schema import Schema

Scores = dict[str, float]


class Outputs(NamedTuple):
    """[T, C] logits, and the T nodes' labels as in `Batch.y`."""

    logits: Tensor
    y: Tensor


def loss(outputs: Outputs, class_weight: Tensor | None = None) -> Tensor:
    """The mean over nodes of the negative log-likelihood of a node's labels."""
    logits, y = outputs
    if y.ndim == 2:
        each = F.binary_cross_entropy_with_logits(logits, y.float(), pos_weight=class_weight)
        return each * y.shape[1]
    return F.nll_loss(_over_classes(torch.log_softmax, logits), y, class_weight)


def balanced_weights(schema: Schema) -> Tensor:
    """Weights under which every class, or each label's presence and absence, counts the same."""
    counts = torch.tensor(schema.class_counts).clamp(min=1)
    if schema.multilabel:
        return (len(schema.train_keys) - counts).clamp(min=1) / counts
    return counts.sum() / (len(counts) * counts)


def probabilities(logits: Tensor, schema: Schema) -> Tensor:
    return logits.sigmoid() if schema.multilabel else _over_classes(torch.softmax, logits)


def _over_classes(function: Callable[[Tensor, int], Tensor], logits: Tensor) -> Tensor:
    """On a CPU, rows shorter than a vector register take eight times as long as columns do."""
    if logits.is_cpu and (logits.shape[1] < 16 or logits.T.is_contiguous()):
        return function(logits.T.contiguous(), 0).T
    return function(logits, 1)


def score_names(schema: Schema, y: Tensor) -> list[str]:
    """The scores that are defined for these labels."""
    names = ["loss", "accuracy", "macro_f1"]
    if schema.multilabel:
        return [*names, "micro_f1"]
    return [*names, "roc_auc"] if schema.binary and y.min() != y.max() else names


def score(outputs: Outputs, predicted: Tensor, names: Iterable[str]) -> Scores:
    """Only the named scores, since each costs as much as a small graph's forward pass.

    For multi-label data, `accuracy` is the share of nodes with every label right.
    """
    logits, y = outputs
    given = (predicted, y.long(), logits.shape[1])
    if y.ndim == 2:
        measures = {
            "accuracy": lambda: metrics.multilabel_exact_match(*given, validate_args=False),
            "macro_f1": lambda: metrics.multilabel_f1_score(*given, validate_args=False),
            "micro_f1": lambda: metrics.binary_f1_score(*given[:2], validate_args=False),
        }
    else:
        measures = {
            "accuracy": lambda: metrics.multiclass_exact_match(
                predicted[:, None], y[:, None], logits.shape[1], validate_args=False
            ),
            "macro_f1": lambda: metrics.multiclass_f1_score(*given, validate_args=False),
            "roc_auc": lambda: metrics.binary_auroc(
                (logits[:, 1] - logits[:, 0]).double().sigmoid(), y, validate_args=False
            ),
        }
    measures["loss"] = lambda: loss(outputs)
    return {name: float(measures[name]()) for name in names}


def per_class(outputs: Outputs, predicted: Tensor) -> list[Scores]:
    """Each class's node count, precision, recall and F1."""
    logits, y = outputs
    count = metrics.multilabel_stat_scores if y.ndim == 2 else metrics.multiclass_stat_scores
    counts = count(predicted, y.long(), logits.shape[1], average=None, validate_args=False)
    return [
        {
            "nodes": nodes,
            "precision": hits / max(hits + false_alarms, 1),
            "recall": hits / max(nodes, 1),
            "f1": 2 * hits / max(hits + false_alarms + nodes, 1),
        }
        for hits, false_alarms, _, _, nodes in counts.tolist()
    ]


def baseline(y: Tensor, schema: Schema) -> Scores:
    """The scores for always guessing the training nodes' commonest class.

    For multi-label data the guess is as many of the commonest as a node has on average.
    """
    counts = torch.tensor(schema.class_counts, dtype=torch.float)
    guess = counts.argmax()
    if schema.multilabel:
        most = max(1, round(float(counts.sum()) / len(schema.train_keys)))
        guess = torch.zeros(len(counts), dtype=torch.long).index_fill(0, counts.topk(most)[1], 1)
    outputs = Outputs(torch.zeros(len(y), len(counts)), y)
    return score(outputs, guess.expand(y.shape).contiguous(), score_names(schema, y)[1:])
