"""Node classification with graph convolutional networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gcn_lightning.api import Model as Model
    from gcn_lightning.api import fit as fit
    from gcn_lightning.api import load as load
    from gcn_lightning.errors import InputError as InputError
    from gcn_lightning.training.datamodule import GraphDataModule as GraphDataModule
    from gcn_lightning.training.early_stopping import EarlyStopping as EarlyStopping
    from gcn_lightning.training.module import GCNModule as GCNModule

__version__ = "0.2.0"

# Imported on first use, so that `gcn --help` does not wait for torch.
_HOMES = {
    "EarlyStopping": "training.early_stopping",
    "GCNModule": "training.module",
    "GraphDataModule": "training.datamodule",
    "InputError": "errors",
    "Model": "api",
    "fit": "api",
    "load": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
