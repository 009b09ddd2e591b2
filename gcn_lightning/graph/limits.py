"""The stated limits on a graph's size, checked before the work that would exceed them."""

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
