"""Time gcn beside its peers, alternating between them. docs/speed.md gives the method."""

import argparse
import statistics
import sys
import tempfile
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import measures
import numpy as np
from graphs import ARXIV, Shape, generate
from peers import PEERS

PLAIN = "--model.residual none --model.self_weights false --model.norm none --model.num_layers 2"
WIDE = f"{PLAIN} --model.num_layers 3 --model.hidden_channels 256 --model.input_dropout 0"
DEEP = "--model.num_layers 32 --model.hidden_channels 64 --model.pair_norm hidden"
FACEBOOK = (
    "--data.nodes {facebook}/facebook_target.csv --data.edges {facebook}/facebook_edges.csv "
    "--data.label page_type"
)


class Workload(NamedTuple):
    flags: str
    shape: Shape | None = None
    measure: object = measures.epoch
    peers: tuple = tuple(PEERS)
    extra: tuple = ()
    own_flags: str = ""


def unseen(shape, width):
    return Workload(f"{PLAIN} --model.hidden_channels {width}", shape)


WORKLOADS = {
    "cora": Workload("--config kipf_cora"),
    "citeseer": Workload("--config kipf_citeseer"),
    "pubmed": Workload("--config kipf_pubmed"),
    "dropedge": Workload("--config kipf_cora --data.drop_edge 0.2"),
    "deep": Workload(f"--config kipf_cora {DEEP}"),
    "facebook": Workload(FACEBOOK),
    "arxiv": Workload(WIDE, ARXIV),
    "arxiv-bf16": Workload(WIDE, ARXIV, peers=(), own_flags="--trainer.precision bf16-mixed"),
    "predict": Workload(WIDE, ARXIV, measures.prediction),
    "process": Workload(
        "--config kipf_cora", None, measures.process, (SimpleNamespace(title="the import alone"),)
    ),
    "seeds": Workload("--config kipf_cora", None, measures.seeds, tuple(PEERS[:1]), (100,)),
    "idle-trainer": Workload("", None, measures.idle_epoch, ()),
    "shape-tiny": unseen(Shape(50, 150, 8, 3), 16),
    "shape-narrow": unseen(Shape(30_000, 150_000, 32, 5), 8),
    "shape-wide": unseen(Shape(8_000, 40_000, 300, 10), 512),
    "shape-sparse": unseen(Shape(15_000, 80_000, 5_000, 15, density=0.005), 64),
    "shape-hubs": unseen(Shape(40_000, 400_000, 64, 8, skew=20), 64),
    "shape-dense": unseen(Shape(3_000, 600_000, 100, 4), 32),
}


def run(name, args, folder):
    """Each contender's median time and highest peak, gcn's first."""
    workload = WORKLOADS[name]
    flags = [word.format(facebook=args.facebook) for word in workload.flags.split()]
    flags += ["--trainer.accelerator", args.device]
    if workload.shape:
        np.savez(folder / "graph.npz", **generate(workload.shape))
        flags += ["--data.dataset", str(folder / "graph.npz")]
    peers = [
        peer for peer in workload.peers if not any(word in peer.title for word in args.without)
    ]
    peers = [peer for peer in peers if peer.title != "DGL" or find_spec("dgl")]
    in_python = args.python and workload.measure is measures.epoch
    measure, timings = measures.python_epoch if in_python else workload.measure, {}
    for _ in range(args.rounds):
        for peer in (None, *peers):
            title, words = (
                (peer.title, flags) if peer else ("gcn", flags + workload.own_flags.split())
            )
            timing = measures.isolated(measure, args.threads, peer, words, *workload.extra)
            timings.setdefault(title, []).append(timing)
    return {
        title: (statistics.median(t.seconds for t in found), max(t.gigabytes for t in found))
        for title, found in timings.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["*"], help=f"Patterns for {[*WORKLOADS]}")
    parser.add_argument("--without", nargs="+", default=[], help="Words in names of peers to skip")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, help="By default, torch's choice")
    parser.add_argument("--python", action="store_true", help="Time gcn.fit, not the command")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--facebook", type=lambda name: Path(name).absolute(), help="Its folder")
    args = parser.parse_args()
    print(f"{'workload':14}{'':20}{'ms':>12}{'peak GB':>9}{'times gcn':>11}")
    for name in WORKLOADS:
        if not any(fnmatch(name, pattern) for pattern in args.workloads):
            continue
        if name == "facebook" and args.facebook is None:
            print("facebook is skipped: give --facebook.", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory() as folder:
            results = run(name, args, Path(folder))
        for title, (seconds, gigabytes) in results.items():
            peak = "" if name in ("process", "seeds") else f"{gigabytes:.2f}"
            ratio = seconds / results["gcn"][0]
            print(f"{name:14}{title:20}{seconds * 1e3:12,.2f}{peak:>9}{ratio:11.2f}", flush=True)


if __name__ == "__main__":
    main()
