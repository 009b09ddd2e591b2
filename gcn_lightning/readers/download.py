"""Finding data files on disk, and fetching them once if they are not there."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from gcn_lightning.errors import InputError, first_line, require
from gcn_lightning.files import cache_dir, can_write_in

_TIMEOUT_SECONDS = 5


class Unavailable(InputError):
    """The files are not on disk and cannot be downloaded."""


def verified_folder(folder: str, digests: Mapping[str, str], url: str) -> Path:
    """A folder that holds each named file with its SHA-256 digest.

    That is `folder` under GCN_DATA_DIR, or under the user's cache if the files would have to be
    downloaded to a GCN_DATA_DIR that is read-only.
    """
    wanted = path = Path(os.environ.get("GCN_DATA_DIR") or cache_dir()).expanduser() / folder
    if _missing(path, digests) and not can_write_in(path):
        path = cache_dir() / folder
    try:
        for name in _missing(path, digests):
            _download(f"{url.rstrip('/')}/{name}", digests[name], path / name)
    except (OSError, ValueError) as error:  # requests' errors are OSErrors; a bad digest is not
        raise Unavailable(
            f"Cannot download the data: {first_line(error)}\n"
            f"Put {', '.join(_missing(wanted, digests))} from {url} into {wanted}"
        ) from error
    for name, digest in digests.items():
        require(
            hashlib.sha256((path / name).read_bytes()).hexdigest() == digest,
            f"{path / name} is not the published file: its SHA-256 differs. Delete or replace it.",
        )
    return path


def _missing(path: Path, digests: Mapping[str, str]) -> list[str]:
    return [name for name in digests if not (path / name).is_file()]


def _download(url: str, digest: str, path: Path) -> None:
    if os.environ.get("GCN_OFFLINE", "").lower() not in ("", "0", "false"):
        raise OSError("GCN_OFFLINE is set.")
    import pooch  # slow to import, and needed once

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS)
    pooch.retrieve(url, f"sha256:{digest}", path.name, path.parent, downloader=downloader)
