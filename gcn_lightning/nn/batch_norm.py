"""BatchNorm over the nodes of a graph."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class BatchNorm(nn.Module):
    """Keeps the exact statistics of the last evaluation that measured them, as PairNorm does.

    torch's running averages would lag behind the weights, and come from passes with dropout.
    """

    mean: Tensor
    variance: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("variance", torch.ones(channels))

    def observe(self, mean: Tensor, variance: Tensor) -> None:
        self.mean.copy_(mean)
        self.variance.copy_(variance)

    def forward(self, h: Tensor, measure: bool) -> Tensor:
        if not measure or len(h) == 1:  # a sampled batch of one node has no statistics
            return F.batch_norm(h, self.mean, self.variance, self.weight, self.bias)
        out = F.batch_norm(h, self.mean, self.variance, self.weight, self.bias, True, momentum=1)
        if not out.requires_grad:
            self.variance.mul_(1 - 1 / len(h))  # torch stores the unbiased one, and uses this
        return out
