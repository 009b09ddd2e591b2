"""Tables as people and programs really save them."""

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import dense, links_of, read

from gcn_lightning.errors import InputError
from gcn_lightning.graph import limits

NODES = "id,size,kind,team\na,1.5,x,red\nb,20.25,y,blue\nc,3.75,x,red\nd,4.5,y,blue\n"
EDGES = "source,target,weight\na,b,0.5\nb,c,2.5\nc,d,1.5\n"


def assert_like_the_clean_one(graph):
    clean = read(NODES, EDGES, label="team")
    assert graph.ids.tolist() == clean.ids.tolist() == ["a", "b", "c", "d"]
    assert links_of(graph) == {("a", "b"): 0.5, ("b", "c"): 2.5, ("c", "d"): 1.5}
    assert np.array_equal(dense(graph.x), dense(clean.x)) and graph.x.shape == (4, 3)
    assert (graph.labels.classes, graph.labels.y.tolist()) == (("blue", "red"), [1, 0, 1, 0])


SAVINGS = {
    "semicolons": lambda t: t.replace(",", ";"),
    "decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs": lambda t: t.replace(",", "\t"),
    "pipes": lambda t: t.replace(",", "|"),
    "spaces": lambda t: t.replace(",", " "),
    "runs of spaces": lambda t: t.replace(",", "   ").replace("\nb", "\n  b"),
    "space after comma": lambda t: t.replace(",", ", "),
    "byte-order mark": lambda t: "\ufeff" + t,
    "CRLF": lambda t: t.replace("\n", "\r\n"),
    "CR": lambda t: t.replace("\n", "\r"),
    "mixed line ends": lambda t: t.replace("\n", "\r\n", 2),
    "a line of spaces": lambda t: t.replace("\nb", "\n   \nb"),
    "no last line end": str.rstrip,
    "blank rows": lambda t: "\n" + t.replace("\n", "\n\n"),
    "rows of empty cells": lambda t: t + ("," * t.partition("\n")[0].count(",") + "\n") * 2,
    "empty last column": lambda t: t.replace("\n", ",\n"),
    "title": lambda t: "Staff list\n\n" + t,
    "padded title": lambda t: "Staff list" + "," * t.partition("\n")[0].count(",") + "\n" + t,
    "comments": lambda t: "# made by hand\n# 4 nodes, 3 edges\n" + t,
    "separator line": lambda t: "sep=;\n" + t.replace(",", ";"),
    "all quoted": lambda t: "".join('"' + r.replace(",", '","') + '"\n' for r in t.splitlines()),
    "capitals in the header": lambda t: t.partition("\n")[0].upper() + "\n" + t.partition("\n")[2],
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_dialects(saving):
    assert_like_the_clean_one(read(SAVINGS[saving](NODES), SAVINGS[saving](EDGES), label="team"))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "zip"])
def test_compression(suffix):
    packers = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
    paths = [Path(f"{name}.csv.{suffix}") for name in "ne"]
    for path, text in zip(paths, (NODES, EDGES), strict=True):
        if suffix == "zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("table.csv", text)
        else:
            pack = packers.get(suffix, lambda data: pa.compress(data, "zstd", asbytes=True))
            path.write_bytes(pack(text.encode()))
    assert_like_the_clean_one(read(*paths, label="team"))
    paths[1].write_bytes(paths[1].read_bytes()[:-12])
    with pytest.raises(InputError, match=r"e\.csv"):
        read(*paths, label="team")


def test_parquet_and_a_saved_index():
    read(NODES, EDGES, label="team")
    nodes, edges = pd.read_csv("nodes.csv"), pd.read_csv("edges.csv")
    nodes.set_index("id").to_parquet("n.parquet")
    edges.to_parquet("e.parquet")
    assert_like_the_clean_one(read(Path("n.parquet"), Path("e.parquet"), label="team"))
    assert_like_the_clean_one(read(nodes.to_csv(), edges.to_csv(), label="team"))


def test_a_file_name_is_neither_a_pattern_nor_sql():
    Path("n1.csv").write_text("id,team\nz,red\n")
    Path("n[1].csv").write_text(NODES)
    Path("it's.csv").write_text(EDGES)
    assert_like_the_clean_one(read(Path("n[1].csv"), Path("it's.csv"), label="team"))


@pytest.mark.parametrize(
    "edges", ["a,b,0.5\nb,c,2.5\nc,d,1.5\n", "% list\na b 0.5\nb\tc 2.5\nc d 1.5"]
)
def test_an_edge_list_without_a_header_keeps_its_first_row(edges):
    assert_like_the_clean_one(read(NODES, edges, label="team"))


def test_quoted_text_may_hold_commas_quotes_and_line_ends():
    nodes = 'id,team\n"a,1","say ""hi"""\n"b\n2",blue\n'
    graph = read(nodes, 'source,target\n"a,1","b\n2"\n', label="team")
    assert links_of(graph) == {("a,1", "b\n2"): 1}
    assert graph.labels.classes == ("blue", 'say "hi"')


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"id,size,kind,team\n", "no rows"),
        (NODES.replace("red", "r\xe9d").encode("latin-1"), "UTF-8"),
        (NODES.encode("utf-16"), "UTF-8"),
        (NODES.replace("size", "kind").encode(), "two columns named"),
        (NODES.replace("b,20.25,y", "b,20.25").encode(), "Line: 3.*Columns: 4 Found: 3"),
        (NODES.replace("b,20.25,y", "b,20,25,y").encode(), "Line: 3.*Columns: 4 Found: 5"),
        (NODES.replace("b,20.25", 'b,"20.25').encode(), "Line: 3"),
    ],
)
def test_unreadable_files_are_refused_with_the_cause(content, cause):
    Path("bad.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.csv.*{cause}"):
        read(Path("bad.csv"), EDGES, label="team")


@pytest.mark.parametrize("what", ["nodes", "edges", "features", "columns", "classes"])
def test_limits(what, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, what, 1)
    with pytest.raises(InputError, match=f"{what}; the limit is 1"):
        read(NODES, EDGES, label="team")
