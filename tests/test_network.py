"""The network, against PyG and against its formulas in dense arithmetic."""

import math
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import ARCHITECTURES, PLAIN, adjacency_of, dense, dense_adjacency, random_graph
from torch.testing import assert_close

from gcn_lightning.loaders.whole import WholeGraphLoader
from gcn_lightning.nn.architecture import Architecture
from gcn_lightning.nn.conv import GraphConv, Linear
from gcn_lightning.nn.network import Network
from gcn_lightning.nn.pair_norm import PairNorm
from gcn_lightning.sparse import large
from gcn_lightning.sparse.noise import Noise

with warnings.catch_warnings(action="ignore"):
    from torch_geometric.nn import GCNConv
    from torch_geometric.utils import to_undirected


def batch_of(graph, targets, hops, whole_hops=0, device="cpu", lasting=False):
    adjacency = adjacency_of(graph, device=device)
    return next(
        iter(WholeGraphLoader(graph, adjacency, targets, hops, whole_hops, lasting=lasting))
    )


@pytest.mark.parametrize("width", [4, 30])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_convolution_equals_pygs(width, sparse, directed, weighted, device):
    graph = random_graph(2, sparse, directed, weighted)
    ours, theirs = GraphConv(12, width).to(device), GCNConv(12, width)
    with torch.no_grad():
        theirs.lin.weight.copy_(ours.weight.T)
        theirs.bias.copy_(ours.bias.normal_())
    index = torch.tensor(graph.edges.edge_index).long()
    weight = torch.tensor(graph.edges.edge_weight) if weighted else None
    if not directed:
        index, weight = to_undirected(index, weight, reduce="max")
    x = torch.tensor(dense(graph.x), requires_grad=True)
    batch = batch_of(graph, np.arange(40), 1, device=device)
    given = batch.x if sparse else batch.x.requires_grad_()
    out, reference = ours(given, batch.adjacencies[0]).cpu(), theirs(x, index, weight)
    assert_close(out, reference)
    upstream = torch.randn(40, width)
    out.backward(upstream)
    reference.backward(upstream)
    assert_close(ours.weight.grad.cpu(), theirs.lin.weight.grad.T)
    assert_close(ours.bias.grad.cpu(), theirs.bias.grad)
    if not sparse:
        assert_close(given.grad.cpu(), x.grad)


@pytest.mark.parametrize(("init", "bound"), [("glorot", math.sqrt(6 / 700)), ("pygcn", 0.05)])
def test_initial_weights(init, bound):
    layer = Linear(300, 400, True, init)
    assert layer.weight.abs().max().item() == pytest.approx(bound, rel=1e-3)
    assert layer.weight.std().item() == pytest.approx(bound / 3**0.5, rel=0.02)
    assert layer.bias.abs().max().item() == pytest.approx(bound * (init == "pygcn"), rel=0.05)


def pair_norm(h, scale, mode="PN"):
    mean = h.mean(0)
    centred = h - mean
    if mode == "PN":
        return scale * centred / (1e-6 + centred.square().sum(1).mean()).sqrt()
    if mode == "PN-SI":
        return scale * centred / (1e-6 + centred.square().sum(1, keepdim=True)).sqrt()
    return scale * h / (1e-6 + h.square().sum(1, keepdim=True)).sqrt() - mean


@pytest.mark.parametrize("mode", ["PN", "PN-SI", "PN-SCS"])
def test_pair_norm_follows_its_formula_and_keeps_its_statistics(mode, device):
    h = (torch.randn(30, 5, device=device) * 3 + 1).requires_grad_()
    norm, upstream = PairNorm(5, 2.5, mode).to(device), torch.randn_like(h)
    out, reference = norm(h, measure=True), pair_norm(h, 2.5, mode)
    assert_close(out, reference)
    assert_close(*(torch.autograd.grad(result, h, upstream) for result in (out, reference)))
    assert_close(norm(h[:4], measure=False), reference[:4])


