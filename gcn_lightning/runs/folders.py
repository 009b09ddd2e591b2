"""Where each fit puts its files."""

from itertools import count
from pathlib import Path
from typing import NamedTuple

from gcn_lightning.errors import InputError


class RunFolders(NamedTuple):
    root: Path
    version: int

    @property
    def logs(self) -> Path:
        return self.root / "lightning_logs" / f"version_{self.version}"

    @property
    def checkpoints(self) -> Path:
        return self.root / "checkpoints" / f"version_{self.version}"


def claim_folders(root: Path) -> RunFolders:
    """The next free version. Making its folder is the claim, so two fits never share one."""
    used = _versions(root / "lightning_logs") + _versions(root / "checkpoints")
    (root / "lightning_logs").mkdir(parents=True, exist_ok=True)
    for version in count(max(used, default=-1) + 1):
        folders = RunFolders(root, version)
        try:
            folders.logs.mkdir()
        except FileExistsError:
            continue
        break
    return folders


def find_checkpoint(name: str, root: Path) -> Path:
    """`best` and `last` mean those of the newest fit under `root` that saved one."""
    if name not in ("best", "last"):
        return Path(name).expanduser()
    for version in sorted(_versions(root / "checkpoints"), reverse=True):
        path = RunFolders(root, version).checkpoints / f"{name}.ckpt"
        if path.is_file():
            return path
    raise InputError(
        f"No fit has saved a {name}.ckpt under {(root / 'checkpoints').absolute()}. "
        "Run gcn fit first, or give a checkpoint's path."
    )


def moved_with(place: str, old_root: str, checkpoint: Path) -> str:
    """Where data is now, if it lay in a fit's folder and that has been moved or copied whole."""
    path, folders = Path(place), checkpoint.absolute().parents
    if path.is_relative_to(old_root) and len(folders) > 2 and folders[1].name == "checkpoints":
        moved = folders[2] / path.relative_to(old_root)
        if moved.exists():
            return str(moved)
    return place


def _versions(folder: Path) -> list[int]:
    numbers = (path.name.removeprefix("version_") for path in folder.glob("version_*"))
    return [int(number) for number in numbers if number.isdecimal()]
