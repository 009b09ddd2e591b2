"""Wrong flags, values and configs: a short message that names them, and exit 2."""

from pathlib import Path

import pytest
from helpers import FIT, checkpoint

pytestmark = pytest.mark.usefixtures("tables")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--model.hiden_channels 8", "Did you mean --model.hidden_channels"),
        ("--lr 0.1", "Did you mean --model.lr"),
        ("--model.lr fast", "model.lr"),
        ("--model.lr", "model.lr"),
        ("--model.lr -1", "model.lr"),
        ("--model.lr .nan", "model.lr"),
        ("--model.dropout 1", "model.dropout"),
        ("--model.num_layers 0", "model.num_layers"),
        ("--model.hidden_channels 1.5", "model.hidden_channels"),
        ("--model.hidden_channels 99999 --model.num_layers 999", "GB of memory"),
        ("--model.pair_norm sometimes", "hidden"),
        ("--data.drop_edge 20", "data.drop_edge"),
        ("--data.batch_size 0", "data.batch_size"),
        ("--data.fanout [5,5]", "3 hops"),
        ("--data.fanout [5,0,5]", "data.fanout"),
        ("--data.split public", "no split"),
        ("--data.split_seed -1", "data.split_seed"),
        ("--data.label teem", "'team'"),
        ("--data.nodes nowhere.csv", "nowhere.csv"),
        ("--data.dataset graph.npz", "--data.dataset"),
        ("--early_stopping.monitor val_roc_auc", "val_accuracy"),
        ("--seed_everything -5", "seed_everything"),
        ("--trainer.max_epochs 0", "max_epochs"),
        ("--trainer.max_epochs -7", "max_epochs"),
        ("--trainer.accelerator abacus", "abacus"),
        ("--trainer.precision 64", "precision"),
        ("--trainer.devices 2", "--trainer.devices 1"),
        ("--trainer.check_val_every_n_epoch 99", "check_val_every_n_epoch"),
        ("--config absent.yaml", "absent.yaml"),
        ("--config", "config"),
    ],
)
def test_wrong_flags(refused, flags, named):
    assert named in refused(FIT, flags)
    assert not Path("lightning_logs").exists()


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (b"model:\n  hiden_channels: 8\n", "hidden_channels"),
        (b"modle:\n  lr: 0.1\n", "modle"),
        (b"lr: 0.1\n", "model.lr"),
        (b"model:\n\tlr: 0.1\n", "line 2"),
        (b"model: [1, 2\n", "mine.yaml"),
        (b"- 1\n- 2\n", "mine.yaml"),
        (b"model:\n  lr: 0,01\n", "model.lr"),
        (b"model:\n  lr:0.1\n", "model"),
        (b"model:\n  lr: 0.1\nmodel:\n  dropout: 0.2\n", "twice"),
        (b"# caf\xe9\nmodel:\n  lr: 0.1\n", "mine.yaml"),
    ],
)
def test_wrong_configs(refused, text, named):
    Path("mine.yaml").write_bytes(text)
    assert named in refused(FIT, "--config mine.yaml")


@pytest.mark.parametrize(
    "text",
    [
        b"model:\n  lr: 2e-3\n",
        b"\xef\xbb\xbfmodel:\r\n  lr: 0.002\r\n",
        "model:\n  lr: 0.002\n".encode("utf-16"),
        b"---\nmodel.lr: 0.002  # flat\n\n",
        b"model:\n  lr: '0.002'\n",
        b"data:\nmodel:\n  lr: 0.002\n",
    ],
)
def test_configs_as_people_save_them(gcn, text):
    Path("mine.yaml").write_bytes(text)
    gcn(FIT, "--config mine.yaml --trainer.max_epochs 1")
    assert checkpoint()["gcn"]["settings"]["model"]["lr"] == 0.002


def test_wrong_commands(refused):
    assert "fit" in refused("")
    assert "'train' is not a command" in refused("train")


def test_wrong_outputs_lose_nothing(gcn, refused):
    gcn(FIT)
    before = Path("people.csv").read_bytes()
    assert "overwrite" in refused("predict --ckpt_path best --output ./people.csv")
    assert ".parquet" in refused("predict --ckpt_path best --output out.xlsx")
    assert "--output" in refused("predict --ckpt_path best --output people.csv/out.csv")
    assert Path("people.csv").read_bytes() == before
