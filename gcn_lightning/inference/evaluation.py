"""The scores of a model on one set of nodes."""

from typing import Any

from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.module import GCNModule
from gcn_lightning.training.scores import Outputs, baseline, per_class, score, score_names

Evaluation = dict[str, Any]


def evaluate(module: GCNModule, data: GraphDataModule, outputs: Outputs, role: str) -> Evaluation:
    """Plain values, as `gcn test --output` writes them."""
    schema, predicted = module.schema, module.decide(outputs.logits)
    rows = zip(schema.classes, per_class(outputs, predicted), strict=True)
    return {
        "dataset": data.graph.name,
        "split": data.split.kind,
        "split_seed": data.split.seed,
        "role": role,
        "nodes": len(outputs.y),
        **score(outputs, predicted, score_names(schema, outputs.y)),
        "baseline": baseline(outputs.y, schema),
        "per_class": [{"class": name} | row for name, row in rows],
    }
