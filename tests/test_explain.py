"""Explanations, against really changing the graph."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import FIT, adjacency_of, read_json

import gcn_lightning as api
from gcn_lightning.loaders.whole import WholeGraphLoader

QUIETLY = {"max_epochs": 40, "accelerator": "cpu", "quiet": True}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"directed": True, "weight": "w", "residual": "initial", "pair_norm": "both"},
        {"weight": "w", "residual": "none", "self_weights": False, "output_hops": 1},
        {"normalization": "first_order", "norm": "batch", "num_layers": 2},
    ],
    ids=str,
)
def test_each_listed_probability_is_that_of_the_graph_without_those_edges(tables, options):
    people, links = tables[0], tables[1].assign(w=1 + np.arange(len(tables[1])) % 3)
    model = api.fit(nodes=people, edges=links, label="team", **QUIETLY | options)
    found = model.explain("p007", top=4)

    def probability():
        return model.predict(edges=links).set_index("id").loc["p007", f"p_{found['class']}"]

    last = probability()
    assert found["probability"] == pytest.approx(last, abs=1e-4) and found["edges"]
    for edge in found["edges"]:
        assert (edge["hops"] == 1) == (edge["via"] == "p007")
        cut = (links["source"] == edge["neighbour"]) & (links["target"] == edge["via"])
        if "directed" not in options:
            cut |= (links["target"] == edge["neighbour"]) & (links["source"] == edge["via"])
        links = links[~cut]
        assert cut.any() and edge["probability_without"] <= last + 1e-6
        last = probability()
        assert edge["probability_without"] == pytest.approx(last, abs=1e-4)


def test_the_word_and_the_neighbour_that_decide_come_first():
    """A leaf's class is the colour in its one hub's text; the rest is noise."""
    rng, colours = np.random.default_rng(0), np.array(["red", "blue"])[np.arange(200) % 2]
    noise = [f"the w{a} w{b}" for a, b in rng.integers(0, 12, (400, 2))]
    notes = [f"{c} {words}" for c, words in zip(colours, noise, strict=False)] + noise[200:]
    ids = [f"hub{i}" for i in range(200)] + [f"{i:03}" for i in range(200)]
    nodes = pd.DataFrame({"id": ids, "notes": notes, "y": [None] * 200 + list(colours)})
    edges = pd.DataFrame({"source": ids[:200], "target": ids[200:]})
    given = {"nodes": nodes, "edges": edges, "label": "y", "columns": {"notes": "text"}}
    model = api.fit(**given, **QUIETLY)
    found = model.explain("007")
    assert (found["node"], found["prediction"], found["label"]) == ("007", "blue", "blue")
    assert [edge["neighbour"] for edge in found["edges"]] == ["hub7"]
    first = found["features"][0]
    assert first["feature"] == "notes has blue" and first["own"] == 0 < first["neighbours"]
    against = model.explain("007", class_name="red")
    assert against["features"][0]["effect"] == pytest.approx(-first["effect"], rel=1e-3)


def test_the_command(tables, gcn, refused):
    people, links = (table.replace(r"^p", "", regex=True) for table in tables)
    people.to_csv("people.csv", index=False)
    links[~links.isin(["009"]).any(axis=1)].to_csv("links.csv", index=False)
    gcn(FIT, "--data.structure full")
    out = gcn("explain --ckpt_path best --node 007 --top 50 --output why.json").out
    found = read_json("why.json")
    names = {row["feature"].split(" (")[0] for row in found["features"]}
    assert "Node 007" in out and found["edges"][0]["neighbour"] in out
    assert "score" in names and any(name.startswith("site = ") for name in names)
    assert "No edge speaks" in gcn("explain --ckpt_path best --node 009").out
    assert "'000'" in refused("explain --ckpt_path best --node 7")
    assert "--node" in refused("explain --ckpt_path best")
    assert "'green'" in refused("explain --ckpt_path best --node 007 --class pink")


def test_several_labels(tables):
    people = tables[0].assign(team=tables[0]["team"] + "|" + tables[0]["site"])
    model = api.fit(nodes=people, edges=tables[1], label="team", multilabel=True, **QUIETLY)
    found, row = model.explain("p001"), model.predict().iloc[1]
    assert found["prediction"] == list(row["prediction"]) and found["class"] in found["prediction"]
    assert found["probability"] == pytest.approx(row[f"p_{found['class']}"], abs=1e-4)


def test_the_effects_sum_to_the_change_in_log_odds(tables):
    model = api.fit(nodes=tables[0], edges=tables[1], label="team", **QUIETLY)
    module, graph = model.module, model.module.data.graph
    (batch,) = WholeGraphLoader(graph, adjacency_of(graph, "row"), np.arange(150), 3)
    with torch.no_grad():
        logits = [module.network(batch.x * share, batch.adjacencies) for share in (0, 1)]
    odds = [
        (each.double() / module.calibration().temperature).softmax(1).logit() for each in logits
    ]
    for node in range(10):
        found = model.explain(graph.ids[node])
        effects = np.array([[row["own"], row["neighbours"]] for row in found["features"]])
        change = (odds[1] - odds[0])[node, model.classes.index(found["class"])].item()
        assert effects.sum() == pytest.approx(change, abs=0.021 * np.abs(effects).sum())
