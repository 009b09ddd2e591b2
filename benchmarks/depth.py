"""Draw Cora's test accuracy against depth, with and without DropEdge and PairNorm."""

import argparse

from matplotlib.figure import Figure

from gcn_lightning.experiments.benchmark import run_benchmark
from gcn_lightning.experiments.workers import cores
from gcn_lightning.runs.quiet import quiet_lightning
from gcn_lightning.runs.settings import Settings

BASE = (
    "--config kipf_cora --data.normalization row --model.hidden_channels 32 --model.bias true "
    "--model.pair_norm_mode PN-SI --early_stopping.monitor val_accuracy "
    "--early_stopping.patience 100 --trainer.max_epochs 300 --trainer.accelerator cpu"
)
VARIANTS = {
    "Plain": "",
    "DropEdge": "--data.drop_edge 0.3",
    "PairNorm": "--model.pair_norm hidden",
    "Both": "--data.drop_edge 0.3 --model.pair_norm hidden",
}
DEPTHS = [2, 4, 8, 16, 32]


@quiet_lightning()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--output", default="docs/depth.png")
    args = parser.parse_args()
    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for (title, flags), marker in zip(VARIANTS.items(), "os^D", strict=True):
        words = f"{BASE} {flags}".split()
        configs = [Settings("benchmark", [*words, f"--model.num_layers={n}"]) for n in DEPTHS]
        results = run_benchmark(configs, args.seeds, 1, "test", cores(), lambda: None)
        means, deviations = ([100 * r[k]["accuracy"] for r in results] for k in ("mean", "std"))
        print(title, *(f"{mean:.1f}" for mean in means), flush=True)
        axes.errorbar(DEPTHS, means, deviations, label=title, marker=marker, capsize=3)
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(DEPTHS, map(str, DEPTHS))
    axes.set(xlabel="Layers", ylabel="Test accuracy on Cora (%)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(args.output, dpi=110)


if __name__ == "__main__":
    main()
