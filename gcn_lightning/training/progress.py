"""The progress bar and the TensorBoard log. Both go by the clock, not by the epoch."""

import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams
from tqdm import tqdm

from gcn_lightning.progress import progress_bar
from gcn_lightning.training.module import GCNModule

_SECONDS_BETWEEN_FLUSHES = 2.0


class EpochBar(ProgressBar):
    """One bar for the whole fit, where Lightning's draws two for every epoch."""

    _bar: tqdm | None = None

    def on_train_start(self, trainer: Trainer, module: GCNModule) -> None:  # type: ignore[override]
        total = None if trainer.max_epochs == -1 else trainer.max_epochs
        self._bar = progress_bar("Training", "epoch", total, trainer.current_epoch)
        self._bar.miniters = 0  # or it would wait for an epoch before it showed a step

    def on_train_batch_end(self, trainer: Trainer, module: GCNModule, *given: Any) -> None:  # type: ignore[override]
        if trainer.num_training_batches > 1:
            self._show(module, 0, f"step {given[-1] + 1}/{trainer.num_training_batches} ")

    def on_train_epoch_end(self, trainer: Trainer, module: GCNModule) -> None:  # type: ignore[override]
        self._show(module, 1)

    def _show(self, module: GCNModule, epochs: int, step: str = "") -> None:
        assert self._bar is not None
        scores = " ".join(f"{name}={value:.3f}" for name, value in module.latest.items())
        self._bar.set_postfix_str(step + scores, refresh=False)
        self._bar.update(epochs)

    def on_train_end(self, *_: Any) -> None:
        if self._bar is not None:
            self._bar.close()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()


class BatchedTensorBoardLogger(TensorBoardLogger):
    """Writes one event per epoch, and many events at a time."""

    def __init__(self, save_dir: str, version: int) -> None:
        super().__init__(save_dir, version=version)
        self._pending: list[tuple[Mapping[str, float], int | None, float]] = []
        self._due = time.monotonic() + _SECONDS_BETWEEN_FLUSHES

    @cached_property
    def experiment(self) -> SummaryWriter:
        """The base class gives a dummy wherever a variable such as RANK is set, fit or no fit."""
        return SummaryWriter(self.log_dir, max_queue=100_000)

    @property
    def _events(self) -> Any:
        return self.experiment.file_writer

    def log_hyperparams(self, params: Any, metrics: Any = None, step: int | None = None) -> None:
        flat = {
            f"{section}.{name}": value if isinstance(value, int | float) else str(value)
            for section, values in params.items()
            for name, value in values.items()
        }
        # Only names the curves to show beside the settings; the base class would add a point.
        for summary in hparams(flat, dict.fromkeys(["val_loss", "val_accuracy"], 0)):
            self._events.add_summary(summary)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self._pending.append((metrics, step, time.time()))
        self.save()

    def save(self) -> None:
        if time.monotonic() >= self._due:
            self._flush()

    def finalize(self, status: str) -> None:
        self._flush()
        self.experiment.close()

    def _flush(self) -> None:
        for metrics, step, when in self._pending:
            values = [Summary.Value(tag=tag, simple_value=value) for tag, value in metrics.items()]
            self._events.add_summary(Summary(value=values), step, when)
        self._pending.clear()
        self.experiment.flush()
        self._due = time.monotonic() + _SECONDS_BETWEEN_FLUSHES
