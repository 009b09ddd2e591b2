"""Which edges and features drove one node's prediction."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gcn_lightning.errors import examples, require, require_range
from gcn_lightning.graph.labels import class_key, class_names
from gcn_lightning.graph.record import id_keys
from gcn_lightning.inference.attribution import integrated
from gcn_lightning.inference.feature_names import feature_names
from gcn_lightning.loaders.batch import feature_rows
from gcn_lightning.sparse.adjacency import Weights
from gcn_lightning.sparse.field import Field
from gcn_lightning.sparse.matrix import HOST, SparseMatrix
from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.module import GCNModule
from gcn_lightning.training.resources import threads_for

Explanation = dict[str, Any]


@torch.inference_mode(False)
@torch.enable_grad()
def explain(
    module: GCNModule, data: GraphDataModule, node_id: object, top: int, class_name: object = None
) -> Explanation:
    """Plain values, as `gcn explain --output` writes them. By default, for the predicted class."""
    require_range("top", top, 1, 1001)
    graph, classes = data.graph, module.schema.classes
    (node,) = graph.find(id_keys(np.array([str(node_id).strip()], object)))
    require(
        node >= 0,
        f"{graph.name} has no node {examples([node_id])}. Its IDs look like {examples(graph.ids)}.",
    )
    probe = _Probe(module, data, node)
    predicted = module.decide(probe.unchanged[None])[0]
    if class_name is not None:
        keys = list(map(class_key, classes))
        wanted = class_key(str(class_name))
        require(wanted in keys, f"--class {class_name} is not one of {examples(classes, 10)}.")
        chosen = keys.index(wanted)
    elif module.schema.multilabel:  # the most probable of the predicted labels, or else of all
        chosen = int((probe.unchanged + 1e4 * predicted).argmax())
    else:
        chosen = int(predicted)
    with threads_for(len(probe.field.nodes) * module.recipe.hidden_channels**2):
        edges, features = _edges(probe, chosen, top), _features(probe, chosen, top)
    odds = probe.odds(probe.unchanged, chosen)
    return {
        "node": graph.ids[node : node + 1].tolist()[0],
        "prediction": class_names(predicted.numpy(), classes),
        "label": graph.labels.of(node),
        "class": classes[chosen],
        "probability": float(odds.sigmoid()),
        "log_odds": float(odds),
        "edges": edges,
        "features": features,
    }


class _Probe:
    """One node's logits, as a function of which edges near it are kept and of the features."""

    def __init__(self, module: GCNModule, data: GraphDataModule, node: int) -> None:
        self.graph, self._module = data.graph, module
        self._temperature = module.calibration().temperature
        adjacency = data.adjacency(module.recipe)
        self.field = field = Field(adjacency, np.array([node]), module.recipe.hops, 0)
        self.x = feature_rows(self.graph.x, field.nodes, HOST)
        weight, self._degree = field.own(adjacency.undropped)
        self._weight = torch.ones(len(field.edges)) if weight is None else weight

        # An undirected edge may have two entries. The first is in the row nearer to the node.
        numbers, first, edge_of_entry = np.unique(field.edges, True, True)
        self._edge_of_entry, self._edge_weight = (
            torch.from_numpy(edge_of_entry),
            self._weight[first],
        )
        self.near, self.far = field.pattern.rows[first], field.pattern.indices[first]
        self.removable = torch.from_numpy(numbers < adjacency.num_edges)  # all but self-loops
        with torch.no_grad():
            self.unchanged = self.logits(torch.ones(len(numbers)), self.x)

    def logits(self, kept: Tensor, x: Tensor | SparseMatrix) -> Tensor:
        """Where `kept` is 0, they are those of a graph without that edge, degrees included."""
        change = self._edge_weight * (kept - 1)
        degree = self._degree.index_add(0, self.near, change)
        if not self.graph.edges.directed:
            degree = degree.index_add(0, self.far, change)
        weights = Weights(self._weight * kept.index_select(0, self._edge_of_entry), degree)
        return self._module.predictor(x, self.field.operators_for(weights))[0]

    def odds(self, logits: Tensor, chosen: int) -> Tensor:
        """The calibrated log-odds of a class. A probability near one would have no slope."""
        logits = logits / self._temperature
        if self._module.schema.multilabel:
            return logits[chosen]
        return logits[chosen] - torch.cat([logits[:chosen], logits[chosen + 1 :]]).logsumexp(0)


def _edges(probe: _Probe, chosen: int, top: int) -> list[dict[str, Any]]:
    """Greedily: delete the edge with the steepest slope, check that it hurt, and look again."""

    def tried(kept: Tensor) -> tuple[Tensor, Tensor]:
        odds = probe.odds(probe.logits(kept.requires_grad_(), probe.x), chosen)
        return odds.detach(), torch.autograd.grad(odds, kept)[0]

    graph, field, rows = probe.graph, probe.field, list[dict[str, Any]]()
    kept, untried = torch.ones(len(probe.removable)), probe.removable.clone()
    odds, slope = tried(kept)
    for _ in range(2 * top):
        steepest, edge = (slope * untried).max(0)
        if steepest <= 0 or len(rows) == top:
            break
        untried[edge], fewer = False, kept.detach().index_fill(0, edge, 0)
        new_odds, new_slope = tried(fewer)
        if new_odds < odds:
            kept, odds, slope = fewer, new_odds, new_slope
            near, far = int(probe.near[edge]), int(probe.far[edge])
            neighbour, via = graph.ids[field.nodes[[far, near]]].tolist()
            rows.append(
                {
                    "neighbour": neighbour,
                    "via": via,
                    "hops": 1 + int(np.searchsorted(field.sizes, near, "right")),
                    "label": graph.labels.of(field.nodes[far]),
                    "probability_without": float(odds.sigmoid()),
                    "log_odds_without": float(odds),
                }
            )
    return rows


def _features(probe: _Probe, chosen: int, top: int) -> list[dict[str, Any]]:
    """What each adds on the way from all features being zero."""
    x, kept = probe.x, torch.ones(len(probe.removable))
    values = x if isinstance(x, Tensor) else x.values

    def by_feature(matrix: Tensor) -> np.ndarray:
        """[2, features]: the node's own row, and the sum of the others."""
        if isinstance(x, Tensor):
            return torch.stack([matrix[0], matrix[1:].sum(0)]).numpy()
        columns = x.pattern.indices + x.shape[1] * (x.pattern.rows > 0)
        return np.bincount(columns, matrix, 2 * x.shape[1]).reshape(2, -1)

    def slope(share: float) -> tuple[float, np.ndarray]:
        scaled = (values * share).requires_grad_()
        given = scaled if isinstance(x, Tensor) else SparseMatrix(x.pattern, scaled)
        odds = probe.odds(probe.logits(kept, given), chosen)
        return odds.item(), by_feature(torch.autograd.grad(odds, scaled)[0] * values)

    effects = integrated(slope)
    total = effects.sum(0)
    features = np.argsort(-np.abs(total), kind="stable")[:top]
    features = features[total[features] != 0]
    names = feature_names(probe.graph, features, by_feature(values)[0, features])
    return [
        {"feature": name, "effect": own + others, "own": own, "neighbours": others}
        for name, (own, others) in zip(names, effects[:, features].T.tolist(), strict=True)
    ]
