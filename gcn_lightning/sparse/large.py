"""Memory for results too large for the C library to recycle."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

LARGE = 1 << 23  # values; glibc maps each block of 32 MB or more afresh
BLOCK = 1 << 20  # values worked on at a time, which stay in the cache
LAYER_ROWS = 1 << 14  # nodes at a time, in a pass layer by layer

_local = threading.local()  # `spare` lists the unused buffers, while `recycling`


def is_large(rows: int, width: int, like: Tensor) -> bool:
    return like.is_cpu and rows * width >= LARGE


@contextmanager
def recycling() -> Iterator[None]:
    """Filling fresh memory costs five times as much as refilling old, and every epoch is alike."""
    _local.spare = []
    try:
        yield
    finally:
        del _local.spare


def release() -> None:
    """Free the spare buffers, before work of other sizes."""
    getattr(_local, "spare", []).clear()


def empty(rows: int, width: int, like: Tensor) -> Tensor:
    if is_large(rows, width, like):
        return large_empty(rows, width, like)
    return like.new_empty(rows, width)


def large_empty(rows: int, width: int, like: Tensor) -> Tensor:
    size, spare = rows * width * like.element_size(), getattr(_local, "spare", [])
    fitting = [i for i, buffer in enumerate(spare) if size <= len(buffer) <= 2 * size]
    # With room for the next hop's few more rows. Untouched pages cost nothing.
    buffer = spare.pop(fitting[-1]) if fitting else np.empty(size + size // 2, np.uint8)
    lent = buffer[:size]
    # The tensor's storage holds `lent`, however many views and graphs share it.
    weakref.finalize(lent, _give_back, buffer)
    return torch.from_numpy(lent).view(like.dtype).view(rows, width).detach()


def _give_back(buffer: np.ndarray) -> None:
    getattr(_local, "spare", []).append(buffer)
