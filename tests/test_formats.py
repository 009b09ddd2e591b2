"""npz and LINQS files, and the real graphs as their publishers saved them."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from helpers import dense, links_of

from gcn_lightning.errors import InputError
from gcn_lightning.graph.splits import make_split
from gcn_lightning.readers.read import read_graph
from gcn_lightning.readers.source import Source

X = np.array([[1, 0], [0, 1], [1, 1], [0, 0]], np.float32)
DENSE = {"node_features": X, "edges": [[0, 1], [2, 1]], "node_labels": [5, 1, 5, -1]}


def npz(**arrays):
    np.savez("graph.npz", **arrays)
    return read_graph(Source(dataset="graph.npz"))


def csr_entries(prefix, matrix):
    matrix = sp.csr_array(matrix)
    return {
        f"{prefix}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")
    }


def test_the_dense_layout_with_stored_splits():
    eye = np.eye(4, dtype=bool)
    graph = npz(**DENSE, train_masks=eye[[0, 1]], val_masks=eye[[1, 2]], test_masks=eye[[2, 0]])
    assert np.array_equal(dense(graph.x), X) and set(links_of(graph)) == {(0, 1), (1, 2)}
    assert (graph.labels.classes, graph.labels.y.tolist()) == ((1, 5), [1, 0, 1, -1])
    assert [make_split(graph, "auto", s).roles.tolist() for s in (0, 1)] == [
        [1, 2, 3, 0],
        [3, 1, 2, 0],
    ]
    with pytest.raises(InputError, match="below 2"):
        make_split(graph, "auto", 2)


def test_the_csr_layout_with_a_pickled_entry():
    graph = npz(
        **csr_entries("adj", np.eye(4, k=1) * 2),
        **csr_entries("attr", X),
        labels=[0, 1, 1, 0],
        class_names=["cat", "dog"],
        node_names=list("abcd"),
        metadata=np.array({"pickled": True}),
    )
    assert links_of(graph) == {("a", "b"): 2, ("b", "c"): 2, ("c", "d"): 2}
    assert np.array_equal(dense(graph.x), X) and graph.labels.classes == ("cat", "dog")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"edges": [[0, 9], [1, 2], [0, 1]]}, "not among its nodes"),
        ({"edges": [[0.5, 1]]}, "pairs of integers"),
        ({"node_labels": [0, 1]}, "4 nodes but 2 labels"),
        ({"node_features": np.array([{}] * 4)}, "pickle"),
        ({"train_masks": [[1, 1, 0, 0]], "test_masks": [[0, 1, 1, 0]]}, "more than one"),
    ],
)
def test_wrong_arrays(change, cause):
    with pytest.raises(InputError, match=cause):
        npz(**DENSE | change)


def test_files_that_are_not_graphs():
    with pytest.raises(InputError, match="neither"):
        npz(other=X)
    Path("graph.npz").write_bytes(Path("graph.npz").read_bytes()[:50])
    with pytest.raises(InputError, match="cut short"):
        read_graph(Source(dataset="graph.npz"))


def test_linqs():
    Path("g.content").write_bytes(b"31\t1\t0\tA\r\nx7\t0\t1\tB\r\n5\t1\t1\tA\r\n9\t0\t0\tB\r\n")
    Path("g.cites").write_bytes(b"31\tx7\r\n5\t31\r\n")
    graph = read_graph(Source(dataset="g.content"))
    assert np.array_equal(dense(graph.x), X) and graph.labels.y.tolist() == [0, 1, 0, 1]
    assert set(links_of(graph)) == {("31", "x7"), ("31", "5")}
    Path("g.cites").unlink()
    with pytest.raises(InputError, match=r"g\.cites"):
        read_graph(Source(dataset="g.content"))


@pytest.mark.parametrize(
    ("files", "label", "expected"),
    [
        (
            "tables/facebook/facebook_target.csv tables/facebook/facebook_edges.csv",
            "page_type",
            ["22,470 nodes", "4 classes", "'facebook_id' (an identifier)"],
        ),
        (
            "tables/twitch-pt/PTBR_target.csv tables/twitch-pt/PTBR_edges.csv",
            "mature",
            ["1,912 nodes, 31,299 undirected edges, 3 features", "IDs are in 'new_id'", "ROC AUC"],
        ),
        (
            "tables/airports-usa/labels-usa-airports.txt tables/airports-usa/usa-airports.edgelist",
            "label",
            ["1,190 nodes, 13,599 undirected edges", "features from the edges"],
        ),
        (
            "tables/blogcatalog/group-edges.csv tables/blogcatalog/edges.csv",
            None,
            ["10,312 nodes, 333,983 undirected edges", "39 labels", "micro-F1"],
        ),
        ("npz/minesweeper.npz", None, ["10,000 nodes", "public split: 5,000 train"]),
        ("npz/cora.npz", None, ["2,708 nodes, 5,278 undirected edges, 1,433 features"]),
        ("linqs-cora/cora.content", None, ["2,708 nodes, 5,278 undirected edges, 1,433 features"]),
    ],
)
def test_real_graphs_run_as_they_are(real_data, gcn, files, label, expected):
    paths = [real_data / name for name in files.split()]
    flags = ["--data.nodes", "--data.edges"] if len(paths) == 2 else ["--data.dataset"]
    args = [word for pair in zip(flags, paths, strict=True) for word in pair]
    out = gcn("fit --trainer.max_epochs 2", *args, f"--data.label {label}" if label else "").out
    assert all(words in out for words in expected), out
    gcn("test --ckpt_path best")
    gcn("predict --ckpt_path best")
