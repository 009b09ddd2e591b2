"""The options of the one network."""

from dataclasses import dataclass
from typing import Literal

from gcn_lightning.errors import require_range

PairNormMode = Literal["PN", "PN-SI", "PN-SCS"]


@dataclass(frozen=True)
class Architecture:
    """The network's shape. The defaults are the recipe for users' own graphs.

    Args:
        num_layers: Number of graph convolutions.
        hidden_channels: Width of the hidden layers.
        dropout: Share of hidden values dropped in training.
        input_dropout: Share of input values dropped in training.
        residual: `none` is the plain GCN. `previous` adds each layer's input to its output, and
            puts a linear layer before and after the convolutions.
        self_weights: Give a node's own values a weight matrix apart from its neighbours'.
        norm: Normalisation of each hidden convolution's output.
        pair_norm: Where PairNorm applies: to the input features, the hidden layers, or both.
        pair_norm_mode: PairNorm's variant in hidden layers. The input always gets PN.
        pair_norm_scale: PairNorm's scale s.
        bias: Add a bias in each layer.
    """

    num_layers: int = 2
    hidden_channels: int = 64
    dropout: float = 0.5
    input_dropout: float = 0.0
    residual: Literal["none", "previous"] = "previous"
    self_weights: bool = True
    norm: Literal["none", "layer"] = "layer"
    pair_norm: Literal["none", "input", "hidden", "both"] = "none"
    pair_norm_mode: PairNormMode = "PN"
    pair_norm_scale: float = 1.0
    bias: bool = True

    def __post_init__(self) -> None:
        require_range("model.num_layers", self.num_layers, 1, 10_000)
        require_range("model.hidden_channels", self.hidden_channels, 1, 100_000)
        require_range("model.dropout", self.dropout, 0, 1)
        require_range("model.input_dropout", self.input_dropout, 0, 1)
        require_range("model.pair_norm_scale", self.pair_norm_scale, 1e-6)

    @property
    def hops(self) -> int:
        """How far from a node the network reads."""
        return self.num_layers

    @property
    def takes_statistics(self) -> bool:
        """Whether a hidden layer reads all nodes, and not only a neighbourhood."""
        return self.pair_norm in ("hidden", "both")
