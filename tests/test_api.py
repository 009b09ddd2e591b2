"""The Python interface."""

import signal
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lightning
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import FIT, checkpoint, dense, predictions, probabilities, random_graph, same_weights

import gcn_lightning as api

with warnings.catch_warnings(action="ignore"):
    from torch_geometric.data import Data

BRIEFLY = {"max_epochs": 15, "accelerator": "cpu"}


def test_frames_give_the_commands_result(tables, gcn):
    model = api.fit(nodes=tables[0], edges=tables[1], label="team", **BRIEFLY)
    gcn(FIT)
    assert same_weights(checkpoint("best", 0), checkpoint("best", 1))
    assert model.checkpoint_path == Path("checkpoints/version_0/best.ckpt")
    ours, commands = model.predict().set_index("id"), predictions(gcn)
    assert probabilities(ours) == pytest.approx(probabilities(commands), abs=1e-5)
    assert ours["split"].equals(commands["split"])
    assert model.test()["nodes"] == model.validate()["nodes"] == 30
    assert model.classes == ["blue", "green", "red"]


def test_polars_in_and_out(tables):
    polars = pytest.importorskip("polars")
    people, links = map(polars.read_csv, ("people.csv", "links.csv"))
    table = api.fit(nodes=people, edges=links.lazy(), label="team", **BRIEFLY).predict()
    expected = api.fit(nodes=Path("people.csv"), edges="links.csv", label="team", **BRIEFLY)
    assert isinstance(table, polars.DataFrame)
    assert table["p_red"].to_numpy() == pytest.approx(expected.predict()["p_red"].to_numpy())


def test_types_and_an_index_survive():
    people = pd.DataFrame({"size": np.arange(40) % 7, "ok": np.arange(40) % 7 > 2}, range(100, 140))
    links = pd.DataFrame({"a": range(100, 139), "b": range(101, 140)})
    table = api.fit(nodes=people, edges=links, label="ok", **BRIEFLY).predict()
    assert table["id"].tolist() == people.index.tolist()
    assert table["label"].tolist() == people["ok"].tolist()


def test_a_model_fitted_in_memory_is_handed_its_data_again(tables):
    model = api.fit(nodes=tables[0], edges=tables[1], label="team", **BRIEFLY)
    model.save("mine.ckpt")
    for path in ("best", "mine.ckpt"):
        loaded = api.load(path)
        with pytest.raises(api.InputError, match="in memory"):
            loaded.predict()
        assert loaded.predict(nodes=tables[0], edges=tables[1]).equals(model.predict())
    assert not model.predict(edges=tables[1][:5]).equals(model.predict())


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize("sparse", [False, True])
def test_a_pyg_object_with_its_masks(sparse):
    graph, role = random_graph(0, sparse), torch.arange(40) % 4
    x = torch.tensor(dense(graph.x))
    data = Data(
        x=x.to_sparse_csr() if sparse else x,
        edge_index=torch.tensor(graph.edges.edge_index).long(),
        y=torch.tensor(graph.labels.y),
        train_mask=role == 0,
        val_mask=role == 1,
        test_mask=role == 2,
    )
    table = api.fit(data, **BRIEFLY).predict()
    assert table["split"][:4].fillna("").tolist() == ["train", "val", "test", ""]
    assert table["label"].tolist() == data.y.tolist()
    assert api.load().predict(data).equals(table)
    assert torch.equal(data.x.to_dense(), torch.tensor(dense(graph.x)))


def test_a_fit_leaves_its_host_as_it_was(tables, capfd, monkeypatch):
    monkeypatch.setattr("sys.argv", ["ipykernel_launcher.py", "-f", "kernel.json"])

    def state():
        handlers = map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))
        return [*handlers, torch.get_rng_state().tolist(), torch.get_num_threads()]

    before = state()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        api.fit(nodes=tables[0], edges=tables[1], label="team", quiet=True, **BRIEFLY).predict()
    assert state() == before and not caught and capfd.readouterr() == ("", "")


def test_a_fit_in_another_thread(tables):
    with ThreadPoolExecutor() as pool:
        future = pool.submit(api.fit, nodes=tables[0], edges=tables[1], label="team", **BRIEFLY)
    assert len(future.result().predict()) == 150


def test_mistakes_are_exceptions(tables):
    with pytest.raises(api.InputError, match="hidden_channels"):
        api.fit(nodes=tables[0], edges=tables[1], label="team", hiden_channels=3)
    with pytest.raises(api.InputError, match="nodes= and edges="):
        api.fit(tables[0])


@pytest.mark.filterwarnings("ignore")
def test_the_modules_work_with_a_stock_trainer(tables, device):
    def data():
        return api.GraphDataModule(nodes=tables[0], edges="links.csv", label="team", drop_edge=0.2)

    stock = lightning.pytorch.callbacks
    saver = stock.ModelCheckpoint(monitor="val_loss")
    callbacks = [saver, stock.EarlyStopping("val_loss", patience=30)]
    trainer = lightning.Trainer(
        max_epochs=40, callbacks=callbacks, accelerator=device.type, devices=1
    )
    trainer.fit(api.GCNModule(hidden_channels=16), datamodule=data())
    (scores,) = trainer.test(datamodule=data(), ckpt_path="best")
    assert scores["test_accuracy"] > 0.8
    loaded = api.GCNModule.load_from_checkpoint(saver.best_model_path)
    assert trainer.test(loaded, datamodule=data())[0] == pytest.approx(scores)
    found = api.load(saver.best_model_path).test(nodes=tables[0])
    assert found["accuracy"] == pytest.approx(scores["test_accuracy"])
