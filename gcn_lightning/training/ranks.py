"""Keeping the processes of one fit in agreement. With one process, all of it costs nothing."""

from collections.abc import Iterable
from typing import Any, Literal

import torch
from lightning.pytorch import Trainer
from xxhash import xxh3_64_intdigest

from gcn_lightning.errors import require
from gcn_lightning.readers.source import PLACES
from gcn_lightning.training.datamodule import GraphDataModule


def across(trainer: Trainer, values: Iterable[float], how: Literal["mean", "max"]) -> list[float]:
    """The same result in every process, all of which must call this."""
    if trainer.world_size == 1:
        return list(values)
    own = torch.tensor(list(values), dtype=torch.float64, device=trainer.strategy.root_device)
    return trainer.strategy.reduce(own, reduce_op=how).tolist()


def require_same(
    trainer: Trainer, data: GraphDataModule, settings: dict[str, Any], seed: int
) -> None:
    """Processes that differ in any of these would train on without a sign of it."""
    graph, own_places = data.graph, dict.fromkeys([*PLACES, "cache"])
    parts: dict[str, list[Any]] = {
        "data": [graph.keys, graph.labels.y, data.split.roles, graph.edges.links.indptr],
        "settings": [repr(settings | {"data": settings["data"] | own_places}).encode()],
        "checkpoint": [repr((trainer.global_step, seed)).encode()],
    }
    # 52 bits are exact as floats.
    own = [sum(map(xxh3_64_intdigest, each)) % 2**52 for each in parts.values()]
    highest, lowest = across(trainer, own, "max"), across(trainer, (-v for v in own), "max")
    differing = [name for name, a, b in zip(parts, highest, lowest, strict=True) if a != -b]
    require(
        not differing,
        f"The processes of this fit differ in their {' and '.join(differing)}. Give every machine "
        "the same files and flags, and the same checkpoint to resume from.",
    )
