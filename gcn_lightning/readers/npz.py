"""The .npz layouts of Shchur et al. 2018 (CSR) and Platonov et al. 2023 (dense)."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile, is_zipfile

import numpy as np
import scipy.sparse as sp

from gcn_lightning.errors import InputError, examples, first_line, require
from gcn_lightning.graph.edges import Edges
from gcn_lightning.graph.limits import check_memory
from gcn_lightning.graph.record import Graph, require_distinct
from gcn_lightning.readers.arrays import array_labels, array_splits, edge_ends

Arrays = Mapping[str, np.ndarray]


def read_npz(path: Path, directed: bool) -> Graph:
    """Entries are read one by one with pickle off, so a pickled one that we skip does no harm."""
    require(is_zipfile(path), f"{path} is not an .npz file, or is cut short.")
    try:
        with np.load(path, allow_pickle=False) as arrays:
            size = sum(entry.file_size for entry in arrays.zip.infolist())
            check_memory(path.name, size, "Use a part of the graph.")
            require(
                "adj_indptr" in arrays or "edges" in arrays,
                f"{path} has neither `edges` nor `adj_indptr`, but {examples(arrays, 8)}.",
            )
            read = _csr_layout if "adj_indptr" in arrays else _dense_layout
            return read(path.name, arrays, directed)
    except InputError:
        raise
    except (BadZipFile, KeyError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {first_line(error)}") from error


def _csr_layout(name: str, arrays: Arrays, directed: bool) -> Graph:
    links = _csr(arrays, "adj").tocoo()
    count = links.shape[0]
    weight = None if (links.data == 1).all() else links.data
    x = _csr(arrays, "attr") if "attr_data" in arrays else arrays.get("attr_matrix")
    y = _csr(arrays, "labels").toarray() if "labels_data" in arrays else arrays.get("labels")
    ids = _names(arrays, "node_names")
    require_distinct(name, ids)
    return Graph(
        name=name,
        ids=ids if len(ids) else np.arange(count),
        x=np.empty((count, 0)) if x is None else x,
        edges=Edges.merge(name, (links.row, links.col), count, weight, directed),
        labels=array_labels(name, y, count, _names(arrays, "class_names").tolist()),
        stored_splits=_splits(name, arrays, count),
    )


def _dense_layout(name: str, arrays: Arrays, directed: bool) -> Graph:
    x, pairs = arrays["node_features"], arrays["edges"]
    ends = edge_ends(name, pairs.T if pairs.shape[-1:] == (2,) else pairs)
    return Graph(
        name=name,
        ids=np.arange(len(x)),
        x=x.reshape(len(x), -1).astype(np.float32, copy=False),
        edges=Edges.merge(name, ends, len(x), directed=directed),
        labels=array_labels(name, arrays.get("node_labels"), len(x)),
        stored_splits=_splits(name, arrays, len(x)),
    )


def _csr(arrays: Arrays, prefix: str) -> sp.csr_array:
    parts = tuple(arrays[f"{prefix}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = sp.csr_array(parts, shape=tuple(arrays[f"{prefix}_shape"]), dtype=np.float32)
    matrix.check_format(full_check=True)  # SciPy's kernels trust their indices
    return matrix


def _names(arrays: Arrays, key: str) -> np.ndarray:
    """Names are optional, so pickled ones are done without."""
    try:
        names = arrays[key]
    except (KeyError, ValueError):
        return np.empty(0)
    return names if names.dtype.kind in "iu" else names.astype(str).astype(object)


def _splits(name: str, arrays: Arrays, count: int) -> np.ndarray | None:
    roles = ("train", "val", "test")
    masks = [arrays.get(f"{role}_masks", arrays.get(f"{role}_mask")) for role in roles]
    return array_splits(name, masks, count)
