"""A search with Optuna, scored on validation nodes alone."""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, distribution_to_json
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import FrozenTrial, TrialState

from gcn_lightning.errors import InputError, RunFailed, require
from gcn_lightning.experiments.space import Space
from gcn_lightning.experiments.trial import headline, run_trial
from gcn_lightning.experiments.workers import in_parallel
from gcn_lightning.runs.settings import Settings

_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)


@dataclass(frozen=True)
class Search:
    """A study in an append-only file, which survives a kill and which processes can share.

    Attributes:
        settings: The config that each trial changes. The first trial starts from its own values.
        space: What to change.
        seeds: Fits averaged in each trial. After each, a trial below the median is pruned.
        path: The study's file.
    """

    settings: Settings
    space: Space
    seeds: int
    path: Path

    def start(self) -> list[FrozenTrial]:
        """Create the study, or check that it is this search's. Returns its finished trials."""
        mine = self._identity()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._drop_torn_record()
        with _quiet_optuna():
            study = self._study()
            if "identity" not in study.user_attrs:
                study.set_user_attr("identity", mine)
                own = {flag: self.settings.config[flag] for flag in self.space}
                study.enqueue_trial({f: v for f, v in own.items() if _holds(self.space[f], v)})
            theirs = study.user_attrs["identity"]
        differing = sorted(key for key in mine | theirs if mine.get(key) != theirs.get(key))
        require(
            not differing,
            f"The study in {self.path} differs from this one in {', '.join(differing[:5])}. "
            "Delete it, or name another with --study.",
        )
        return self.finished()

    def run(self, trials: int, workers: int, on_trial: Callable[[], object]) -> None:
        """Go on until the study, with any other process's share, has this many finished trials."""
        jobs = [trials] * (trials - len(self.finished()))
        for _ in in_parallel(Search._trial, self, jobs, workers):
            on_trial()

    def finished(self) -> list[FrozenTrial]:
        with _quiet_optuna():
            return self._study().get_trials(deepcopy=False, states=_FINISHED)

    def best(self) -> FrozenTrial | None:
        complete = [trial for trial in self.finished() if trial.state == TrialState.COMPLETE]
        return max(complete, key=lambda trial: trial.value or 0, default=None)

    def _trial(self, most: int) -> None:
        with _quiet_optuna():
            study = self._study()
            if len(study.get_trials(deepcopy=False, states=_FINISHED)) < most:
                trial = study.ask(self.space)
                value = self._score(trial)
                study.tell(trial, value, TrialState.PRUNED if value is None else None)

    def _score(self, trial: optuna.Trial) -> float | None:
        values, first_seed = [], self.settings.config.seed_everything
        for index in range(self.seeds):
            changes = rounded(trial.params) | {"seed_everything": first_seed + index}
            try:
                record = run_trial(self.settings, changes, "val")
            except RunFailed:  # it diverged
                return None
            values.append(record[headline(record)])
            trial.set_user_attr("score", headline(record))
            trial.report(fmean(values), index)
            if len(values) < self.seeds and trial.should_prune():
                return None
        return fmean(values)

    def _lock(self) -> JournalFileOpenLock:
        """It needs no symbolic links, and one left by a killed process soon expires."""
        return JournalFileOpenLock(str(self.path), grace_period=5)

    def _drop_torn_record(self) -> None:
        """After a kill in mid-write, Optuna would append to the half line and spoil the file."""
        lock = self._lock()
        lock.acquire()
        with ExitStack() as cleanup, self.path.open("a+b") as file:
            cleanup.callback(lock.release)
            file.seek(0)
            records = file.read()
            if records.startswith(b'{"op_code"'):
                file.truncate(records.rfind(b"\n") + 1)

    def _study(self) -> optuna.Study:
        try:
            storage = JournalStorage(JournalFileBackend(str(self.path), self._lock()))
            study = optuna.create_study(
                storage=storage,
                study_name="gcn",
                direction="maximize",
                pruner=optuna.pruners.MedianPruner(n_startup_trials=4),
                load_if_exists=True,
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"--study {self.path} is not a study written by gcn tune.") from error
        # Seeded by the trial's number too, or every worker would propose the same settings.
        seed = (self.settings.config.seed_everything * 100_003 + len(study.trials)) % 2**32
        study.sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True)
        return study

    def _identity(self) -> dict[str, Any]:
        """All that must be the same for two trials' scores to be comparable."""
        config, data = self.settings.config, self.settings.datamodule
        flags = {f"data.{name}": value for name, value in data.settings.items()}
        for section in ("model", "early_stopping"):
            flags |= {f"{section}.{name}": value for name, value in config[section].items()}
        flags |= {flag: config[flag] for flag in ("seed_everything", "trainer.max_epochs")}
        flags |= {flag: distribution_to_json(values) for flag, values in self.space.items()}
        return json.loads(json.dumps(flags | {"seeds": self.seeds, "the data": data.fingerprint()}))


def rounded(params: dict[str, Any]) -> dict[str, Any]:
    """To three digits, so that the config written is short and is exactly the one tried."""
    return {k: float(f"{v:.3g}") if isinstance(v, float) else v for k, v in params.items()}


def _holds(values: BaseDistribution, value: Any) -> bool:
    if isinstance(values, CategoricalDistribution):
        return value in values.choices
    return value is not None and values.low <= value <= values.high  # type: ignore[attr-defined]


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*lock file")
        warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
        warnings.filterwarnings("ignore", "Fixed parameter")  # a config's value between two steps
        yield
