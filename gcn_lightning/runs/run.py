"""Fit, evaluate and predict. The commands and the Python functions all come here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import lightning
from lightning.pytorch import Callback, Trainer

from gcn_lightning.errors import InputError, require
from gcn_lightning.graph.schema import Schema
from gcn_lightning.inference.evaluation import Evaluation, evaluate
from gcn_lightning.inference.explanation import Explanation, explain
from gcn_lightning.progress import progress_shown
from gcn_lightning.runs import text
from gcn_lightning.runs.board import add_summaries
from gcn_lightning.runs.folders import RunFolders, claim_folders
from gcn_lightning.runs.settings import Settings
from gcn_lightning.runs.trainers import (
    build_trainer,
    checked_trainer,
    minding_others,
    single_trainer,
)
from gcn_lightning.sparse.large import recycling
from gcn_lightning.training.checkpoint import can_resume
from gcn_lightning.training.memory import check_fit
from gcn_lightning.training.module import Inferred
from gcn_lightning.training.progress import BatchedTensorBoardLogger, EpochBar
from gcn_lightning.training.resources import reusing_memory, threads_for
from gcn_lightning.training.saving import Checkpoints

Result = TypeVar("Result")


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
        #: False in all but the first process of a fit.
        self.leads = True
        self._shows_progress = settings.config.trainer.enable_progress_bar is not False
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
        checked = checked_trainer(settings)
        self.leads = checked.is_global_zero
        if not self.leads:
            self.say, self._shows_progress = lambda _: None, False
        with progress_shown(self._shows_progress):
            early_stopping.choose_monitor(data, data.training_schema())
        recipe = module.recipe
        data.require_divisible(recipe.hops, checked.world_size)
        check_fit(recipe, data.graph, data.split, data.sampling(recipe.hops), checked)
        self.say(text.summary(data))
        resume_from = self._resume_from()
        trainer = self._fit_trainer()
        with self._resources(), minding_others(trainer):
            trainer.fit(module, datamodule=data, ckpt_path=resume_from)

        best = early_stopping.best
        if best is None or best.validation is None:
            raise InputError(
                "The fit ended before its first validation. Raise its --trainer limits, or lower "
                "--trainer.check_val_every_n_epoch."
            )
        module.restore(best)
        if isinstance(trainer.logger, BatchedTensorBoardLogger):
            with self._resources():
                add_summaries(trainer.logger.experiment, module, data, best.validation)
        saver = next((c for c in trainer.checkpoint_callbacks if isinstance(c, Checkpoints)), None)
        validation = evaluate(module, data, best.validation, "val")
        chosen = "" if early_stopping.monitor == "none" else f", by {early_stopping.monitor}"
        self.say(f"Best epoch: {best.epoch} of 0-{trainer.current_epoch - 1}{chosen}")
        self.say(text.scores(validation, classes=False))
        path = saver.best_path if saver and self.leads else None
        if path:
            self.say(f"Saved {path}")
        return Fitted(best.epoch, trainer.current_epoch, validation, path)

    def evaluate(self, role: Literal["val", "test"]) -> Evaluation:
        trainer = single_trainer(self.settings)
        method = trainer.validate if role == "val" else trainer.test
        with self._resources():
            method(self.module, datamodule=self.data, verbose=False)
        assert self.module.evaluated is not None
        return evaluate(self.module, self.data, self.module.evaluated, role)

    def infer(self, consumer: Callable[[Inferred], Result]) -> Result:
        """Hand the outputs for all nodes to `consumer`, which computes them as it reads them."""
        results: list[Result] = []  # kept from Lightning, which would copy them
        self.module.consumer = lambda inferred: results.append(consumer(inferred))
        try:
            with self._resources():
                single_trainer(self.settings).predict(self.module, datamodule=self.data)
        finally:
            self.module.consumer = None
        return results[0]

    def explain(self, node: object, top: int, class_name: object = None) -> Explanation:
        return explain(self.module, self.data, node, top, class_name)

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
        with progress_shown(self._shows_progress):
            work = self.module.recipe.work(self.data.graph)
            with reusing_memory(), recycling(), threads_for(work):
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
        """Of several processes only one writes, though all take part in each checkpoint."""
        options = self.settings.config_init.trainer
        early_stopping = self.settings.config_init.early_stopping
        callbacks: list[Callback] = [early_stopping]
        if self._shows_progress:
            callbacks.append(EpochBar())
        logs = options.logger in (None, True) and not options.fast_dev_run
        saves = options.enable_checkpointing is not False and not options.fast_dev_run
        logger = False if logs else options.logger or False
        folders = RunFolders(self.settings.root, 0)
        if self.leads and (logs or saves):
            folders = claim_folders(self.settings.root)
            (folders.logs / "config.yaml").write_text(self.settings.as_yaml(), encoding="utf-8")
            if logs:
                logger = BatchedTensorBoardLogger(str(folders.root), folders.version)
        if saves:
            callbacks.append(Checkpoints(folders.checkpoints, early_stopping))
        switches = {"enable_checkpointing": saves, "enable_progress_bar": self._shows_progress}
        return build_trainer(self.settings, callbacks, logger=logger, **switches)
