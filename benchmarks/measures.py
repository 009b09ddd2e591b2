"""One timing of gcn or of a peer. Each runs in a process of its own, for a true peak memory."""

import contextlib
import gc
import logging
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from peers import Loop

import gcn_lightning as gcn
from gcn_lightning.cli.main import main
from gcn_lightning.runs.settings import Settings

_SECONDS = 2  # of epochs in one timing, and at least two epochs
_WARM_UP = 2  # epochs; the first two may compile, or fill a cache


class Timing(NamedTuple):
    seconds: float
    gigabytes: float


def isolated(measure, threads, *args):
    """Forked, so that all share one set of imports. The parent must never start OpenMP or CUDA."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(_in_child, measure, threads, *args).result()


def _in_child(measure, threads, *args):
    gc.freeze()
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    if threads:
        torch.set_num_threads(threads)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), open("log", "w") as log:  # noqa: SIM117
        with contextlib.redirect_stdout(log), contextlib.redirect_stderr(log):
            seconds = measure(*args)
    if torch.cuda.is_initialized():
        return Timing(seconds, torch.cuda.max_memory_allocated() / 1e9)
    return Timing(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)


class Clock(Callback):
    """The mean time between ticks, so that timed checkpoints and flushes count."""

    ticks: list[float] = []  # noqa: RUF012  (the command builds its own instance)

    def tick(self):
        self.ticks.append(time.perf_counter())
        timed = self.ticks[_WARM_UP:]
        return len(timed) > 2 and timed[-1] - timed[0] > _SECONDS

    def on_train_epoch_start(self, trainer, module):
        trainer.should_stop = self.tick()

    def mean(self):
        timed = self.ticks[_WARM_UP:]
        return (timed[-1] - timed[0]) / (len(timed) - 1)

    def time(self, step):
        while not self.tick():
            step()
        return self.mean()


def _loop(peer, flags):
    settings = Settings("fit", flags)
    return Loop(peer, settings.model.recipe, settings.datamodule, settings.accelerator)


def epoch(peer, flags):
    if peer is not None:
        return Clock().time(_loop(peer, flags).epoch)
    endless = ["--trainer.max_epochs=1000000", "--early_stopping.patience=1000000"]
    assert main(["fit", *flags, *endless, "--trainer.callbacks=measures.Clock"]) == 0
    return Clock().mean()


def python_epoch(peer, flags):
    """gcn's epoch through `gcn.fit`."""
    if peer is not None:
        return epoch(peer, flags)
    Path("flags.yaml").write_text(Settings("fit", flags).as_yaml())
    gcn.fit(config="flags.yaml", max_epochs=10**6, patience=10**6, callbacks=[Clock()])
    return Clock().mean()


class Idle(LightningModule):
    """One weight and no data."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))

    def training_step(self, batch):
        return self.weight.sum()

    def validation_step(self, batch):
        pass

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), fused=True)


def idle_epoch(peer, flags):
    """The least that any Trainer's epoch costs, with no log, progress bar or checkpoint."""
    off = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    Trainer(accelerator="cpu", max_epochs=-1, callbacks=[Clock()], **off).fit(Idle(), [0], [0])
    return Clock().mean()


def prediction(peer, flags):
    """gcn's time includes its table of results; a peer's ends with the logits."""
    if peer is not None:
        loop = _loop(peer, flags)
        return Clock().time(lambda: loop.forward().cpu())
    command("-m", "gcn_lightning", "fit", *flags, "--trainer.max_epochs=1")
    return Clock().time(gcn.load("best").predict)


def command(*args):
    started = time.perf_counter()
    subprocess.run([sys.executable, *args], check=True, capture_output=True, env=os.environ)
    return time.perf_counter() - started


def seeds(peer, flags, count):
    """A peer's seeds are all alike, so two are timed and scaled up, without its imports."""
    if peer is None:
        return command("-m", "gcn_lightning", "benchmark", *flags, f"--seeds={count}")
    seconds = 0
    for _ in range(2):
        loop, started = _loop(peer, flags), time.perf_counter()
        for _ in range(Settings("fit", flags).config.trainer.max_epochs):
            loop.epoch()
        seconds += time.perf_counter() - started
    return seconds / 2 * count


def process(peer, flags):
    if peer is None:
        return command("-m", "gcn_lightning", "fit", *flags)
    return command("-c", "import lightning.pytorch.cli")
