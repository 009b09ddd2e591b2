"""From a source to the graph and split that a run uses."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.schema import Schema
from gcn_lightning.graph.splits import STORED_KINDS, TRAIN, Split, SplitKind, make_split
from gcn_lightning.readers.download import Unavailable
from gcn_lightning.readers.read import read_graph
from gcn_lightning.readers.shipped import SHIPPED_CORA
from gcn_lightning.readers.source import Source


class Loaded(NamedTuple):
    """`source` is the one that was really read."""

    graph: Graph
    split: Split
    source: Source

    def with_training_features_only(self) -> "Loaded":
        kept = sp.diags_array((self.split.roles == TRAIN).astype(np.float32), format="csr")
        return self._replace(graph=replace(self.graph, x=kept @ self.graph.x))


def load(
    source: Source,
    kind: SplitKind,
    seed: int,
    schema: Schema | None,
    training: bool,
    graphs: dict[str, Graph],
) -> Loaded:
    """`schema` is that of a trained model. `graphs` remembers those read without one."""

    def read(source: Source) -> Graph:
        if schema is not None:
            graphs.clear()
            return read_graph(source, schema)
        key = repr(source.plain())
        if key not in graphs:
            graphs[key] = read_graph(source)
        return graphs[key]

    may_substitute = source.built_in == "cora" and kind == "auto"
    if may_substitute and schema is not None:
        may_substitute = False
        if schema.dataset == SHIPPED_CORA:
            source = replace(source, dataset=SHIPPED_CORA)
    try:
        graph = read(source)
    except Unavailable as error:
        if not may_substitute:
            raise
        source = replace(source, dataset=SHIPPED_CORA)
        graph = read(source)
        note = f"Using the shipped copy of Cora, which lacks the public split. {error}"
        graph = replace(graph, notes=(note, *graph.notes))
    if kind == "auto" and source.built_in == SHIPPED_CORA:
        kind = "per_class"
    elif source.split_column and kind in ("auto", "public"):
        kind = "column"
    if not training and graph.stored_splits is None and kind in STORED_KINDS:
        kind = "random"  # new data for a trained model: whatever it has not seen is a test
    return Loaded(graph, make_split(graph, kind, seed), source)
