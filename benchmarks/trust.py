"""Calibration error and conformal coverage over many drawn splits, on test nodes.

Takes the flags of `gcn fit`, and prints what `gcn predict --coverage` would give.
"""

import argparse

import numpy as np
import torch

from gcn_lightning.experiments.trial import NO_FILES
from gcn_lightning.experiments.workers import cores, in_parallel
from gcn_lightning.graph.splits import TEST
from gcn_lightning.inference.sets import Sets
from gcn_lightning.runs.quiet import quiet_lightning
from gcn_lightning.runs.run import Run
from gcn_lightning.runs.settings import Settings
from gcn_lightning.training.calibration import Reliability, set_threshold
from gcn_lightning.training.scores import probabilities

LEVELS = (0.8, 0.9, 0.95)


def one_split(settings, seed):
    changes = NO_FILES | {"seed_everything": seed, "data.split_seed": seed}
    run = Run(settings.changed(changes), say=lambda _: None)
    run.fit()
    module, data, nodes = run.module, run.data, run.data.scored(TEST)
    y, calibration = torch.from_numpy(data.graph.labels.y[nodes]), module.calibration()

    def measure(inferred):
        logits, found = inferred.share.of(nodes).gather(inferred.logits), {}
        for title, temperature in (("raw", 1), ("calibrated", calibration.temperature)):
            p = probabilities(logits / temperature, module.schema)
            found[f"calibration error, {title}"] = Reliability.of(p, y, logits.argmax(1)).error
        for level in LEVELS:
            sets = Sets.of(module, data, inferred, level)
            on_val = set_threshold(calibration.surprises, level, "")
            both = {sets.source.split(" ", 1)[1]: sets.threshold, "validation nodes": on_val}
            for source, sets.threshold in both.items():
                held = sets.members(logits).double()
                found[f"coverage at {level}, from {source}"] = held.gather(1, y[:, None]).mean()
                found[f"set size at {level}, from {source}"] = held.sum(1).mean()
        return {name: float(value) for name, value in found.items()}

    return run.infer(measure)


@quiet_lightning()
def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--splits", type=int, default=100)
    args, flags = parser.parse_known_args()
    seeds = range(1000, 1000 + args.splits)
    runs = [found for _, found in in_parallel(one_split, Settings("fit", flags), seeds, cores())]
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(f"{name:60}{np.mean(values):.4f} ± {np.std(values, ddof=1):.4f}")


if __name__ == "__main__":
    main()
