"""Sampled batches and layer-by-layer evaluation, against the whole graph."""

import numpy as np
import pytest
import torch
from helpers import (
    ARCHITECTURES,
    FIT,
    PLAIN,
    adjacency_of,
    checkpoint,
    dense_adjacency,
    predictions,
    random_graph,
    read_json,
    same_weights,
)
from scipy import stats
from torch.testing import assert_close

from gcn_lightning.graph.edges import Edges
from gcn_lightning.loaders.layerwise import LayerwiseLoader
from gcn_lightning.loaders.sampled import SampledLoader, Sampling
from gcn_lightning.loaders.whole import WholeGraphLoader
from gcn_lightning.nn.architecture import Architecture
from gcn_lightning.nn.network import Network
from gcn_lightning.sparse import large
from gcn_lightning.sparse.matrix import HOST
from gcn_lightning.sparse.noise import Noise
from gcn_lightning.sparse.sampling import sample_rows

SAMPLED = f"{FIT} --data.batch_size 16 --data.fanout [4,3,2]"
TARGETS = np.array([2, 5, 12, 31, 68])


def network_for(options, graph, device=HOST):
    torch.manual_seed(0)
    network = Network(12, 3, Architecture(**{"hidden_channels": 8} | options))
    network.measure_features(graph.x)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.1)
    return network.to(device)


def sampled(graph, targets, size, fanout, epoch=0, kind="symmetric", device=HOST, **more):
    sampling, adjacency = Sampling(size, fanout), adjacency_of(graph, kind)
    return SampledLoader(graph, adjacency, targets, sampling, device, lambda: (0, epoch), **more)


@pytest.mark.parametrize("options", ARCHITECTURES, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_unlimited_fanout_gives_the_whole_graphs_outputs_and_gradients(options, seed, device):
    graph = random_graph(seed, sparse=seed % 2, directed=seed > 1, weighted=seed % 3, count=70)
    network, kind = (
        network_for(options, graph, device),
        ["symmetric", "row", "first_order"][seed % 3],
    )
    options = network.options
    # Statistics are over a batch's nodes, so they agree where it has all of them.
    targets = np.arange(70) if options.whole_hops else TARGETS
    drop_edge = 0.3 * (seed > 0 and device == HOST)  # a GPU has another generator
    in_place = options.only_sums_input and not seed % 2
    more = {"kind": kind, "device": device, "drop_edge": drop_edge, "in_place": in_place}
    whole = WholeGraphLoader(
        graph,
        adjacency_of(graph, kind, device),
        targets,
        options.hops,
        noise=lambda: Noise((0, 0), device),
        drop_edge=drop_edge,
    )
    found = []
    for (batch,) in (sampled(graph, targets, 100, [-1] * options.hops, **more), whole):
        out = network(batch.x, batch.adjacencies, measure=True)
        found.append((out, *torch.autograd.grad(out.square().sum(), list(network.parameters()))))
    assert_close(*found, atol=2e-4, rtol=2e-4)


@pytest.mark.parametrize("kind", ["symmetric", "row", "first_order"])
def test_a_sampled_hop_is_unbiased_and_keeps_the_self_loop(kind):
    graph, nodes = random_graph(0, weighted=True, count=12), np.arange(12)
    draws = [
        next(iter(sampled(graph, nodes, 12, [2], epoch, kind))).adjacencies[0].dense
        for epoch in range(1500)
    ]
    draws, exact = torch.stack(draws), dense_adjacency(graph, kind)
    assert ((exact != 0).sum(1) > 4).any() and (draws != 0).sum(2).max() == 3
    assert_close(draws.diagonal(dim1=1, dim2=2), exact.diagonal().expand(1500, -1))
    assert ((draws.mean(0) - exact).abs() <= 4.5 * draws.std(0) / 1500**0.5 + 1e-5).all()


def test_a_hubs_neighbours_are_distinct_and_equally_likely():
    count, rng = 100_001, np.random.default_rng(0)
    links = Edges.merge("star", (np.zeros(count - 1, int), np.arange(1, count)), count).links
    taken = links.senders[sample_rows(links, np.array([0]), 90_000, rng).entries]
    assert len(np.unique(taken)) == 90_001
    drawn = links.senders[sample_rows(links, np.zeros(20_000, int), 3, rng).entries]
    assert stats.chisquare(np.bincount((drawn[drawn > 0] - 1) % 1000)).pvalue > 1e-3


@pytest.mark.parametrize(
    ("count", "size", "ranks"), [(37, 8, 1), (37, 8, 3), (7, 1, 2), (5, 99, 4)]
)
def test_ranks_divide_the_targets_into_as_many_batches_each(count, size, ranks):
    graph, targets = random_graph(0), np.arange(count)
    loaders = [sampled(graph, targets, size, [2], rank=r, ranks=ranks) for r in range(ranks)]
    batches = [[batch.targets for batch in loader] for loader in loaders]
    assert {len(each) for each in batches} == {len(loaders[0])}
    parts = [part for each in batches for part in each]
    assert sorted(np.concatenate(parts)) == targets.tolist()
    assert 1 <= min(map(len, parts)) >= max(map(len, parts)) - 1
    masks = [next(iter(loader)).noise.dropout_mask((99,), 0.5) for loader in loaders]
    assert len({mask.numpy().tobytes() for mask in masks}) == ranks


@pytest.mark.parametrize("options", ARCHITECTURES, ids=str)
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("targets", [TARGETS, np.arange(70)], ids=["some", "all"])
@torch.inference_mode()
def test_layer_by_layer_equals_the_whole_graph(options, sparse, targets, device, monkeypatch):
    monkeypatch.setattr(large, "LAYER_ROWS", 9)
    monkeypatch.setattr("gcn_lightning.nn.products._HEAVY", 500)
    graph = random_graph(3, sparse, directed=sparse, weighted=True, count=70)
    ours, theirs = (network_for(options, graph, device) for _ in range(2))
    hops, whole_hops = ours.options.hops, ours.options.whole_hops
    (whole,) = WholeGraphLoader(
        graph, adjacency_of(graph, device=device), targets, hops, whole_hops
    )
    expected = theirs(whole.x, whole.adjacencies, measure=True)[: len(targets)]
    for measure in (True, False):
        given = (targets, hops, whole_hops * measure, device)
        (batch,) = LayerwiseLoader(graph, adjacency_of(graph), *given)
        out = ours(batch.x, batch.adjacencies, measure=measure)
        assert_close(batch.of_targets(out), expected, atol=1e-4, rtol=1e-4)
    assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=1e-4)


