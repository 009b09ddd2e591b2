"""Joining a node table and an edge table into a graph."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gcn_lightning.columns import cells
from gcn_lightning.columns.cells import Column
from gcn_lightning.columns.features import Conventions, Encoded, apply_columns, fit_columns
from gcn_lightning.columns.labels import read_labels, repeats_the_label
from gcn_lightning.errors import InputError, examples, require
from gcn_lightning.graph.labels import Labels
from gcn_lightning.graph.record import Encoding, Graph
from gcn_lightning.graph.scaling import side_by_side
from gcn_lightning.graph.schema import Schema
from gcn_lightning.graph.splits import ROLE_WORDS, UNUSED
from gcn_lightning.readers.source import Source
from gcn_lightning.readers.tables.edges import read_edges
from gcn_lightning.readers.tables.ids import has_header, id_column, named_nodes
from gcn_lightning.readers.tables.opening import open_table
from gcn_lightning.readers.tables.table import INDEX, Table


def read_tables(source: Source, schema: Schema | None) -> Graph:
    """With a trained model's `schema`, the label and split columns are optional."""
    require(
        source.nodes is not None and source.edges is not None,
        "Tables come as a pair: give both --data.nodes and --data.edges.",
    )
    nodes, links = open_table(source.nodes, "node"), open_table(source.edges, "edge")
    ends = named_nodes(links, source)
    if not nodes.named and has_header(nodes, ends, source):
        nodes = nodes.with_header()
    require(len(nodes.rows), f"{nodes.name} has no rows.")
    label, split = _label_column(nodes, source, schema), None
    if source.split_column and (schema is None or nodes.has(source.split_column)):
        split = nodes.find(source.split_column, "split_column")
    if source.id is not None:
        id_name = nodes.find(source.id, "id")
    elif schema is not None and nodes.has(schema.encoding["id"]):
        id_name = nodes.find(schema.encoding["id"], "id")
    else:
        id_name = id_column(nodes, [n for n in nodes.columns() if n not in (label, split)], ends)
    require(label != id_name, f"{label!r} cannot be both the ID and the label.")

    columns, node_of_row = _one_row_per_node(nodes, id_name, label)
    id_text = cells.as_text(columns[id_name])
    # The edges are joined and sorted while the columns are encoded, unless they may add nodes.
    pool = ThreadPoolExecutor(1)
    joining = pool.submit(read_edges, links, id_text, source)
    pool.shutdown(wait=False)
    added = joining.result()[1] if source.unknown_nodes == "add" else pa.array([], pa.string())
    del links, ends  # the largest things in memory
    ids = _ids(columns.pop(id_name), added)
    columns = {name: _padded(column, len(ids)) for name, column in columns.items()}

    labels, label_notes = Labels.none(len(ids)), list[str]()
    if label is not None:
        multilabel = schema.multilabel if schema else source.multilabel
        where = f"{nodes.name}, column {label!r},"
        labels, label_notes = read_labels(where, nodes.rows[label], node_of_row, ids, multilabel)
    roles = None if split is None else _roles(nodes.name, split, columns.pop(split))[None]

    conventions = Conventions(source.decimal_comma, source.day_first)
    if schema is None:
        encoded = _fit_features(nodes, columns, labels, source, conventions)
        encoding: Encoding = {
            "id": id_name,
            "label": label,
            "columns": [part.encoding for part in encoded if part.block is not None],
            "left_out": [part.encoding for part in encoded if part.block is None],
        }
    else:
        encoding = schema.encoding
        wanted = [column["name"] for column in encoding["columns"]]
        found = {name: columns.get(nodes.find(name, "")) for name in wanted if nodes.has(name)}
        found = {name: column for name, column in found.items() if column is not None}
        encoded = apply_columns(nodes.name, found, encoding["columns"], conventions)
    blocks = [part.block for part in encoded if part.block is not None]
    x = side_by_side([np.empty((len(ids), 0), np.float32), *blocks])

    edges, _, edge_notes = joining.result()
    notes = [*nodes.notes, f"Node IDs are in {id_name!r}.", *label_notes, *edge_notes]
    if repeats := len(node_of_row) - len(id_text):
        notes.append(f"Merged {repeats:,} rows of {nodes.name} with others of the same ID.")
    return Graph(nodes.name, ids, x, edges, labels, roles, encoding, tuple(notes))


