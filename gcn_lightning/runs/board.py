"""What a finished fit adds to TensorBoard, from validation nodes alone."""

from textwrap import indent
from typing import Any

import numpy as np
import torch

from gcn_lightning.graph.labels import class_names
from gcn_lightning.graph.splits import VAL
from gcn_lightning.inference.evaluation import confusion
from gcn_lightning.loaders.layerwise import LayerwiseLoader
from gcn_lightning.runs import text
from gcn_lightning.sparse.matrix import HOST
from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.module import GCNModule
from gcn_lightning.training.scores import Outputs

_MOST_CLASSES = 30
_MOST_POINTS = 2000


@torch.no_grad()
def add_summaries(writer: Any, module: GCNModule, data: GraphDataModule, outputs: Outputs) -> None:
    graph, classes, recipe = data.graph, module.schema.classes, module.recipe
    predicted = module.decide(outputs.logits)
    matrix = confusion(outputs.y, predicted, classes, _MOST_CLASSES)
    rows = [(name, *row) for name, row in zip(matrix.names, matrix.counts.tolist(), strict=True)]
    table = text.table(("label \\ prediction", *matrix.names), rows)
    # Indented, so that Markdown shows users' text as it is.
    writer.add_text("val_confusion", indent(table, "    "), module.epoch)

    nodes = data.scored(VAL)
    picked = np.sort(np.random.default_rng(0).permutation(len(nodes))[:_MOST_POINTS])
    nodes, guesses = nodes[picked], predicted[picked].numpy()
    (batch,) = LayerwiseLoader(graph, data.adjacency(recipe), nodes, recipe.hops, 0, HOST)
    about = zip(graph.ids[nodes], nodes, guesses, strict=True)
    rows = [(i, graph.labels.of(node), class_names(p, classes)) for i, node, p in about]
    writer.add_embedding(
        batch.of_targets(module.infer(batch).hidden),
        # One line of tab-separated cells for each node.
        [[" ".join(text.names(value).split()) for value in row] for row in rows],
        global_step=module.epoch,
        tag="validation",
        metadata_header=["id", "label", "prediction"],
    )
    writer.close()
