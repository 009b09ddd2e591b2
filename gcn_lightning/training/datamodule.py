"""The LightningDataModule: a graph, its split, and DropEdge."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from lightning.pytorch import LightningDataModule
from xxhash import xxh3_64

from gcn_lightning.errors import InputError, examples, require, require_range
from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.schema import Schema
from gcn_lightning.graph.splits import (
    ROLE_NAMES,
    STORED_KINDS,
    TEST,
    TRAIN,
    VAL,
    Split,
    SplitKind,
    make_split,
)
from gcn_lightning.loaders.batch import Batch
from gcn_lightning.loaders.whole import WholeGraphLoader
from gcn_lightning.nn.architecture import Architecture
from gcn_lightning.readers.download import Unavailable
from gcn_lightning.readers.read import read_graph
from gcn_lightning.readers.shipped import SHIPPED_CORA
from gcn_lightning.readers.source import Source
from gcn_lightning.sparse.adjacency import Adjacency
from gcn_lightning.sparse.noise import Noise


class _Loaded(NamedTuple):
    graph: Graph
    split: Split
    source: Source


class GraphDataModule(LightningDataModule):
    """A graph and its split.

    Args:
        split: `public` comes with the data; `full` also trains on the nodes that it leaves out,
            and `rest` tests on them; `pygcn` takes rows 0-139, 200-499 and 500-1499; `per_class`
            draws 20 a class, 500 and 1,000; `random` draws 60, 20 and 20% of each class. `column`
            follows `split_column`. `auto` is `column` or `public` where there is one, and
            otherwise `random`.
        split_seed: Which drawn or stored split.
        drop_edge: Share of edges dropped in each training epoch.
        normalization: Of the adjacency: `symmetric` is D^-1/2 (A + I) D^-1/2, `row` is
            D^-1 (A + I), and `first_order` is I + D^-1/2 A D^-1/2. `auto` is `row` for a network
            with `self_weights`, and otherwise `symmetric`.
        missing_features: Zero the features of all but the training nodes, as an experiment.
    """

    def __init__(
        self,
        split: SplitKind = "auto",
        split_seed: int = 0,
        drop_edge: float = 0.0,
        normalization: Literal["auto", "symmetric", "row", "first_order"] = "auto",
        missing_features: bool = False,
        **source: Any,
    ) -> None:
        super().__init__()
        require_range("data.split_seed", split_seed, 0, 2**32)
        require_range("data.drop_edge", drop_edge, 0, 1)
        self._source = Source(**source)
        self._split_kind, self._split_seed = split, split_seed
        self._drop_edge, self._normalization = drop_edge, normalization
        self._missing_features = missing_features
        self._schema: Schema | None = None
        self._training = True
        self._graphs: dict[str, Graph] = {}
        self._adjacency: Adjacency | None = None

    # Everything is read on first use, because a checkpoint's schema arrives after `setup`.

    @property
    def graph(self) -> Graph:
        return self._loaded.graph

    @property
    def split(self) -> Split:
        """The roles of the nodes. Those that a trained model has seen keep theirs."""
        graph, split, _ = self._loaded
        return (
            split if self._schema is None else self._schema.honoured(graph, split, self._training)
        )

    @property
    def settings(self) -> dict[str, Any]:
        """Plain values that give the same graph again, with the data set and split in use."""
        return self._loaded.source.plain() | {
            "split": self._loaded.split.kind,
            "split_seed": self._split_seed,
            "drop_edge": self._drop_edge,
            "normalization": self._normalization,
            "missing_features": self._missing_features,
        }

    def fingerprint(self) -> str:
        """Changes with the features, the edges, or the training and validation labels."""
        graph, seen = self.graph, np.isin(self.split.roles, (TRAIN, VAL))
        x = (graph.x.data, graph.x.indices) if sp.issparse(graph.x) else (graph.x,)
        digest = xxh3_64()
        for part in (*x, graph.edges.edge_index, self.split.roles, graph.labels.y[seen]):
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()

    def supply(self, graphs: dict[str, Graph], **places: Any) -> None:
        """Hand over what no config can hold.

        Args:
            graphs: Graphs read so far, shared among runs on the same `places`.
            places: `dataset`, `nodes` or `edges` as data in memory.
        """
        self._graphs, self._source = graphs, replace(self._source, **places)

    def follow(self, schema: Schema, training: bool) -> None:
        """Encode features and order classes as a trained model expects."""
        if "_loaded" in vars(self) and (
            self.graph.encoding != schema.encoding
            or self.graph.labels.classes[: len(schema.classes)] != schema.classes
        ):
            del self._loaded
            self._adjacency = None
        self._schema, self._training = schema, training

    def training_schema(self) -> Schema:
        """Describe the data to a model that is about to be trained on it."""
        graph, split = self.graph, self.split
        train = self._scored(TRAIN)
        require(
            np.count_nonzero(graph.labels.counts(train)) > 1,
            f"The training nodes of {graph.name} all have one class. There must be two or more.",
        )
        labelled, classes = np.count_nonzero(graph.labels.known), len(graph.labels.classes)
        require(
            graph.labels.multilabel or classes <= max(50, labelled / 2),
            f"{graph.name} has {classes:,} classes among {labelled:,} labelled nodes. A label must "
            "be a category that recurs, not a measurement or an identifier.",
        )
        self._scored(VAL)
        schema = Schema.of(graph, split)
        return schema if self._schema is None else self._schema.extended(schema)

    @cached_property
    def _loaded(self) -> _Loaded:
        source, kind = self._source, self._split_kind
        may_substitute = source.built_in == "cora" and kind == "auto"
        if may_substitute and self._schema is not None:
            may_substitute = False
            if self._schema.dataset == SHIPPED_CORA:
                source = replace(source, dataset=SHIPPED_CORA)
        try:
            graph = self._read(source)
        except Unavailable as error:
            if not may_substitute:
                raise
            source = replace(source, dataset=SHIPPED_CORA)
            graph = self._read(source)
            note = f"Using the shipped copy of Cora, which lacks the public split. {error}"
            graph = replace(graph, notes=(note, *graph.notes))
        if kind == "auto" and source.built_in == SHIPPED_CORA:
            kind = "per_class"
        elif source.split_column and kind in ("auto", "public"):
            kind = "column"
        if not self._training and graph.stored_splits is None and kind in STORED_KINDS:
            kind = "random"  # new data for a trained model: whatever it has not seen is a test
        split = make_split(graph, kind, self._split_seed)
        if self._missing_features:
            kept = sp.diags_array((split.roles == TRAIN).astype(np.float32), format="csr")
            graph = replace(graph, x=kept @ graph.x)
        return _Loaded(graph, split, source)

    def _read(self, source: Source) -> Graph:
        if self._schema is not None:
            self._graphs.clear()
            return read_graph(source, self._schema)
        key = repr(source.plain())
        if key not in self._graphs:
            self._graphs[key] = read_graph(source)
        return self._graphs[key]

    def train_dataloader(self) -> WholeGraphLoader:
        return self.loader(TRAIN, noisy=True)

    def val_dataloader(self) -> WholeGraphLoader:
        return self.loader(VAL)

    def test_dataloader(self) -> WholeGraphLoader:
        return self.loader(TEST)

    def predict_dataloader(self) -> WholeGraphLoader:
        return self.loader(None)

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, index: int) -> Batch:
        return batch  # the loaders keep it there

    def _scored(self, role: int) -> np.ndarray:
        graph, split = self.graph, self.split
        nodes = split.nodes(role)
        nodes = nodes[graph.labels.known[nodes]]
        require(
            len(nodes),
            f"The {split} of {graph.name} has no labelled {ROLE_NAMES[role]} nodes. "
            "Label more nodes, or choose another split.",
        )
        if self._schema is not None:
            first_new = len(self._schema.classes)
            new = first_new + np.flatnonzero(graph.labels.counts(nodes)[first_new:])
            if len(new):
                names = examples(graph.labels.classes[index] for index in new)
                raise InputError(f"{graph.name} has classes new to the model: {names}. Fit anew.")
        return nodes

    def _adjacency_for(self, options: Architecture, device: torch.device) -> Adjacency:
        kind, known, edges = self._normalization, self._adjacency, self.graph.edges
        if kind == "auto":
            kind = "row" if options.self_weights else "symmetric"
        if known is None or (known.normalization, known.device) != (kind, device):
            count = self.graph.num_nodes
            known = Adjacency(
                edges.edge_index, edges.edge_weight, count, edges.directed, kind, device
            )
        self._adjacency = known
        return known

    def loader(self, role: int | None, noisy: bool = False) -> WholeGraphLoader:
        """A loader for the labelled nodes with this role, or for all nodes."""
        trainer = self.trainer
        if trainer is None:
            raise RuntimeError("Loaders depend on the model: pass this as a Trainer's datamodule.")
        module: Any = trainer.lightning_module
        training, device = trainer.state.fn == "fit", trainer.strategy.root_device
        self.follow(module.schema, training)
        graph, recipe = self.graph, module.recipe
        whole_hops = recipe.whole_training_hops if role == TRAIN else recipe.whole_hops

        def noise() -> Noise:
            return Noise((module.seed, trainer.current_epoch), device)

        return WholeGraphLoader(
            graph,
            self._adjacency_for(recipe, device),
            targets=np.arange(graph.num_nodes) if role is None else self._scored(role),
            hops=recipe.hops,
            whole_hops=whole_hops if training else 0,
            noise=noise if noisy else None,
            drop_edge=self._drop_edge,
            lasting=training,
        )
