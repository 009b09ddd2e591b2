"""The one network."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from gcn_lightning.nn.architecture import Architecture
from gcn_lightning.nn.batch_norm import BatchNorm
from gcn_lightning.nn.conv import GraphConv, InitialResidualConv, Linear, Rows, top
from gcn_lightning.nn.dropout import (
    feature_dropout,
    node_dropout,
    rare_dropout,
    relu_dropout_,
)
from gcn_lightning.nn.landmarks import choose_structure
from gcn_lightning.nn.pair_norm import InputPairNorm, PairNorm
from gcn_lightning.nn.products import Operator
from gcn_lightning.sparse.layerwise import Hop, rowwise
from gcn_lightning.sparse.noise import Noise

_COMMON_SHARE = 0.1


class HiddenLayer(nn.Module):
    """A convolution and its normalisations: everything up to the ReLU. `depth` counts from 1."""

    def __init__(self, in_channels: int, depth: int, options: Architecture) -> None:
        super().__init__()
        width = options.hidden_channels
        self.conv: Linear
        if options.residual == "initial":
            share = math.log(1 + options.identity_decay / depth)
            self.conv = InitialResidualConv(width, options.init, options.initial_share, share)
        else:
            self.conv = _conv(in_channels, width, options)
        self.layer_norm = nn.LayerNorm(width) if options.norm == "layer" else None
        self.batch_norm = BatchNorm(width) if options.norm == "batch" else None
        self.pair_norm = None
        if options.pair_norm in ("hidden", "both"):
            self.pair_norm = PairNorm(width, options.pair_norm_scale, options.pair_norm_mode)

    def normalise(self, h: Rows, measure: bool, hop: Operator) -> Rows:
        """`hop` is the one that gave `h`."""
        if self.layer_norm is not None:
            h = rowwise(self.layer_norm, h)
        for norm in (self.batch_norm, self.pair_norm):
            if norm is None:
                continue
            if measure and isinstance(hop, Hop):
                variance, mean = torch.var_mean(h.whole(hop.outputs), 0, correction=0)
                norm.observe(mean, variance)
            h = rowwise(partial(norm, measure=measure and not isinstance(hop, Hop)), h)
        return h


def _conv(in_channels: int, out_channels: int, options: Architecture) -> GraphConv:
    return GraphConv(in_channels, out_channels, options.bias, options.init, options.self_weights)


class Network(nn.Module):
    """A GCN, plain or with residual links between a first and a last linear layer."""

    common: Tensor  # [features], one for those that many nodes have
    uses_landmarks: Tensor  # in evaluation

    def __init__(
        self, in_channels: int, out_channels: int, options: Architecture, landmarks: int = 0
    ) -> None:
        """The last `landmarks` features are links to landmarks, left out of half the steps."""
        super().__init__()
        self.options, self.landmarks = options, landmarks
        width = options.hidden_channels
        self.input_norm = None
        if options.pair_norm in ("input", "both"):
            self.input_norm = InputPairNorm(in_channels, options.pair_norm_scale)
        if options.residual == "none":
            widths = [in_channels] + [width] * (options.num_layers - 1)
            self.project = None
            output: Linear = _conv(widths[-1], out_channels, options)
        else:
            widths = [width] * (options.num_layers + 1)
            self.project = Linear(in_channels, width, options.bias, options.init)
            output = Linear(width, out_channels, options.bias, options.init)
            if options.residual == "previous" and options.num_layers:
                # Residual sums would start with wild logits, and take twice the epochs.
                nn.init.zeros_(output.weight)
        self.layers: Any = nn.ModuleList(
            HiddenLayer(inputs, depth, options) for depth, inputs in enumerate(widths[:-1], 1)
        )
        self.output = output
        self.register_buffer("common", torch.zeros(in_channels))
        self.register_buffer("uses_landmarks", torch.tensor(True))

    def measure_features(self, x: np.ndarray | sp.csr_array) -> None:
        """Take the input's statistics from the training graph, once."""
        if self.input_norm is not None:
            self.input_norm.measure(x)
        if not isinstance(x, np.ndarray):
            nodes = np.bincount(x.indices, minlength=x.shape[1])
            self.common.copy_(torch.from_numpy(nodes >= _COMMON_SHARE * x.shape[0]))

    def forward(
        self,
        x: Rows,
        adjacencies: Sequence[Operator],
        noise: Noise | None = None,
        measure: bool = False,
        watch: Callable[[Rows], object] = lambda _: None,
    ) -> Rows:
        """[outputs of the last hop, classes] logits. They are deferred if `x` is.

        Args:
            x: [nodes, features].
            adjacencies: One [outputs, inputs] operator per hop.
            noise: Turns dropout on.
            measure: Take statistics over these nodes, and keep them; otherwise use the kept ones.
            watch: Is shown each hidden layer's output, a first linear layer's included.
        """
        options, hops = self.options, iter(adjacencies)
        activate = partial(relu_dropout_, p=options.dropout, noise=noise)
        h = self._input(x, noise)
        if self.project is None:
            for depth, layer in enumerate(self.layers):
                own = list(islice(hops, 1 if depth else 1 + options.extra_hops))
                h = _smoothed(layer.conv(h, own[0], constant=h is x), own[1:])
                h = rowwise(activate, layer.normalise(h, measure, own[-1]))
                watch(h)
            return _smoothed(self.output(h, next(hops), constant=h is x), hops)

        h = _smoothed(self.project(h), islice(hops, options.extra_hops))
        first = h.relu() if options.residual == "initial" and noise else None  # without dropout
        h = rowwise(activate, h)
        first = h if options.residual == "initial" and not noise else first
        watch(h)
        for layer, hop in zip(self.layers, hops, strict=False):
            update = layer.conv(h, hop) if first is None else layer.conv(h, hop, first)
            update = rowwise(activate, layer.normalise(update, measure, hop))
            h = rowwise(_plus, update, h) if first is None else update
            watch(h)
        return _smoothed(self.output(h), hops)

    def _input(self, x: Rows, noise: Noise | None) -> Rows:
        options, norm = self.options, self.input_norm
        if self.landmarks:
            use = bool(self.uses_landmarks) if noise is None else noise.happens(0.5)
            x = rowwise(partial(choose_structure, landmarks=self.landmarks, use_landmarks=use), x)
        if norm is not None and options.dropout_centred and noise is not None:
            x, norm = norm(x if isinstance(x, Tensor) else x.dense, measure=False), None
        if options.input_dropout is None:
            x = rare_dropout(x, self.common, noise)
        else:
            x = feature_dropout(x, options.input_dropout, noise)
        x = node_dropout(x, options.node_dropout, noise)
        return x if norm is None else rowwise(norm.normalise, x)

    def later_convolutions(self) -> list[nn.Parameter]:
        """The parameters of every convolution that does not read the input features."""
        convs = [layer.conv for layer in self.layers]
        convs = [*convs, self.output][1:] if self.project is None else convs
        return [parameter for conv in convs for parameter in conv.parameters()]


def _plus(a: Tensor, b: Tensor) -> Tensor:
    """`b` may have more rows."""
    return a + top(b, len(a))


def _smoothed(h: Rows, adjacencies: Iterable[Operator]) -> Rows:
    """The mean of H, Â H, Â Â H and so on."""
    total, terms = h, 1
    for hop in adjacencies:
        if isinstance(hop, Hop):  # or the sum would hold on to every term
            h.whole(hop.inputs)
            total.whole(hop.inputs)
        h = hop @ h
        total, terms = rowwise(_plus, h, total), terms + 1
    return total if terms == 1 else rowwise(lambda rows: rows / terms, total)
