"""`gcn benchmark`, `gcn tune` and the presets."""

import subprocess
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import optuna
import psutil
import pytest
import torch
import yaml
from helpers import FIT, GCN, TABLES, in_new_process, random_graph, read_json
from optuna.storages.journal import JournalFileBackend, JournalStorage
from scipy import stats

from gcn_lightning.graph.schema import Schema
from gcn_lightning.graph.splits import make_split
from gcn_lightning.runs.configs import PRESETS, read_yaml
from gcn_lightning.training.recipe import Recipe

SMALL = f"{TABLES} --trainer.accelerator cpu --trainer.max_epochs 15"
BENCHMARK = f"benchmark {SMALL} --workers 1 --output result.json"
TUNE = f"tune {SMALL} --workers 1 --seeds 2"

pytestmark = pytest.mark.usefixtures("tables")


def trials(path="tuned.study", *states):
    study = optuna.load_study(study_name="gcn", storage=JournalStorage(JournalFileBackend(path)))
    return [
        trial for trial in study.trials if trial.state.name in (states or ("COMPLETE", "PRUNED"))
    ]


def test_a_benchmark_is_the_real_fit_and_leaves_no_litter(gcn):
    gcn(FIT, "--seed_everything 2")
    gcn("test --ckpt_path best --output one.json")
    before = set(Path().rglob("*"))
    out = gcn(BENCHMARK, "--seeds 4").out
    assert set(Path().rglob("*")) - before == {Path("result.json")}
    result = read_json("result.json")
    assert [run["seed"] for run in result["runs"]] == [0, 1, 2, 3]
    assert result["runs"][2]["loss"] == pytest.approx(read_json("one.json")["loss"], rel=1e-3)
    losses = [run["loss"] for run in result["runs"]]
    assert result["mean"]["loss"] == pytest.approx(np.mean(losses))
    assert result["std"]["loss"] == pytest.approx(np.std(losses, ddof=1))
    interval = stats.t.interval(0.95, 3, np.mean(losses), stats.sem(losses))
    assert result["interval"]["loss"] == pytest.approx(interval)
    assert "test scores of 4 runs on people.csv, random split (seed 0)" in out


def test_workers_give_the_same_runs(gcn):
    gcn(BENCHMARK, "--seeds 2 --splits 2")
    assert (
        in_new_process(f"{BENCHMARK} --seeds 2 --splits 2 --workers 2 --output two.json").returncode
        == 0
    )
    one, two = (
        [(r["seed"], r["split_seed"], r["loss"]) for r in read_json(name)["runs"]]
        for name in ("result.json", "two.json")
    )
    assert one == two and [run[:2] for run in one] == [(0, 0), (1, 0), (2, 1), (3, 1)]


def test_configs_are_compared_seed_by_seed(gcn):
    Path("still.yaml").write_text("model: {lr: 0}")
    Path("plain.yaml").write_text("model: {hidden_channels: 32}")
    out = gcn(BENCHMARK, "--config still.yaml --config plain.yaml --seeds 3 --role val").out
    assert "beats still.yaml 3 times and loses 0" in out
    first = read_json("result.json")
    (second,) = first["others"]
    assert (second["config"], second["settings"]["model"]["lr"]) == ("plain.yaml", 0.01)
    gain = second["mean"]["accuracy"] - first["mean"]["accuracy"]
    assert second["difference"]["mean"]["accuracy"] == pytest.approx(gain)


def test_wrong_benchmarks(gcn, refused):
    assert "--seeds" in refused(BENCHMARK, "--seeds 0")
    assert "--workers" in refused(BENCHMARK, "--workers 0")
    assert "diverged" in gcn(BENCHMARK, "--model.lr 1e30", status=1).err
    assert not Path("result.json").exists()


def test_tuning_writes_the_config_of_its_best_trial(gcn):
    gcn(TUNE, "--trials 9 --model.dropout 0.15")
    found = trials()
    assert len(found) == 9 and trials("tuned.study", "PRUNED")
    assert found[0].params["model.lr"] == 0.01 and "model.dropout" not in found[0].params
    assert not Path("checkpoints").exists()
    gcn("benchmark --config tuned.yaml --seeds 2 --role val --workers 1 --output result.json")
    best = max(trial.value for trial in trials("tuned.study", "COMPLETE"))
    assert read_json("result.json")["mean"]["accuracy"] == pytest.approx(best)
    gcn("fit --config tuned.yaml")
    assert read_yaml(Path("tuned.yaml"))["model"]["dropout"] == 0.15


