"""The LightningModule."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict
from typing import Any, NamedTuple

import torch
from lightning.pytorch import LightningModule
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from gcn_lightning.errors import InputError, RunFailed
from gcn_lightning.graph.schema import Schema
from gcn_lightning.loaders.batch import Batch
from gcn_lightning.nn.network import Network
from gcn_lightning.sparse.layerwise import Deferred, Share
from gcn_lightning.training.calibration import Calibration
from gcn_lightning.training.checkpoint import Trained
from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.decisions import choose_thresholds, decide
from gcn_lightning.training.distances import mean_distances
from gcn_lightning.training.ranks import across, require_same
from gcn_lightning.training.recipe import Recipe
from gcn_lightning.training.scores import (
    Outputs,
    Scores,
    score,
    score_names,
)

_DIVERGED_LOSS = 1e12


class Snapshot(NamedTuple):
    """The weights after one epoch, and their outputs on the validation nodes."""

    epoch: int
    weights: dict[str, Tensor]
    validation: Outputs | None


class Inferred(NamedTuple):
    """The logits and the last hidden layer, for the rows of `share`, yet to be computed."""

    logits: Deferred
    hidden: Deferred
    share: Share


class GCNModule(LightningModule):
    """A graph convolutional network and its optimiser."""

    # Built once the data, or a checkpoint, tells their sizes.
    network: Network
    averaged: Network | None

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self.recipe = Recipe(**options)
        self.save_hyperparameters(logger=False)
        self.hparams.update(asdict(self.recipe))  # so that no later default changes a model
        self.seed = 0
        #: Settings of the run that belong to neither module, for checkpoints.
        self.run_settings: dict[str, Any] = {}
        #: Validation scores to compute each epoch, besides the loss. The last counts most.
        self.tracked: list[str] = []
        #: The last training loss and validation scores.
        self.latest: Scores = {}
        #: The outputs of the last `Trainer.validate` or `Trainer.test`.
        self.evaluated: Outputs | None = None
        #: The last epoch that was validated, and its outputs.
        self.epoch = -1
        self.validation: Outputs | None = None
        #: See `Trained`.
        self.history: dict[str, list[float]] = {}
        #: If set, `predict_step` hands this the outputs, and does not return all the logits.
        self.consumer: Callable[[Inferred], None] | None = None
        self._schema: Schema | None = None
        self._saved_thresholds: Tensor | None = None
        self._calibrated: tuple[Outputs | None, Calibration] = (None, Calibration())
        self._collected: list[Outputs] = []

    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning sets a hook's name a hundred times an epoch, and torch's checks are slow.
        if (value is None or type(value) is str) and name in vars(self):
            vars(self)[name] = value
        else:
            super().__setattr__(name, value)

    @property
    def schema(self) -> Schema:
        if self._schema is None:
            raise InputError("The model is untrained. Fit it, or load a checkpoint.")
        return self._schema

    @property
    def data(self) -> GraphDataModule:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    @property
    def predictor(self) -> Network:
        """The network that is evaluated: the moving average, where there is one."""
        return self.averaged or self.network

    def thresholds(self) -> Tensor | None:
        if self.validation is None:
            return self._saved_thresholds
        return choose_thresholds(self.validation, self.schema)

    def calibration(self) -> Calibration:
        """That of the last validated epoch, or else of the checkpoint."""
        if self.validation is not None and self._calibrated[0] is not self.validation:
            self._calibrated = self.validation, Calibration.of(self.validation, self.schema)
        return self._calibrated[1]

    def decide(self, logits: Tensor) -> Tensor:
        return decide(logits, self.schema, self.thresholds())

    def forward(self, batch: Batch, measure: bool = False) -> Tensor:
        """[targets, classes] logits, without dropout."""
        return batch.of_targets(self.predictor(batch.x, batch.undropped, measure=measure))

    def infer(self, batch: Batch) -> Inferred:
        """For a layer-by-layer batch. A network without a hidden layer gives its logits twice."""
        last: deque[Deferred] = deque(maxlen=1)
        logits = self.predictor(batch.x, batch.undropped, watch=last.append)
        return Inferred(logits, last[0] if last else logits, batch.undropped[-1].outputs)

    def setup(self, stage: str) -> None:
        training = stage == "fit"
        if training and self._schema is not None:
            self.data.follow(self._schema, training)
            self._schema = self.data.training_schema()
        elif training:
            self.seed = self.trainer.strategy.broadcast(torch.initial_seed())
            self._build(self.data.training_schema())
            for network in filter(None, (self.network, self.averaged)):
                network.measure_features(self.data.graph.x)
        if training:
            self.data.require_divisible(self.recipe.hops, self.trainer.world_size)
            self.tracked = ["micro_f1" if self.schema.multilabel else "accuracy"]

    def _build(self, schema: Schema) -> None:
        self._schema = schema
        self.network = Network(
            schema.num_features, len(schema.classes), self.recipe, schema.landmarks
        )
        self.averaged = None
        if self.recipe.average:
            self.averaged = deepcopy(self.network).requires_grad_(False)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Lightning cannot clip the gradients of a fused optimiser under mixed precision.
        fused = not self.trainer.gradient_clip_val
        later = self.network.later_convolutions()
        others = [p for p in self.network.parameters() if not any(p is q for q in later)]
        return torch.optim.Adam([{"params": others}, {"params": later}], fused=fused)

    def on_train_start(self) -> None:
        if not self.global_step:
            self.history = {}
        # Set here, because resuming would otherwise restore old values over new settings.
        decays = self.recipe.weight_decays(len(self.schema.train_keys))
        for group, value in zip(self.trainer.optimizers[0].param_groups, decays, strict=True):
            group.update(lr=self.recipe.lr, weight_decay=value)
        for logger in self.loggers:
            logger.log_hyperparams({"model": dict(self.hparams), "data": self.data.settings})
        if self.trainer.world_size > 1:
            require_same(self.trainer, self.data, self.settings(self.data), self.seed)

    def settings(self, data: GraphDataModule) -> dict[str, Any]:
        """The plain values that decide a run's result."""
        return self.run_settings | {"model": dict(self.hparams), "data": data.settings}

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        value = self.recipe.step_loss(
            self.network, self.predictor, batch, self.schema, self.current_epoch
        )
        before = self.latest["train_loss"] if batch_idx and self.latest else 0
        self._report({"train_loss": before + (value.item() - before) / (batch_idx + 1)})
        return value

    def optimizer_step(self, *given: Any, **named: Any) -> None:
        super().optimizer_step(*given, **named)
        if self.averaged is not None:
            # A plain mean at first, or the random initial weights would linger.
            kept = min(self.recipe.average, 1 - 1 / (self.global_step + 1))
            weights = [list(network.parameters()) for network in (self.averaged, self.network)]
            get_ema_multi_avg_fn(kept)(*weights, self.global_step)

    def on_validation_model_eval(self) -> None:
        """No layer has a mode to switch: dropout follows `Batch.noise`."""

    def on_validation_model_zero_grad(self) -> None:
        """The next step clears the gradients, which are small."""

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        # In a fit, this pass also freezes the statistics that go with the current weights.
        fitting = self.trainer.state.fn == "fit"
        outputs = Outputs(self(batch, measure=fitting), batch.y)
        if fitting and self.network.landmarks:
            outputs = self._try_other_landmark_use(batch, outputs)
        if fitting and self.recipe.log_distances:
            distances = mean_distances(self.predictor, batch)
            for logger in self.loggers:
                logger.log_metrics(distances, step=self.current_epoch)
        self._collected.append(outputs)

    def _try_other_landmark_use(self, batch: Batch, current: Outputs) -> Outputs:
        """Switch the landmark features on or off, if that raises the validation score."""
        switch = self.predictor.uses_landmarks
        switch.logical_not_()
        other = Outputs(self(batch, measure=True), batch.y)
        name = self.tracked[-1]
        mine, theirs = (
            self.scores(Outputs(o.logits.cpu(), o.y.cpu()), [name]) for o in (current, other)
        )
        if theirs[name] > mine[name]:
            return other
        switch.logical_not_()
        if self.recipe.whole_hops:
            self(batch, measure=True)
        return current

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)

    def predict_step(self, batch: Batch, batch_idx: int) -> Any:
        if self.consumer is None:
            return self(batch).cpu()
        self.consumer(self.infer(batch))
        return []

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
        if self.epoch != self.current_epoch and self.recipe.whole_hops:
            with torch.no_grad():  # validation was skipped, so the statistics are out of date
                for batch in self.data.val_dataloader():
                    self(batch, measure=True)
        for name, value in self.latest.items():
            if name == "train_loss" or self.epoch == self.current_epoch:
                self.history.setdefault(name, []).extend((self.current_epoch, value))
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
        scores = dict(zip(scores, across(self.trainer, scores.values(), "mean"), strict=True))
        for name, value in scores.items():
            if not (math.isfinite(value) and value < _DIVERGED_LOSS):
                raise RunFailed(
                    f"Training diverged in epoch {self.current_epoch}: {name} is {value:.3g}. "
                    f"Try a --model.lr below {self.recipe.lr}."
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
        Trained(
            schema=self.schema,
            settings=self.settings(self.data),
            root=self.trainer.default_root_dir,
            seed=self.seed,
            epoch=self.epoch,
            thresholds=self.thresholds(),
            calibration=self.calibration(),
            history=self.history,
        ).add_to(checkpoint)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        trained = Trained.read(checkpoint)
        self.seed, self.epoch, self.validation = trained.seed, trained.epoch, None
        self._saved_thresholds, self._calibrated = trained.thresholds, (None, trained.calibration)
        self.history = trained.history
        self._build(trained.schema)
