"""An edge table: its header, its two ends, its weights, and the nodes that they name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gcn_lightning.columns import cells
from gcn_lightning.columns.cells import Column, sample
from gcn_lightning.columns.guess import name_words
from gcn_lightning.errors import InputError, examples, require
from gcn_lightning.graph.edges import Edges
from gcn_lightning.readers.source import Source
from gcn_lightning.readers.tables.opening import connect
from gcn_lightning.readers.tables.table import INDEX, Table

_SOURCE_WORDS = {"source", "src", "from", "start", "sender", "origin", "fromnodeid"}
_TARGET_WORDS = {"target", "tgt", "dst", "dest", "destination", "to", "end", "receiver", "tonodeid"}
_WEIGHT_NAMES = ("weight", "weights", "edge_weight", "w")


def read_edges(table: Table, ids: Column, source: Source) -> tuple[Edges, pa.Array, list[str]]:
    """The edges among `ids`; the IDs added after those for unknown nodes; and notes."""
    if not table.named and _has_header(table, ids, source):
        table = table.with_header()
    names = end_columns(table, source, ids)
    ends = [table.text(name) for name in names]
    positions = [_positions(end, ids) for end in ends]
    weight_name = _weight_column(table, source, names)
    weight = None if weight_name is None else _weights(table, weight_name, source)

    notes = [*table.notes, _describe(table, names, weight_name, source)]
    added = pa.array([], pa.string())
    broken = (positions[0] < 0) | (positions[1] < 0)
    if broken.any():
        missing = [end.filter(found < 0) for end, found in zip(ends, positions, strict=True)]
        unknown = pa.chunked_array([*missing[0].chunks, *missing[1].chunks]).drop_null().unique()
        if source.unknown_nodes == "refuse":
            raise InputError(_refusal(table.name, broken, unknown))
        if source.unknown_nodes == "add":
            added = unknown.sort()
            for end, found in zip(missing, positions, strict=True):
                new = _positions(end, added)
                found[found < 0] = np.where(new < 0, -1, new + len(ids))
            notes.append(f"Added {len(added):,} nodes that only the edges name.")
        kept = (positions[0] >= 0) & (positions[1] >= 0)
        if not kept.all():
            notes.append(f"Dropped {np.count_nonzero(~kept):,} edges with an unknown or empty end.")
        positions, weight = (
            [end[kept] for end in positions],
            None if weight is None else weight[kept],
        )
    count, pair = len(ids) + len(added), (positions[0], positions[1])
    return Edges.merge(table.name, pair, count, weight, source.directed), added, notes


def end_columns(table: Table, source: Source, ids: Column | None = None) -> list[str]:
    """The columns that the user or their names point to, or else the first two that name nodes."""
    titles = [name for name in table.columns() if name != INDEX]
    require(len(titles) >= 2, f"{table.name} needs two columns, one for each end of an edge.")
    ends = []
    for flag, words in (("source", _SOURCE_WORDS), ("target", _TARGET_WORDS)):
        given = getattr(source, flag)
        named = [name for name in titles if _names_an_end(name, words)]
        ends.append(table.find(given, flag) if given else named[0] if len(named) == 1 else "")
    others = [name for name in titles if name not in ends]
    if len(others) > ends.count("") > 0:
        # Stable, so columns that cannot be ends move back and the others keep their order.
        others.sort(key=lambda name: not _may_be_an_end(table, name, ids))
    ends = [name or others.pop(0) for name in ends]
    require(ends[0] != ends[1], "--data.source and --data.target must be different columns.")
    return ends


def _names_an_end(name: str, words: set[str]) -> bool:
    found = set(name_words(name)) - {"id", "node", "user", "name"}
    return len(found) == 1 and found <= words


def _may_be_an_end(table: Table, name: str, ids: Column | None) -> bool:
    column = table.rows[name]
    if name.lower() in (*_WEIGHT_NAMES, "id", "edge_id") or pa.types.is_nested(column.type):
        return False
    if ids is None or not len(column):
        return True
    return pc.mean(pc.is_in(cells.as_text(sample(column)), ids)).as_py() >= 0.5


def names_its_columns(table: Table, source: Source) -> bool:
    """Whether the first row is a header whatever the nodes are called."""
    first = table.first_row()
    return (
        first[0] == ""
        or not {source.source, source.target, source.weight}.isdisjoint(first)
        or not {"weight", "edge_id"}.isdisjoint(map(str.lower, first))
        or all(
            any(_names_an_end(c, words) for c in first) for words in (_SOURCE_WORDS, _TARGET_WORDS)
        )
    )


def _has_header(table: Table, ids: Column, source: Source) -> bool:
    """The first row is data when it names nodes."""
    first = pa.array(table.first_row()[:2], pa.string())
    names_nodes = pc.any(pc.is_in(ids, first)).as_py() or table.first_row_is_numbers()
    if source.unknown_nodes == "add":  # then a node is whatever another edge names
        names_nodes |= any(pc.any(pc.is_in(c[1:], first)).as_py() for c in table.rows.columns[:2])
    return names_its_columns(table, source) or not names_nodes


def _positions(end: Column, ids: Column) -> np.ndarray:
    """Where each cell is among `ids`, or -1. DuckDB's join is twice as fast as Arrow's lookup."""
    with connect() as db:
        for name, column in (("ends", end), ("ids", ids)):
            db.register(name, pa.table({"id": column, "i": np.arange(len(column), dtype=np.int32)}))
        pairs = db.sql("SELECT ends.i AS row, ids.i AS node FROM ends JOIN ids USING (id)")
        positions = np.full(len(end), -1, np.int32)
        for batch in pairs.to_arrow_table().to_batches():
            positions[np.asarray(batch["row"])] = np.asarray(batch["node"])
    return positions


def _weight_column(table: Table, source: Source, ends: list[str]) -> str | None:
    if source.weight is not None:
        return None if source.weight == "none" else table.find(source.weight, "weight")
    others = [name for name in table.rows.column_names if name not in ends]
    if table.named:
        return next((name for name in others if name.lower() in _WEIGHT_NAMES), None)
    if len(others) == 1:
        values = sample(table.rows[others[0]])
        if len(cells.numbers(values, usual=False).failed) < len(values) / 2:
            return others[0]
    return None


def _weights(table: Table, name: str, source: Source) -> np.ndarray:
    try:
        parsed = cells.numbers(table.rows[name], source.decimal_comma)
    except InputError as error:
        raise InputError(f"{table.name}, column {name!r}: {error}") from error
    if len(parsed.failed):
        row = parsed.failed[0]
        raise InputError(
            f"{table.name}, column {name!r}, data row {row + 1:,}: the weight "
            f"{examples([table.rows[name][row].as_py()])} is not a number."
        )
    return parsed.values


def _describe(table: Table, ends: list[str], weight: str | None, source: Source) -> str:
    text = f"Edges run from {ends[0]!r} to {ends[1]!r}"
    text += "" if source.directed else " and back (--data.directed true keeps their direction)"
    text += "." if weight is None else f", weighted by {weight!r}."
    unused = [name for name in table.rows.column_names if name not in (*ends, weight, INDEX)]
    return text + (f" Not used: {examples(unused)} (see --data.weight)." if unused else "")


def _refusal(name: str, broken: np.ndarray, unknown: pa.Array) -> str:
    which = f" Unknown: {examples(unknown[:4].to_pylist())}." if len(unknown) else ""
    return (
        f"{name}: {np.count_nonzero(broken):,} of {len(broken):,} edges have an empty end or name "
        f"a node that is not in the node table, the first in data row {broken.argmax() + 1:,}."
        f"{which} Correct them, or add --data.unknown_nodes drop or add."
    )
