"""Which settings `gcn tune` searches, and over what values."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from gcn_lightning.errors import InputError, first_line, require
from gcn_lightning.runs.configs import read_yaml
from gcn_lightning.runs.settings import Settings

Space = dict[str, BaseDistribution]

_SHARE = {"low": 0.0, "high": 0.9, "step": 0.05}
_ALWAYS: dict[str, Any] = {
    "model.lr": {"low": 0.002, "high": 0.05, "log": True},
    "model.weight_decay": {"low": 1e-6, "high": 0.01, "log": True},
    "model.hidden_channels": [16, 32, 64, 128],
    "model.dropout": _SHARE,
    "model.input_dropout": _SHARE,
    "data.drop_edge": _SHARE | {"high": 0.7},
}
# These may differ between trials. Others would change the nodes scored or the score itself.
_SEARCHABLE = (
    "model.",
    "data.drop_edge",
    "data.normalization",
    "data.feature_scaling",
    "data.structure",
    "early_stopping.patience",
    "trainer.max_epochs",
    "trainer.gradient_clip_val",
)


def search_space(settings: Settings, path: str | None, fixed: Collection[str]) -> Space:
    """The default space, overlaid with that in the YAML file at `path`, less the `fixed` flags."""
    model, wanted = settings.config.model, dict(_ALWAYS)
    if model.pair_norm != "none":
        wanted["model.pair_norm_scale"] = {"low": 0.05, "high": 5.0, "log": True}
    if model.residual == "previous" and 1 <= model.num_layers <= 6:
        wanted["model.num_layers"] = {"low": 1, "high": 6}
    if model.consistency:
        wanted["model.consistency"] = {"low": 0.2, "high": 5.0, "log": True}
        wanted["model.consistency_temperature"] = {"low": 0.1, "high": 1.0, "step": 0.05}
        wanted["model.node_dropout"] = _SHARE | {"high": 0.7}
    wanted |= {} if path is None else _read(path)
    space = {
        flag: _distribution(settings, flag, values)
        for flag, values in wanted.items()
        if values is not None and flag not in fixed
    }
    require(space, "The search space is empty: every setting in it is fixed.")
    return space


def _read(path: str) -> dict[str, Any]:
    """Flags may be written whole, as `model.lr`, or under their section as in a config."""
    flat: dict[str, Any] = {}
    for key, value in read_yaml(Path(path).expanduser()).items():
        section = "." not in str(key) and isinstance(value, dict)
        flat |= {f"{key}.{name}": v for name, v in value.items()} if section else {str(key): value}
    return flat


def _distribution(settings: Settings, flag: str, values: Any) -> BaseDistribution:
    require(
        flag.startswith(_SEARCHABLE),
        f"--space cannot search {flag}. It can search {', '.join(_SEARCHABLE)}".replace(
            ".,", ".*,"
        ),
    )

    def parsed(value: Any) -> Any:
        """With the flag's own type and checks. YAML alone reads 1e-3 as text."""
        return settings.changed({flag: value}).config[flag]

    if not isinstance(values, dict):
        choices = values if isinstance(values, list) else [values]
        require(choices, f"--space gives {flag} no values.")
        return CategoricalDistribution([parsed(choice) for choice in choices])
    require(
        {"low", "high"} <= set(values) <= {"low", "high", "log", "step"},
        f"--space: {flag} needs a list of values, or low and high with perhaps log or step.",
    )
    options = values | {end: parsed(values[end]) for end in ("low", "high")}
    kind = IntDistribution if isinstance(options["low"], int) else FloatDistribution
    try:
        return kind(**options)
    except (TypeError, ValueError) as error:
        raise InputError(f"--space: {flag}: {first_line(error)}") from error
