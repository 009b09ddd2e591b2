"""The LightningCLI: from defaults, a checkpoint, configs and flags to Lightning's objects."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

import torch
from jsonargparse import Namespace
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from gcn_lightning.errors import InputError, first_line, require, require_range
from gcn_lightning.graph.record import Graph
from gcn_lightning.readers.source import PLACES
from gcn_lightning.runs.configs import find_config, read_yaml, split_configs
from gcn_lightning.runs.folders import find_checkpoint, moved_with
from gcn_lightning.training.checkpoint import Trained, read_checkpoint
from gcn_lightning.training.datamodule import GraphDataModule
from gcn_lightning.training.early_stopping import EarlyStopping
from gcn_lightning.training.module import GCNModule

_TRAINER_DEFAULTS = {
    "max_epochs": 1000,
    "devices": 1,
    "log_every_n_steps": 1,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
}
# All that a checkpoint may set of the Trainer. The other options can name classes to build.
_SAVED_TRAINER_OPTIONS = (
    "max_epochs",
    "min_epochs",
    "max_steps",
    "min_steps",
    "precision",
    "gradient_clip_val",
    "gradient_clip_algorithm",
    "check_val_every_n_epoch",
)
_SAVED_SECTIONS = ("seed_everything", "model", "data", "early_stopping")
_PRECISIONS = ("None", "32", "32-true", "bf16-mixed", "16-mixed")


class _Parser(LightningArgumentParser):
    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        """jsonargparse lists every type that it tried; users need the flag and the value."""
        if isinstance(ex, InputError):
            raise ex
        lines = [line.strip() for line in message.strip().splitlines()]
        short = " ".join(line for line in lines if not re.match(r"- |Errors:|Subtypes:", line))
        short = re.sub(r"typing\.|<class '|'>", "", short)[:400]
        flags = [action.dest for action in self._actions]
        unknown = re.search(r"(?:arguments: --|[Kk]ey '|[Oo]ption ')([\w.]+)", short)
        if unknown and unknown[1] not in flags:
            close = get_close_matches(unknown[1], flags, 1)
            close += [flag for flag in flags if flag.endswith(f".{unknown[1]}")]
            short += f". Did you mean --{close[-1]}?" if close else ""
        raise InputError(f"{short}\nSee {self.prog} --help.")


class Settings(LightningCLI):
    """Later sources win: defaults, the checkpoint, each `--config`, flags, `overrides`.

    Args:
        verb: The command, for its help text and messages.
        args: Command-line words.
        overrides: Values from Python, by flag name with or without its section.
        options: The verb's own flags, each with the keywords of `add_argument`.
        checkpoint: One that is already in memory, in place of `--ckpt_path`.
    """

    model: GCNModule
    datamodule: GraphDataModule

    def __init__(
        self,
        verb: str,
        args: Sequence[str] = (),
        overrides: Mapping[str, Any] | None = None,
        options: Mapping[str, dict[str, Any]] | None = None,
        checkpoint: dict[str, Any] | None = None,
    ) -> None:
        self.verb, self.checkpoint = verb, checkpoint
        self.checkpoint_path: Path | None = None
        self._overrides, self._options = dict(overrides or {}), options or {}
        self._args = list(args)
        self._in_memory: dict[str, Any] = {}
        self._graphs: dict[str, Graph] = {}
        super().__init__(
            GCNModule,
            GraphDataModule,
            args=list(args),
            run=False,
            parser_class=_Parser,
            parser_kwargs={"prog": f"gcn {verb}", "description": None, "allow_abbrev": False},
            trainer_defaults=_TRAINER_DEFAULTS,
            seed_everything_default=0,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_lightning_class_args(EarlyStopping, "early_stopping")
        parser.add_argument(
            "--ckpt_path",
            type=str | None,
            help="A checkpoint file, or best or last of the newest fit in this folder.",
        )
        for name, keywords in self._options.items():
            parser.add_argument(f"--{name}", **keywords)

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        # jsonargparse goes by position, so a config would beat the flags typed before it.
        configs, flags = split_configs(args)
        texts = (json.dumps(read_yaml(find_config(name)), default=str) for name in configs)
        words = [f"--config={text}" for text in texts] + flags
        overrides = self._parsable_overrides()

        def parse(base: Namespace | None) -> Namespace:
            config = parser.parse_args(words, base)
            return parser.parse_object(overrides, config) if overrides else config

        self.config = parse(None)
        if self.checkpoint is None and self.config.ckpt_path is not None:
            self.checkpoint_path = find_checkpoint(self.config.ckpt_path, self.root)
            self.checkpoint = read_checkpoint(self.checkpoint_path)
        if self.checkpoint is not None:
            self.config = parse(parser.parse_object(self._saved_settings(self.checkpoint)))
        self._check()

    def _parsable_overrides(self) -> dict[str, Any]:
        """Full flag names with plain values. Data in memory is set aside."""
        flags = [action.dest for action in self.parser._actions]
        overrides = {}
        for name, value in self._overrides.items():
            flag = next((flag for flag in flags if name in (flag, flag.partition(".")[2])), name)
            value = os.fspath(value) if isinstance(value, os.PathLike) else value
            place = flag.removeprefix("data.")
            if place in PLACES and not isinstance(value, str | None):
                self._in_memory[place], value = value, None
            overrides[flag] = list(value) if isinstance(value, tuple) else value
        return overrides

    def _saved_settings(self, checkpoint: dict[str, Any]) -> dict[str, Any]:
        trained = Trained.read(checkpoint)
        saved = trained.settings
        trainer = saved.get("trainer", {})
        restored = {name: saved[name] for name in _SAVED_SECTIONS if name in saved}
        restored["trainer"] = {
            key: trainer[key] for key in _SAVED_TRAINER_OPTIONS if key in trainer
        }
        data = restored["data"] = dict(restored["data"])
        for place in PLACES:
            if isinstance(data.get(place), str) and self.checkpoint_path is not None:
                data[place] = moved_with(data[place], trained.root, self.checkpoint_path)
        if self.config.data.dataset is not None or "dataset" in self._in_memory:
            data["nodes"] = data["edges"] = None
        elif {self.config.data.nodes, self.config.data.edges} != {None} or self._in_memory:
            data["dataset"] = None
        return restored

    def _check(self) -> None:
        trainer = self.config.trainer
        require_range("seed_everything", self.config.seed_everything, 0, 2**32)
        require(
            str(trainer.precision) in _PRECISIONS,
            f"--trainer.precision {trainer.precision} is not 32-true, bf16-mixed or 16-mixed.",
        )
        for name in ("max_epochs", "max_steps", "limit_train_batches", "limit_val_batches"):
            require(trainer[name] != 0, f"--trainer.{name} 0 leaves no epoch to choose as best.")
        for name in ("limit_test_batches", "limit_predict_batches"):
            require(trainer[name] != 0, f"--trainer.{name} 0 leaves no node to score.")
        require(
            trainer.max_epochs is None
            or not 0 < trainer.max_epochs < (trainer.check_val_every_n_epoch or 1),
            "--trainer.check_val_every_n_epoch exceeds max_epochs, so no epoch would be validated.",
        )

    def instantiate_classes(self) -> None:
        """Everything but the Trainer, whose folders wait until the data has been read."""
        try:
            self.config_init = self.parser.instantiate(self.config)
        except (TypeError, ValueError) as error:
            raise InputError(first_line(error)) from error
        self.model, self.datamodule = self.config_init.model, self.config_init.data
        self.datamodule.supply(self._graphs, **self._in_memory)
        self.model.run_settings = {
            "seed_everything": self.config.seed_everything,
            "early_stopping": self.config.early_stopping.as_dict(),
            "trainer": {name: self.config.trainer[name] for name in _SAVED_TRAINER_OPTIONS},
        }

    def changed(self, flags: Mapping[str, Any]) -> "Settings":
        """These settings with other values, and a new model. A graph is read once for all."""
        other = object.__new__(Settings)
        vars(other).update(vars(self))
        other.config = self.parser.parse_object(dict(flags), self.config.clone(), defaults=False)
        other._check()
        other._set_seed()
        other.instantiate_classes()
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        """A parser cannot be pickled, so a spawned worker parses the same words again."""
        return Settings, (self.verb, self._args, self._overrides, self._options)

    @property
    def accelerator(self) -> Any:
        """Lightning's `auto` could be a kind of device that we never tested."""
        named = self.config_init.trainer.accelerator
        return named if named != "auto" else "cuda" if torch.cuda.is_available() else "cpu"

    @property
    def distributed(self) -> bool:
        trainer = self.config.trainer
        one = isinstance(trainer.devices, list) and len(trainer.devices) == 1
        return trainer.num_nodes != 1 or not (one or trainer.devices in (1, "1", "auto"))

    @property
    def root(self) -> Path:
        return Path(self.config.trainer.default_root_dir or ".").expanduser()

    def as_yaml(self) -> str:
        """A config that repeats this run, with the data set and split that were really used."""
        config = self.config.clone()
        for name, value in self.datamodule.settings.items():
            config[f"data.{name}"] = value
        for name in ("ckpt_path", *self._options):
            config.pop(name)
        return self.parser.dump(config, skip_unset=False, skip_validation=True)
