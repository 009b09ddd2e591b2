"""Choosing between the two kinds of features that `graph.structure` makes from the edges.

Landmark links mean nothing in other graphs, and in some tasks only let the network memorise nodes.
Degrees let it memorise communities in a way that breaks as soon as the graph grows. So
it learns from each kind alone, and validation picks the one to predict with.
"""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from gcn_lightning.graph.structure import DEGREE_COLUMNS
from gcn_lightning.sparse.matrix import SparseMatrix

# The same features come three times an epoch, and masking them costs as much as their product.
_made = WeakKeyDictionary[SparseMatrix, dict[bool, Tensor | SparseMatrix]]()


def choose_structure(
    x: Tensor | SparseMatrix, landmarks: int, use_landmarks: bool
) -> Tensor | SparseMatrix:
    """Zero the last `landmarks` columns, or else the degrees of nodes that have any."""
    if isinstance(x, Tensor) or x.values.requires_grad:
        return _masked(x, landmarks, use_landmarks)
    made = _made.setdefault(x, {})
    if use_landmarks not in made:
        made[use_landmarks] = _masked(x, landmarks, use_landmarks)
    return made[use_landmarks]


def _masked(x: Tensor | SparseMatrix, landmarks: int, use_landmarks: bool) -> Tensor | SparseMatrix:
    first = x.shape[1] - landmarks
    if isinstance(x, SparseMatrix):
        values, rows, columns = x.values, x.pattern.rows, x.pattern.indices
    else:
        values, columns = x, torch.arange(x.shape[1], device=x.device)
    unwanted = columns >= first
    if use_landmarks:
        if isinstance(x, SparseMatrix):
            sums = values.new_zeros(x.shape[0]).index_add_(0, rows, values * unwanted)
            linked = sums.index_select(0, rows) > 0
        else:
            linked = x[:, first:].any(1, keepdim=True)
        unwanted = linked & ~unwanted & (columns >= first - DEGREE_COLUMNS)
    values = values.masked_fill(unwanted, 0)
    return SparseMatrix(x.pattern, values) if isinstance(x, SparseMatrix) else values
