"""What a report says about a model, as plain numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gcn_lightning.graph.labels import class_names
from gcn_lightning.graph.splits import ROLE_NAMES, TEST, VAL
from gcn_lightning.inference.evaluation import Evaluation, evaluate
from gcn_lightning.inference.predictions import confidence
from gcn_lightning.runs import text
from gcn_lightning.runs.run import Run
from gcn_lightning.training.early_stopping import suitable_monitor
from gcn_lightning.training.module import Inferred
from gcn_lightning.training.scores import Outputs, probabilities, score

_MOST_LISTED = 25
_MOST_MAPPED = 3000


class Scored(NamedTuple):
    """A model's outputs and decisions on the nodes that the report scores."""

    outputs: Outputs
    predicted: Tensor

    def score(self, name: str, rows: Any = slice(None)) -> float:
        part = Outputs(self.outputs.logits[rows], self.outputs.y[rows])
        return score(part, self.predicted[rows], [name])[name]


@dataclass(frozen=True)
class Findings:
    """One pass over the graph.

    Attributes:
        run: The model and its data.
        role: The nodes to score.
        logits: [N, C].
        mapped: A sample of the nodes.
        embeddings: Theirs.
    """

    run: Run
    role: Literal["val", "test"]
    logits: Tensor
    mapped: np.ndarray
    embeddings: np.ndarray

    @classmethod
    def of(cls, run: Run, role: Literal["val", "test"]) -> "Findings":
        count = run.data.graph.num_nodes
        mapped = np.sort(np.random.default_rng(0).choice(count, min(count, _MOST_MAPPED), False))

        def collect(inferred: Inferred) -> "Findings":
            logits = inferred.share.gather(inferred.logits).float().cpu()
            hidden = inferred.share.of(mapped).gather(inferred.hidden).float().cpu()
            return cls(run, role, logits, mapped, hidden.numpy())

        return run.infer(collect)

    @cached_property
    def nodes(self) -> np.ndarray:
        return self.run.data.scored(VAL if self.role == "val" else TEST)

    @cached_property
    def visible(self) -> np.ndarray:
        """[N] whose labels may be shown. A report on validation nodes keeps the test's unseen."""
        data = self.run.data
        return data.graph.labels.known & ((self.role == "test") | (data.split.roles != TEST))

    def label(self, node: int) -> str:
        labels = self.run.data.graph.labels
        if self.visible[node]:
            return text.names(labels.of(node))
        return "held out" if labels.known[node] else "unknown"

    @cached_property
    def predicted(self) -> Tensor:
        return self.run.module.decide(self.logits)

    @cached_property
    def p(self) -> Tensor:
        module = self.run.module
        return probabilities(self.logits / module.calibration().temperature, module.schema)

    @cached_property
    def confidence(self) -> Tensor:
        return confidence(self.p, self.predicted)

    @cached_property
    def degree(self) -> np.ndarray:
        return np.diff(self.run.data.graph.edges.links.indptr) - 1

    @cached_property
    def scored(self) -> Scored:
        return Scored(
            Outputs(self.logits[self.nodes], self._y(self.nodes)), self.predicted[self.nodes]
        )

    @cached_property
    def evaluation(self) -> Evaluation:
        return evaluate(self.run.module, self.run.data, self.scored.outputs, self.role)

    @property
    def headline(self) -> str:
        """The score that says most about this kind of task."""
        defined = [f"val_{name}" for name in self.evaluation]
        name = suitable_monitor(self.run.module.schema, defined).removeprefix("val_")
        return "accuracy" if name == "loss" else name

    def prediction(self, node: int) -> str:
        classes = self.run.module.schema.classes
        return text.names(class_names(self.predicted[node].numpy(), classes))

    def suspect_labels(self) -> list[tuple[object, ...]]:
        """Labelled nodes whose label the model most firmly denies (Northcutt et al. 2021)."""
        graph, roles = self.run.data.graph, self.run.data.split.roles
        labels, classes = graph.labels, self.p.shape[1]
        nodes = np.flatnonzero(self.visible & (labels.multilabel or labels.y < classes))
        y, p, predicted = self._y(nodes), self.p[nodes], self.predicted[nodes]
        if labels.multilabel:  # by the one label, given or missing, that is least believable
            belief, wrong = torch.where(y, p, 1 - p).amin(1), (predicted != y).any(1)
        else:
            belief, wrong = confidence(p, y), predicted != y
        ranked = belief.masked_fill(~wrong, 2).argsort(stable=True)[:_MOST_LISTED]
        return [
            (
                str(graph.ids[node]),
                self.label(node),
                self.prediction(node),
                float(belief[index]),
                ROLE_NAMES[roles[node]] or "",
            )
            for index in ranked[wrong[ranked]].tolist()
            for node in [nodes[index]]
        ]

    def worth_labelling(self) -> list[tuple[object, ...]]:
        """Unlabelled nodes that are uncertain and well linked, but no two of them neighbours."""
        graph = self.run.data.graph
        nodes, links = np.flatnonzero(~graph.labels.known), graph.edges.links
        p = self.p[nodes]
        entropy = torch.special.entr(p) + graph.labels.multilabel * torch.special.entr(1 - p)
        worth = entropy.sum(1).numpy() * np.log(2 + self.degree[nodes])
        covered, rows = np.zeros(graph.num_nodes, bool), list[tuple[object, ...]]()
        for node in nodes[np.argsort(-worth, kind="stable")]:
            if len(rows) == _MOST_LISTED:
                break
            if not covered[node]:
                covered[links.senders[links.indptr[node] : links.indptr[node + 1]]] = True
                about = float(self.confidence[node]), int(self.degree[node])
                rows.append((str(graph.ids[node]), self.prediction(node), *about))
        return rows

    def _y(self, nodes: np.ndarray) -> Tensor:
        y = torch.from_numpy(self.run.data.graph.labels.y[nodes])
        return y[:, : self.logits.shape[1]] if y.ndim == 2 else y
