"""How a run uses the host's threads and memory."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_WORK_PER_THREAD = 10_000_000  # multiply-adds in a pass; with less, waking a thread costs more
# glibc's malloc.h
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@contextmanager
def threads_for(work: int) -> Iterator[None]:
    """No more of torch's threads than this many multiply-adds can keep busy."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(1, min(before, work // _WORK_PER_THREAD)))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """glibc hands freed memory back to the kernel, which must zero it again for the next epoch.

    Blocks past its largest threshold are left to `sparse.large`: on the heap they would fragment
    it. Other C libraries are left alone.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        # Where glibc's own adjustment ends up in any program that uses large arrays.
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
