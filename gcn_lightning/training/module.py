"""The LightningModule."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, Literal, NamedTuple

import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from gcn_lightning.errors import InputError, RunFailed, require, require_range
from gcn_lightning.graph.schema import Schema
from gcn_lightning.loaders.batch import Batch
from gcn_lightning.nn.architecture import Architecture
from gcn_lightning.nn.network import Network
from gcn_lightning.training.checkpoint import Trained
from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.decisions import choose_thresholds, decide
from gcn_lightning.training.scores import (
    Outputs,
    Scores,
    balanced_weights,
    loss,
    score,
    score_names,
)

_DIVERGED_LOSS = 1e12


class Snapshot(NamedTuple):
    """The weights after one epoch, and their outputs on the validation nodes."""

    epoch: int
    weights: dict[str, Tensor]
    validation: Outputs | None


class GCNModule(LightningModule):
    """A graph convolutional network and its optimiser, Adam.

    Args:
        lr: Learning rate.
        weight_decay: L2 penalty on the weights.
        class_weight: `balanced` makes every class count the same in the training loss.
    """

    network: Network  # built once the data, or a checkpoint, tells its sizes

    def __init__(
        self,
        lr: float = 0.01,
        weight_decay: float = 5e-4,
        class_weight: Literal["none", "balanced"] = "none",
        **architecture: Any,
    ) -> None:
        super().__init__()
        require_range("model.lr", lr, 0)
        require_range("model.weight_decay", weight_decay, 0)
        self.architecture = Architecture(**architecture)
        self.save_hyperparameters(logger=False)
        self.hparams.update(asdict(self.architecture))  # so that no later default changes a model
        self.seed = 0
        #: Settings of the run that belong to neither module, for checkpoints.
        self.run_settings: dict[str, Any] = {}
        #: The validation scores to compute after each epoch, besides the loss.
        self.tracked: list[str] = []
        #: The last training loss and validation scores.
        self.latest: Scores = {}
        #: The outputs of the last `Trainer.validate` or `Trainer.test`.
        self.evaluated: Outputs | None = None
        #: The last epoch that was validated, and its outputs.
        self.epoch = -1
        self.validation: Outputs | None = None
        self._schema: Schema | None = None
        self._saved_thresholds: Tensor | None = None
        self._class_weight: Tensor | None = None
        self._collected: list[Outputs] = []

    @property
    def schema(self) -> Schema:
        if self._schema is None:
            raise InputError("The model is untrained. Fit it, or load a checkpoint.")
        return self._schema

    @property
    def data(self) -> GraphDataModule:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    def thresholds(self) -> Tensor | None:
        if self.validation is None:
            return self._saved_thresholds
        return choose_thresholds(self.validation, self.schema)

    def decide(self, logits: Tensor) -> Tensor:
        return decide(logits, self.schema, self.thresholds())

    def forward(self, batch: Batch, measure: bool = False) -> Tensor:
        """[targets, classes] logits."""
        return self.network(batch.x, batch.adjacencies, batch.noise, measure).float()

    def setup(self, stage: str) -> None:
        require(self.trainer.world_size == 1, "Whole-graph training takes --trainer.devices 1.")
        training = stage == "fit"
        if training and self._schema is not None:
            self.data.follow(self._schema, training)
            self._schema = self.data.training_schema()
        elif training:
            self.seed = torch.initial_seed()
            self._build(self.data.training_schema())
            if self.network.input_norm is not None:
                self.network.input_norm.measure(self.data.graph.x)
        if training and not self.schema.multilabel and "accuracy" not in self.tracked:
            self.tracked.append("accuracy")

    def _build(self, schema: Schema) -> None:
        self._schema = schema
        self.network = Network(schema.num_features, len(schema.classes), self.architecture)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Lightning cannot clip the gradients of a fused optimiser under mixed precision.
        fused = not self.trainer.gradient_clip_val
        return torch.optim.Adam(self.network.parameters(), fused=fused)

    def on_train_start(self) -> None:
        # Set here, because resuming would otherwise restore old values over new settings.
        for group in self.trainer.optimizers[0].param_groups:
            group.update(lr=self.hparams["lr"], weight_decay=self.hparams["weight_decay"])
        if self.hparams["class_weight"] == "balanced":
            self._class_weight = balanced_weights(self.schema).to(self.device)
        for logger in self.loggers:
            logger.log_hyperparams({"model": dict(self.hparams), "data": self.data.settings})

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        value = loss(Outputs(self(batch, measure=True), batch.y), self._class_weight)
        self._report({"train_loss": value.item()})
        return value

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        # In a fit, this pass also freezes the statistics that go with the current weights.
        logits = self(batch, measure=self.trainer.state.fn == "fit")
        self._collected.append(Outputs(logits, batch.y))

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)

    def predict_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self(batch).cpu()

    def on_validation_epoch_end(self) -> None:
        outputs = self._gather()
        if self.trainer.state.fn != "fit":
            self._log_all("val", outputs)
        elif not self.trainer.sanity_checking:
            self.epoch, self.validation = self.current_epoch, outputs
            scores = self.scores(outputs, ["loss", *self.tracked])
            self._report({f"val_{name}": value for name, value in scores.items()})

    def on_test_epoch_end(self) -> None:
        self._log_all("test", self._gather())

    def on_train_epoch_end(self) -> None:
        if self.epoch != self.current_epoch and self.architecture.takes_statistics:
            with torch.no_grad():  # validation was skipped, so the statistics are out of date
                for batch in self.data.val_dataloader():
                    self(batch, measure=True)
        for logger in self.loggers:
            logger.log_metrics(self.latest, step=self.current_epoch)

    def scores(self, outputs: Outputs, names: list[str]) -> Scores:
        needs_classes = any(name not in ("loss", "roc_auc") for name in names)
        return score(outputs, self.decide(outputs.logits) if needs_classes else outputs.y, names)

    def _gather(self) -> Outputs:
        collected, self._collected = self._collected, []
        logits, y = (torch.cat(parts).cpu() for parts in zip(*collected, strict=True))
        return Outputs(logits, y[:, : logits.shape[1]] if y.ndim == 2 else y)

    def _log_all(self, stage: str, outputs: Outputs) -> None:
        self.evaluated = outputs
        scores = self.scores(outputs, score_names(self.schema, outputs.y))
        self.log_dict({f"{stage}_{name}": value for name, value in scores.items()})

    def _report(self, scores: Scores) -> None:
        """Publish scores without `self.log`, whose bookkeeping outweighs an epoch on Cora."""
        for name, value in scores.items():
            if not (math.isfinite(value) and value < _DIVERGED_LOSS):
                raise RunFailed(
                    f"Training diverged in epoch {self.current_epoch}: {name} is {value:.3g}. "
                    f"Try a --model.lr below {self.hparams['lr']}."
                )
        self.latest = self.latest | scores
        self.trainer.callback_metrics.update({k: torch.tensor(v) for k, v in scores.items()})

    def snapshot(self) -> Snapshot:
        weights = {name: value.clone() for name, value in self.state_dict().items()}
        return Snapshot(self.epoch, weights, self.validation)

    def restore(self, snapshot: Snapshot) -> None:
        self.epoch, weights, self.validation = snapshot
        self.load_state_dict(weights)

    @contextmanager
    def holding(self, snapshot: Snapshot) -> Iterator[None]:
        """Be the model of another epoch for a while."""
        current = self.snapshot()
        self.restore(snapshot)
        try:
            yield
        finally:
            self.restore(current)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        settings = self.run_settings | {"model": dict(self.hparams), "data": self.data.settings}
        root = self.trainer.default_root_dir
        Trained(self.schema, settings, root, self.seed, self.epoch, self.thresholds()).add_to(
            checkpoint
        )

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        trained = Trained.read(checkpoint)
        self.seed, self.epoch, self.validation = trained.seed, trained.epoch, None
        self._saved_thresholds = trained.thresholds
        self._build(trained.schema)
