"""Labels and masks that arrive as arrays, from an .npz file or a PyG object."""

from collections.abc import Sequence

import numpy as np

from gcn_lightning.errors import require
from gcn_lightning.graph.labels import ClassName, Labels
from gcn_lightning.graph.limits import check_size
from gcn_lightning.graph.splits import roles_from_masks


def array_labels(
    name: str, y: np.ndarray | None, num_nodes: int, names: Sequence[ClassName] = ()
) -> Labels:
    """[N] values, where negative, NaN and empty mean unlabelled; or [N, C] flags."""
    if y is None:
        return Labels.none(num_nodes)
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    require(y.ndim in (1, 2), f"{name} has labels of shape {y.shape}; each node needs one row.")
    if y.ndim == 2:
        check_size(name, classes=y.shape[1])
        known = np.asarray((y >= 0).all(1))
        require(np.isin(y[known], (0, 1)).all(), f"{name} has a label matrix that is not 0 and 1.")
        flags = (y == 1) & known[:, None]
        classes = tuple(names if len(names) == y.shape[1] else range(y.shape[1]))
        if (flags.sum(1) > 1).any():
            return Labels(flags, known, classes)
        return Labels.single(np.where(flags.any(1), flags.argmax(1), -1), classes)

    if y.dtype.kind == "S":
        y = y.astype(str)
    known = y != "" if y.dtype.kind == "U" else y >= 0
    values, codes = np.unique(y[known], return_inverse=True)
    check_size(name, classes=len(values))
    if values.dtype.kind == "f" and (values == values.round()).all():
        values = values.astype(np.int64)
    named = values.dtype.kind in "iu" and (values < len(names)).all()
    positions = np.full(len(y), -1)
    positions[known] = codes
    return Labels.single(positions, [names[v] for v in values] if named else values.tolist())


def array_splits(
    name: str, masks: Sequence[np.ndarray | None], num_nodes: int
) -> np.ndarray | None:
    """[S, N] roles from the train, val and test masks, each [N], [S, N] or [N, S]."""
    if all(mask is None for mask in masks):
        return None
    rows = []
    for mask in masks:
        mask = np.zeros(num_nodes, bool) if mask is None else mask
        require(
            mask.ndim <= 2 and num_nodes in mask.shape and np.isin(mask, (0, 1)).all(),
            f"{name} has a mask that is not one true or false for each of its {num_nodes:,} nodes.",
        )
        rows.append(np.atleast_2d(mask if mask.shape[-1] == num_nodes else mask.T).astype(bool))
    counts = {len(row) for row in rows} - {1}
    require(len(counts) <= 1, f"{name} has different numbers of train, val and test masks.")
    return roles_from_masks(name, *np.broadcast_arrays(*rows))


def edge_ends(name: str, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends, from [2, E] positions."""
    require(
        pairs.ndim == 2 and len(pairs) == 2 and (pairs.dtype.kind in "iu" or not pairs.size),
        f"{name} has edges of shape {pairs.shape} and type {pairs.dtype}, not pairs of integers.",
    )
    return pairs[0], pairs[1]
