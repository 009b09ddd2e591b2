"""A graph as a folder of arrays, which every process maps instead of reading."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from gcn_lightning.files import atomic_write
from gcn_lightning.graph.edges import Edges
from gcn_lightning.graph.labels import Labels
from gcn_lightning.graph.links import Links
from gcn_lightning.graph.record import Graph

_DESCRIPTION = "graph.json"
_CSR = ("data", "indices", "indptr")


def save_graph(graph: Graph, folder: Path) -> None:
    """All but its links, which are best built once the rest has left the memory."""
    x, edges, labels = graph.x, graph.edges, graph.labels
    textual = graph.ids.dtype.kind == "O"
    arrays = {f"x_{name}": getattr(x, name) for name in _CSR} if sp.issparse(x) else {"x": x}
    arrays |= {
        "ids": None if textual else graph.ids,
        "keys": graph.keys,
        "edge_index": edges.edge_index,
        "edge_weight": edges.edge_weight,
        "y": labels.y,
        "known": labels.known,
        "stored_splits": graph.stored_splits,
    }
    _save_arrays(arrays, folder)
    description = {
        "name": graph.name,
        "ids": graph.ids.tolist() if textual else None,
        "shape": x.shape,
        "directed": edges.directed,
        "merged": edges.merged,
        "classes": labels.classes,
        "encoding": graph.encoding,
        "notes": graph.notes,
    }
    with atomic_write(folder / _DESCRIPTION) as file:
        file.write(json.dumps(description, default=int).encode())


def save_links(folder: Path) -> None:
    _save_arrays(open_graph(folder, with_links=False).edges.links._asdict(), folder)


def _save_arrays(arrays: dict[str, Any], folder: Path) -> None:
    """An absent array gets a file too, so that a lost file cannot pass for one."""
    for name, array in arrays.items():
        with atomic_write(folder / f"{name}.npy") as file:
            np.save(file, np.zeros(()) if array is None else array, allow_pickle=False)


def open_graph(folder: Path, with_links: bool = True) -> Graph:
    def mapped(name: str) -> Any:
        array = np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
        return array if array.ndim else None

    told = json.loads((folder / _DESCRIPTION).read_bytes())
    shape = tuple(told["shape"])
    dense = (folder / "x.npy").exists()
    edges = Edges(
        mapped("edge_index"), mapped("edge_weight"), shape[0], told["directed"], told["merged"]
    )
    graph = Graph(
        name=told["name"],
        ids=mapped("ids") if told["ids"] is None else np.array(told["ids"], object),
        x=mapped("x") if dense else sp.csr_array(tuple(mapped(f"x_{n}") for n in _CSR), shape),
        edges=edges,
        labels=Labels(mapped("y"), mapped("known"), tuple(told["classes"])),
        stored_splits=mapped("stored_splits"),
        encoding=told["encoding"],
        notes=tuple(told["notes"]),
    )
    # These fill the cached properties.
    vars(graph)["keys"] = mapped("keys")
    if with_links:
        vars(edges)["links"] = Links(*(mapped(name) for name in Links._fields))
    return graph
