"""Finding and reading YAML files."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from gcn_lightning.errors import InputError, require

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the presets; a checkout has them beside the package.
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def split_configs(args: Sequence[str]) -> tuple[list[str], list[str]]:
    """The value of each `--config`, and the other words."""
    finder = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    finder.add_argument("-c", "--config", action="append", default=[])
    try:
        found, rest = finder.parse_known_args(args)
    except argparse.ArgumentError as error:
        raise InputError(str(error)) from error
    return found.config, rest


def find_config(name: str) -> Path:
    """A local file, or else a preset: `configs/papers/x.yaml`, `papers/x` or `x`."""
    path = Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    presets = sorted(PRESETS.rglob("*.yaml"))
    wanted = path.as_posix().removeprefix("configs/").removesuffix(".yaml")
    for preset in presets:
        if wanted in (preset.stem, preset.relative_to(PRESETS).with_suffix("").as_posix()):
            return preset
    names = ", ".join(preset.stem for preset in presets)
    raise InputError(f"--config {name} is neither a file nor a preset. The presets are {names}.")


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would keep only the last of two `model:` sections, and say nothing."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            found = yaml.load(file, _Loader) or {}
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from error
    require(isinstance(found, dict), f"{path} must hold lines of `name: value`.")
    return found
