"""Where files may go, and writing them so that nobody ever finds half of one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

from gcn_lightning.errors import require


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Replace `path` with what the block writes, or leave it untouched if the block fails."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    # A sibling, because a rename is atomic only within one file system.
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def cache_dir() -> Path:
    return Path(os.environ.get("GCN_CACHE_DIR") or platformdirs.user_cache_path("gcn")).expanduser()


def can_write_in(folder: Path) -> bool:
    """Whether files can be made in a folder that may itself have to be made first."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def output_path(
    name: str, suffixes: tuple[str, ...], inputs: Iterable[object] = (), flag: str = "output"
) -> Path:
    """Checked before the work that it is for."""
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
