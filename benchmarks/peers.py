"""The peers: the same network in each library's usual form, in a bare training loop."""

import os
import warnings
from importlib.util import find_spec

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import nn

os.environ.setdefault("DGLBACKEND", "pytorch")
with warnings.catch_warnings(action="ignore"):
    from torch_geometric.nn import GCNConv, PairNorm
    from torch_geometric.utils import degree

    if find_spec("dgl"):
        import dgl
        import dgl.nn


class PygEdges:
    """GCNConv on an edge list. Normalising once outside it is what `cached=True` does."""

    title = "PyG, edge list"
    drops_input = True

    def features(self, x):
        return torch.from_numpy(x.toarray() if sp.issparse(x) else x)

    def graph(self, source, target, weight, count):
        return torch.stack([source, target]), weight

    def conv(self, inputs, outputs, bias, row):
        return GCNConv(inputs, outputs, normalize=False, bias=bias)

    def apply(self, conv, h, graph):
        return conv(h, *graph)

    def prepare(self, network):
        return network


class PygCompiled(PygEdges):
    title = "PyG, torch.compile"

    def prepare(self, network):
        return torch.compile(network)


class PygCsr(PygEdges):
    title = "PyG, CSR"

    def graph(self, source, target, weight, count):
        indptr = F.pad(target.bincount(minlength=count).cumsum(0), (1, 0))
        return (torch.sparse_csr_tensor(indptr, source, weight, (count, count)),)


class Dgl(PygEdges):
    title = "DGL"

    def graph(self, source, target, weight, count):
        return dgl.graph((source, target), num_nodes=count).int()

    def conv(self, inputs, outputs, bias, row):
        return dgl.nn.GraphConv(inputs, outputs, norm="right" if row else "both", bias=bias)

    def apply(self, conv, h, graph):
        return conv(graph, h)


class Weights(nn.Module):
    """X W + b for dense or CSR X."""

    def __init__(self, inputs, outputs, bias):
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None

    def forward(self, h, adjacency=None):
        h = h @ self.weight
        h = h if adjacency is None else torch.sparse.mm(adjacency, h)
        return h if self.bias is None else h + self.bias


class TorchCsr(PygCsr):
    title = "torch, CSR"

    def features(self, x):
        return super().features(x).to_sparse_csr() if sp.issparse(x) else torch.from_numpy(x)

    def conv(self, inputs, outputs, bias, row):
        return Weights(inputs, outputs, bias)


class Pygcn(TorchCsr):
    """Dense features without input dropout, and a COO adjacency."""

    title = "pygcn's method"
    drops_input = False
    features = PygEdges.features

    def graph(self, source, target, weight, count):
        index = torch.stack([target, source])
        return (torch.sparse_coo_tensor(index, weight, (count, count), is_coalesced=True),)


PEERS = [PygEdges(), PygCsr(), PygCompiled(), Dgl(), Pygcn(), TorchCsr()]


class Network(nn.Module):
    """The plain or residual network of a gcn recipe, from a peer's layers."""

    def __init__(self, peer, recipe, features, classes, row, input_dropout):
        super().__init__()
        self.peer, self.dropout = peer, recipe.dropout
        self.input_dropout = input_dropout * peer.drops_input
        width, layers, bias = recipe.hidden_channels, recipe.num_layers, recipe.bias
        self.residual = recipe.residual == "previous"
        self.pair_norm = PairNorm() if recipe.pair_norm == "hidden" else nn.Identity()
        sizes = [features, *[width] * (layers - 1), classes]
        if self.residual:
            sizes = [width] * (layers + 1)
            self.first, self.last = Weights(features, width, bias), Weights(width, classes, bias)
            self.own = nn.ModuleList(Weights(width, width, False) for _ in range(layers))
            self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers))
        self.convs = nn.ModuleList(peer.conv(*sizes[i : i + 2], bias, row) for i in range(layers))

    def activate(self, h):
        return F.dropout(h.relu(), self.dropout, self.training)

    def forward(self, x, graph):
        if self.training and self.input_dropout and x.is_sparse_csr:
            values = F.dropout(x.values(), self.input_dropout)
            x = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)
        elif self.training and self.input_dropout:
            x = F.dropout(x, self.input_dropout)
        if self.residual:
            h = self.activate(self.first(x))
            for conv, own, norm in zip(self.convs, self.own, self.norms, strict=True):
                h = h + self.activate(norm(self.peer.apply(conv, h, graph) + own(h)))
            return self.last(h)
        for conv in self.convs[:-1]:
            x = self.activate(self.pair_norm(self.peer.apply(conv, x, graph)))
        return self.peer.apply(self.convs[-1], x, graph)


class Loop:
    """A peer's bare loop over the data and recipe of a gcn run."""

    def __init__(self, peer, recipe, data, device):
        graph, settings = data.graph, data.settings
        self.peer, self.count, self.drop_edge = peer, graph.num_nodes, settings["drop_edge"]
        self.row = recipe.self_weights
        self.x, self.y = peer.features(graph.x).to(device), torch.tensor(graph.labels.y).to(device)
        self.train, self.val = (torch.tensor(data.split.nodes(r)).to(device) for r in (1, 2))

        # Both directions and the self-loops, sorted by target, each with its edge's number.
        a, b = graph.edges.without_loops()
        nodes, numbers = np.arange(self.count), np.arange(len(a))
        entries = np.hstack([[a, b, numbers], [b, a, numbers], [nodes, nodes, nodes * 0 + len(a)]])
        self.edges = len(a)
        self.entries = torch.tensor(entries[:, np.lexsort(entries[:2])]).to(device)
        self.whole = self.graph(*self.entries[:2])

        input_dropout = recipe.input_dropout
        if input_dropout is None:
            input_dropout = 0.5 * sp.issparse(graph.x)
        sizes = self.x.shape[1], len(graph.labels.classes)
        network = Network(peer, recipe, *sizes, self.row, input_dropout).to(device)
        self.optimizer = torch.optim.Adam(
            network.parameters(), recipe.lr, weight_decay=recipe.weight_decays(len(self.train))[0]
        )
        self.network = peer.prepare(network)

    def graph(self, source, target):
        inverse = 1 / degree(target, self.count)
        weight = inverse[target] if self.row else (inverse[source] * inverse[target]).sqrt()
        return self.peer.graph(source, target, weight, self.count)

    def epoch(self):
        graph = self.whole
        if self.drop_edge:
            kept = torch.rand(self.edges + 1, device=self.x.device) >= self.drop_edge
            kept[-1] = True
            graph = self.graph(*self.entries[:2, kept[self.entries[2]]])
        self.network.train()
        self.optimizer.zero_grad()
        F.cross_entropy(self.network(self.x, graph)[self.train], self.y[self.train]).backward()
        self.optimizer.step()
        logits, y = self.forward()[self.val], self.y[self.val]
        return F.cross_entropy(logits, y).item(), (logits.argmax(1) == y).float().mean().item()

    @torch.no_grad()
    def forward(self):
        self.network.eval()
        return self.network(self.x, self.whole)
