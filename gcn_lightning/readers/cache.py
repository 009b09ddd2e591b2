"""Converting a large input once. An entry is named after all that could change its content."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock
from xxhash import xxh3_128, xxh3_128_hexdigest

from gcn_lightning.errors import first_line, require
from gcn_lightning.files import cache_dir
from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.schema import Schema
from gcn_lightning.progress import stages
from gcn_lightning.readers.mapped import open_graph, save_graph, save_links
from gcn_lightning.readers.source import Source

_LARGE_BYTES = 200_000_000
_MOST_ENTRIES = 4
_PACKAGE = Path(__file__).parents[1]


def is_cached(source: Source) -> bool:
    files = source.files
    if not files or not all(map(Path.is_file, files)) or source.cache is False:
        return False
    return source.cache or sum(file.stat().st_size for file in files) >= _LARGE_BYTES


def through_cache(source: Source, schema: Schema | None, read: Callable[[], Graph]) -> Graph:
    """What `read` gives, but mapped from the cache. `read` runs only if no entry holds it."""
    root = cache_dir() / "graphs"
    with stages("Loading", 5) as stage:
        stage("checking the files")
        key = _key(source)
        entry = root / key
        graph = _opened(entry)
        if schema is not None and not (graph and schema.describes(graph)):
            model = [schema.encoding, schema.classes, schema.multilabel]
            entry = root / f"{key}-{xxh3_128_hexdigest(json.dumps(model).encode())}"
            graph = _opened(entry)
        if graph is not None:
            return graph
        try:
            root.mkdir(0o700, parents=True, exist_ok=True)
            stage("waiting for another conversion")
            with FileLock(root / "lock"):  # the other processes wait, and then find the entry
                if _opened(entry) is None:
                    partial = _make_room(root, entry)
                    try:
                        stage("reading")
                        graph = read()
                        stage("writing the cache")
                        save_graph(graph, partial)
                        graph = None
                        stage("indexing the edges")
                        save_links(partial)
                        require(key == _key(source), "The data changed while it was being read.")
                        partial.rename(entry)
                    finally:
                        shutil.rmtree(partial, ignore_errors=True)
                return open_graph(entry)
        except OSError as error:
            graph = graph or read()
            note = f"The graph is held in memory, since {root} cannot take it: {first_line(error)}"
            return replace(graph, notes=(*graph.notes, note))


def _key(source: Source) -> str:
    """From the files' bytes, since a copy can keep a changed file's size and time."""
    code = sorted(
        path for part in ("graph", "columns", "readers") for path in (_PACKAGE / part).rglob("*.py")
    )
    digest = xxh3_128(json.dumps(source.plain() | {"cache": None}, sort_keys=True).encode())
    for path in (*source.files, *code):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, xxh3_128).digest())
    return digest.hexdigest()


def _opened(entry: Path) -> Graph | None:
    try:
        graph = open_graph(entry)
    except (OSError, EOFError, ValueError):  # absent, or damaged
        return None
    with suppress(OSError):
        os.utime(entry)
    return graph


def _make_room(root: Path, entry: Path) -> Path:
    """Remove a killed conversion and the entries longest unused. Mapped files stay readable."""
    partial = root / "partial"
    entries = [path for path in root.iterdir() if path.is_dir() and path not in (partial, entry)]
    entries.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    for path in (partial, entry, *entries[_MOST_ENTRIES - 1 :]):
        shutil.rmtree(path, ignore_errors=True)
    return partial
