"""One fit that leaves no files."""

import time
from collections.abc import Mapping
from typing import Any, Literal

from gcn_lightning.runs.run import Run
from gcn_lightning.runs.settings import Settings
from gcn_lightning.runs.text import SCORE_TITLES
from gcn_lightning.runs.trainers import BARE

Record = dict[str, Any]

NO_FILES = {f"trainer.{name}": value for name, value in BARE.items()}


def run_trial(
    settings: Settings, changes: Mapping[str, Any], role: Literal["val", "test"]
) -> Record:
    """Fit with these flags changed, and score the best epoch on the nodes of `role`."""
    started = time.perf_counter()
    run = Run(settings.changed(NO_FILES | dict(changes)), say=lambda _: None)
    fitted = run.fit()
    evaluation = fitted.validation if role == "val" else run.evaluate(role)
    return {
        "seed": run.settings.config.seed_everything,
        **{name: evaluation[name] for name in ("dataset", "split", "split_seed", "nodes")},
        **{name: evaluation[name] for name in SCORE_TITLES if name in evaluation},
        "monitor": run.settings.config_init.early_stopping.monitor,
        "best_epoch": fitted.best_epoch,
        "epochs": fitted.epochs,
        "seconds": time.perf_counter() - started,
    }


def headline(record: Record) -> str:
    """The score that says most about this kind of task."""
    if "micro_f1" in record:
        return "micro_f1"
    watched = record["monitor"].removeprefix("val_")
    return watched if watched in record and watched != "loss" else "accuracy"
