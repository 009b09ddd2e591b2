"""Lightning's Trainer, for one process or for several."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch.distributed as dist
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from gcn_lightning.errors import InputError, RunFailed, first_line, require
from gcn_lightning.runs.settings import Settings
from gcn_lightning.training.checkpoint import SafeCheckpointIO

# For a process that falls silent, and for the slowest machine to load the graph. One that is
# killed closes its connections, and is missed at once.
_PATIENCE = timedelta(minutes=10)
BARE = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}

_joined = False  # the other processes end with a fit, and Lightning does not start them twice


def build_trainer(settings: Settings, callbacks: Sequence[Callback], **changes: Any) -> Trainer:
    options = dict(settings.config_init.trainer.items(branches=False))
    options["callbacks"] = [*_as_list(options["callbacks"]), *callbacks]
    options["plugins"] = [*_as_list(options["plugins"]), SafeCheckpointIO()]
    options["default_root_dir"] = settings.root.absolute()
    options["accelerator"] = settings.accelerator
    if options["devices"] == "auto":  # to Lightning, that is every GPU
        options["devices"] = 1
    if settings.distributed and options["strategy"] in ("auto", "ddp"):
        options["strategy"] = DDPStrategy(timeout=_PATIENCE)
    try:
        return Trainer(**options | changes)
    except (MisconfigurationException, ValueError) as error:
        raise InputError(f"--trainer: {first_line(error)}") from error


def single_trainer(settings: Settings) -> Trainer:
    """For evaluation: one process, and no files."""
    devices = settings.config.trainer.devices
    alone: dict[str, Any] = {}
    if settings.distributed:
        first = devices[:1] if isinstance(devices, list) else 1
        alone = {"devices": first, "num_nodes": 1, "strategy": "auto"}
    return build_trainer(settings, [], **BARE, **alone)


def checked_trainer(settings: Settings) -> Trainer:
    """Stands in for a fit's Trainer until the run has a folder, and finds what is wrong with it."""
    trainer = build_trainer(settings, [], **BARE)
    require(
        not settings.distributed or settings.config.trainer.strategy in ("auto", "ddp"),
        "Several processes train with --trainer.strategy ddp only.",
    )
    require(
        not (settings.distributed and _joined),
        "A script can run only one fit with several processes. Start another script for the next.",
    )
    if dist.is_torchelastic_launched():
        local, started = (int(os.environ[name]) for name in ("LOCAL_WORLD_SIZE", "WORLD_SIZE"))
        require(
            (trainer.num_devices, trainer.world_size) == (local, started),
            f"torchrun started {started} processes. Add --trainer.devices {local} "
            f"--trainer.num_nodes {started // local}.",
        )
    elif trainer.num_nodes > 1:
        cluster = trainer.strategy.cluster_environment  # type: ignore[attr-defined]
        require(
            cluster.creates_processes_externally or "MASTER_ADDR" in os.environ,
            "--trainer.num_nodes needs the command started with torchrun on every machine.",
        )
    return trainer


@contextmanager
def minding_others(trainer: Trainer) -> Iterator[None]:
    """gloo reports a lost process as a plain RuntimeError, from wherever it was waited for."""
    global _joined
    _joined |= trainer.world_size > 1
    try:
        yield
        if trainer.world_size > 1:
            dist.barrier()
            dist.destroy_process_group()
    except RuntimeError as error:
        lost = isinstance(error, dist.DistError) or "gloo" in str(error).lower()
        if trainer.world_size == 1 or not lost:
            raise
        raise RunFailed(
            "Another process of this fit was lost or cannot be reached. Resume with --ckpt_path "
            f"last. torch.distributed says: {first_line(error).split('] ', 1)[-1].split('. ')[0]}"
        ) from error


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]
