"""Integrated gradients (Sundararajan et al. 2017), with as many steps as the path needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

#: From a share of the input, the output there and its gradient by that share, split into parts.
Slope = Callable[[float], tuple[float, np.ndarray]]

_TOLERANCE = 0.02  # of the parts' sizes
_MOST_PIECES = 64


class _Piece(NamedTuple):
    """A stretch of the path, with the outputs at its start, middle and end."""

    start: float
    end: float
    outputs: tuple[float, float, float]
    parts: np.ndarray

    @property
    def error(self) -> float:
        """The parts should sum to the output's change."""
        return abs(self.outputs[2] - self.outputs[0] - float(self.parts.sum()))


def integrated(slope: Slope) -> np.ndarray:
    """Each part's integral from share 0 to 1.

    Even steps would miss most of it behind a LayerNorm, which is steep near zero. So the piece
    with the largest error is halved until little is left.
    """

    def piece(start: float, end: float, before: float, after: float) -> _Piece:
        middle, parts = slope((start + end) / 2)
        return _Piece(start, end, (before, middle, after), parts * (end - start))

    first, middle, last = (slope(share)[0] for share in (0, 0.5, 1))
    pieces = [piece(0, 0.5, first, middle), piece(0.5, 1, middle, last)]
    while True:
        total = np.sum([each.parts for each in pieces], 0)
        error = sum(each.error for each in pieces)
        if error <= _TOLERANCE * np.abs(total).sum() + 1e-4 or len(pieces) == _MOST_PIECES:
            return total
        pieces.sort(key=lambda each: each.error)
        start, end, (before, middle, after), _ = pieces.pop()
        half = (start + end) / 2
        pieces += [piece(start, half, before, middle), piece(half, end, middle, after)]
