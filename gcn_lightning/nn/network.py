"""The one network."""

from collections.abc import Sequence

from torch import Tensor, nn

from gcn_lightning.nn.architecture import Architecture
from gcn_lightning.nn.conv import GraphConv, Input, Linear
from gcn_lightning.nn.dropout import feature_dropout, relu_dropout_
from gcn_lightning.nn.pair_norm import InputPairNorm, PairNorm
from gcn_lightning.sparse.matrix import SparseMatrix
from gcn_lightning.sparse.noise import Noise


class HiddenLayer(nn.Module):
    """A convolution and its normalisations: everything up to the ReLU."""

    def __init__(self, in_channels: int, options: Architecture) -> None:
        super().__init__()
        width = options.hidden_channels
        self.conv = GraphConv(in_channels, width, options.bias, options.self_weights)
        self.norm = nn.LayerNorm(width) if options.norm == "layer" else None
        self.pair_norm = None
        if options.pair_norm in ("hidden", "both"):
            self.pair_norm = PairNorm(width, options.pair_norm_scale, options.pair_norm_mode)

    def forward(self, h: Input, adjacency: SparseMatrix, measure: bool) -> Tensor:
        out = self.conv(h, adjacency)
        if self.norm is not None:
            out = self.norm(out)
        return out if self.pair_norm is None else self.pair_norm(out, measure)


class Network(nn.Module):
    """A GCN, plain or with residual links between a first and a last linear layer."""

    def __init__(self, in_channels: int, out_channels: int, options: Architecture) -> None:
        super().__init__()
        self.options = options
        width = options.hidden_channels
        self.input_norm = None
        if options.pair_norm in ("input", "both"):
            self.input_norm = InputPairNorm(in_channels, options.pair_norm_scale)
        if options.residual == "none":
            widths = [in_channels] + [width] * (options.num_layers - 1)
            self.project = None
            output: Linear = GraphConv(widths[-1], out_channels, options.bias, options.self_weights)
        else:
            widths = [width] * (options.num_layers + 1)
            self.project = Linear(in_channels, width, options.bias)
            output = Linear(width, out_channels, options.bias)
        self.layers = nn.ModuleList(HiddenLayer(inputs, options) for inputs in widths[:-1])
        self.output = output

    def forward(
        self,
        x: Tensor | SparseMatrix,
        adjacencies: Sequence[SparseMatrix],
        noise: Noise | None = None,
        measure: bool = False,
    ) -> Tensor:
        """[targets, classes] logits.

        Args:
            x: [nodes, features].
            adjacencies: One [outputs, inputs] operator per hop.
            noise: Turns dropout on.
            measure: Take statistics over these nodes, and keep them; otherwise use the kept ones.
        """
        options = self.options
        x = feature_dropout(x, options.input_dropout, noise)
        h: Input = x if self.input_norm is None else self.input_norm.normalise(x)
        if self.project is None:
            for layer, adjacency in zip(self.layers, adjacencies, strict=False):
                h = relu_dropout_(layer(h, adjacency, measure), options.dropout, noise)
            return self.output(h, adjacencies[-1])

        h = relu_dropout_(self.project(h), options.dropout, noise)
        for layer, adjacency in zip(self.layers, adjacencies, strict=True):
            update = relu_dropout_(layer(h, adjacency, measure), options.dropout, noise)
            h = h[: len(update)] + update
        return self.output(h)
