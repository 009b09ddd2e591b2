"""Calibrated probabilities, conformal sets and embeddings."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import FIT, checkpoint, make_tables, predictions, probabilities, random_graph
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torchmetrics.functional.classification import multiclass_calibration_error

import gcn_lightning as api
from gcn_lightning.graph.schema import Schema
from gcn_lightning.graph.splits import make_split
from gcn_lightning.inference.evaluation import confusion
from gcn_lightning.sparse import large
from gcn_lightning.training.calibration import (
    Calibration,
    Reliability,
    label_surprises,
    set_threshold,
    surprises,
)
from gcn_lightning.training.scores import Outputs


def schema(multilabel=False):
    graph = random_graph(0)
    return Schema(
        **vars(Schema.of(graph, make_split(graph, "auto", 0))) | {"multilabel": multilabel}
    )


def honest(count, multilabel, generator):
    """Logits, and labels drawn from their probabilities."""
    logits = 2 * torch.randn(count, 3, generator=generator)
    if multilabel:
        return Outputs(logits, torch.rand(count, 3, generator=generator) < logits.sigmoid())
    return Outputs(logits, logits.softmax(1).multinomial(1, generator=generator)[:, 0])


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("factor", [0.2, 1, 6])
def test_the_temperature_undoes_a_scaling(multilabel, factor):
    logits, y = honest(20_000, multilabel, torch.Generator().manual_seed(0))
    found = Calibration.of(Outputs(logits * factor, y), schema(multilabel))
    assert found.temperature == pytest.approx(factor, rel=0.04)


def test_a_few_right_answers_do_not_give_certainty():
    y = torch.arange(9) % 3
    logits = 30 * torch.eye(3)[y]
    temperature = Calibration.of(Outputs(logits, y), schema()).temperature
    assert (logits / temperature).softmax(1).max().item() == pytest.approx(1 - 2 / 33, abs=1e-3)
    assert Calibration.of(Outputs(-logits, y), schema()).temperature == 100


def test_the_calibration_error_is_torchmetrics():
    logits, y = honest(500, False, torch.Generator().manual_seed(0))
    p = (3 * logits).softmax(1)
    expected = multiclass_calibration_error(p, y, 3, n_bins=15).item()
    assert Reliability.of(p, y, p.argmax(1)).error == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("multilabel", [False, True])
def test_sets_cover_as_asked_even_from_a_wrong_model_and_few_nodes(multilabel):
    generator, covered = torch.Generator().manual_seed(0), []
    for _ in range(1000):
        threshold = set_threshold(label_surprises(honest(19, multilabel, generator), 0.1), 0.8, "")
        logits, y = honest(20, multilabel, generator)
        held = surprises(logits, 0.1, multilabel) <= threshold
        covered.append((held | ~y).all(1) if multilabel else held.gather(1, y[:, None])[:, 0])
    assert torch.cat(covered).float().mean().item() == pytest.approx(0.8, abs=0.015)


def test_predict_applies_the_stored_temperature(tables, gcn):
    gcn(FIT)
    temperature = checkpoint()["gcn"]["calibration"]["temperature"]
    raw, calibrated = predictions(gcn, "--calibrated false"), predictions(gcn)
    tempered = probabilities(raw).astype(float) ** (1 / temperature)
    assert abs(temperature - 1) > 0.05 and raw["prediction"].equals(calibrated["prediction"])
    assert probabilities(calibrated) == pytest.approx(tempered / tempered.sum(1)[:, None], abs=1e-4)


def test_sets_come_from_validation_nodes_even_for_data_without_labels(tables, gcn, refused):
    gcn(FIT)
    table = predictions(gcn, "--coverage 0.9")
    val = table[table["split"] == "val"]
    held = [
        label in names for label, names in zip(val["label"], val["prediction_set"], strict=True)
    ]
    assert sum(held) in (27, 28)  # the 28th of 30 lies on the threshold itself
    tables[0].drop(columns="team").to_csv("bare.csv", index=False)
    bare = predictions(gcn, "--coverage 0.9 --data.nodes bare.csv")
    assert list(map(list, bare["prediction_set"])) == list(map(list, table["prediction_set"]))
    message = refused("predict --ckpt_path best --coverage 0.99")
    assert "99 nodes" in message and "0.9677" in message and not Path("predictions.csv").exists()
    for level in (0, 1, 90):
        assert "between 0 and 1" in refused("predict --ckpt_path best --coverage", level)


def test_labelled_nodes_outside_the_split_calibrate_the_sets(gcn):
    people, links = make_tables(600)
    roles = np.array(["train", "val", "test", "", "", ""])[np.arange(600) % 6]
    people.assign(part=roles).to_csv("people.csv", index=False)
    links.to_csv("links.csv", index=False)
    gcn(FIT, "--data.split_column part")
    out = gcn("predict --ckpt_path best --coverage 0.995").out
    assert "300 labelled nodes outside the split" in out

    # The test labels play no part.
    before = Path("predictions.csv").read_text()
    people.loc[roles == "test", "team"] = "red"
    people.assign(part=roles).to_csv("people.csv", index=False)
    gcn("predict --ckpt_path best --coverage 0.995 --output after.csv")
    Path("before.csv").write_text(before)
    sets = [pd.read_csv(name)["prediction_set"] for name in ("before.csv", "after.csv")]
    assert sets[0].equals(sets[1])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_written_in_parts_equal_the_whole_tables(tables, gcn, suffix, monkeypatch):
    gcn(FIT)
    model = api.load()
    whole, hidden = model.predict(), model.embeddings()
    monkeypatch.setattr(large, "LAYER_ROWS", 7)
    monkeypatch.setattr(large, "BLOCK", 10)
    gcn(f"predict --ckpt_path best --output p.{suffix} --embeddings e.{suffix}")
    written, embedded = (getattr(pd, f"read_{suffix}")(f"{name}.{suffix}") for name in "pe")
    pd.testing.assert_frame_equal(written, whole, check_dtype=False, atol=1e-5)
    pd.testing.assert_frame_equal(embedded, hidden, check_dtype=False, atol=1e-4)

    # They are what the last layer reads.
    with torch.no_grad():
        logits = model.module.network.output(torch.tensor(hidden.drop(columns="id").to_numpy()))
    raw = probabilities(model.predict(calibrated=False))
    assert logits.softmax(1).numpy() == pytest.approx(raw, abs=1e-5)
    assert hidden["id"].equals(whole["id"])


def test_embeddings_overwrite_nothing(tables, gcn, refused):
    gcn(FIT)
    assert "input" in refused("predict --ckpt_path best --embeddings people.csv")
    assert "differ" in refused("predict --ckpt_path best --embeddings predictions.csv")


def test_a_fit_leaves_a_confusion_matrix_and_a_projector_sample(tables, gcn, monkeypatch):
    monkeypatch.setattr("gcn_lightning.runs.board._MOST_POINTS", 20)
    tables[0].replace({"team": {"red": "<b>x</b>\ty"}}).to_csv("people.csv", index=False)
    gcn(FIT, "--data.multilabel false")
    logs, table = Path("lightning_logs/version_0"), predictions(gcn)
    about = pd.read_csv(next(logs.rglob("metadata.tsv")), sep="\t")
    assert np.loadtxt(next(logs.rglob("tensors.tsv"))).shape == (20, 64)
    assert set(table.loc[about["id"], "split"]) == {"val"} and "<b>x</b> y" in set(about["label"])
    (event,) = EventAccumulator(str(logs)).Reload().Tensors("val_confusion/text_summary")
    lines = event.tensor_proto.string_val[0].decode().splitlines()
    assert all(line.startswith("    ") for line in lines)
    assert sum(int(word) for line in lines[1:] for word in line.split()[1:]) == 30


def test_the_confusion_matrix_lumps_rare_classes():
    y, predicted = torch.tensor([0, 1, 1, 1, 2, 3, 3]), torch.tensor([1, 1, 1, 3, 0, 3, 2])
    found = confusion(y, predicted, "abcd", most=2)
    assert found.names == ["b", "d", "(others)"] and found.totals.tolist() == [3, 2, 2]
    assert found.counts.tolist() == [[2, 1, 0], [0, 1, 1], [1, 0, 1]]
