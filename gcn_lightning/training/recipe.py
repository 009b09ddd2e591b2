"""How a network is trained: the options, and the loss of one step."""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from gcn_lightning.errors import require_range
from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.schema import Schema
from gcn_lightning.loaders.batch import Batch
from gcn_lightning.nn.architecture import Architecture
from gcn_lightning.nn.conv import top
from gcn_lightning.nn.network import Network
from gcn_lightning.training.scores import Outputs, balanced_weights, loss, probabilities


@dataclass(frozen=True)
class Recipe(Architecture):
    """A network and its optimiser, Adam.

    Args:
        lr: Learning rate.
        weight_decay: L2 penalty on the weights. By default 1 / training nodes, which amounts to a
            standard normal prior, and at most 0.01.
        later_weight_decay: That of the convolutions after the first layer, if it differs.
        class_weight: `balanced` makes every class count the same in the training loss.
        average: Evaluate a moving average of the weights, which keeps this share at each step.
        consistency: Weight of a loss that draws every node's prediction under dropout towards its
            sharpened prediction without. It reads no labels.
        consistency_temperature: Below one, it sharpens.
        consistency_balance: From 0 to 1, how far the sharpened predictions are tilted towards the
            training nodes' class shares, lest large classes swallow small ones.
        consistency_warmup: Epochs over which that weight rises from zero.
        log_distances: Log each hidden layer's mean distance between validation nodes, which falls
            towards zero as a deep network over-smooths.
    """

    lr: float = 0.01
    weight_decay: float | None = None
    later_weight_decay: float | None = None
    class_weight: Literal["none", "balanced"] = "none"
    average: float = 0.0
    consistency: float = 0.0
    consistency_temperature: float = 0.5
    consistency_balance: float = 0.0
    consistency_warmup: int = 100
    log_distances: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in (
            "lr",
            "weight_decay",
            "later_weight_decay",
            "consistency",
            "consistency_balance",
        ):
            require_range(f"model.{name}", getattr(self, name) or 0, 0)
        require_range("model.average", self.average, 0, 1)
        require_range("model.consistency_temperature", self.consistency_temperature, 0.01)
        require_range("model.consistency_warmup", self.consistency_warmup, 0)

    @property
    def whole_training_hops(self) -> int:
        """`whole_hops` for a training step, whose loss may read all nodes too."""
        return self.hops if self.consistency else self.whole_hops

    def weight_decays(self, training_nodes: int) -> tuple[float, float]:
        """For the first and last layers, and for `Network.later_convolutions`."""
        decay = min(0.01, 1 / training_nodes) if self.weight_decay is None else self.weight_decay
        return decay, decay if self.later_weight_decay is None else self.later_weight_decay

    def work(self, graph: Graph) -> int:
        """Roughly the multiply-adds in a pass over the whole graph."""
        width = self.hidden_channels
        each_layer = 2 * len(graph.edges) + graph.num_nodes * width
        return width * (graph.x.size + self.hops * each_layer)  # a sparse size is the stored values

    def step_loss(
        self, network: Network, teacher: Network, batch: Batch, schema: Schema, epoch: int
    ) -> Tensor:
        """NLL on the labelled targets, plus the consistency loss of GRAND (Feng et al. 2020).

        GRAND aims at the mean of several noisy predictions. One clean prediction by the `teacher`
        is cheaper and steadier (Tarvainen and Valpola 2017).
        """
        weight = None
        if self.class_weight == "balanced":
            weight = balanced_weights(schema).to(batch.y.device)
        strength = self.consistency * min(1, epoch / max(self.consistency_warmup, 1))
        if strength:  # first, since it overwrites statistics that the backward pass may read
            with torch.no_grad():
                clean = teacher(batch.x, batch.undropped, measure=True).float()
        logits = network(batch.x, batch.adjacencies, batch.noise, measure=True).float()
        value = loss(Outputs(top(logits, len(batch.y)), batch.y), weight)
        if not strength:
            return value
        goal = self.consistency_goal(clean, schema)
        distance = F.mse_loss(probabilities(logits, schema), goal, reduction="sum")
        return value + distance * (strength / len(goal))

    def consistency_goal(self, logits: Tensor, schema: Schema) -> Tensor:
        """Sharpened probabilities, after the distribution alignment of Berthelot et al. 2020."""
        if self.consistency_balance:
            shares = logits.new_tensor(schema.class_counts).clamp(min=1) / len(schema.train_keys)
            predicted = probabilities(logits, schema).mean(0).clamp(min=1e-6)
            logits = logits + self.consistency_balance * (shares / predicted).log()
        return probabilities(logits / self.consistency_temperature, schema)
