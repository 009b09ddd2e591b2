"""Where configs are found, and where each fit puts its files."""

from itertools import count
from pathlib import Path
from typing import NamedTuple

from gcn_lightning.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the presets; a checkout has them beside the package.
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


class RunFolders(NamedTuple):
    root: Path
    version: int

    @property
    def logs(self) -> Path:
        return self.root / "lightning_logs" / f"version_{self.version}"

    @property
    def checkpoints(self) -> Path:
        return self.root / "checkpoints" / f"version_{self.version}"


def find_config(name: str) -> Path:
    """A local file, or else a preset: `configs/papers/x.yaml`, `papers/x` or `x`."""
    if Path(name).exists() and not Path(name).is_dir():
        return Path(name)
    presets = sorted(PRESETS.rglob("*.yaml"))
    wanted = Path(name).as_posix().removeprefix("configs/").removesuffix(".yaml")
    for preset in presets:
        if wanted in (preset.stem, preset.relative_to(PRESETS).with_suffix("").as_posix()):
            return preset
    names = ", ".join(preset.stem for preset in presets)
    raise InputError(f"--config {name} is neither a file nor a preset. The presets are {names}.")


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
