"""The LightningDataModule: a graph, its split, and the loaders that apply DropEdge."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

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
    TEST,
    TRAIN,
    VAL,
    Split,
    SplitKind,
)
from gcn_lightning.loaders.batch import Batch
from gcn_lightning.loaders.layerwise import LayerwiseLoader
from gcn_lightning.loaders.sampled import Fanout, SampledLoader, Sampling
from gcn_lightning.loaders.whole import WholeGraphLoader
from gcn_lightning.nn.architecture import Architecture
from gcn_lightning.readers.source import Source
from gcn_lightning.sparse.adjacency import Adjacency
from gcn_lightning.sparse.matrix import HOST
from gcn_lightning.sparse.noise import Noise
from gcn_lightning.training.loaded import Loaded, load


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
        batch_size: Train on samples, with this many training nodes a step in each process.
        fanout: Neighbours sampled for each node, hop by hop outwards from the training nodes, or
            one number for all hops. -1 takes all. By default 15, 10 and then 5.
    """

    def __init__(
        self,
        split: SplitKind = "auto",
        split_seed: int = 0,
        drop_edge: float = 0.0,
        normalization: Literal["auto", "symmetric", "row", "first_order"] = "auto",
        missing_features: bool = False,
        batch_size: int | None = None,
        fanout: Fanout = None,
        **source: Any,
    ) -> None:
        super().__init__()
        require_range("data.split_seed", split_seed, 0, 2**32)
        require_range("data.drop_edge", drop_edge, 0, 1)
        self._source = Source(**source)
        self._split_kind, self._split_seed = split, split_seed
        self._drop_edge, self._normalization = drop_edge, normalization
        self._missing_features = missing_features
        self._batch_size, self._fanout = batch_size, fanout
        self._schema: Schema | None = None
        self._training = True
        self._graphs: dict[str, Graph] = {}

    # Everything is read on first use, because a checkpoint's schema arrives after `setup`.

    @property
    def graph(self) -> Graph:
        return self._loaded.graph

    @cached_property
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
            "batch_size": self._batch_size,
            "fanout": self._fanout,
        }

    def sampling(self, hops: int) -> Sampling | None:
        """None for training on the whole graph."""
        if self._batch_size is None and self._fanout is None:
            return None
        return Sampling.of(self._batch_size, self._fanout, hops)

    def fingerprint(self) -> str:
        """Changes with the features, the edges, or the training and validation labels."""
        graph, seen = self.graph, np.isin(self.split.roles, (TRAIN, VAL))
        x = (graph.x.data, graph.x.indices) if sp.issparse(graph.x) else (graph.x,)
        digest = xxh3_64()
        for part in (*x, graph.edges.edge_index, self.split.roles, graph.labels.y[seen]):
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()

    def require_divisible(self, hops: int, ranks: int) -> None:
        if ranks > 1:
            require(
                self.sampling(hops),
                "Whole-graph training has no work to divide. Add --data.batch_size 1024 to train "
                "on samples, or use --trainer.devices 1 (or one GPU, as in --trainer.devices [2]).",
            )
            nodes = len(self.scored(TRAIN))
            require(nodes >= ranks, f"{ranks} processes cannot divide {nodes} training nodes.")

    def supply(self, graphs: dict[str, Graph], **places: Any) -> None:
        """Hand over what no config can hold.

        Args:
            graphs: Graphs read so far, shared among runs on the same `places`.
            places: `dataset`, `nodes` or `edges` as data in memory.
        """
        self._graphs, self._source = graphs, replace(self._source, **places)

    def stand_in(self, other: "GraphDataModule", graph: Graph) -> None:
        """Use the other's split, on a changed copy of its graph."""
        self._loaded = Loaded(graph, other.split, other._loaded.source)

    def follow(self, schema: Schema, training: bool) -> None:
        """Encode features and order classes as a trained model expects."""
        if "_loaded" in vars(self) and not schema.describes(self.graph):
            del self._loaded
            vars(self).pop("split", None)
        if schema is not self._schema or training != self._training:
            vars(self).pop("split", None)
        self._schema, self._training = schema, training

    def training_schema(self) -> Schema:
        """Describe the data to a model that is about to be trained on it."""
        graph, split = self.graph, self.split
        train = self.scored(TRAIN)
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
        self.scored(VAL)
        schema = Schema.of(graph, split)
        return schema if self._schema is None else self._schema.extended(schema)

    @cached_property
    def _loaded(self) -> Loaded:
        split = self._split_kind, self._split_seed
        loaded = load(self._source, *split, self._schema, self._training, self._graphs)
        return loaded.with_training_features_only() if self._missing_features else loaded

    def train_dataloader(self) -> Iterable[Batch]:
        return self.loader(TRAIN, noisy=True)

    def val_dataloader(self) -> Iterable[Batch]:
        return self.loader(VAL)

    def test_dataloader(self) -> Iterable[Batch]:
        return self.loader(TEST)

    def predict_dataloader(self) -> Iterable[Batch]:
        return self.loader(None)

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, index: int) -> Batch:
        return batch  # the loaders keep it there

    def scored(self, role: int) -> np.ndarray:
        """The labelled nodes with this role."""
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

    def adjacency(self, options: Architecture, device: torch.device = HOST) -> Adjacency:
        kind = self._normalization
        if kind == "auto":
            kind = "row" if options.self_weights else "symmetric"
        return Adjacency(self.graph.edges.links, kind, device)

    def loader(self, role: int | None, noisy: bool = False) -> Iterable[Batch]:
        """For the labelled nodes with this role, or for all nodes. A `noisy` one trains."""
        trainer = self.trainer
        if trainer is None:
            raise RuntimeError("Loaders depend on the model: pass this as a Trainer's datamodule.")
        module: Any = trainer.lightning_module
        fitting, device = trainer.state.fn == "fit", trainer.strategy.root_device
        self.follow(module.schema, fitting)
        graph, recipe = self.graph, module.recipe
        targets = np.arange(graph.num_nodes) if role is None else self.scored(role)
        hops, sampling = recipe.hops, self.sampling(recipe.hops) if fitting else None

        def epoch_key() -> tuple[int, int]:
            return module.seed, trainer.current_epoch

        if fitting and sampling is None:
            return WholeGraphLoader(
                graph,
                self.adjacency(recipe, device),
                targets,
                hops,
                whole_hops=recipe.whole_training_hops if noisy else recipe.whole_hops,
                noise=(lambda: Noise(epoch_key(), device)) if noisy else None,
                drop_edge=self._drop_edge,
                lasting=True,
            )
        if sampling is None or not noisy:
            whole_hops, together = recipe.whole_hops * fitting, trainer.world_size > 1
            adjacency = self.adjacency(recipe)
            return LayerwiseLoader(graph, adjacency, targets, hops, whole_hops, device, together)
        at_hand = device == HOST and not sp.issparse(graph.x) and not module.schema.landmarks
        return SampledLoader(
            graph,
            self.adjacency(recipe),
            targets,
            sampling,
            device,
            epoch_key,
            self._drop_edge,
            trainer.global_rank,
            trainer.world_size,
            unscored=bool(recipe.consistency),
            in_place=at_hand and recipe.only_sums_input,
        )
