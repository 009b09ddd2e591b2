"""The same configs over many seeds and splits, and the statistics of their scores."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from scipy.special import stdtrit

from gcn_lightning.experiments.trial import Record, run_trial
from gcn_lightning.experiments.workers import in_parallel
from gcn_lightning.runs.settings import Settings
from gcn_lightning.runs.text import SCORE_TITLES

Result = dict[str, Any]


def run_benchmark(
    configs: Sequence[Settings],
    seeds: int,
    splits: int,
    role: Literal["val", "test"],
    workers: int,
    on_run: Callable[[], object],
) -> list[Result]:
    """One result for each config; those after the first also say how they differ from it.

    Every run of a config has its own seed. Seeds and splits count up from the first config's.
    """
    first = configs[0].config
    plan = [
        {
            "seed_everything": first.seed_everything + run,
            "data.split_seed": first.data.split_seed + run // seeds,
        }
        for run in range(seeds * splits)
    ]
    for settings in configs:  # bad data or a missing split must fail before hours of training
        settings.changed(plan[-1]).datamodule.training_schema()
    jobs = [(config, changes, role) for changes in plan for config in range(len(configs))]
    records: dict[int, Record] = {}
    for index, record in in_parallel(_run, configs, jobs, workers):
        records[index] = record
        on_run()

    runs = [[records[i] for i in range(c, len(jobs), len(configs))] for c in range(len(configs))]
    results = [{"role": role, **_statistics(own, splits), "runs": own} for own in runs]
    for result in results[1:]:
        gains = [
            {name: own[name] - base[name] for name in SCORE_TITLES if name in own and name in base}
            for own, base in zip(result["runs"], runs[0], strict=True)
        ]
        result["difference"] = _statistics(gains, splits) | {"runs": gains}
    return results


def _run(configs: Sequence[Settings], job: Any) -> Record:
    config, changes, role = job
    return run_trial(configs[config], changes, role)


def _statistics(runs: list[Record], splits: int) -> Result:
    """Means, sample deviations, and Student's 95% intervals for the means."""
    result: Result = {"mean": {}, "std": {}, "interval": {}}
    for name in (*SCORE_TITLES, "seconds"):
        if all(name in run for run in runs):
            values = np.array([run[name] for run in runs])
            # Runs on one split share its luck, so only whole splits are independent.
            units = values.reshape(splits, -1).mean(1) if splits > 1 else values
            mean, count = float(values.mean()), len(units)
            result["mean"][name] = mean
            result["std"][name], result["interval"][name] = 0.0, None
            if count > 1:
                half = float(stdtrit(count - 1, 0.975) * units.std(ddof=1) / count**0.5)
                result["std"][name] = float(values.std(ddof=1))
                result["interval"][name] = [mean - half, mean + half]
    return result
