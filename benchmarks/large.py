"""Sampled training on a generated graph of ogbn-products' size. docs/large.md gives the method."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measures
import numpy as np
import torch
import torch.nn.functional as F
from graphs import Shape, generate
from lightning.pytorch import Callback

FANOUT, BATCH_SIZE, WIDTH = [15, 10, 5], 1024, 256
FLAGS = (
    "--model.residual none --model.self_weights false --model.norm none --model.num_layers 3 "
    f"--model.hidden_channels {WIDTH} --model.lr 0.003 --data.batch_size {BATCH_SIZE} "
    f"--data.fanout {json.dumps(FANOUT, separators=(',', ':'))} --trainer.accelerator cpu "
    "--trainer.max_epochs 1 --data.dataset graph.npz --data.cache true "
    "--trainer.callbacks large.Laps"
).split()


def products(share):
    return Shape(int(2_449_029 * share), int(61_859_140 * share), 100, 47, train=0.08, val=0.016)


class Laps(Callback):
    """Leaves the seconds of the first epoch's steps and of its validation in laps.json."""

    def on_train_epoch_start(self, trainer, module):
        self.started = time.perf_counter()

    def on_validation_start(self, trainer, module):
        self.trained = time.perf_counter()

    def on_validation_end(self, trainer, module):
        laps = {"steps": self.trained - self.started, "val": time.perf_counter() - self.trained}
        if trainer.is_global_zero:
            Path("laps.json").write_text(json.dumps(laps | module.latest))


def gcn(title, *args, threads=None):
    """The peak is the resident memory of the largest process, mapped files included."""
    env = os.environ | {"GCN_CACHE_DIR": "cache", "PYTHONPATH": str(Path(__file__).parent)}
    env |= {"OMP_NUM_THREADS": str(threads)} if threads else {}
    started = time.perf_counter()
    with open("log", "w") as log:
        command = [sys.executable, "-m", "gcn_lightning", *args]
        process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, Path("log").read_text()
    line = f"{title:26}{time.perf_counter() - started:7.1f} s{usage.ru_maxrss * 1024 / 1e9:6.2f} GB"
    if args[0] == "fit":
        laps = json.loads(Path("laps.json").read_text())
        line += f"   steps {laps['steps']:.1f} s, validation {laps['val']:.1f} s"
        line += f", accuracy {laps['val_accuracy']:.3f}"
    print(line, flush=True)


def save_graph(share, path):
    np.savez(path, **generate(products(share)))


def dgl_steps(path):
    """The seconds for one epoch's steps, with DGL's own loader. It crashes on 32-bit IDs."""
    import dgl

    arrays = np.load(path)
    x, y = (torch.from_numpy(arrays[name]) for name in ("node_features", "node_labels"))
    a, b = torch.from_numpy(arrays["edges"]).T
    loops = torch.arange(len(x))
    graph = dgl.graph((torch.cat([a, b, loops]), torch.cat([b, a, loops]))).formats("csc")
    train = torch.from_numpy(np.flatnonzero(arrays["train_mask"]))
    sampler = dgl.dataloading.NeighborSampler(FANOUT[::-1])  # DGL lists the first layer first
    loader = dgl.dataloading.DataLoader(graph, train, sampler, batch_size=BATCH_SIZE, shuffle=True)
    sizes = [x.shape[1], WIDTH, WIDTH, int(y.max()) + 1]
    convs = torch.nn.ModuleList(dgl.nn.GraphConv(*sizes[i : i + 2]) for i in range(3))
    optimizer, started = torch.optim.Adam(convs.parameters(), 0.003), time.perf_counter()
    for inputs, outputs, blocks in loader:
        h = x.index_select(0, inputs)
        for conv, block in zip(convs, blocks, strict=True):
            h = conv(block, h)
            h = h if conv is convs[-1] else F.dropout(h.relu_(), 0.5)
        optimizer.zero_grad()
        F.cross_entropy(h, y[outputs]).backward()
        optimizer.step()
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1], help="Of the size")
    parser.add_argument("--without", nargs="+", default=[], choices=["dgl", "ranks"])
    args = parser.parse_args()
    for share in args.shares:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            path = Path("graph.npz").absolute()
            print(products(share), flush=True)
            measures.isolated(save_graph, None, share, path)
            gcn("fit, converting", "fit", *FLAGS)
            gcn("predict", "predict", "--ckpt_path=best", "--output=all.parquet")
            if "dgl" not in args.without:
                steps, peak = measures.isolated(dgl_steps, None, path)
                print(f"{'DGL':35}{peak:6.2f} GB   steps {steps:.1f} s", flush=True)
            if "ranks" not in args.without:
                gcn("one rank of one thread", "fit", *FLAGS, threads=1)
                gcn("two such ranks", "fit", *FLAGS, "--trainer.devices=2", threads=1)


if __name__ == "__main__":
    main()
