"""Keeping the best epoch, and stopping when no better one comes."""

import math
from typing import Any, Literal

import torch
from lightning.pytorch import Callback, Trainer

from gcn_lightning.errors import require, require_range
from gcn_lightning.graph.schema import Schema
from gcn_lightning.graph.splits import VAL
from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.module import GCNModule, Snapshot
from gcn_lightning.training.scores import Outputs, Scores, score_names

Monitor = Literal[
    "auto", "val_loss", "val_accuracy", "val_macro_f1", "val_micro_f1", "val_roc_auc", "none"
]


class EarlyStopping(Callback):
    """Which epoch is best, and when to stop.

    Args:
        monitor: The validation score to watch; the loss breaks ties. `auto` is ROC AUC for two
            classes, micro-F1 for multi-label data, macro-F1 where one class has three quarters
            of the nodes, and otherwise accuracy. `none` trains every epoch and keeps the last.
        patience: Stop after this many validations without an improvement. By default 100, or
            for sampled training as many as make 100 steps, and at least 10.
        min_delta: The least change that counts as an improvement.
    """

    # Lightning's EarlyStopping holds no weights, restores its old patience over a new one, and
    # lets a stopped run train on when it is resumed.

    def __init__(
        self, monitor: Monitor = "auto", patience: int | None = None, min_delta: float = 0
    ) -> None:
        require_range("early_stopping.patience", patience or 0, 0)
        require_range("early_stopping.min_delta", min_delta, 0)
        self.monitor: str = monitor
        self.patience, self.min_delta = patience, min_delta
        self.best: Snapshot | None = None
        self._best_scores: Scores = {}
        self._waited = 0

    def choose_monitor(self, data: GraphDataModule, schema: Schema) -> None:
        y = torch.from_numpy(data.graph.labels.y[data.split.nodes(VAL)])
        defined = [f"val_{name}" for name in score_names(schema, y)]
        if self.monitor == "auto":
            self.monitor = suitable_monitor(schema, defined)
        require(
            self.monitor in [*defined, "none"],
            f"--early_stopping.monitor {self.monitor} is undefined for these validation labels. "
            f"Choose from {', '.join(defined)}.",
        )

    def on_fit_start(self, trainer: Trainer, module: GCNModule) -> None:  # type: ignore[override]
        self.choose_monitor(module.data, module.schema)
        if self.patience is None:
            sampling, nodes = module.data.sampling(module.recipe.hops), module.schema.train_keys
            steps = sampling.steps(len(nodes), trainer.world_size) if sampling else 1
            self.patience = max(10, math.ceil(100 / steps))
        name = self.monitor.removeprefix("val_")
        if name not in ("none", "loss", *module.tracked):
            module.tracked.append(name)
        if self.best is not None:  # resumed, perhaps with another monitor
            assert self.best.validation is not None
            with module.holding(self.best):
                scores = module.scores(self.best.validation, ["loss", *module.tracked])
            self._best_scores = {f"val_{name}": value for name, value in scores.items()}
            trainer.should_stop = self._out_of_patience()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        # Lightning validates within an epoch if it is asked to stop, but not at its step limit.
        trainer.should_stop |= 0 <= trainer.max_steps <= trainer.global_step

    def on_validation_end(self, trainer: Trainer, module: GCNModule) -> None:  # type: ignore[override]
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        if self.best is None or self._improves(module.latest):
            self.best, self._best_scores, self._waited = module.snapshot(), module.latest, 0
        else:
            self._waited += 1
        trainer.should_stop |= self._out_of_patience()

    def _improves(self, scores: Scores) -> bool:
        if self.monitor == "none":
            return True
        best, sign = self._best_scores, -1 if self.monitor == "val_loss" else 1
        gain = sign * (scores[self.monitor] - best[self.monitor])
        return (gain, best["val_loss"] - scores["val_loss"]) > (self.min_delta, 0)

    def _out_of_patience(self) -> bool:
        return self.monitor != "none" and self._waited >= (self.patience or 1)

    def state_dict(self) -> dict[str, Any]:
        """With the best weights, so that last.ckpt alone resumes a run, wherever it has moved."""
        if self.best is None or self.best.validation is None:
            return {}
        best = self.best._asdict() | {"validation": tuple(self.best.validation)}
        return {"best": best, "waited": self._waited}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        best = state_dict["best"]
        self.best = Snapshot(**best | {"validation": Outputs(*best["validation"])})
        self._waited = state_dict["waited"]


def suitable_monitor(schema: Schema, defined: list[str]) -> str:
    if "val_roc_auc" in defined:
        return "val_roc_auc"
    if schema.multilabel:
        return "val_micro_f1"
    if schema.binary:
        return "val_loss"
    return "val_macro_f1" if schema.imbalanced else "val_accuracy"
