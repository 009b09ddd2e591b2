"""The flags that verbs add, above all their output paths, which are checked before the work."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gcn_lightning.errors import require
from gcn_lightning.files import atomic_write, can_write_in


def option(kind: Any, default: Any, help: str) -> dict[str, Any]:
    """A flag of one verb, as `Settings` takes it."""
    return {"type": kind, "default": default, "help": help}


def output_path(
    name: str, suffixes: tuple[str, ...], inputs: Iterable[object] = (), flag: str = "output"
) -> Path:
    path = Path(name).expanduser()
    require(
        path.suffix.lower() in suffixes, f"--{flag} {name} must end in {' or '.join(suffixes)}."
    )
    require(not path.is_dir(), f"--{flag} {name} is a folder.")
    require(can_write_in(path.parent), f"--{flag} {name} lies where no file can be written.")
    for source in inputs:
        both_exist = isinstance(source, str) and os.path.exists(source) and path.exists()
        require(
            not (both_exist and path.samefile(str(source))),
            f"--{flag} {name} would overwrite this run's input.",
        )
    return path


def write_json(value: Any, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(value, indent=2).encode() + b"\n")
