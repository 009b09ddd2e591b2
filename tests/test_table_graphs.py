"""IDs and edges."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import FIT, links_of, predictions, read

from gcn_lightning.errors import InputError

NODES = "id,size,team\na,1,red\nb,5,blue\nc,3,red\n"


def test_ids_stay_distinct_and_are_written_back_as_typed(tables, gcn):
    people, links = tables
    odd = ["007", "7", "7.0", "NA", "null", str(2**53 + 1), str(2**53 + 2), "1e3", "Zoë", "true"]
    names = dict(zip(people["id"], odd, strict=False))
    people.replace(names).to_csv("people.csv", index=False)
    links.replace(names).to_csv("links.csv", index=False)
    gcn(FIT)
    assert predictions(gcn).index[:10].tolist() == odd
    gcn("predict --ckpt_path best")
    assert pd.read_csv("predictions.csv", dtype=str, na_filter=False)["id"][:10].tolist() == odd


def test_integer_ids_in_parquet_join_text_in_csv():
    ids = [2**53 + 1, 2**53 + 2, 3]
    pd.DataFrame({"id": ids, "team": ["x", "y", "x"]}).to_parquet("n.parquet")
    graph = read(Path("n.parquet"), f"{ids[0]},{ids[1]}\n3,{ids[1]}\n", label="team")
    assert graph.ids.tolist() == ids
    assert set(links_of(graph)) == {(ids[0], ids[1]), (3, ids[1])}


def test_float_ends_join_integer_ids_unless_they_lost_digits():
    nodes = pd.DataFrame({"id": [1, 2, 3], "team": ["x", "y", "x"]})
    assert len(read(nodes, pd.DataFrame({"a": [1.0], "b": [2.0]}), label="team").edges) == 1
    with pytest.raises(InputError, match="floats this large"):
        read(nodes, pd.DataFrame({"a": [2.0**60], "b": [2.0]}), label="team")


def test_the_id_is_the_column_that_the_edges_match():
    nodes = "id,new_id,team\n901,2,x\n902,0,y\n903,1,x\n"
    graph = read(nodes, "from,to\n0,1\n1,2\n", label="team")
    assert graph.ids.tolist() == ["2", "0", "1"]
    assert "Node IDs are in 'new_id'." in graph.notes


def test_two_matching_columns_need_a_choice():
    nodes, edges = "id,new_id,team\n0,2,x\n1,0,y\n2,1,x\n", "from,to\n0,1\n1,2\n"
    with pytest.raises(InputError, match=r"'id', 'new_id'.*--data.id"):
        read(nodes, edges, label="team")
    assert read(nodes, edges, label="team", id="new_id").ids.tolist() == ["2", "0", "1"]


def test_repeated_and_missing_ids():
    assert read(NODES + "a,1,red\n", "a,b\n", label="team").num_nodes == 3
    with pytest.raises(InputError, match=r"rows 1 and 4.*'a'.*'size'"):
        read(NODES + "a,2,red\n", "a,b\n", label="team")
    with pytest.raises(InputError, match="row 4 has no ID"):
        read(NODES + ",2,red\n", "a,b\n", label="team")


def test_unknown_and_empty_ends():
    edges = "source,target\na,b\nb,zed\nc,\nb,c\n"
    with pytest.raises(InputError, match=r"edges\.csv: 2 of 4 edges.*row 2.*'zed'.*unknown_nodes"):
        read(NODES, edges, label="team")
    dropped = read(NODES, edges, label="team", unknown_nodes="drop")
    assert set(links_of(dropped)) == {("a", "b"), ("b", "c")}
    added = read(NODES, edges, label="team", unknown_nodes="add")
    assert set(links_of(added)) == {("a", "b"), ("b", "c"), ("b", "zed")}
    assert added.labels.known.tolist() == [True, True, True, False]


def test_repeats_merge_and_keep_the_largest_weight(gcn):
    edges = "source,target,weight\na,b,1\na,b,3\nb,a,2\na,a,5\n"
    assert links_of(read(NODES, edges, label="team")) == {("a", "b"): 3, ("a", "a"): 5}
    out = gcn("inspect --data.nodes nodes.csv --data.edges edges.csv --data.label team").out
    assert "Merged 2 edges" in out and "Self-loops: 1" in out and "Isolated nodes: 1" in out
    directed = read(NODES, edges, label="team", directed=True)
    assert links_of(directed) == {("a", "b"): 3, ("b", "a"): 2, ("a", "a"): 5}


@pytest.mark.parametrize("weight", ["-1", "nan", "inf", "", "heavy"])
def test_bad_weights(weight):
    with pytest.raises(InputError, match=r"edges\.csv.*(row|edge) 2"):
        read(NODES, f"source,target,weight\na,b,1\nb,c,{weight}\n", label="team")


def test_the_ends_are_found_by_name_or_by_content():
    for edges, options in (
        ("when,target,source\n5,b,a\n", {}),
        ("edge_id,left,right\n1,a,b\n", {}),
        ("p,q\nb,a\n", {"source": "q", "target": "p"}),
    ):
        assert links_of(read(NODES, edges, label="team", directed=True, **options)) == {
            ("a", "b"): 1
        }


def test_only_a_named_column_is_a_weight():
    edges = "source,target,year\na,b,1999\n"
    assert links_of(read(NODES, edges, label="team")) == {("a", "b"): 1}
    assert links_of(read(NODES, edges, label="team", weight="year")) == {("a", "b"): 1999}


@pytest.mark.parametrize("directed", [False, True])
def test_messages_flow_from_source_to_target(tables, gcn, directed):
    out = gcn(FIT, f"--data.directed {directed}").out
    assert ("undirected edges" in out) != directed
    Path("chain.csv").write_text("source,target\na,b\nb,c\n")
    found = []
    for score in (0, 2):
        Path("n.csv").write_text(f"id,score,visits,site\na,1,5,east\nb,{score},5,east\nc,1,5,east")
        found.append(predictions(gcn, "--data.nodes n.csv --data.edges chain.csv")["p_red"])
    assert (found[0] != found[1]).tolist() == [not directed, True, True]


def test_an_edge_table_with_only_a_header(tables, gcn):
    Path("links.csv").write_text("source,target\n")
    gcn(FIT, "--trainer.max_epochs 40 --data.drop_edge 0.5")
    table = predictions(gcn)
    assert table["confidence"].between(0, 1).all()
    assert (table["prediction"] == table["label"]).mean() > 0.6
