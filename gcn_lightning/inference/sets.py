"""Conformal prediction sets: which nodes calibrate them, and what they then hold."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gcn_lightning.errors import InputError, require
from gcn_lightning.graph.splits import UNUSED
from gcn_lightning.training.calibration import label_surprises, set_threshold, surprises
from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.module import GCNModule, Inferred
from gcn_lightning.training.scores import Outputs

_ENOUGH_SPARE = 200  # the coverage of a 90% set then varies by two points


def check_coverage(coverage: float | None) -> None:
    require(
        coverage is None or (isinstance(coverage, float) and 0 < coverage < 1),
        f"--coverage must lie between 0 and 1, as in 0.9, not {coverage!r}.",
    )


@dataclass
class Sets:
    """Each node's classes that are no more surprising than most true labels are.

    Attributes:
        threshold: See `set_threshold`.
        temperature: The model's.
        multilabel: Whether a set must hold several labels.
        source: The nodes that calibrated them, in words.
        size: How many classes the sets made so far hold in all.
        empty: How many hold none.
    """

    threshold: float
    temperature: float
    multilabel: bool
    source: str
    size: int = 0
    empty: int = 0

    @classmethod
    def of(
        cls, module: GCNModule, data: GraphDataModule, inferred: Inferred, coverage: float
    ) -> "Sets":
        (temperature, found), name = module.calibration(), "validation nodes"
        labels, classes = data.graph.labels, len(module.schema.classes)
        spare = np.flatnonzero(labels.known & (data.split.roles == UNUSED))
        enough = max(_ENOUGH_SPARE, coverage / (1 - coverage))
        if len(spare) >= min(enough, np.inf if found is None else len(found)):
            # They played no part in choosing the epoch or the temperature.
            y, name = torch.from_numpy(labels.y[spare]), "labelled nodes outside the split"
            logits = inferred.share.of(spare).gather(inferred.logits).float().cpu()
            # No set can hold a class that is new to the model.
            logits = torch.nn.functional.pad(
                logits, (0, len(labels.classes) - classes), value=-1e30
            )
            found = label_surprises(Outputs(logits, y), temperature)
        if found is None:
            raise InputError(
                "This checkpoint holds nothing to calibrate --coverage on. Run gcn fit "
                "--ckpt_path last, and then use --ckpt_path best."
            )
        threshold = set_threshold(found, coverage, name)
        return cls(threshold, temperature, module.schema.multilabel, f"{len(found):,} {name}")

    def members(self, logits: Tensor) -> Tensor:
        """[T, C] flags."""
        held = surprises(logits, self.temperature, self.multilabel) <= self.threshold
        self.size += int(held.sum())
        self.empty += int((~held.any(1)).sum())
        return held
