"""The cache of converted graphs."""

import os
from pathlib import Path

import numpy as np
import pytest
from helpers import FIT, checkpoint, dense, links_of, predictions, probabilities, same_weights

from gcn_lightning.readers import cache, read
from gcn_lightning.readers.source import Source

pytestmark = pytest.mark.usefixtures("tables")


def entries():
    return sorted(path for path in Path("cache/gcn/graphs").iterdir() if path.is_dir())


def graph(**options):
    given = {"nodes": "people.csv", "edges": "links.csv", "label": "team", "cache": True}
    return read.read_graph(Source(**given | options))


@pytest.fixture
def reads(monkeypatch):
    found, real = [], read._read_afresh
    monkeypatch.setattr(read, "_read_afresh", lambda *given: found.append(1) or real(*given))
    return found


@pytest.mark.parametrize("options", [{}, {"structure": "full", "directed": True, "weight": "w"}])
def test_a_mapped_graph_equals_a_read_one(tables, options):
    tables[1].assign(w=np.arange(len(tables[1])) % 5).to_csv("links.csv", index=False)
    fresh, mapped = graph(**options, cache=False), graph(**options)
    assert not mapped.edges.links.senders.flags.writeable
    assert np.array_equal(dense(fresh.x), dense(mapped.x)) and type(fresh.x) is type(mapped.x)
    assert links_of(fresh) == links_of(mapped)
    np.testing.assert_equal(tuple(fresh.edges.links), tuple(mapped.edges.links))
    np.testing.assert_equal(vars(fresh.labels), vars(mapped.labels))
    assert (fresh.encoding, fresh.notes) == (mapped.encoding, mapped.notes)
    assert fresh.keys.tolist() == mapped.keys.tolist()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("flags", ["", "--data.batch_size 32 --data.drop_edge 0.2"])
def test_one_conversion_serves_fit_and_predict(gcn, reads, flags):
    gcn(FIT, flags, "--data.cache true")
    mapped = predictions(gcn)
    assert len(reads) == len(entries()) == 1
    gcn(FIT, flags)
    assert same_weights(checkpoint("best", 0), checkpoint("best", 1))
    assert np.array_equal(probabilities(mapped), probabilities(predictions(gcn)))


def test_new_data_is_cached_with_the_models_encoding(tables, gcn):
    gcn(FIT)
    tables[0].assign(score=tables[0]["score"] + 1).to_csv("people.csv", index=False)
    graph()  # the same files, encoded on their own terms
    expected = probabilities(predictions(gcn))
    for _ in range(2):
        assert np.array_equal(probabilities(predictions(gcn, "--data.cache true")), expected)
    assert len(entries()) == 2


def test_changed_bytes_or_settings_are_read_again():
    before, path = graph(), Path("people.csv")
    times = path.stat()
    path.write_bytes(path.read_bytes().replace(b"red", b"tan"))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "tan" in graph().labels.classes and "red" in before.labels.classes
    assert graph(exclude="site").x.shape[1] < before.x.shape[1]
    for name in ("score", "visits", "score,visits"):
        graph(exclude=name)
    assert len(entries()) == 4


def test_large_files_are_cached_unasked(monkeypatch):
    graph(cache=None)
    assert not Path("cache").exists()
    monkeypatch.setattr(cache, "_LARGE_BYTES", 100)
    graph(cache=None)
    assert len(entries()) == 1


def test_a_damaged_entry_is_replaced(reads):
    expected = links_of(graph())
    for name in ("senders.npy", "edge_weight.npy", "graph.json"):
        damaged = entries()[0] / name
        damaged.write_bytes(damaged.read_bytes()[:-5])
        assert links_of(graph()) == expected
    assert len(reads) == 4


def test_an_interrupted_conversion_leaves_no_entry(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(cache, "save_links", interrupt)
    with pytest.raises(KeyboardInterrupt):
        graph()
    assert entries() == []


def test_a_file_that_changes_while_it_is_read_is_refused(monkeypatch, refused):
    monkeypatch.setattr(cache, "save_links", lambda _: Path("links.csv").write_text("a,b\n"))
    assert "changed" in refused(FIT, "--data.cache true")
    assert entries() == []


def test_a_run_goes_on_without_a_usable_cache(gcn, monkeypatch):
    monkeypatch.setenv("GCN_CACHE_DIR", "people.csv")
    assert "held in memory" in gcn(FIT, "--data.cache true").out
