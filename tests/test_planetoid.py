"""The built-in data sets: downloads, the cache, and the shipped copy of Cora."""

import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import checkpoint, dense, links_of, read_json

from gcn_lightning.errors import InputError
from gcn_lightning.graph.splits import make_split
from gcn_lightning.readers import download
from gcn_lightning.readers.read import read_graph
from gcn_lightning.readers.source import Source

BRIEFLY = "fit --config configs/cora.yaml --trainer.max_epochs 3"


@pytest.fixture
def mirror(monkeypatch):
    """A loopback server. The test sets `answer`, and reads `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            body, length = server.answer(self.path.lstrip("/"))
            self.send_response(200)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.asked, server.handle_error = [], lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.delenv("GCN_OFFLINE")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GCN_MIRROR", f"http://127.0.0.1:{server.server_port}")
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("name", "sizes", "roles"),
    [
        ("cora", (2708, 5278, 1433, 7), [140, 500, 1000]),
        ("citeseer", (3327, 4552, 3703, 6), [120, 500, 1000]),
        ("pubmed", (19717, 44324, 500, 3), [60, 500, 1000]),
    ],
)
def test_published_sizes(planetoid, name, sizes, roles):
    graph = read_graph(Source(dataset=name))
    assert (graph.num_nodes, len(graph.edges), graph.x.shape[1], len(graph.labels.classes)) == sizes
    assert np.bincount(make_split(graph, "public", 0).roles)[1:].tolist() == roles


def test_citeseers_padding_stays_unlabelled(planetoid):
    graph = read_graph(Source(dataset="citeseer"))
    assert np.count_nonzero(~graph.labels.known) == 15
    for kind in ("random", "per_class", "full"):
        assert not make_split(graph, kind, 0).roles[~graph.labels.known].any()


def test_all_copies_of_cora_name_their_classes_alike(planetoid, real_data):
    places = [
        "cora",
        "cora-linqs",
        real_data / "linqs-cora/cora.content",
        real_data / "npz/cora.npz",
    ]
    graphs = [read_graph(Source(dataset=place)) for place in places]
    for graph in graphs:
        sizes = dict(zip(graph.labels.classes, np.bincount(graph.labels.y), strict=True))
        assert (sizes["Theory"], sizes["Neural_Networks"], sizes["Case_Based"]) == (351, 818, 298)
        assert len(graph.edges) == 5278
    shipped, linqs = graphs[1:3]
    assert shipped.ids.astype(str).tolist() == linqs.ids.tolist()
    assert np.array_equal(dense(shipped.x), dense(linqs.x))
    assert {tuple(sorted(map(str, pair))) for pair in links_of(shipped)} == set(links_of(linqs))


def test_downloads_once_and_then_skips_pyg(real_data, mirror):
    mirror.answer = lambda name: ((real_data / "planetoid/Cora/raw" / name).read_bytes(), None)
    assert read_graph(Source(dataset="cora")).num_nodes == 2708
    assert len(mirror.asked) == len(list(Path("data/Cora/raw").iterdir())) == 8
    code = (
        "import sys; from gcn_lightning.readers.read import *; read_graph(Source());"
        "assert 'torch_geometric' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert len(mirror.asked) == 8


def test_a_read_only_data_folder_sends_downloads_to_the_cache(real_data, mirror, monkeypatch):
    mirror.answer = lambda name: ((real_data / "planetoid/Cora/raw" / name).read_bytes(), None)
    Path("data").write_text("Nothing can be made below a file, even by root.")
    assert read_graph(Source(dataset="cora")).num_nodes == 2708
    assert len(list(download.cache_dir().glob("Cora/raw/*"))) == 8


@pytest.mark.parametrize(
    "answer",
    [
        lambda _: (b"<html>Sign in</html>", None),
        lambda _: (b"\x80\x02cut short", 5000),
        lambda _: (time.sleep(1) or b"", None),
    ],
    ids=["html", "cut short", "silent"],
)
def test_a_bad_download_is_never_kept(mirror, answer, monkeypatch):
    monkeypatch.setattr(download, "_TIMEOUT_SECONDS", 0.2)
    mirror.answer = answer
    with pytest.raises(InputError, match=r"(?s)Cannot download.*ind\.cora\.x.*data/Cora/raw"):
        read_graph(Source(dataset="cora"))
    assert mirror.asked and not [path for path in Path().rglob("*") if path.is_file()]


def test_offline_opens_no_connection(mirror, monkeypatch, refused):
    monkeypatch.setenv("GCN_OFFLINE", "1")
    assert "GCN_OFFLINE" in refused("fit --data.dataset pubmed")
    assert not mirror.asked


def test_an_altered_file_is_not_unpickled(real_data, refused):
    shutil.copytree(real_data / "planetoid/Cora", "data/Cora", copy_function=shutil.copyfile)
    Path("data/Cora/raw/ind.cora.x").write_bytes(b"other")
    assert "SHA-256" in refused(BRIEFLY)


def test_without_the_files_auto_takes_the_shipped_copy_and_says_so(gcn):
    out = gcn(BRIEFLY).out
    assert "cora-linqs: 2,708 nodes, 5,278 undirected edges, 1,433 features, 7 classes" in out
    assert "per_class split (seed 0): 140 train, 500 val, 1,000 test" in out
    config = yaml.safe_load(Path("lightning_logs/version_0/config.yaml").read_text())
    for data in (config["data"], checkpoint()["gcn"]["settings"]["data"]):
        assert (data["dataset"], data["split"]) == ("cora-linqs", "per_class")
    assert "per_class split" in gcn("test --ckpt_path best --output scores.json").out
    assert read_json("scores.json")["split"] == "per_class"


def test_the_public_split_is_never_substituted(refused):
    message = refused(BRIEFLY, "--data.split public")
    assert "ind.cora.x" in message and str(Path("data/Cora/raw").absolute()) in message
    assert not Path("lightning_logs").exists()


def test_a_model_stays_with_its_copy_of_cora(gcn, refused, real_data, monkeypatch):
    gcn(BRIEFLY)
    with monkeypatch.context() as patch:
        patch.setenv("GCN_DATA_DIR", str(real_data / "planetoid"))
        for config in ("", "--config cora"):
            assert "cora-linqs, per_class" in gcn("test --ckpt_path best", config).out
        assert "public split: 140 train" in gcn(BRIEFLY).out
    for config in ("", "--config cora"):
        assert "ind.cora.x" in refused("test --ckpt_path best", config)
    assert "numbered differently" in refused("test --ckpt_path best --data.dataset cora-linqs")
