"""Scaling one numeric column, whatever its unit or tails."""

import numpy as np
from scipy.special import ndtr, ndtri

from gcn_lightning.graph.record import Encoding

# Evenly spaced on the normal scale, so that the tails keep their resolution.
_LEVELS = np.linspace(-3, 3, 33)


def fit_quantiles(values: np.ndarray) -> Encoding:
    """Map the column's quantiles to those of a standard normal distribution.

    A column that is mostly zero keeps its zeros, and so stays sparse.
    """
    known = np.sort(values[np.isfinite(values)])
    if not len(known):
        return {"knots": [0.0], "levels": [0.0]}
    knots = np.unique(known[(ndtr(_LEVELS) * len(known)).astype(int)])
    knots = np.union1d(knots, known[[0, -1]])
    mostly_zero = np.count_nonzero(known) * 2 < len(known)
    if mostly_zero:
        knots = np.union1d(knots, [0])
    # Equal values share the middle of their ranks.
    ranks = (known.searchsorted(knots, "left") + known.searchsorted(knots, "right")) / 2
    levels = ndtri(ranks / len(known))
    if mostly_zero:
        levels -= levels[knots == 0]
    return {"knots": knots.tolist(), "levels": levels.tolist()}


def apply_quantiles(values: np.ndarray, fitted: Encoding) -> np.ndarray:
    """Values past the fitted range count as its ends, and gaps as typical."""
    scaled = np.interp(values, fitted["knots"], fitted["levels"]).astype(np.float32)
    scaled[np.isnan(values)] = 0
    return scaled
