"""Graphs, commands and dense references that several test modules use."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch

from gcn_lightning.graph.edges import Edges
from gcn_lightning.graph.labels import Labels
from gcn_lightning.graph.record import Graph
from gcn_lightning.readers.read import read_graph
from gcn_lightning.readers.source import Source
from gcn_lightning.sparse.adjacency import Adjacency

ROOT = Path(__file__).parents[1]
GCN = [sys.executable, "-m", "gcn_lightning"]
TABLES = "--data.nodes people.csv --data.edges links.csv --data.label team"
# One seed gives one result on a CPU only, and many tests compare runs.
FIT = f"fit {TABLES} --trainer.accelerator cpu --trainer.max_epochs 15"
PLAIN = {"residual": "none", "self_weights": False, "norm": "none", "num_layers": 2}
ARCHITECTURES = [
    {},
    {"num_layers": 3, "norm": "batch"},
    {"pair_norm": "hidden", "norm": "none", "self_weights": False, "extra_hops": 2},
    {"residual": "initial", "norm": "none", "num_layers": 4, "initial_share": 0.2},
    PLAIN,
    PLAIN | {"num_layers": 3, "hidden_channels": 12},
    PLAIN | {"num_layers": 1, "bias": False, "self_weights": True},
    PLAIN | {"hidden_channels": 20, "pair_norm": "input", "pair_norm_scale": 0.3},
    PLAIN | {"num_layers": 4, "pair_norm": "both", "pair_norm_mode": "PN-SCS"},
    PLAIN | {"extra_hops": 3, "output_hops": 1, "norm": "batch"},
    {"num_layers": 0, "extra_hops": 1, "output_hops": 2},
    {"num_layers": 0, "output_hops": 2, "norm": "batch"},
]


class Result(NamedTuple):
    out: str
    err: str


def in_new_process(command):
    return subprocess.run([*GCN, *command.split()], capture_output=True, text=True, timeout=200)


def checkpoint(name="best", version=0):
    return torch.load(f"checkpoints/version_{version}/{name}.ckpt", weights_only=True)


def same_weights(first, second):
    first, second = first["state_dict"], second["state_dict"]
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def read_json(path):
    return json.loads(Path(path).read_text())


def predictions(gcn, flags=""):
    gcn("predict --ckpt_path best --output out.parquet", flags)
    return pd.read_parquet("out.parquet").set_index("id")


def probabilities(table):
    return table.filter(like="p_").to_numpy()


def make_tables(count=150, seed=0, shares=(1, 1, 1)):
    """Teams that show in the columns and in the links."""
    rng = np.random.default_rng(seed)
    team = rng.permutation(np.repeat(range(len(shares)), np.array(shares) * count // sum(shares)))
    people = pd.DataFrame(
        {
            "id": [f"p{number:03}" for number in range(count)],
            "score": (team + rng.normal(0, 0.6, count)).round(2),
            "visits": rng.integers(0, 40, count),
            "site": np.array(["north", "south", "east"])[(team + (rng.random(count) < 0.3)) % 3],
            "team": np.array(["red", "green", "blue"])[team],
        }
    )
    a, b = rng.integers(0, count, (2, count * 8))
    kept = (a != b) & ((team[a] == team[b]) | (rng.random(len(a)) < 0.1))
    ids = people["id"].to_numpy()
    return people, pd.DataFrame({"source": ids[a[kept]], "target": ids[b[kept]]})


def read(nodes, edges, **options):
    """The graph from two tables, each a frame, a path, or the text of a CSV file."""
    places = {"nodes": nodes, "edges": edges}
    for name, table in places.items():
        if isinstance(table, str):
            places[name] = Path(f"{name}.csv")
            places[name].write_bytes(table.encode())
    return read_graph(Source(**places, **options))


def dense(x):
    return x.toarray() if sp.issparse(x) else x


def links_of(graph):
    """The edges by ID, with their weights."""
    pairs = map(tuple, graph.ids[graph.edges.edge_index.T].tolist())
    weights = graph.edges.edge_weight
    weights = [1] * len(graph.edges) if weights is None else weights.tolist()
    order = tuple if graph.edges.directed else sorted
    return {tuple(order(pair)): weight for pair, weight in zip(pairs, weights, strict=True)}


def random_graph(seed, sparse=False, directed=False, weighted=False, count=40, features=12):
    """With self-loops, repeated edges and isolated nodes."""
    rng = np.random.default_rng(seed)
    ends = rng.integers(0, count - 3, (2, count + 10))
    ends[1, :3] = ends[0, :3]
    weight = rng.uniform(0.1, 3, ends.shape[1]) if weighted else None
    x = rng.normal(size=(count, features)).astype(np.float32)
    if sparse:
        x = sp.csr_array(x * (rng.random(x.shape) < 0.2))
    edges = Edges.merge("random", tuple(ends), count, weight, directed)
    labels = Labels.single(rng.integers(0, 3, count), range(3))
    return Graph("random", np.arange(count), x, edges, labels)


def adjacency_of(graph, normalization="symmetric", device="cpu"):
    return Adjacency(graph.edges.links, normalization, torch.device(device))


def dense_adjacency(graph, normalization="symmetric", without=()):
    """The textbook formulas. `without` numbers edges among those that are not loops."""
    links, loops = np.zeros((graph.num_nodes,) * 2), np.ones(graph.num_nodes)
    number = 0
    for index, (source, target) in enumerate(graph.edges.edge_index.T):
        weight = 1 if graph.edges.edge_weight is None else graph.edges.edge_weight[index]
        if source == target:
            loops[source] = weight
            continue
        if number not in without:
            links[target, source] = weight
            if not graph.edges.directed:
                links[source, target] = weight
        number += 1
    if normalization != "first_order":
        links += np.diag(loops)
    degree = links.sum(1)
    inverse = np.divide(1, degree, out=np.zeros_like(degree), where=degree > 0)
    if normalization == "row":
        return torch.tensor(inverse[:, None] * links).float()
    result = inverse[:, None] ** 0.5 * links * inverse**0.5
    return torch.tensor(result + np.eye(len(links)) * (normalization == "first_order")).float()
