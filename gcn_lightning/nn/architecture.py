"""The options of the one network."""

from dataclasses import dataclass
from typing import Literal

from gcn_lightning.errors import require, require_range

PairNormMode = Literal["PN", "PN-SI", "PN-SCS"]
Init = Literal["glorot", "pygcn"]


@dataclass(frozen=True)
class Architecture:
    """The network's shape. The defaults are the recipe for users' own graphs.

    Args:
        num_layers: Number of graph convolutions.
        hidden_channels: Width of the hidden layers.
        dropout: Share of hidden values dropped in training.
        input_dropout: Share of input values dropped in training. By default, half the values of
            rare sparse features such as words, and none of the others.
        node_dropout: Share of nodes whose input is dropped whole in training.
        residual: `none` is the plain GCN. The others put a linear layer before and after the
            convolutions: `previous` adds each layer's input to its output, and `initial` mixes
            the first layer's output into every later one, as GCNII does.
        initial_share: With `initial`, the first layer's share of that mix (GCNII's alpha).
        identity_decay: With `initial`, layer l's weights have the share log(1 + this / l) and the
            identity has the rest (GCNII's lambda).
        self_weights: Give a node's own values a weight matrix apart from its neighbours'.
        norm: Normalisation of each hidden convolution's output.
        pair_norm: Where PairNorm applies: to the input features, the hidden layers, or both.
        pair_norm_mode: PairNorm's variant in hidden layers. The input always gets PN.
        pair_norm_scale: PairNorm's scale s.
        dropout_centred: Apply the input's PairNorm before its dropout. Sparse features then
            become dense, and slower.
        extra_hops: Replace the first layer's output by the mean of it and of this many
            propagations of it, as GRAND does.
        output_hops: The same for the logits.
        bias: Add a bias in each layer.
        init: `pygcn` draws weights and biases uniformly within 1 / sqrt(outputs).
    """

    num_layers: int = 3
    hidden_channels: int = 64
    dropout: float = 0.5
    input_dropout: float | None = None
    node_dropout: float = 0.0
    residual: Literal["none", "previous", "initial"] = "previous"
    initial_share: float = 0.1
    identity_decay: float = 0.5
    self_weights: bool = True
    norm: Literal["none", "layer", "batch"] = "layer"
    pair_norm: Literal["none", "input", "hidden", "both"] = "none"
    pair_norm_mode: PairNormMode = "PN"
    pair_norm_scale: float = 1.0
    dropout_centred: bool = False
    extra_hops: int = 0
    output_hops: int = 0
    bias: bool = True
    init: Init = "glorot"

    def __post_init__(self) -> None:
        propagates_anyway = self.residual != "none" and self.extra_hops + self.output_hops > 0
        require_range("model.num_layers", self.num_layers, 0 if propagates_anyway else 1, 10_000)
        require_range("model.hidden_channels", self.hidden_channels, 1, 100_000)
        for name in ("dropout", "input_dropout", "node_dropout", "initial_share"):
            require_range(f"model.{name}", getattr(self, name) or 0, 0, 1)
        require_range("model.identity_decay", self.identity_decay, 0)
        require_range("model.pair_norm_scale", self.pair_norm_scale, 1e-6)
        for name in ("extra_hops", "output_hops"):
            require_range(f"model.{name}", getattr(self, name), 0, 1000)
        require(
            not self.extra_hops or self.residual != "none" or self.num_layers > 1,
            "--model.extra_hops needs a hidden layer. Use --model.output_hops.",
        )

    @property
    def hops(self) -> int:
        """How far from a node the network reads."""
        return self.num_layers + self.extra_hops + self.output_hops

    @property
    def only_sums_input(self) -> bool:
        """Whether the first use of dense features is to sum each node's neighbours' as they are."""
        changed = self.input_dropout or self.node_dropout or self.pair_norm in ("input", "both")
        return self.residual == "none" and not self.self_weights and not changed

    @property
    def whole_hops(self) -> int:
        """How many of the first hops must reach every node, for statistics over all of them."""
        statistics = self.pair_norm in ("hidden", "both") or self.norm == "batch"
        if not statistics or self.num_layers == (self.residual == "none"):  # or no hidden layer
            return 0
        return self.hops - self.output_hops - (self.residual == "none")
