"""The flags that verbs add, and their JSON output."""

import json
from pathlib import Path
from typing import Any

from gcn_lightning.files import atomic_write


def option(kind: Any, default: Any, help: str) -> dict[str, Any]:
    """A flag of one verb, as `Settings` takes it."""
    return {"type": kind, "default": default, "help": help}


def write_json(value: Any, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(value, indent=2).encode() + b"\n")