def test_only_what_a_hop_reads_is_held_for_all_nodes(monkeypatch):
    graph, widths, empty = random_graph(0), [], large.empty
    monkeypatch.setattr(large, "empty", lambda *size: widths.append(size[1]) or empty(*size))
    network = network_for(PLAIN | {"num_layers": 3, "hidden_channels": 20}, graph)
    (batch,) = LayerwiseLoader(graph, adjacency_of(graph), np.arange(40), 3, 0, HOST)
    with torch.no_grad():
        network(batch.x, batch.adjacencies)
    assert widths == [20, 3]


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--data.drop_edge 0.3 --model.pair_norm both --model.log_distances true",
        "--model.consistency 1 --model.average 0.9 --data.drop_edge 0.2 --data.directed true",
        "--model.norm batch --trainer.check_val_every_n_epoch 2 --data.structure full",
        "--trainer.precision bf16-mixed --model.residual none --model.self_weights false",
    ],
)
def test_sampled_training_learns(tables, gcn, flags):
    gcn(SAMPLED, flags)
    gcn("test --ckpt_path best --output scores.json")
    assert read_json("scores.json")["accuracy"] > 0.8
    assert len(predictions(gcn)) == 150


def test_sampled_training_with_several_labels(tables, gcn):
    people = tables[0]
    people.assign(team=people["team"] + "|" + people["site"]).to_csv("people.csv", index=False)
    gcn(SAMPLED, "--data.multilabel true")
    gcn("test --ckpt_path best --output scores.json")
    assert read_json("scores.json")["micro_f1"] > 0.85


def test_a_resumed_sampled_run_repeats_an_unbroken_one(tables, gcn):
    gcn(SAMPLED, "--data.drop_edge 0.2 --trainer.max_epochs 3")
    gcn("fit --ckpt_path last --trainer.max_epochs 6 --trainer.accelerator cpu")
    gcn(SAMPLED, "--data.drop_edge 0.2 --trainer.max_epochs 6")
    assert same_weights(checkpoint("last", 1), checkpoint("last", 2))


def test_a_run_too_large_is_refused_with_flags_that_work(gcn, refused, monkeypatch):
    rng = np.random.default_rng(0)
    x, y = rng.random((60_000, 4)), rng.integers(0, 3, 60_000)
    np.savez("big.npz", node_features=x, node_labels=y, edges=rng.integers(0, 60_000, (200_000, 2)))
    monkeypatch.setattr("gcn_lightning.training.memory.host_memory", lambda: 700_000_000)
    fit = "fit --data.dataset big.npz --trainer.accelerator cpu --trainer.max_epochs 1"
    flags = refused(fit).partition("samples with ")[2].replace("'", "")
    assert "--data.batch_size" in flags and "--data.fanout" in flags
    gcn(fit, flags, "--trainer.limit_train_batches 2")


@pytest.mark.parametrize(
    "flags",
    [
        "--trainer.max_steps 3",
        "--trainer.max_time 00:00:00:01 --trainer.max_epochs -1 --trainer.limit_val_batches 1",
        "--model.average 0.9 --trainer.accumulate_grad_batches 2 --trainer.max_epochs 2",
    ],
)
def test_trainer_options_that_count_steps(tables, gcn, flags):
    gcn(SAMPLED, flags)
    assert len(predictions(gcn)) == 150


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("4,3,2", [4, 3, 2]), ([5], [5, 5, 5]), (-1, [-1] * 3), (None, [15, 10, 5])],
)
def test_ways_to_write_a_fanout(typed, meant):
    assert Sampling.of(None, typed, 3) == (1024, meant)
