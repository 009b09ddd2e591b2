"""Where the DropEdge presets differ from the authors' code, and what each difference is worth.

That code drops an edge's two directions apart, and picks the epoch by the validation loss of the
training pass, with dropout on. This fits both presets under each combination.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
import torch
from lightning.pytorch import Callback

from gcn_lightning.experiments.trial import run_trial
from gcn_lightning.experiments.workers import cores, in_parallel
from gcn_lightning.graph.splits import TEST, TRAIN, VAL
from gcn_lightning.runs.quiet import quiet_lightning
from gcn_lightning.runs.settings import Settings
from gcn_lightning.training.scores import Outputs, loss


class NoisyValidation(Callback):
    """Shows early stopping the validation loss under dropout and DropEdge."""

    def on_train_start(self, trainer, module):
        self.loader = module.data.loader(VAL, noisy=True)

    @torch.no_grad()
    def on_validation_end(self, trainer, module):
        (batch,) = self.loader
        logits = module.network(batch.x, batch.adjacencies, batch.noise)
        module.latest = module.latest | {"val_loss": loss(Outputs(logits, batch.y)).item()}


def save_both_directions(graph, path):
    roles, pairs = graph.stored_splits[0], graph.edges.edge_index.T
    masks = {"train_mask": roles == TRAIN, "val_mask": roles == VAL, "test_mask": roles == TEST}
    arrays = {"node_features": graph.x.toarray(), "node_labels": graph.labels.y}
    np.savez(path, edges=np.vstack([pairs, pairs[:, ::-1]]), **arrays, **masks)


def accuracy(settings, seed):
    return 100 * run_trial(settings, {"seed_everything": seed}, "test")["accuracy"]


@quiet_lightning()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", choices=["dropedge_cora", "dropedge_cora_full"])
    parser.add_argument("--seeds", type=int, default=20)
    args = parser.parse_args()
    config, seeds = ["--config", args.preset], range(100, 100 + args.seeds)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "both.npz")
        save_both_directions(Settings("fit", config).datamodule.graph, path)
        apart = [f"--data.dataset={path}", "--data.directed=true"]
        noisy = ["--trainer.callbacks=dropedge_protocol.NoisyValidation"]
        for title, flags in [("Directions apart", apart), ("And the noisy pick", apart + noisy)]:
            settings = Settings("fit", config + flags)
            found = [value for _, value in in_parallel(accuracy, settings, seeds, cores())]
            spread = f"{statistics.mean(found):.1f} ± {statistics.stdev(found):.1f}"
            print(f"{title}: {spread}; best seed {max(found):.1f}", flush=True)


if __name__ == "__main__":
    main()
