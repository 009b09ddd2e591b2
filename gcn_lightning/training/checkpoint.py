"""The checkpoint format: Lightning's, plus one section, all of it tensors and plain values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import CheckpointIO
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor

from gcn_lightning.errors import InputError, require
from gcn_lightning.files import atomic_write
from gcn_lightning.graph.schema import Schema
from gcn_lightning.training.calibration import Calibration

FORMAT = 2
_SECTION = "gcn"
_KEY_FIELDS = ("train_keys", "val_keys")


@dataclass(frozen=True)
class Trained:
    """Our section of a checkpoint.

    Attributes:
        schema: What the model knows of its data.
        settings: The resolved config, as far as a checkpoint may restore it.
        root: The folder of the fit, to find data that has moved along with it.
        seed: The key of the dropout and DropEdge draws.
        epoch: The last validated epoch, counted from 0.
        thresholds: See `decisions`.
        calibration: See `calibration`. Format 1 has none, and so keeps its probabilities.
        history: For each curve, an epoch and its value, and so on. Format 1 has none.
    """

    schema: Schema
    settings: dict[str, Any]
    root: str
    seed: int
    epoch: int
    thresholds: Tensor | None
    calibration: Calibration
    history: dict[str, list[float]]

    def add_to(self, checkpoint: dict[str, Any]) -> None:
        schema = vars(self.schema)
        schema = schema | {name: torch.from_numpy(schema[name]) for name in _KEY_FIELDS}
        history = {name: torch.tensor(values) for name, values in self.history.items()}
        plain = {"calibration": self.calibration._asdict(), "history": history}
        checkpoint[_SECTION] = vars(self) | plain | {"format": FORMAT, "schema": schema}
        if not can_resume(checkpoint):
            checkpoint["epoch"] = self.epoch  # the best weights are written some epochs later

    @classmethod
    def read(cls, checkpoint: Any, name: object = "This file") -> "Trained":
        try:
            section = dict(checkpoint[_SECTION])
            found = section.pop("format")
            require(
                found in range(1, FORMAT + 1),
                f"{name} has format {found}; this gcn reads up to {FORMAT}. Upgrade gcn.",
            )
            schema = section.pop("schema")
            schema = schema | {key: schema[key].cpu().numpy() for key in _KEY_FIELDS}
            section = move_data_to_device(section, "cpu")
            section["calibration"] = Calibration(**section.get("calibration", {}))
            section["history"] = {k: v.tolist() for k, v in section.get("history", {}).items()}
            return cls(Schema(**schema), **section)
        except (AttributeError, IndexError, KeyError, TypeError) as error:
            raise InputError(f"{name} is not a checkpoint written by gcn fit.") from error


def can_resume(checkpoint: dict[str, Any]) -> bool:
    return "optimizer_states" in checkpoint


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    """Load a local file without running any code from it."""
    require(
        Path(path).is_file(), f"There is no checkpoint {path}. Give a local file, best or last."
    )
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file can raise nearly anything
        raise InputError(
            f"{path} is damaged, or is not a checkpoint written by gcn fit."
        ) from error
    Trained.read(checkpoint, path)
    return checkpoint


class SafeCheckpointIO(CheckpointIO):
    """Lightning's own may copy across file systems, hides some errors, and loads from URLs."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        with atomic_write(Path(path)) as file:
            torch.save(checkpoint, file)

    def load_checkpoint(
        self, path: str | Path, map_location: Any = None, weights_only: bool | None = None
    ) -> dict[str, Any]:
        return read_checkpoint(path)

    def remove_checkpoint(self, path: str | Path) -> None:
        Path(path).unlink(missing_ok=True)
