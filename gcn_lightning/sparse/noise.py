"""All of a training step's randomness, drawn from a key instead of from global state."""

import math
from fractions import Fraction

import numpy as np
import torch
from torch import Tensor

_LEVELS = 1 << 16  # a dropout decision takes 16 random bits, or one at p = 0.5


class Noise:
    """Random masks that depend only on a key such as (seed, epoch), so a run can resume."""

    def __init__(self, key: tuple[int, ...], device: torch.device) -> None:
        self._device = device
        self._bits = np.random.SFC64(key)
        self.host = np.random.Generator(self._bits)  # for draws that stay on the host
        self._generator = None
        if device.type != "cpu":
            self._generator = torch.Generator(device).manual_seed(int(self._bits.random_raw()))

    def dropout_mask(self, shape: tuple[int, ...], p: float) -> Tensor:
        """Zero with probability p and 1 / (1 - p) elsewhere, so that the mean is one."""
        if self._generator is not None:
            mask = torch.empty(shape, device=self._device)
            return mask.bernoulli_(1 - p, generator=self._generator).div_(1 - p)
        # Raw bits are about ten times cheaper than torch's Bernoulli draws on a CPU.
        size = math.prod(shape)
        kept: np.ndarray
        if p == 0.5:
            kept = np.unpackbits(self._bits.random_raw((size + 63) // 64).view(np.uint8))
        else:
            kept = self._bits.random_raw((size + 3) // 4).view(np.uint16) >= int(p * _LEVELS)
        return torch.from_numpy((kept[:size] * np.float32(1 / (1 - p))).reshape(shape))

    def happens(self, p: float) -> bool:
        return bool(self._bits.random_raw() < p * 2**64)

    def subset(self, size: int, share: float) -> Tensor:
        """Exactly floor(share * size) distinct numbers below `size`."""
        count = int(Fraction(str(share)) * size)  # in floats, 0.29 * 100 falls short of 29
        if self._generator is not None:
            return torch.randperm(size, device=self._device, generator=self._generator)[:count]
        return torch.from_numpy(self.host.choice(size, count, replace=False, shuffle=False))
