"""Estimating a fit's memory, and refusing one that would not fit with the flags that would."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
import torch
from lightning.pytorch import Trainer

from gcn_lightning.graph.limits import check_memory, host_memory
from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.splits import TRAIN, VAL, Split
from gcn_lightning.loaders.sampled import Sampling
from gcn_lightning.sparse.field import field_nodes
from gcn_lightning.sparse.sampling import UNLIMITED
from gcn_lightning.training.recipe import Recipe

_PROCESS_BYTES = 5e8
_BYTES_AN_ENTRY = 32  # its indices, edge number and value, and those of the transpose


def check_fit(
    recipe: Recipe, graph: Graph, split: Split, sampling: Sampling | None, trainer: Trainer
) -> None:
    device, available = trainer.strategy.root_device, host_memory() // trainer.num_devices
    if device.type == "cuda":
        available = torch.cuda.get_device_properties(device).total_memory
    needed = fit_bytes(recipe, graph, sampling)
    if needed <= available:
        return
    if sampling is None:  # with few labels, most of a graph may be out of the loss's sight
        links, hops = graph.edges.links, recipe.hops
        train = field_nodes(links, split.nodes(TRAIN), hops, recipe.whole_training_hops)[1]
        val = field_nodes(links, split.nodes(VAL), hops, recipe.whole_hops)[1]
        needed = _whole(recipe, graph, train, val)
    fitting = _fitting_sampling(recipe, graph, available)
    remedy = _flags(fitting) if fitting else "Lower --model.hidden_channels or --model.num_layers."
    what = "Each process" if trainer.num_devices > 1 else "Training"
    check_memory(what, needed, remedy, available)


def fit_bytes(recipe: Recipe, graph: Graph, sampling: Sampling | None) -> float:
    """About the peak of one process. For the whole graph, that is if every node is in sight."""
    count = graph.num_nodes
    if sampling is None:
        sizes = [count] * (recipe.hops + 1)
        return _whole(recipe, graph, sizes, sizes)
    rows, entries = [min(count, sampling.batch_size * (1 + bool(recipe.consistency)))], 0.0
    degree = _mean_degree(graph)
    for most in sampling.fanout:
        drawn = rows[-1] * (degree if most == UNLIMITED else min(degree, most + 1))
        rows.append(int(min(count, drawn)))
        entries += drawn
    step = _step(recipe, graph, rows) + _inputs(graph, rows[-1], entries)
    # Layer by layer, a hop's input and its output, of which a plain network's first is x and its
    # last only as wide as the classes.
    held = 1 if recipe.residual == "none" and recipe.hops <= 3 else 2
    held += recipe.residual == "initial" or recipe.whole_hops > 0
    layers = 4 * count * (held * recipe.hidden_channels + len(graph.labels.classes))
    return _PROCESS_BYTES + _weights(recipe, graph) + max(step, layers)


def _whole(recipe: Recipe, graph: Graph, train: Sequence[int], val: Sequence[int]) -> float:
    """From how many nodes lie within 0, 1, ... hops of the training and validation nodes."""
    degree = _mean_degree(graph)
    batches = sum(_inputs(graph, sizes[-1], sizes[-2] * degree) for sizes in (train, val))
    return _PROCESS_BYTES + _weights(recipe, graph) + _step(recipe, graph, train) + batches


def _weights(recipe: Recipe, graph: Graph) -> float:
    """With their gradients, Adam's two moments and the best epoch's copy."""
    width = recipe.hidden_channels
    rows = graph.x.shape[1] + len(graph.labels.classes) + width * max(recipe.num_layers - 2, 0)
    return 4 * 5 * rows * width


def _step(recipe: Recipe, graph: Graph, sizes: Sequence[int]) -> float:
    """What the backward pass needs kept of each hidden layer, and three arrays in passing."""
    plain = recipe.residual == "none"
    kept = 1 + (not plain) + (recipe.norm != "none") + 2 * (recipe.pair_norm in ("hidden", "both"))
    layers = np.sort(sizes[:-1])[::-1][: recipe.num_layers - plain].sum()
    widest = sizes[-2] if plain and not sp.issparse(graph.x) else sizes[-1]
    return 4 * recipe.hidden_channels * (kept * int(layers) + (3 + (not plain)) * widest)


def _inputs(graph: Graph, rows: int, entries: float) -> float:
    """A batch's features, with one array derived from them, and its operators."""
    each = graph.x.size / graph.num_nodes * (_BYTES_AN_ENTRY if sp.issparse(graph.x) else 2 * 4)
    return rows * each + entries * _BYTES_AN_ENTRY


def _mean_degree(graph: Graph) -> float:
    return 1 + len(graph.edges) * (2 - graph.edges.directed) / graph.num_nodes


def _fitting_sampling(recipe: Recipe, graph: Graph, available: int) -> Sampling | None:
    for batch_size, fanout in ((None, None), (256, None), (256, 5), (64, 3), (64, 1)):
        sampling = Sampling.of(batch_size, fanout, recipe.hops)
        if fit_bytes(recipe, graph, sampling) <= 0.8 * available:
            return sampling
    return None


def _flags(sampling: Sampling) -> str:
    first = sampling.fanout[0]
    fanout = f"'{list(sampling.fanout)}'".replace(" ", "")
    fanout = str(first) if set(sampling.fanout) == {first} else fanout
    return f"Train on samples with --data.batch_size {sampling.batch_size} --data.fanout {fanout}"
