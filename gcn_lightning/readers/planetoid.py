"""Cora, CiteSeer and PubMed with the public splits (Yang, Cohen and Salakhutdinov 2016)."""

import os
import warnings
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import scipy.sparse as sp

from gcn_lightning.files import atomic_write, cache_dir
from gcn_lightning.graph.edges import Edges
from gcn_lightning.graph.labels import Labels
from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.splits import roles_from_masks
from gcn_lightning.readers.download import verified_folder

FOLDERS = {"cora": "Cora", "citeseer": "CiteSeer", "pubmed": "PubMed"}
_URL = "https://github.com/kimiyoung/planetoid/raw/master/data"
_CORA_CLASSES = (
    "Theory",
    "Reinforcement_Learning",
    "Genetic_Algorithms",
    "Neural_Networks",
    "Probabilistic_Methods",
    "Case_Based",
    "Rule_Learning",
)


def digests(name: str) -> dict[str, str]:
    """File names and SHA-256 digests. The files are pickles, so no others may be opened."""
    rows = map(str.split, Path(__file__).with_suffix(".sha256").read_text().splitlines())
    return {file: digest for digest, file in rows if file.startswith(f"ind.{name}.")}


def read_planetoid(name: str) -> Graph:
    url = os.environ.get("GCN_MIRROR") or _URL
    arrays = _cached(name, verified_folder(f"{FOLDERS[name]}/raw", digests(name), url))
    y, shape = arrays["y"], tuple(arrays["shape"])
    return Graph(
        name=name,
        ids=np.arange(len(y)),
        x=sp.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape),
        edges=Edges(arrays["edge_index"], None, len(y), directed=False, merged=0),
        labels=Labels.single(y, _CORA_CLASSES if name == "cora" else range(y.max() + 1)),
        stored_splits=arrays["roles"][None],
    )


def _cached(name: str, folder: Path) -> dict[str, np.ndarray]:
    """Importing PyG and parsing take seconds, so their result is kept where that is possible."""
    path = cache_dir() / "parsed" / f"{name}-1.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as arrays:
        return dict(arrays)
    parsed = _parse(name, folder)
    with suppress(OSError), atomic_write(path) as file:
        np.savez(file, allow_pickle=False, **parsed)
    return parsed


def _parse(name: str, folder: Path) -> dict[str, np.ndarray]:
    with warnings.catch_warnings(action="ignore"):  # about PyG's imports and Python 2's pickles
        from torch_geometric.io import read_planetoid_data

        data = read_planetoid_data(str(folder), name)
    x = sp.csr_array(data.x.numpy())
    masks = (mask.numpy() for mask in (data.train_mask, data.val_mask, data.test_mask))
    return {
        "data": x.data,
        "indices": x.indices,
        "indptr": x.indptr,
        "shape": np.array(x.shape),
        # PyG pads CiteSeer's 15 missing nodes with no features and class 0.
        "y": np.where(np.diff(x.indptr) > 0, data.y.numpy(), -1),
        "edge_index": Edges.merge(name, tuple(data.edge_index.numpy()), x.shape[0]).edge_index,
        "roles": roles_from_masks(name, *masks),
    }
