"""A saved model on grown, changed and wholly different graphs."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import FIT, make_tables, predictions, probabilities, read_json

NEW = "--data.nodes n.csv --data.edges e.csv"


@pytest.fixture
def on(tables, gcn):
    def predict(people, links):
        people.to_csv("n.csv", index=False)
        links.to_csv("e.csv", index=False)
        return predictions(gcn, NEW)

    return predict


def assert_same(found, expected):
    assert probabilities(found.loc[expected.index]) == pytest.approx(
        probabilities(expected), abs=1e-5
    )


@pytest.mark.parametrize(
    "flags",
    ["", "--model.pair_norm both", "--model.norm batch", "--data.exclude score,visits,site"],
)
def test_order_and_unconnected_nodes_change_no_prediction(tables, gcn, on, flags):
    people, links = tables
    gcn(FIT, flags)
    before = predictions(gcn)
    shuffled = on(people.sample(frac=1).iloc[:, ::-1], links.sample(frac=1))
    assert_same(shuffled, before)
    assert shuffled["split"].loc[before.index].equals(before["split"])
    stranger = pd.DataFrame([{"id": "new", "score": 1e9, "visits": None, "site": "moon"}])
    grown = on(pd.concat([stranger, people]).drop(columns="team"), links)
    assert_same(grown, before)
    assert 0 < grown["confidence"]["new"] <= 1 and grown["label"].isna().all()


def test_a_narrower_range_keeps_the_stored_scale(tables, gcn, on):
    people, links = tables
    gcn(FIT)
    assert_same(on(people, links[:0]), on(people.query("score > 1 and site == 'east'"), links[:0]))


def test_the_supplied_edges_are_used(tables, gcn, on):
    people, links = tables
    gcn(FIT)
    before, rewired = (
        predictions(gcn),
        on(people, links.assign(target=links["target"].values[::-1])),
    )
    assert abs(probabilities(before) - probabilities(rewired)).mean() > 0.02


def test_another_graph_needs_only_the_checkpoint(gcn, on):
    gcn(FIT, "--trainer.max_epochs 40")
    for name in ("people.csv", "links.csv"):
        Path(name).unlink()
    people, links = make_tables(90, seed=5)
    table = on(people.assign(id="x" + people["id"]).drop(columns="team"), "x" + links)
    assert (table["prediction"].to_numpy() == people["team"]).mean() > 0.85
    assert table["split"].isna().all()


def test_a_bare_graphs_communities_carry_over_to_new_nodes(tables, gcn, on):
    people, links = make_tables(300)
    people, old = people[["id", "team"]], set(people["id"][:240])
    people[:240].to_csv("people.csv", index=False)
    links[links.isin(old).all(axis=1)].to_csv("links.csv", index=False)
    gcn(FIT, "--trainer.max_epochs 60")
    table = on(people, links)[240:]
    assert (table["prediction"] == table["label"]).mean() > 0.85
    assert "landmark nodes." in gcn("predict --ckpt_path best", NEW).out
    on(*make_tables(300, seed=1))  # the same IDs, but other nodes
    assert "not the graph of the fit" in gcn("predict --ckpt_path best", NEW).out


def test_a_missing_or_unreadable_column_is_refused(tables, gcn, refused):
    gcn(FIT)
    tables[0].drop(columns="site").to_csv("people.csv", index=False)
    assert "'site'" in refused("predict --ckpt_path best")
    tables[0].assign(score="high").to_csv("people.csv", index=False)
    assert "'score'" in refused("predict --ckpt_path best")


@pytest.mark.parametrize("flags", ["", "--data.split_seed 9", "--data.split per_class"])
def test_seen_nodes_are_never_tested(tables, gcn, flags):
    gcn(FIT)
    before = predictions(gcn)["split"]
    seen = before.index[before != "test"]
    more = make_tables(90, seed=5)[0]
    pd.concat([more.assign(id="x" + more["id"]), tables[0]]).to_csv("people.csv", index=False)
    after = predictions(gcn, flags)["split"]
    assert after[seen].equals(before[seen])
    gcn("test --ckpt_path best --output scores.json", flags)
    assert read_json("scores.json")["nodes"] == (after == "test").sum() > 30


def test_formulas_are_defused_in_csv_and_kept_in_parquet(tables, gcn):
    names = {"p000": "=1+1", "p001": "-5", "p002": "<b>x</b>", "p003": "+a", "red": "@red"}
    for name, table in zip(("people.csv", "links.csv"), tables, strict=True):
        table.replace(names).to_csv(name, index=False)
    gcn(FIT)
    assert predictions(gcn).index[:4].tolist() == ["=1+1", "-5", "<b>x</b>", "+a"]
    assert "apostrophe" in gcn("predict --ckpt_path best").out
    table = pd.read_csv("predictions.csv")
    assert table["id"][:4].tolist() == ["'=1+1", "-5", "<b>x</b>", "'+a"]
    assert set(table["label"]) == {"'@red", "green", "blue"}
