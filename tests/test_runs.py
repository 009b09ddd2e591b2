"""Fit, test and predict as commands, and the places where stock Lightning would go wrong."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from helpers import FIT, TABLES, checkpoint, in_new_process, read_json, same_weights
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

pytestmark = pytest.mark.usefixtures("tables")


def curves(version=0):
    return EventAccumulator(f"lightning_logs/version_{version}").Reload()


def test_the_three_commands_each_in_a_new_process():
    fit = in_new_process("fit --config configs/cora.yaml --trainer.max_epochs 100")
    test = in_new_process("test --ckpt_path best --output scores.json")
    predict = in_new_process("predict --ckpt_path best --output predictions.csv")
    for result in (fit, test, predict):
        assert result.returncode == 0, result.stderr
        assert not [
            line for line in result.stderr.splitlines() if line.strip()[:9] not in "Training:"
        ]
    for words in ("Best epoch", "accuracy", "version_0/best.ckpt", "gcn test --ckpt_path best"):
        assert words in fit.stdout
    scores, table = read_json("scores.json"), pd.read_csv("predictions.csv")
    assert list(table)[:6] == [
        "id",
        "prediction",
        "confidence",
        "label",
        "split",
        "p_Neural_Networks",
    ]
    tested = table[table["split"] == "test"]
    assert (len(table), len(tested), scores["nodes"]) == (2708, 1000, 1000)
    assert (tested["prediction"] == tested["label"]).mean() == pytest.approx(scores["accuracy"])
    assert scores["accuracy"] > 0.75


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from gcn_lightning.cli.main import main; main(['--help']);"
        "assert not {'torch', 'numpy', 'lightning'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("verb", ["fit", "test", "predict", "inspect", "benchmark", "tune"])
def test_each_verb_lists_its_flags(verb, gcn, capsys):
    with pytest.raises(SystemExit, match="0"):
        gcn(verb, "--help")
    out = capsys.readouterr().out
    assert "--model.hidden_channels" in out and "--data.drop_edge" in out


def test_one_seed_gives_one_result_and_each_fit_has_its_folder(gcn):
    for seed in (1, 1, 2):
        gcn(FIT, f"--data.drop_edge 0.3 --seed_everything {seed}")
    first, again, other = (checkpoint("last", version) for version in range(3))
    assert same_weights(first, again) and not same_weights(first, other)
    assert "version_2/best.ckpt" in gcn("test --ckpt_path best").out
    assert "version_2/last.ckpt" in gcn("test --ckpt_path last").out
    gcn("predict --ckpt_path best")
    assert len(list(Path("lightning_logs").iterdir())) == 3
    assert sorted(path.name for path in Path("checkpoints/version_2").iterdir()) == [
        "best.ckpt",
        "last.ckpt",
    ]


def test_drop_edge_changes_training_but_not_evaluation(gcn):
    gcn(FIT)
    gcn(FIT, "--data.drop_edge 0.5")
    assert not same_weights(checkpoint("last", 0), checkpoint("last", 1))
    for name, share in (("a", 0), ("b", 0.9)):
        gcn(f"test --ckpt_path best --data.drop_edge {share} --output {name}.json")
    assert read_json("a.json")["loss"] == pytest.approx(read_json("b.json")["loss"])


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--model.pair_norm both --data.drop_edge 0.4",
        "--model.norm batch --model.average 0.8 --model.consistency 1",
    ],
)
def test_best_is_the_best_validated_epoch_and_last_is_the_last(gcn, flags):
    watching = "--early_stopping.monitor val_loss --early_stopping.patience 5 --model.lr 0.05"
    gcn(FIT, "--trainer.max_epochs 400", watching, flags)
    losses = [event.value for event in curves().Scalars("val_loss")]
    best = losses.index(min(losses))
    assert len(losses) == best + 6 < 400
    for name, epoch in (("best", best), ("last", best + 5)):
        gcn(f"validate --ckpt_path {name} --output scores.json")
        assert read_json("scores.json")["loss"] == pytest.approx(losses[epoch], rel=1e-3)
        assert checkpoint(name)["gcn"]["epoch"] == epoch


def test_a_short_run_logs_every_epoch_and_its_settings(gcn):
    gcn(FIT)
    events = curves()
    for tag in ("train_loss", "val_loss", "val_accuracy"):
        assert [event.step for event in events.Scalars(tag)] == list(range(15))
    assert b"model.hidden_channels" in b"".join(events.PluginTagToContent("hparams").values())


def test_logged_distances_show_over_smoothing(gcn):
    plain = "--model.residual none --model.self_weights false --model.norm none --model.lr 0"
    gcn(FIT, plain, "--model.num_layers 13 --model.log_distances true --trainer.max_epochs 2")
    first, last = (curves().Scalars(f"distance/layer_{n}")[1].value for n in ("01", "12"))
    assert 0 < last < first / 20


def test_the_saved_config_repeats_the_run_from_any_folder(gcn, monkeypatch):
    Path("mine.yaml").write_text("trainer: {max_epochs: null, max_steps: 7}")
    gcn("fit", TABLES, "--config mine.yaml --trainer.accelerator cpu --seed_everything 4")
    first, config = checkpoint("last"), Path("lightning_logs/version_0/config.yaml").absolute()
    assert yaml.safe_load(config.read_text())["trainer"]["max_epochs"] is None
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    gcn("fit --config", config)
    assert same_weights(first, checkpoint("last"))


def test_later_sources_win(gcn):
    gcn(FIT, "--model.lr 0.02 --model.dropout 0.1 --model.weight_decay 0.003 --data.split_seed 3")
    Path("more.yaml").write_text("model: {lr: 0.03, dropout: 0.2}")
    gcn("fit --model.lr 0.04 --config more.yaml --ckpt_path last --trainer.max_epochs 16")
    resumed = checkpoint("last", 1)
    model, data = (resumed["gcn"]["settings"][name] for name in ("model", "data"))
    assert (model["lr"], model["dropout"], model["weight_decay"]) == (0.04, 0.2, 0.003)
    assert resumed["optimizer_states"][0]["param_groups"][0]["lr"] == 0.04
    assert data["split_seed"] == 3


@pytest.mark.parametrize(
    "flags", ["", "--model.average 0.9 --model.consistency 1 --model.norm batch"]
)
def test_a_resumed_run_in_a_moved_folder_equals_an_unbroken_one(gcn, monkeypatch, flags):
    flags += " --data.drop_edge 0.3 --model.input_dropout 0.2 --model.lr 0.1"
    gcn(FIT, flags, "--trainer.max_epochs 40")
    unbroken = {name: checkpoint(name) for name in ("best", "last")}
    Path("old").mkdir()
    for name in ("people.csv", "links.csv"):
        shutil.move(name, "old")
    monkeypatch.chdir("old")
    gcn(FIT, flags, "--trainer.max_epochs 30")
    monkeypatch.chdir("..")
    monkeypatch.chdir(Path("old").rename("new"))
    gcn("fit --ckpt_path last --trainer.accelerator cpu --trainer.max_epochs 40")
    for name, expected in unbroken.items():
        assert same_weights(checkpoint(name, 1), expected)


@pytest.mark.parametrize("flags", ["", "--trainer.max_epochs 500 --early_stopping.patience 2"])
def test_a_finished_run_does_not_train_on(gcn, flags):
    gcn(FIT, flags)
    gcn("fit --ckpt_path last")
    for name in ("best", "last"):
        assert same_weights(checkpoint(name, 0), checkpoint(name, 1))


def test_a_run_on_other_nodes_is_not_a_resumption(gcn, refused):
    gcn(FIT)
    assert "have changed" in refused("fit --ckpt_path last --data.split_seed 1")
    assert "Starting a new run" in gcn("fit --ckpt_path best --trainer.max_epochs 2").out


def test_a_diverged_run_fails_and_leaves_no_best(gcn):
    assert "diverged" in gcn(FIT, "--model.lr 1e30", status=1).err
    assert not list(Path().rglob("best.ckpt"))


@pytest.mark.parametrize(
    "flags",
    [
        "--trainer.precision bf16-mixed",
        "--trainer.precision bf16-mixed --model.residual none --model.pair_norm both",
        "--trainer.precision bf16-mixed --model.residual initial --model.norm batch",
        "--trainer.gradient_clip_val 0.5",
        "--trainer.check_val_every_n_epoch 4 --model.pair_norm hidden",
        "--trainer.num_sanity_val_steps 2 --trainer.enable_model_summary true",
        "--trainer.default_root_dir runs",
        "--trainer.devices auto",
    ],
)
def test_trainer_options_work(gcn, flags, device):
    gcn(FIT, "--trainer.max_epochs 40", flags, f"--trainer.accelerator {device.type}")
    gcn("test --output scores.json --ckpt_path", next(Path().rglob("best.ckpt")))
    assert read_json("scores.json")["accuracy"] > 0.7


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_checkpoint_moves_between_devices(gcn):
    gcn(FIT, "--trainer.accelerator cuda --data.drop_edge 0.2")
    for name in ("cuda", "cpu"):
        gcn(f"test --ckpt_path best --trainer.accelerator {name} --output {name}.json")
        gcn(f"fit --ckpt_path checkpoints/version_0/last.ckpt --trainer.accelerator {name}")
    assert read_json("cuda.json")["loss"] == pytest.approx(read_json("cpu.json")["loss"], rel=1e-3)
