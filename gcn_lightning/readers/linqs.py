"""The LINQS pair: NAME.content (ID, features, label) and NAME.cites (two IDs)."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from gcn_lightning.columns import cells
from gcn_lightning.columns.labels import read_labels
from gcn_lightning.errors import require
from gcn_lightning.graph.record import Graph, require_distinct
from gcn_lightning.graph.scaling import best_layout, side_by_side
from gcn_lightning.readers.source import Source
from gcn_lightning.readers.tables.edges import read_edges
from gcn_lightning.readers.tables.opening import open_table


def read_linqs(path: Path, source: Source) -> Graph:
    content = open_table(path, "content")
    require(len(content.rows.columns) >= 2, f"{path} needs an ID first and a label last.")
    ids, *features, label = content.rows.columns
    require(not ids.null_count, f"{path} has a row without an ID.")
    require_distinct(path.name, np.asarray(ids))
    edges, added, notes = read_edges(open_table(path.with_suffix(".cites"), "cites"), ids, source)
    require(not len(added), "LINQS nodes need features: use --data.unknown_nodes drop.")

    blocks = [np.empty((len(ids), 0), np.float32)]
    for number, column in enumerate(features, start=2):
        parsed = cells.numbers(column, decimal_comma=False)
        require(not len(parsed.failed), f"{path}, column {number}: features must be numbers.")
        blocks.append(best_layout(parsed.values[:, None]))
    names = np.asarray(ids.cast(pa.string()))
    labels, more = read_labels(path.name, label, np.arange(len(ids)), names, source.multilabel)
    return Graph(path.name, names, side_by_side(blocks), edges, labels, notes=(*notes, *more))
