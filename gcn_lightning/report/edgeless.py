"""Whether the graph helps: the same network, trained on the same split without edges."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gcn_lightning.graph.edges import Edges
from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.splits import TRAIN, VAL
from gcn_lightning.inference.evaluation import Evaluation
from gcn_lightning.report.findings import Findings, Scored
from gcn_lightning.runs.run import Run

_RESAMPLES = 200
_MOST_RESAMPLED = 20_000  # nodes; with more, the interval is wider than it need be


class Edgeless(NamedTuple):
    """`interval` is a 95% one for the edges' gain in the headline score, over draws of nodes."""

    evaluation: Evaluation
    scored: Scored
    interval: tuple[float, float]


def train_edgeless(findings: Findings) -> Edgeless | str:
    """Or the reason why that cannot be done."""
    data, settings = findings.run.data, findings.run.settings
    graph, split = _without_edges(data.graph), data.split
    if not graph.x.shape[1]:
        return "The nodes have no features of their own, so without edges nothing beats a guess."
    schema = findings.run.module.schema
    seen = {TRAIN: schema.train_keys, VAL: schema.val_keys}
    if any(graph.labels.known[split.nodes(r)].sum() < 0.95 * len(seen[r]) for r in seen):
        return "This data lacks nodes that the model learnt from, so no rival was trained."
    findings.run.say("Training the same network without edges, to compare.")
    flags = {"logger": False, "enable_checkpointing": False, "devices": 1, "num_nodes": 1}
    fresh = settings.changed({f"trainer.{name}": value for name, value in flags.items()})
    fresh.checkpoint = None
    run = Run(fresh, say=lambda _: None)
    run.data.stand_in(data, graph)
    run.fit()
    evaluation, outputs = run.evaluate(findings.role), run.module.evaluated
    assert outputs is not None
    scored = Scored(outputs, run.module.decide(outputs.logits))
    return Edgeless(evaluation, scored, _gain_interval(findings.scored, scored, findings.headline))


def _without_edges(graph: Graph) -> Graph:
    """And without the features that were made from them."""
    encoding, width = dict(graph.encoding), graph.x.shape[1]
    if structure := encoding.pop("structure", None):
        width -= len(structure["profile"]) + len(structure["landmarks"])
    x = graph.x if width == graph.x.shape[1] else graph.x[:, :width].copy()
    edges = Edges(np.empty((2, 0), np.int32), None, graph.num_nodes, directed=False, merged=0)
    return replace(graph, x=x, edges=edges, encoding=encoding)


def _gain_interval(model: Scored, rival: Scored, name: str) -> tuple[float, float]:
    """By a paired bootstrap."""
    rng, y, gains = np.random.default_rng(0), model.outputs.y, []
    for _ in range(_RESAMPLES):
        rows = rng.integers(len(y), size=min(len(y), _MOST_RESAMPLED))
        if name != "roc_auc" or y[rows].min() != y[rows].max():
            gains.append(model.score(name, rows) - rival.score(name, rows))
    low, high = np.quantile(gains, [0.025, 0.975])
    return float(low), float(high)
