"""Silencing the notices that Lightning gives on every normal run."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Each of these is about Lightning's own code, or about a choice that the user made.
_WARNINGS = (
    ".*LeafSpec.*deprecated",
    "GPU available but not used",
    "The `srun` command is available",
)


@contextmanager
def quiet_lightning() -> Iterator[None]:
    loggers = [logging.getLogger(f"lightning.{name}") for name in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        for message in _WARNINGS:
            warnings.filterwarnings("ignore", message)
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
