"""Labels, splits and scores."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import (
    FIT,
    GCN,
    TABLES,
    checkpoint,
    make_tables,
    predictions,
    read,
    read_json,
    same_weights,
)
from scipy.stats import mannwhitneyu

from gcn_lightning.errors import InputError
from gcn_lightning.graph.splits import make_split
from gcn_lightning.training.decisions import _best_cut


def save(people, links=None):
    people.to_csv("people.csv", index=False)
    if links is not None:
        links.to_csv("links.csv", index=False)


def scores(gcn):
    gcn("test --ckpt_path best --output scores.json")
    return read_json("scores.json")


@pytest.mark.parametrize("seed", range(5))
def test_the_default_split_is_stratified_and_ignores_row_order(seed):
    people, links = make_tables(200, seed, (5, 3, 2))
    found = []
    for rows in (people, people.sample(frac=1, random_state=seed)):
        graph = read(rows, links, label="team")
        found.append(pd.Series(make_split(graph, "auto", seed).roles, graph.ids).sort_index())
    assert found[0].equals(found[1])
    counts = pd.crosstab(people["team"].to_numpy(), found[0].to_numpy())
    assert counts.to_numpy().tolist() == [[24, 8, 8], [36, 12, 12], [60, 20, 20]]
    assert (
        make_split(graph, "auto", seed + 1).roles != make_split(graph, "auto", seed).roles
    ).any()


def test_the_users_own_split(tables, gcn, refused):
    people = tables[0].assign(part=(["Train"] * 2 + ["validation", "test", None]) * 30)
    save(people)
    assert "column split: 60 train, 30 val, 30 test" in gcn(FIT, "--data.split_column part").out
    assert predictions(gcn)["split"][:5].fillna("").tolist() == [
        "train",
        "train",
        "val",
        "test",
        "",
    ]
    save(people.replace("validation", "test"))
    assert "no labelled val nodes" in refused(FIT, "--data.split_column part")
    save(people.replace("validation", "holdout"))
    assert "'holdout'" in refused(FIT, "--data.split_column part")


def test_test_labels_change_neither_the_model_nor_the_inspection(tables, gcn):
    people = tables[0].assign(part=["train", "val", "test"] * 50)
    seen = []
    for _ in range(2):
        save(people)
        gcn(FIT, "--data.split_column part --model.consistency 1 --model.class_weight balanced")
        seen.append(gcn("inspect", TABLES, "--data.split_column part").out)
        people.loc[2::3, "team"] = np.roll(people.loc[2::3, "team"], 1)
    assert same_weights(checkpoint("best", 0), checkpoint("best", 1))
    assert seen[0] == seen[1] and "Neighbours share a label" in seen[0]


def test_unlabelled_nodes_get_predictions_and_no_role(tables, gcn):
    people = tables[0]
    people.loc[:49, "team"] = None
    save(people)
    gcn(FIT, "--trainer.max_epochs 40")
    table = predictions(gcn)
    assert table[["label", "split"]][:50].isna().all(axis=None)
    assert table["split"][50:].notna().all()
    assert (table["prediction"][:50].to_numpy() == make_tables()[0]["team"][:50]).mean() > 0.8
    assert scores(gcn)["nodes"] == (table["split"] == "test").sum()


def test_numbers_are_classes_in_order_and_come_back_as_given(tables, gcn):
    people = tables[0].assign(team=tables[0]["team"].map({"red": 12, "green": 1, "blue": 5}))
    save(people)
    gcn(FIT)
    table = predictions(gcn)
    assert list(table)[-3:] == ["p_1", "p_5", "p_12"]
    assert table["label"].tolist() == people["team"].astype(str).tolist()


def test_labels_that_look_alike(tables):
    people, links = tables[0].replace("red", "ros\u00e9"), tables[1]
    people.loc[0, "team"] = "rose\u0301"
    assert len(read(people, links, label="team").labels.classes) == 3
    for slip in ("Blue", "blue."):
        people.loc[0, "team"] = slip
        with pytest.raises(InputError, match=f"look alike: 'blue', '{slip}'"):
            read(people, links, label="team")
    assert len(read(tables[0].replace("red", "Blue"), links, label="team").labels.classes) == 3


def test_a_label_column_may_have_a_number_for_its_name(tables, gcn):
    save(tables[0].rename(columns={"team": "2024"}))
    assert "3 classes" in gcn("inspect", TABLES, "--data.label 2024").out


def test_another_hash_seed_gives_the_same_model(tables, gcn):
    gcn(FIT)
    subprocess.run([*GCN, *FIT.split()], env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    assert same_weights(checkpoint("last", 0), checkpoint("last", 1))


def test_tiny_classes_train_and_one_class_is_refused(tables, gcn, refused):
    people = tables[0]
    people.loc[:2, "team"] = "lone", "pair", "pair"
    save(people)
    gcn(FIT)
    assert [row["class"] for row in scores(gcn)["per_class"]][2:4] == ["lone", "pair"]
    assert predictions(gcn)["split"][:3].sort_values().tolist() == ["train", "train", "val"]
    save(people.assign(team="red"))
    assert "one class" in refused(FIT)
    save(people.assign(team=np.arange(150) / 7))
    assert "not a measurement" in refused(FIT)


@pytest.mark.parametrize("flags", ["", "--model.class_weight balanced"])
def test_imbalance_does_not_end_on_one_class_and_scores_follow_predictions(gcn, flags):
    save(*make_tables(800, shares=(95, 5)))
    assert "by val_roc_auc" in gcn(FIT, "--trainer.max_epochs 60", flags).out
    found, table = scores(gcn), predictions(gcn, "--calibrated false").query("split == 'test'")
    assert found["baseline"]["accuracy"] == pytest.approx(0.95)
    assert found["macro_f1"] > found["baseline"]["macro_f1"] + 0.2
    truth, guess = table["label"], table["prediction"]
    f1 = [
        2 * ((truth == c) & (guess == c)).sum() / ((truth == c).sum() + (guess == c).sum())
        for c in ("green", "red")
    ]
    assert [row["f1"] for row in found["per_class"]] == pytest.approx(f1)
    assert found["macro_f1"] == pytest.approx(np.mean(f1))
    red, green = (table["p_red"][truth == name] for name in ("red", "green"))
    assert found["roc_auc"] == pytest.approx(
        mannwhitneyu(red, green)[0] / len(red) / len(green), abs=0.01
    )
    chance = np.where(truth == "red", table["p_red"], table["p_green"])
    assert found["loss"] == pytest.approx(-np.log(chance).mean(), rel=1e-3)


def with_tags(people):
    tags = [[team] + ["busy"] * (visits > 20) for team, visits in people[["team", "visits"]].values]
    return people.assign(team=tags)


def test_every_way_to_write_several_labels_gives_the_same(tables):
    people, links = with_tags(tables[0]), tables[1]
    forms = [people, people.to_csv(index=False), people.explode("team")]
    forms += [people.assign(team=people["team"].str.join(mark)) for mark in ("|", "; ", ",")]
    for form in forms:
        labels = read(form, links, label="team").labels
        assert labels.classes == ("blue", "busy", "green", "red")
        assert [set(np.array(labels.classes)[row]) for row in labels.y] == list(
            map(set, people["team"])
        )


def test_one_node_with_two_labels_is_more_likely_a_mistake(tables):
    people, links = tables
    people = pd.concat([people, people[:1].assign(team="other")])
    with pytest.raises(InputError, match=r"'p000'.*--data.multilabel"):
        read(people, links, label="team")


def test_multi_label_training(tables, gcn):
    save(with_tags(tables[0]))
    gcn(FIT, "--trainer.max_epochs 80")
    found, table = scores(gcn), predictions(gcn).query("split == 'test'")
    pairs = [(set(a), set(b)) for a, b in zip(table["label"], table["prediction"], strict=True)]
    f1 = 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)
    assert found["micro_f1"] == pytest.approx(f1) and f1 > found["baseline"]["micro_f1"] + 0.3
    gcn("predict --ckpt_path best")
    assert "busy|green" in Path("predictions.csv").read_text()


@pytest.mark.parametrize("seed", range(10))
def test_the_threshold_has_the_best_f1(seed):
    torch.manual_seed(seed)
    p = (torch.rand(40) * 10).round() / 10
    y = torch.rand(40) < p

    def f1(threshold):
        return 2 * (y & (p >= threshold)).sum() / (y.sum() + (p >= threshold).sum())

    assert f1(_best_cut(p, y)) == max(map(f1, p))
