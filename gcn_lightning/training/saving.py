"""Writing best.ckpt and last.ckpt: by the clock, at the end, and on a signal."""

import signal
import threading
import time
from pathlib import Path
from types import FrameType

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint

from gcn_lightning.errors import Interrupted, RunFailed
from gcn_lightning.training.early_stopping import EarlyStopping
from gcn_lightning.training.module import GCNModule, Snapshot
from gcn_lightning.training.ranks import across

# Under twice this passes between two writes, unless one epoch is longer.
_SECONDS_BETWEEN_WRITES = 1.0


class Checkpoints(Checkpoint):
    """One write costs more than an epoch on Cora, so the best weights wait in memory.

    last.ckpt resumes the run. best.ckpt leaves out the optimiser's state. Every process takes
    part in a write, but only the first touches the files.
    """

    def __init__(self, folder: Path, early_stopping: EarlyStopping) -> None:
        self.best_path, self.last_path = folder / "best.ckpt", folder / "last.ckpt"
        self._early_stopping = early_stopping
        self._written_best: Snapshot | None = None
        self._written_step = -1
        self._due = 0.0
        self._signal: int | None = None

    def on_train_start(self, trainer: Trainer, module: GCNModule) -> None:  # type: ignore[override]
        # The Trainer puts the earlier handlers back when it ends.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, self._on_signal)
            signal.signal(signal.SIGTERM, self._on_signal)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        """The first signal lets the epoch finish and be saved; a second one does not wait."""
        if self._signal is not None:
            raise Interrupted(number)
        self._signal = number

    def on_train_epoch_end(self, trainer: Trainer, module: GCNModule) -> None:  # type: ignore[override]
        due = time.monotonic() >= self._due
        number, due = across(trainer, (self._signal or 0, due), "max")  # type: ignore[assignment]
        if number or due:
            self._write(trainer, module)
        if number:
            raise Interrupted(int(number))

    def on_fit_end(self, trainer: Trainer, module: GCNModule) -> None:  # type: ignore[override]
        self._written_best = None  # once more, for the whole of the learning curves
        self._write(trainer, module)
        if self._signal is not None:
            raise Interrupted(self._signal)

    def on_exception(self, trainer: Trainer, module: GCNModule, error: BaseException) -> None:  # type: ignore[override]
        if isinstance(error, RunFailed) and trainer.is_global_zero:
            self.best_path.unlink(missing_ok=True)

    def _write(self, trainer: Trainer, module: GCNModule) -> None:
        self._due = time.monotonic() + _SECONDS_BETWEEN_WRITES
        if trainer.global_step != self._written_step:
            trainer.save_checkpoint(self.last_path, weights_only=False)
            self._written_step = trainer.global_step
        best = self._early_stopping.best
        if best is not None and best is not self._written_best:
            with module.holding(best):
                trainer.save_checkpoint(self.best_path, weights_only=True)
            self._written_best = best