def test_tuning_never_reads_a_test_label(tables, gcn):
    people = tables[0].assign(part=["train", "val", "test"] * 50)
    for name in ("true", "scrambled"):
        people.to_csv("people.csv", index=False)
        gcn(TUNE, f"--trials 5 --data.split_column part --output {name}.yaml")
        people.loc[2::3, "team"] = np.random.default_rng(0).permutation(people.loc[2::3, "team"])
    assert Path("true.yaml").read_text() == Path("scrambled.yaml").read_text()
    true, scrambled = (
        [(t.params, t.value) for t in trials(f"{n}.study")] for n in ("true", "scrambled")
    )
    assert true == scrambled


def test_yaml_changes_the_space(gcn, refused):
    space = "model:\n  lr: {low: 1e-4, high: 1e-3, log: true}\n  norm: [none, batch]\n"
    Path("space.yaml").write_text(space + "data.drop_edge: null\n")
    gcn(TUNE, "--trials 3 --space space.yaml")
    for trial in trials():
        assert 1e-4 <= trial.params["model.lr"] <= 1e-3 and "data.drop_edge" not in trial.params
        assert trial.params["model.norm"] in ("none", "batch")
    for text, named in (
        ("data.split_seed: [0, 1]", "data.split_seed"),
        ("model.dropout: {low: 0, high: 1}", "model.dropout"),
        ("model.lr: {low: 0, high: 1, log: true}", "model.lr"),
        ("model.lr: {min: 0, max: 1}", "low and high"),
        ("model.widht: [1, 2]", "widht"),
    ):
        Path("space.yaml").write_text(text)
        assert named in refused(TUNE, "--space space.yaml")


def test_a_study_is_resumed_only_by_the_same_search(tables, gcn, refused):
    gcn(TUNE, "--trials 1")
    assert "holds 1 finished" in gcn(TUNE, "--trials 2").out and len(trials()) == 2
    assert "data.split_seed" in refused(TUNE, "--data.split_seed 1")
    tables[1][:100].to_csv("links.csv", index=False)
    assert "the data" in refused(TUNE)


def test_a_shared_study_survives_a_kill(gcn):
    command = [*GCN, *TUNE.split(), "--trials", "1000", "--workers", "2"]
    with subprocess.Popen(command) as process:
        try:
            while (
                not Path("tuned.study").exists()
                or Path("tuned.study").read_text().count('"state":1') < 3
            ):
                assert process.poll() is None
                time.sleep(0.05)
            workers = psutil.Process(process.pid).children()
        finally:
            process.kill()
    alive = psutil.wait_procs(workers, timeout=5)[1]
    assert len(workers) >= 2 and all(worker.status() == "zombie" for worker in alive)
    with Path("tuned.study").open("a") as file:
        file.write('{"op_code":4,"worker_id":"cut off in mid')
    done = len(trials())
    gcn(TUNE, f"--trials {done + 2}")
    assert len({str(trial.params) for trial in trials()}) == done + 2


@pytest.mark.parametrize("path", sorted(PRESETS.rglob("*.yaml")), ids=lambda path: path.stem)
def test_every_preset_runs(path, gcn, device):
    split = yaml.safe_load(path.read_text())["data"].get("split")
    flags = f"--data.dataset cora-linqs --data.split {'pygcn' if split == 'pygcn' else 'per_class'}"
    flags += " --early_stopping.monitor auto"
    gcn(
        f"fit --config {path.stem} --trainer.max_epochs 3 --trainer.accelerator {device.type}",
        flags,
    )
    gcn("test --ckpt_path best --output scores.json")
    assert np.isfinite(read_json("scores.json")["loss"])


def test_spawned_workers_give_the_same_runs(gcn, monkeypatch):
    """They are what runs outside Linux, and beside CUDA."""
    gcn(BENCHMARK, "--seeds 2")
    monkeypatch.setattr("gcn_lightning.experiments.workers.sys", SimpleNamespace(platform="darwin"))
    gcn(BENCHMARK, "--seeds 2 --workers 2 --output two.json")
    assert read_json("two.json")["mean"]["loss"] == read_json("result.json")["mean"]["loss"]


def test_balance_tilts_the_consistency_goal_towards_the_training_shares():
    graph = random_graph(0)
    schema = replace(Schema.of(graph, make_split(graph, "auto", 0)), class_counts=[8, 8, 8])
    logits = torch.randn(500, 3, generator=torch.Generator().manual_seed(0)) + torch.eye(3)[0]
    plain, tilted = (
        Recipe(consistency_balance=balance).consistency_goal(logits, schema).mean(0)
        for balance in (0, 1)
    )
    assert plain[0] > 0.55 and (tilted - 1 / 3).abs().max() < 0.07
