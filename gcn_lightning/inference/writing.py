"""Writing a table as CSV or Parquet."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from gcn_lightning.files import atomic_write

SUFFIXES = (".csv", ".parquet")
_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def write_table(table: pa.Table, path: Path) -> int:
    """Returns how many CSV cells got an apostrophe, lest a spreadsheet run them as formulas."""
    with atomic_write(path) as file:
        if path.suffix.lower() == ".parquet":
            pyarrow.parquet.write_table(table, file)
            return 0
        columns, counts = zip(*map(_for_csv, table.columns), strict=True)
        pyarrow.csv.write_csv(pa.table(list(columns), names=table.column_names), file)
        return sum(counts)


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
