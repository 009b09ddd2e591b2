"""Laying out and scaling a matrix of features."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import scipy.sparse as sp

from gcn_lightning.errors import require
from gcn_lightning.graph.limits import check_memory
from gcn_lightning.graph.record import Encoding, Features

Scaling = Literal["auto", "none", "row", "column"]

_SPARSE_BELOW = 0.25  # share of non-zeros; sparse products are still faster, but no smaller
_ROWS_IN_CACHE = 1 << 13
_FARTHEST = 10  # standard deviations; one wild value must not decide its neighbours' classes


def best_layout(x: Features) -> Features:
    """float32, as CSR or dense, whichever multiplies faster."""
    if _stored(x) < _SPARSE_BELOW * x.shape[0] * x.shape[1]:
        return sp.csr_array(x, dtype=np.float32)
    return np.ascontiguousarray(_dense(x), dtype=np.float32)


def side_by_side(blocks: Sequence[Features]) -> Features:
    """One matrix in the best layout, without ever making a sparse result dense."""
    rows, width = blocks[0].shape[0], sum(block.shape[1] for block in blocks)
    sparse = sum(map(_stored, blocks)) < _SPARSE_BELOW * rows * width
    needed = 16 * sum(map(_stored, blocks)) if sparse else 4 * rows * width
    check_memory("The features", needed, "Leave columns out with --data.exclude.")
    if sparse:
        return sp.hstack([sp.csc_array(block) for block in blocks], "csc", np.float32).tocsr()
    x = np.empty((rows, width), np.float32)
    for start in range(0, rows, _ROWS_IN_CACHE):
        part = slice(start, start + _ROWS_IN_CACHE)
        np.concatenate([_dense(block[part]) for block in blocks], 1, out=x[part])
    return x


def unit_rows(x: sp.csr_array) -> sp.csr_array:
    """Scale each row that has values to length one, in place."""
    x.data /= np.repeat(np.sqrt(x.power(2).sum(1)), np.diff(x.indptr))
    return x


def _stored(x: Features) -> int:
    return x.nnz if sp.issparse(x) else int(np.count_nonzero(x))


def _dense(x: Features) -> np.ndarray:
    return x.toarray() if sp.issparse(x) else x


def fit_scaling(x: Features, scaling: Scaling) -> Encoding:
    """`auto` leaves values from 0 to 1 alone, and scales any others column by column."""
    values = x.data if sp.issparse(x) else x
    if scaling == "auto":
        scaling = "column" if ((values < 0) | (values > 1)).any() else "none"
    encoding: Encoding = {"width": x.shape[1], "scaling": scaling}
    if scaling == "column" and sp.issparse(x):
        # By the root mean square of the stored values. Centring would fill the zeros in.
        squares = np.square(_finite(values), dtype=np.float64)
        stored = np.maximum(np.bincount(x.indices, minlength=x.shape[1]), 1)
        encoding["spread"] = np.sqrt(np.bincount(x.indices, squares, x.shape[1]) / stored).tolist()
    elif scaling == "column":
        known = np.isfinite(x)
        count = np.maximum(known.sum(0), 1)
        mean = x.sum(0, np.float64, where=known) / count
        squares = np.square(x - mean.astype(x.dtype)).sum(0, np.float64, where=known)
        encoding |= {"mean": mean.tolist(), "spread": np.sqrt(squares / count).tolist()}
    return encoding


def apply_scaling(name: str, x: Features, encoding: Encoding) -> Features:
    """Gaps and infinities become zero, which after centring is the column's mean."""
    require(
        x.shape[1] == encoding["width"],
        f"{name} has {x.shape[1]:,} features; the model was trained on {encoding['width']:,}.",
    )
    if "mean" in encoding:
        x = _dense(x) - np.array(encoding["mean"], np.float32)
    sparse = sp.issparse(x)
    values = _finite(x.data if sparse else x)
    if encoding["scaling"] == "column":
        factor = _reciprocal(np.array(encoding["spread"], np.float32))
        values *= factor[x.indices] if sparse else factor
        values.clip(-_FARTHEST, _FARTHEST, out=values)
    x = sp.csr_array((values, x.indices, x.indptr), shape=x.shape) if sparse else values
    if encoding["scaling"] == "row":
        require(
            (values >= 0).all(),
            f"{name} has negative features, and --data.feature_scaling row is for word counts. "
            "Use --data.feature_scaling auto.",
        )
        factor = _reciprocal(x.sum(1))
        stored = x.data if sparse else x
        stored *= np.repeat(factor, np.diff(x.indptr)) if sparse else factor[:, None]
    return x


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, 0)


def _reciprocal(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 1e-30)