def _label_column(nodes: Table, source: Source, schema: Schema | None) -> str | None:
    names = nodes.rows.column_names
    if not nodes.named and len(names) == 2 and not nodes.has(source.label):
        has_features = schema is not None and schema.encoding["columns"]
        return None if has_features else names[1]  # a bare list of nodes and their labels
    if schema is not None:
        wanted = source.label or schema.encoding["label"]
        return nodes.find(wanted, "label") if nodes.has(wanted) else None
    require(
        source.label is not None,
        f"Name the column to predict with --data.label. {nodes.name} has {examples(names, 20)}.",
    )
    return nodes.find(str(source.label), "label")


def _one_row_per_node(
    nodes: Table, id_name: str, label: str | None
) -> tuple[dict[str, Column], np.ndarray]:
    """The columns but for the label, and each row's node. Rows of one node must agree."""
    names, node_of_row = cells.distinct(nodes.text(id_name))
    if (node_of_row < 0).any():
        raise InputError(
            f"{nodes.name}, column {id_name!r}: data row {node_of_row.argmin() + 1:,} has no ID. "
            "Give it one, or remove it."
        )
    columns = {name: column for name, column in nodes.columns().items() if name != label}
    if len(names) == len(node_of_row):
        return columns, node_of_row
    first_row = np.unique(node_of_row, return_index=True)[1]
    for name, column in columns.items():
        if pa.types.is_nested(column.type):
            column = pa.array(map(repr, column.to_pylist()))
        codes = cells.distinct(column)[1]
        differing = np.flatnonzero(codes != codes[first_row][node_of_row])
        if len(differing) and name != INDEX:
            node = node_of_row[differing[0]]
            raise InputError(
                f"{nodes.name}: data rows {first_row[node] + 1:,} and {differing[0] + 1:,} have "
                f"the same {id_name!r}, {examples([names[node].as_py()])}, but differ in {name!r}. "
                "Keep one row for each node, or name another ID column with --data.id."
            )
    return {name: column.take(first_row) for name, column in columns.items()}, node_of_row


def _ids(column: Column, added: pa.Array) -> np.ndarray:
    """Integers stay integers, so that predictions join with the user's frame."""
    if pa.types.is_integer(column.type):
        with suppress(pa.ArrowInvalid):
            more = added.cast(column.type)
            if more.cast(pa.string()).equals(added):
                return np.concatenate([column, more])
    return np.concatenate([cells.as_text(column), added])


def _padded(column: Column, length: int) -> Column:
    gaps = pa.nulls(length - len(column), column.type)
    return pa.chunked_array([*column.chunks, gaps]) if len(gaps) else column


def _roles(name: str, title: str, column: Column) -> np.ndarray:
    words, codes = cells.distinct(pc.utf8_lower(cells.as_text(column)))
    unknown = [word for word in words.to_pylist() if word not in ROLE_WORDS]
    require(
        not unknown,
        f"{name}, column {title!r}: {examples(unknown)} is not train, val, test or empty.",
    )
    return np.array([*map(ROLE_WORDS.get, words.to_pylist()), UNUSED], np.int8)[codes]


def _fit_features(
    nodes: Table,
    columns: dict[str, Column],
    labels: Labels,
    source: Source,
    conventions: Conventions,
) -> list[Encoded]:
    exclude = source.exclude or []
    if isinstance(exclude, str):
        exclude = [exclude] if nodes.has(exclude) else exclude.split(",")
    kinds = {nodes.find(name, "columns"): kind for name, kind in (source.columns or {}).items()}
    reasons = {nodes.find(name, "exclude"): "excluded" for name in exclude}
    for name, column in columns.items():
        if name == INDEX:
            reasons[name] = "an identifier"
        elif name not in kinds and repeats_the_label(column, labels):
            reasons.setdefault(name, "a copy of the label")
    # In order of name, so that the order of the columns cannot change a model.
    kept = {name: columns[name] for name in sorted(columns) if name not in reasons}
    left_out = [Encoded(None, {"name": n, "reason": r}) for n, r in reasons.items() if n in columns]
    return fit_columns(nodes.name, kept, kinds, conventions) + left_out
