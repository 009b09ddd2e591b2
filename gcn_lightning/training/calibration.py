"""How far to trust a probability: temperature scaling, and conformal prediction sets."""

import math
from typing import NamedTuple

import torch.nn.functional as F
from scipy.optimize import brentq
from torch import Tensor

from gcn_lightning.errors import require
from gcn_lightning.graph.schema import Schema
from gcn_lightning.training.scores import Outputs, probabilities

_HOTTEST = 100  # and its inverse the coldest
_MOST_LOGITS = 1_000_000  # ample for fitting one number
_BINS = 15


class Calibration(NamedTuple):
    """What the validation nodes say of a model's probabilities.

    Attributes:
        temperature: What to divide the logits by.
        surprises: Those nodes' `label_surprises`, sorted. None in checkpoints of format 1.
    """

    temperature: float = 1.0
    surprises: Tensor | None = None

    @classmethod
    def of(cls, validation: Outputs, schema: Schema) -> "Calibration":
        temperature = _fit_temperature(validation, schema)
        return cls(temperature, label_surprises(validation, temperature).sort().values)


def _fit_temperature(validation: Outputs, schema: Schema) -> float:
    """That with the least NLL (Guo et al. 2017).

    The labels are smoothed by one node's worth, as in Platt's method. Otherwise a few validation
    nodes, all of them right, would drive every confidence to one.
    """
    logits, y = (part[:: validation.logits.numel() // _MOST_LOGITS + 1] for part in validation)
    doubt, outcomes = 1 / (y.numel() + 2), 2 if schema.multilabel else logits.shape[1]
    goal = (y if schema.multilabel else F.one_hot(y, outcomes)) * (1 - doubt) + doubt / outcomes
    logits = logits.double()

    def slope(log_sharpness: float) -> float:
        """The NLL's derivative by 1 / temperature, which rises with it."""
        p = probabilities(logits * math.exp(log_sharpness), schema)
        return float(((p - goal) * logits).sum())

    limit = math.log(_HOTTEST)
    if slope(-limit) >= 0:
        return float(_HOTTEST)
    return 1 / _HOTTEST if slope(limit) <= 0 else math.exp(-brentq(slope, -limit, limit, xtol=1e-4))


def surprises(logits: Tensor, temperature: float, multilabel: bool) -> Tensor:
    """[T, C] negative log-probabilities. Probabilities would round to ties at one."""
    scaled = logits.double() / temperature
    return -(F.logsigmoid(scaled) if multilabel else scaled.log_softmax(1))


def label_surprises(outputs: Outputs, temperature: float) -> Tensor:
    """[T] the surprise of each node's label, or of the most surprising of its labels."""
    logits, y = outputs
    each = surprises(logits, temperature, multilabel=y.ndim == 2)
    return (each * y).amax(1) if y.ndim == 2 else each.gather(1, y[:, None])[:, 0]


def set_threshold(found: Tensor, coverage: float, nodes_name: str) -> float:
    """The most surprise that a class in a set may have, by split conformal prediction."""
    count = len(found)
    rank = math.ceil((count + 1) * coverage - 1e-9)
    require(
        rank <= count,
        f"--coverage {coverage} needs {math.ceil(coverage / (1 - coverage) - 1e-9):,} nodes to "
        f"calibrate on, and there are {count:,} {nodes_name}. Label more nodes, or ask for at "
        f"most {math.floor(1e4 * count / (count + 1)) / 1e4}.",
    )
    return float(found.kthvalue(max(rank, 1)).values)


class Reliability(NamedTuple):
    """For each bin that has any: the mean confidence, the share that came true, and the count."""

    confidence: Tensor
    right: Tensor
    size: Tensor

    @classmethod
    def of(cls, p: Tensor, y: Tensor, predicted: Tensor) -> "Reliability":
        """Of the predicted classes; for multi-label data, of every label of every node."""
        if y.ndim == 1:
            p, y = p.gather(1, predicted[:, None]), predicted == y
        p, y = p.flatten().double(), y.flatten().double()
        bins = (p * _BINS).long().clamp(max=_BINS - 1)
        count = bins.bincount()
        used = count > 0
        confidence, right = (bins.bincount(part)[used] / count[used] for part in (p, y))
        return cls(confidence, right, count[used])

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(((self.confidence - self.right).abs() * self.size).sum() / self.size.sum())