def reference_logits(network, x, links):
    options = network.options

    def linear(layer, h):
        return h @ layer.weight + (0 if layer.bias is None else layer.bias)

    def conv(layer, h):
        own = 0 if layer.self_weight is None else h @ layer.self_weight
        return linear(layer, links @ h) + own

    def smoothed(h, hops):
        return torch.stack([links.matrix_power(hop) @ h for hop in range(hops + 1)]).mean(0)

    def activated(layer, h):
        if norm := layer.layer_norm:
            h = F.layer_norm(h, h.shape[1:], norm.weight, norm.bias)
        if norm := layer.batch_norm:
            h = (h - h.mean(0)) / (h.var(0, correction=0) + 1e-5).sqrt() * norm.weight + norm.bias
        if layer.pair_norm:
            h = pair_norm(h, options.pair_norm_scale, options.pair_norm_mode)
        return h.relu()

    h = pair_norm(x, options.pair_norm_scale) if options.pair_norm in ("input", "both") else x
    if options.residual == "none":
        for depth, layer in enumerate(network.layers):
            h = activated(layer, smoothed(conv(layer.conv, h), 0 if depth else options.extra_hops))
        return smoothed(conv(network.output, h), options.output_hops)
    h = first = smoothed(linear(network.project, h), options.extra_hops).relu()
    for depth, layer in enumerate(network.layers, 1):
        if options.residual == "previous":
            h = h + activated(layer, conv(layer.conv, h))
        else:
            a, b = options.initial_share, math.log(1 + options.identity_decay / depth)
            mixed = (1 - a) * links @ h + a * first
            h = activated(layer, (1 - b) * mixed + b * mixed @ layer.conv.weight)
    return smoothed(linear(network.output, h), options.output_hops)


@pytest.fixture(params=["whole", "in blocks"])
def blocks(request, monkeypatch):
    """The paths for large graphs, brought down to the size of a small one."""
    if request.param == "in blocks":
        monkeypatch.setattr(large, "LARGE", 1)
        monkeypatch.setattr(large, "BLOCK", 50)
    with large.recycling():
        yield


@pytest.mark.parametrize(
    "options", [{}, PLAIN | {"num_layers": 3}, {"residual": "initial"}], ids=str
)
def test_half_precision_is_close_to_full(options, blocks, device):
    torch.manual_seed(0)
    network = Network(12, 3, Architecture(**options | {"hidden_channels": 16})).to(device)
    torch.nn.init.normal_(network.output.weight)
    batch, found = batch_of(random_graph(0), np.arange(40), 3, device=device), []
    for enabled in (False, True):
        with torch.autocast(device.type, torch.bfloat16, enabled):
            out = network(batch.x, batch.adjacencies, Noise((0,), device)).float()
        gradients = torch.autograd.grad(out.square().mean(), list(network.parameters()))
        found.append(torch.cat([gradient.flatten() for gradient in gradients]))
    assert 0 < (found[0] - found[1]).norm() < 0.1 * found[0].norm()


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "options",
    ARCHITECTURES,
    ids=str,
)
def test_outputs_and_gradients_on_a_field_equal_the_dense_ones(options, sparse, device):
    torch.manual_seed(0)
    graph, targets = random_graph(3, sparse, weighted=True, count=70), np.array([68, 5, 31, 12])
    options = Architecture(**{"hidden_channels": 8} | options)
    network = Network(12, 3, options).to(device)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.1)
    if network.input_norm:
        network.input_norm.measure(graph.x)
    batch = batch_of(graph, targets, options.hops, options.whole_hops, device, lasting=True)
    x, links = torch.tensor(dense(graph.x), device=device), dense_adjacency(graph).to(device)
    reference = reference_logits(network, x, links)[targets]
    ours = network(batch.x, batch.adjacencies, measure=True)[:4]
    close = {"atol": 1e-4, "rtol": 1e-4}
    assert_close(ours, reference, **close)
    weights = list(network.parameters())
    gradients = [torch.autograd.grad(out.square().sum(), weights) for out in (ours, reference)]
    assert_close(*gradients, **close)

    # With the statistics kept from an evaluation, the targets' neighbourhood is enough.
    with torch.no_grad():
        network(batch.x, batch.adjacencies, measure=True)
        near = batch_of(graph, targets, options.hops, device=device)
        assert_close(network(near.x, near.adjacencies), reference, **close)


@pytest.mark.parametrize("centred", [False, True])
def test_input_dropout_comes_before_or_after_pair_norm(centred):
    graph = random_graph(4, sparse=True)
    options = {"num_layers": 1, "pair_norm": "input", "input_dropout": 0.5}
    network = Network(12, 3, Architecture(**PLAIN | options, dropout_centred=centred))
    network.input_norm.measure(graph.x)
    batch, cpu = batch_of(graph, np.arange(40), 1), torch.device("cpu")
    x = torch.tensor(dense(graph.x))
    length = (x - x.mean(0)).square().sum(1).mean().sqrt()
    if centred:
        given = (x - x.mean(0)) / length * Noise((0,), cpu).dropout_mask(x.shape, 0.5)
    else:
        given = x.clone()
        given[x != 0] *= Noise((0,), cpu).dropout_mask((graph.x.nnz,), 0.5)
        given = (given - x.mean(0)) / length
    reference = dense_adjacency(graph) @ given @ network.output.weight
    assert_close(network(batch.x, batch.adjacencies, Noise((0,), cpu)), reference)
