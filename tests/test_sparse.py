"""The sparse operator, against dense arithmetic."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from helpers import adjacency_of, dense_adjacency, random_graph
from scipy import stats
from torch.testing import assert_close

from gcn_lightning.loaders.whole import WholeGraphLoader
from gcn_lightning.nn.dropout import feature_dropout, node_dropout, relu_dropout_
from gcn_lightning.sparse import large
from gcn_lightning.sparse.field import Field
from gcn_lightning.sparse.matrix import SparseMatrix
from gcn_lightning.sparse.noise import Noise


@pytest.mark.parametrize("seed", range(12))
def test_product_and_gradient(seed, device):
    rng = np.random.default_rng(seed)
    rows, columns, width = rng.integers(1, 40, 3)
    full = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < seed / 12)
    matrix = SparseMatrix.of(sp.csr_array(full, dtype=np.float32), device)
    factor = torch.randn(columns, width, device=device, requires_grad=True)
    upstream = torch.randn(rows, width, device=device)
    ours, reference = matrix @ factor, torch.tensor(full, device=device).float() @ factor
    assert_close(ours, reference)
    assert_close(*(torch.autograd.grad(out, factor, upstream) for out in (ours, reference)))


@pytest.mark.parametrize("normalization", ["symmetric", "row", "first_order"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dropped", [(), (0, 3, 4, 11, 20)])
def test_normalisation_and_its_transpose(normalization, directed, weighted, dropped, device):
    graph = random_graph(1, directed=directed, weighted=weighted)
    field = Field(adjacency_of(graph, normalization, device), np.arange(40), 1, 0)
    (ours,) = field.operators(torch.tensor(dropped, device=device) if dropped else None)
    reference = dense_adjacency(graph, normalization, dropped)
    assert_close(ours.dense.cpu(), reference)
    assert_close(ours.T.dense.cpu(), reference.T)


@pytest.mark.parametrize("seed", range(16))
def test_a_field_gives_the_whole_graphs_result(seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(seed, directed=seed % 2, weighted=True, count=80)
    hops = int(rng.integers(1, 5))
    targets, whole_hops = rng.choice(80, 3, replace=False), int(rng.integers(0, hops + 1))
    field = Field(adjacency_of(graph), targets, hops, whole_hops)
    ours, reference = torch.tensor(graph.x[field.nodes]), torch.tensor(graph.x)
    for hop, operator in enumerate(field.operators(torch.tensor([2, 5]))):
        ours, reference = operator @ ours, dense_adjacency(graph, without=(2, 5)) @ reference
        assert_close(ours, reference[field.nodes[: len(ours)]])
        assert (len(ours) == 80) == (hop < whole_hops)
    assert field.nodes[:3].tolist() == targets.tolist()


def test_a_buffer_is_recycled_only_once_nothing_shares_it():
    like = torch.empty(0)
    with large.recycling():
        first = large.large_empty(10, 4, like)
        address, view = first.data_ptr(), first[2:].detach()
        del first
        second = large.large_empty(10, 4, like)
        assert second.data_ptr() != address
        del view
        assert large.large_empty(9, 4, like).data_ptr() == address


def test_drop_edge_draws_afresh_from_the_full_graph(device):
    graph, epochs = random_graph(0), iter(range(100))
    adjacency = adjacency_of(graph, device=device)

    def noise():
        return Noise((0, next(epochs)), device)

    loader = WholeGraphLoader(graph, adjacency, np.arange(40), 2, noise=noise, drop_edge=0.3)
    draws = [next(iter(loader)).adjacencies[0].dense.cpu() != 0 for _ in range(30)]
    kept = adjacency.num_edges - int(0.3 * adjacency.num_edges)
    for links in draws:
        assert torch.equal(links, links.T) and links.diagonal().all()
        assert links.triu(1).sum() == kept
    assert len({links.numpy().tobytes() for links in draws}) == 30
    assert torch.equal(torch.stack(draws).any(0), dense_adjacency(graph) != 0)


@pytest.mark.parametrize(
    ("size", "share", "count"), [(100, 0.29, 29), (5278, 0.2, 1055), (0, 0.5, 0)]
)
def test_drop_edge_rounds_down(size, share, count, device):
    assert len(Noise((0,), device).subset(size, share).unique()) == count


def test_every_edge_is_as_likely_to_be_dropped(device):
    drawn = torch.cat([Noise((0, epoch), device).subset(50, 0.3) for epoch in range(1000)])
    assert stats.chisquare(drawn.bincount().cpu()).pvalue > 1e-3


@pytest.mark.parametrize("p", [0.05, 0.3, 0.5, 0.8])
def test_dropout_masks_are_independent_draws(p, device):
    mask, later = (Noise((7, epoch), device).dropout_mask((4001, 63), p).cpu() for epoch in (0, 1))
    assert_close(mask.unique(), torch.tensor([0, 1 / (1 - p)]))
    kept = (mask > 0).numpy()
    assert stats.binomtest(int(kept.sum()), kept.size, 1 - p).pvalue > 1e-3
    for counts, size in ((kept.sum(0), 4001), (kept.sum(1), 63)):
        statistic = ((counts - size * (1 - p)) ** 2 / (size * p * (1 - p))).sum()
        assert 1e-4 < stats.chi2.cdf(statistic, len(counts)) < 1 - 1e-4
    flat = kept.ravel()
    for other in (np.roll(flat, 1), np.roll(flat, 4), np.roll(flat, 64), later.ravel() > 0):
        assert abs(np.corrcoef(flat, other)[0, 1]) < 4 / flat.size**0.5


@pytest.mark.parametrize("rows", [50, 20_000])
def test_relu_dropout_has_the_gradient_of_its_mask(rows, device):
    h = torch.randn(rows, 32, device=device, requires_grad=True)
    out = relu_dropout_(h.clone(), 0.25, Noise((0,), device))
    reference = h.relu() * (out.detach() > 0) / 0.75
    assert_close(out, reference)
    assert (out > 0).sum().item() / (h > 0).sum().item() == pytest.approx(0.75, abs=0.06)
    upstream = torch.randn_like(h)
    assert_close(*(torch.autograd.grad(result, h, upstream) for result in (out, reference)))


@pytest.mark.parametrize("sparse", [False, True])
def test_input_dropouts_keep_the_mean_and_the_original(sparse, device):
    ones = torch.ones(2000, 8, device=device)
    x = SparseMatrix.of(sp.csr_array(ones.cpu().numpy()), device) if sparse else ones
    for drop, whole_rows in ((feature_dropout, False), (node_dropout, True)):
        out = drop(x, 0.4, Noise((0,), device))
        out = out.dense if sparse else out
        assert out.mean().item() == pytest.approx(1, abs=0.06)
        assert bool((out == out[:, :1]).all()) == whole_rows
        assert drop(x, 0.4, None) is x
    assert ((x.dense if sparse else x) == 1).all()
