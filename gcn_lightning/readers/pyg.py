"""A PyG `Data` object."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from gcn_lightning.errors import require
from gcn_lightning.graph.edges import Edges
from gcn_lightning.graph.record import Features, Graph
from gcn_lightning.readers.arrays import array_labels, array_splits, edge_ends

_NAME = "the PyG graph"


def read_pyg(data: Any, directed: bool) -> Graph:
    """Uses `x`, `edge_index`, `edge_weight`, `y` and the three masks. IDs are row numbers."""
    from torch_geometric.data import Data, Dataset  # whoever made `data` has paid for this

    if isinstance(data, Dataset) and len(data) == 1:
        data = data[0]
    require(
        isinstance(data, Data) and data.edge_index is not None,
        f"Expected a PyG Data object with an edge_index, not {type(data).__name__}. "
        "For data frames, pass nodes= and edges=.",
    )
    count = data.num_nodes

    def array(key: str) -> np.ndarray | None:
        return _numpy(data[key]) if key in data else None

    ends = edge_ends(_NAME, _numpy(data.edge_index))
    return Graph(
        name=_NAME,
        ids=np.arange(count),
        x=np.empty((count, 0)) if data.x is None else _features(data.x),
        edges=Edges.merge(_NAME, ends, count, array("edge_weight"), directed),
        labels=array_labels(_NAME, array("y"), count),
        stored_splits=array_splits(
            _NAME, [array(f"{r}_mask") for r in ("train", "val", "test")], count
        ),
    )


def _numpy(values: Any) -> np.ndarray:
    tensor = torch.as_tensor(values).detach().cpu()
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy()


def _features(x: Any) -> Features:
    if isinstance(x, torch.Tensor) and x.layout != torch.strided:
        x = x.to_sparse_coo().coalesce()
        return sp.csr_array((_numpy(x.values()), tuple(_numpy(x.indices()))), shape=tuple(x.shape))
    return _numpy(x).reshape(len(x), -1)
