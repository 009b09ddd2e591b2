"""Fit, evaluate and predict. The commands and the Python functions all come here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import lightning
import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from torch import Tensor

from gcn_lightning.errors import InputError, first_line, require
from gcn_lightning.graph.limits import check_memory
from gcn_lightning.graph.schema import Schema
from gcn_lightning.inference.evaluation import Evaluation, evaluate
from gcn_lightning.runs import text
from gcn_lightning.runs.folders import claim_folders
from gcn_lightning.runs.settings import Settings
from gcn_lightning.sparse.large import recycling
from gcn_lightning.training.checkpoint import SafeCheckpointIO, can_resume
from gcn_lightning.training.progress import BatchedTensorBoardLogger, EpochBar
from gcn_lightning.training.resources import reusing_memory, threads_for
from gcn_lightning.training.saving import Checkpoints


class Fitted(NamedTuple):
    best_epoch: int
    epochs: int
    validation: Evaluation
    checkpoint_path: Path | None


class Run:
    """The model and data that `settings` describe. `say` is given the messages for the user."""

    def __init__(self, settings: Settings, say: Callable[[str], object] = print) -> None:
        self.settings, self.say = settings, say
        self.module, self.data = settings.model, settings.datamodule
        if settings.checkpoint is not None:
            self._load(settings.checkpoint)

    def _load(self, checkpoint: dict[str, Any]) -> None:
        self.module.on_load_checkpoint(checkpoint)
        try:
            self.module.load_state_dict(checkpoint.get("state_dict", {}))
        except RuntimeError as error:
            raise InputError(
                "The checkpoint's weights do not fit the network that these settings describe. "
                "Leave out the --config or --model flags that change its shape."
            ) from error
        self.data.follow(self.module.schema, training=self.settings.verb == "fit")

    def fit(self) -> Fitted:
        """Train, and leave the module with the best epoch's weights."""
        settings, module, data = self.settings, self.module, self.data
        early_stopping = settings.config_init.early_stopping
        # Bad input must fail before a folder is made for it.
        early_stopping.choose_monitor(data, data.training_schema())
        if settings.accelerator == "cpu":
            remedy = "Lower --model.hidden_channels or --model.num_layers."
            check_memory("Training", module.recipe.least_bytes(data.graph), remedy)
        self.say(text.summary(data))
        resume_from = self._resume_from()
        trainer = self._fit_trainer()
        with self._resources():
            trainer.fit(module, datamodule=data, ckpt_path=resume_from)

        best = early_stopping.best
        if best is None or best.validation is None:
            raise InputError("No epoch was validated. Lower --trainer.check_val_every_n_epoch.")
        module.restore(best)
        saver = next((c for c in trainer.checkpoint_callbacks if isinstance(c, Checkpoints)), None)
        validation = evaluate(module, data, best.validation, "val")
        chosen = "" if early_stopping.monitor == "none" else f", by {early_stopping.monitor}"
        self.say(f"Best epoch: {best.epoch} of 0-{trainer.current_epoch - 1}{chosen}")
        self.say(text.scores(validation, classes=False))
        path = saver.best_path if saver else None
        if path:
            self.say(f"Saved {path}")
        return Fitted(best.epoch, trainer.current_epoch, validation, path)

    def evaluate(self, role: Literal["val", "test"]) -> Evaluation:
        trainer = self._plain_trainer()
        method = trainer.validate if role == "val" else trainer.test
        with self._resources():
            method(self.module, datamodule=self.data, verbose=False)
        assert self.module.evaluated is not None
        return evaluate(self.module, self.data, self.module.evaluated, role)

    def logits(self) -> Tensor:
        """[nodes, classes], in the graph's order."""
        with self._resources():
            batches: Any = self._plain_trainer().predict(self.module, datamodule=self.data)
        return torch.cat(batches)

    def checkpoint(self) -> dict[str, Any]:
        """The model as it stands, in the form of best.ckpt."""
        if self.settings.verb != "fit" and self.settings.checkpoint is not None:
            return self.settings.checkpoint
        checkpoint = {
            "pytorch-lightning_version": lightning.__version__,
            "hyper_parameters": dict(self.module.hparams),
            "state_dict": self.module.state_dict(),
        }
        self.module.on_save_checkpoint(checkpoint)
        return checkpoint

    @contextmanager
    def _resources(self) -> Iterator[None]:
        with reusing_memory(), recycling(), threads_for(self.module.recipe.work(self.data.graph)):
            yield

    def _resume_from(self) -> Path | None:
        checkpoint, path = self.settings.checkpoint, self.settings.checkpoint_path
        if checkpoint is None:
            return None
        if not can_resume(checkpoint):
            self.say(f"Starting a new run from the weights in {path}.")
            return None
        require(
            self.module.schema.same_nodes(Schema.of(self.data.graph, self.data.split)),
            f"The training or validation nodes have changed since {path} was saved, so it cannot "
            "be resumed. --ckpt_path best starts a new run from the best weights.",
        )
        done, most = checkpoint["epoch"], self.settings.config.trainer.max_epochs
        require(
            most in (None, -1) or most >= done,
            f"{path} is already past --trainer.max_epochs {most}.",
        )
        self.say(f"Resuming from {path}.")
        return path

    def _fit_trainer(self) -> Trainer:
        options = self.settings.config_init.trainer
        early_stopping = self.settings.config_init.early_stopping
        callbacks: list[Callback] = [early_stopping]
        if options.enable_progress_bar is not False:
            callbacks.append(EpochBar())
        logs = options.logger in (None, True) and not options.fast_dev_run
        saves = options.enable_checkpointing is not False and not options.fast_dev_run
        logger = options.logger or False
        if logs or saves:
            self._plain_trainer()  # as must a bad Trainer option
            folders = claim_folders(self.settings.root)
            (folders.logs / "config.yaml").write_text(self.settings.as_yaml(), encoding="utf-8")
            if logs:
                logger = BatchedTensorBoardLogger(str(folders.root), folders.version)
            if saves:
                callbacks.append(Checkpoints(folders.checkpoints, early_stopping))
        return self._trainer(callbacks, logger=logger, enable_checkpointing=saves)

    def _plain_trainer(self) -> Trainer:
        return self._trainer(
            [], logger=False, enable_checkpointing=False, enable_progress_bar=False
        )

    def _trainer(self, callbacks: list[Callback], **changes: Any) -> Trainer:
        options = dict(self.settings.config_init.trainer.items(branches=False)) | changes
        options["callbacks"] = _as_list(options["callbacks"]) + callbacks
        options["plugins"] = [*_as_list(options["plugins"]), SafeCheckpointIO()]
        options["default_root_dir"] = self.settings.root.absolute()
        if options["devices"] == "auto":  # to Lightning, that is every GPU
            options["devices"] = 1
        options["accelerator"] = self.settings.accelerator
        try:
            return Trainer(**options)
        except (MisconfigurationException, ValueError) as error:
            raise InputError(f"--trainer: {first_line(error)}") from error


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]
