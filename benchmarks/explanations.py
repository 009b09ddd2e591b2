"""How much deleting an explanation's top edges lowers a prediction, beside PyG's GNNExplainer.

Both explain one fitted two-layer GCN on Cora, and a copy of it in PyG judges both.
"""

import argparse
import time
import warnings

import numpy as np
import torch

import gcn_lightning as gcn

with warnings.catch_warnings(action="ignore"):
    from torch_geometric.explain import Explainer, GNNExplainer
    from torch_geometric.nn import GCNConv
    from torch_geometric.utils import k_hop_subgraph, to_undirected

TOPS = (1, 3, 5, 10)


class Copy(torch.nn.Module):
    def __init__(self, module):
        super().__init__()
        self.temperature = module.calibration().temperature
        weights = [module.network.layers[0].conv.weight, module.network.output.weight]
        self.convs = torch.nn.ModuleList(GCNConv(*w.shape, bias=False) for w in weights)
        for conv, weight in zip(self.convs, weights, strict=True):
            conv.lin.weight.data = weight.data.T.clone()

    def forward(self, x, edge_index):
        hidden = self.convs[0](x, edge_index).relu()
        return self.convs[1](hidden, edge_index) / self.temperature


def undirected(edge_index):
    return [tuple(sorted(pair)) for pair in edge_index.T.tolist()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100)
    count, rng = parser.parse_args().nodes, np.random.default_rng(0)
    quietly = {"quiet": True, "logger": False, "enable_checkpointing": False}
    model = gcn.fit(config="kipf_cora", accelerator="cpu", **quietly)
    graph, copy = model.module.data.graph, Copy(model.module).requires_grad_(False)
    x = torch.tensor(graph.x.toarray())
    edges = to_undirected(torch.tensor(graph.edges.edge_index).long())
    kind = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    # Edges alone, which is its fastest form. With its defaults it barely leaves its random start.
    explainers = {
        title: Explainer(copy, algorithm, "model", kind, edge_mask_type="object")
        for title, algorithm in {
            "GNNExplainer": GNNExplainer(),
            "the same, longer and softer": GNNExplainer(300, 0.05, edge_ent=0),
        }.items()
    }

    falls, seconds = {}, dict.fromkeys(["gcn", *explainers], 0)
    for node in rng.choice(model.module.data.split.nodes(3), count, replace=False).tolist():
        # Three hops hold all that two layers and their degrees read. PyG gets this cut for free.
        near, local, (centre,), _ = k_hop_subgraph(node, 3, edges, relabel_nodes=True)
        pairs, own_x = undirected(near[local]), x[near]
        started = time.perf_counter()
        ours = model.explain(node, top=max(TOPS))
        seconds["gcn"] += time.perf_counter() - started
        rankings = {"gcn": [tuple(sorted((e["neighbour"], e["via"]))) for e in ours["edges"]]}
        for title, explainer in explainers.items():
            started = time.perf_counter()
            mask = explainer(own_x, local, index=int(centre)).edge_mask
            seconds[title] += time.perf_counter() - started
            rankings[title] = list(dict.fromkeys(pairs[i] for i in mask.argsort(descending=True)))
        read = sorted(set(undirected(k_hop_subgraph(node, 2, edges, directed=True)[1])))
        rankings["random, within two hops"] = [read[i] for i in rng.permutation(len(read))]

        before = copy(own_x, local)[centre].softmax(0)
        assert abs(before.max() - ours["probability"]) < 1e-3
        for title, ranking in rankings.items():
            for top in TOPS:
                kept = torch.tensor([pair not in ranking[:top] for pair in pairs])
                after = copy(own_x, local[:, kept])[centre].softmax(0)
                fall = (before - after)[before.argmax()].item()
                falls.setdefault(title, {}).setdefault(top, []).append(fall)

    print(f"{'mean fall in probability':28}", *(f"top {top:<3}" for top in TOPS), " ms a node")
    for title, found in falls.items():
        cost = f"{1e3 * seconds[title] / count:9.1f}" if title in seconds else ""
        print(f"{title:28}", *(f"{np.mean(found[top]):<7.3f}" for top in TOPS), cost)


if __name__ == "__main__":
    main()
