"""The stated limits on a graph's size, checked before the work that would exceed them."""

from contextlib import suppress
from pathlib import Path

import psutil

from gcn_lightning.errors import require

LIMITS = {
    # Both directions of each edge, plus the self-loops, must fit 32-bit indices.
    "nodes": 200_000_000,
    "edges": 900_000_000,
    "features": 10_000_000,
    "columns": 20_000,
    "classes": 10_000,
}


def check_size(name: str, **counts: int) -> None:
    for what, count in counts.items():
        limit = LIMITS[what]
        require(count <= limit, f"{name} has {count:,} {what}; the limit is {limit:,}.")


def check_memory(what: str, needed: float, remedy: str, available: int | None = None) -> None:
    """Refuse work whose need, in bytes, exceeds all the memory that there is."""
    available = available or host_memory()
    require(
        needed <= available,
        f"{what} would need about {needed / 1e9:,.1f} GB of memory, and there is "
        f"{available / 1e9:,.1f} GB. {remedy}",
    )


def host_memory() -> int:
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # a container's limit, where there is one
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total
