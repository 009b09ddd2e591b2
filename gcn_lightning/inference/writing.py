"""Writing a table as CSV or Parquet, a part at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from gcn_lightning.files import atomic_write

SUFFIXES = (".csv", ".parquet")
_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def write_tables(parts: Iterator[pa.Table], path: Path) -> int:
    """Returns how many CSV cells got an apostrophe, lest a spreadsheet run them as formulas."""
    parquet, writer, guarded = path.suffix.lower() == ".parquet", None, 0
    with atomic_write(path) as file, ExitStack() as closing:
        for table in parts:
            if not parquet:
                columns, counts = zip(*map(_for_csv, table.columns), strict=True)
                table = pa.table(list(columns), names=table.column_names)
                guarded += sum(counts)
            if writer is None:
                writer = closing.enter_context(_writer(file, table.schema, parquet))
            writer.write_table(table)
    return guarded


def _writer(file: BinaryIO, schema: pa.Schema, parquet: bool) -> Any:
    if not parquet:
        return pyarrow.csv.CSVWriter(file, schema)
    # Probabilities never recur, and trying a dictionary on them takes most of the time.
    recurring = [name for name in ("prediction", "label", "split") if name in schema.names]
    return pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=recurring)


def _for_csv(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, int]:
    if pa.types.is_list(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), "|")
    if not pa.types.is_string(column.type):
        return column, 0
    risky = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER)
    )
    guarded = pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)
    return guarded, pc.sum(risky).as_py() or 0
