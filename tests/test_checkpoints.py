"""What a checkpoint holds, how it is written, and what it may not do."""

import os
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import FIT, checkpoint, predictions, probabilities

from gcn_lightning.training.checkpoint import SafeCheckpointIO

STORED = Path(__file__).with_name("stored")


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_a_checkpoint_is_plain_values_that_describe_the_model(tables, gcn):
    gcn(FIT)
    section = checkpoint()["gcn"]
    assert section["format"] == 2
    assert section["schema"]["classes"] == ("blue", "green", "red")
    assert [column["name"] for column in section["schema"]["encoding"]["columns"]] == [
        "score",
        "site",
        "visits",
    ]
    assert section["settings"]["data"]["nodes"] == str(Path("people.csv").absolute())
    assert b"p001" not in Path("checkpoints/version_0/best.ckpt").read_bytes()


def test_a_pickled_object_is_not_built(refused):
    torch.save({"gcn": MakesAFolder()}, "bad.ckpt")
    assert "bad.ckpt" in refused("test --ckpt_path bad.ckpt")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("section", "name", "status"),
    [
        ("trainer", "logger", 0),
        ("trainer", "callbacks", 0),
        ("data", "nodes", 2),
        ("model", "lr", 2),
    ],
)
def test_a_class_named_in_a_checkpoint_is_not_built(tables, gcn, section, name, status):
    gcn(FIT)
    altered = checkpoint("last")
    named = {"class_path": "logging.FileHandler", "init_args": {"filename": "ran"}}
    altered["gcn"]["settings"][section][name] = named
    torch.save(altered, "altered.ckpt")
    for verb in ("test", "fit"):
        gcn(verb, "--ckpt_path altered.ckpt", status=status)
    assert not Path("ran").exists()


def test_wrong_checkpoints_are_refused(tables, gcn, refused):
    assert "--ckpt_path" in refused("test")
    for alias in ("best", "last"):
        assert "gcn fit first" in refused("test --ckpt_path", alias)
    assert "local file" in refused("test --ckpt_path http://127.0.0.1:1/model.ckpt")
    gcn(FIT)
    Path("short.ckpt").write_bytes(Path("checkpoints/version_0/best.ckpt").read_bytes()[:3000])
    torch.save({"state_dict": {}}, "foreign.ckpt")
    for name in ("short.ckpt", "foreign.ckpt", "people.csv"):
        assert name in refused("predict --ckpt_path", name)
    newer = checkpoint()
    newer["gcn"]["format"] += 1
    torch.save(newer, "newer.ckpt")
    assert "Upgrade" in refused("test --ckpt_path newer.ckpt")
    assert "do not fit" in refused("test --ckpt_path best --model.hidden_channels 5")


def test_a_failed_write_is_reported_and_keeps_the_old_file(monkeypatch):
    def fail(_, file):
        file.write(b"half")
        raise PermissionError

    Path("best.ckpt").write_bytes(b"old")
    monkeypatch.setattr(torch, "save", fail)
    with pytest.raises(PermissionError):
        SafeCheckpointIO().save_checkpoint({}, "best.ckpt")
    assert [path.read_bytes() for path in Path().iterdir()] == [b"old"]


@pytest.mark.parametrize("folder", sorted(STORED.glob("format_*")), ids=lambda path: path.name)
def test_files_stored_by_earlier_releases_still_open(folder, gcn):
    data = ["--data.nodes", folder / "people.csv", "--data.edges", folder / "links.csv"]
    gcn("fit --trainer.max_epochs 12 --ckpt_path", folder / "last.ckpt", *data)
    gcn("fit --trainer.max_epochs 2 --config", folder / "config.yaml", *data)
    then = pd.read_csv(folder / "predictions.csv")
    sets = "--coverage 0.8" if "prediction_set" in then else ""
    gcn("predict --output now.csv --ckpt_path", folder / "last.ckpt", sets, *data)
    now, exact = pd.read_csv("now.csv"), ["id", "prediction", "split"]
    if sets:  # less the validation nodes, one of which lies on the threshold itself
        assert now.query("split != 'val'")["prediction_set"].equals(
            then.query("split != 'val'")["prediction_set"]
        )
    assert probabilities(now) == pytest.approx(probabilities(then), abs=1e-4)
    assert now[exact].equals(then[exact])
    assert len(predictions(gcn)) == len(then)
