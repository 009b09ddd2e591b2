"""Finding a node table's header and ID column, with the edges as the guide."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gcn_lightning.columns import cells
from gcn_lightning.columns.cells import Column, sample
from gcn_lightning.columns.guess import name_words, named_like_an_id
from gcn_lightning.errors import InputError, examples
from gcn_lightning.readers.source import Source
from gcn_lightning.readers.tables.edges import end_columns, names_its_columns
from gcn_lightning.readers.tables.table import INDEX, Table


def named_nodes(edges: Table, source: Source) -> Column:
    """Both ends of every edge, but for a first row that may be a header."""
    if not edges.named and names_its_columns(edges, source):
        edges = edges.with_header()
    skip = 0 if edges.named else 1
    names = end_columns(edges, source)
    chunks = [chunk for name in names for chunk in edges.text(name)[skip:].chunks]
    return pa.chunked_array(chunks, pa.string()).drop_null()


def has_header(nodes: Table, ends: Column, source: Source) -> bool:
    """The first row is data when it holds only numbers, or starts with a node that edges name."""
    first = nodes.first_row()
    if nodes.first_row_is_numbers():
        return False
    if not {source.label, source.id}.isdisjoint(first):
        return True
    return not pc.any(pc.equal(ends, first[0])).as_py()


def id_column(nodes: Table, candidates: list[str], ends: Column) -> str:
    """The column whose values the edges name. Refuses if two different ones fit equally well."""
    candidates = [name for name in candidates if not pa.types.is_nested(nodes.rows[name].type)]
    if not candidates:
        raise InputError(f"{nodes.name} has no column that could hold the node IDs.")
    by_name = max(candidates, key=lambda name: (_id_likeness(name), name != INDEX))
    probe = sample(ends).unique()
    if not len(probe):
        return by_name
    found = cells.in_threads(
        partial(_share_found, probe), nodes.rows.select(candidates).columns, len(nodes.rows)
    )
    shares = dict(zip(candidates, found, strict=True))
    best = max(shares.values())
    close = [name for name in candidates if shares[name] >= 0.9 * best > 0]
    if len(close) > 1:
        # Small counts may cover the IDs by chance, but they repeat; an index covers them always.
        counts = {name: len(nodes.rows[name].drop_null().unique()) for name in close}
        close = [name for name in close if counts[name] == max(counts.values())]
        close = [name for name in close if name != INDEX] or close
    if len(close) > 1:
        probe = ends.unique()
        shares = {name: _share_found(probe, nodes.rows[name]) for name in close}
        close = [name for name in close if shares[name] == max(shares.values())]
    if any(not nodes.text(name).equals(nodes.text(close[0])) for name in close[1:]):
        raise InputError(
            f"The edges match more than one column of {nodes.name}: {examples(close)}. "
            "Name the right one with --data.id."
        )
    return max(close, key=_id_likeness) if close else by_name


def _id_likeness(name: str) -> int:
    return 2 if name_words(name) in (["id"], ["node"], ["node", "id"]) else named_like_an_id(name)


def _share_found(probe: pa.Array, column: Column) -> float:
    if pa.types.is_binary(column.type) or pa.types.is_boolean(column.type):
        return 0
    found = np.asarray(pc.index_in(cells.as_text(column), probe).drop_null())
    return np.count_nonzero(np.bincount(found)) / len(probe)
