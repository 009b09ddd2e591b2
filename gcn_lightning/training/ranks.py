"""Keeping the processes of one fit in agreement. With one process, all of it costs nothing."""

from collections.abc import Iterable
from typing import Literal

import torch
from lightning.pytorch import Trainer

from gcn_lightning.errors import require


def across(trainer: Trainer, values: Iterable[float], how: Literal["mean", "max"]) -> list[float]:
    """The same result in every process, all of which must call this."""
    if trainer.world_size == 1:
        return list(values)
    own = torch.tensor(list(values), dtype=torch.float64, device=trainer.strategy.root_device)
    return trainer.strategy.reduce(own, reduce_op=how).tolist()


def require_same(trainer: Trainer, digests: dict[str, int]) -> None:
    """Processes that differ in any of these would train on without a sign of it."""
    own = [digest % 2**52 for digest in digests.values()]  # exact as floats
    highest, lowest = across(trainer, own, "max"), across(trainer, (-v for v in own), "max")
    differing = [name for name, a, b in zip(digests, highest, lowest, strict=True) if a != -b]
    require(
        not differing,
        f"The processes of this fit differ in their {' and '.join(differing)}. Give every machine "
        "the same files and flags, and the same checkpoint to resume from.",
    )
