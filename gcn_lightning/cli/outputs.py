"""Checking an output path before the work that it is for, and writing JSON to it."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gcn_lightning.errors import require
from gcn_lightning.files import atomic_write, can_write_in


def output_path(name: str, suffixes: tuple[str, ...], inputs: Iterable[object] = ()) -> Path:
    path = Path(name).expanduser()
    require(
        path.suffix.lower() in suffixes, f"--output {name} must end in {' or '.join(suffixes)}."
    )
    require(not path.is_dir(), f"--output {name} is a folder.")
    require(can_write_in(path.parent), f"--output {name} lies where no file can be written.")
    for source in inputs:
        both_exist = isinstance(source, str) and os.path.exists(source) and path.exists()
        require(
            not (both_exist and path.samefile(str(source))),
            f"--output {name} would overwrite this run's input.",
        )
    return path


def write_json(value: Any, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(value, indent=2).encode() + b"\n")
