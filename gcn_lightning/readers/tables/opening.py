"""From a file or a data frame to Arrow. DuckDB works out a text file's dialect."""

import glob
import io
import re
import shutil
import sys
import tempfile
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import duckdb
import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from gcn_lightning.columns.cells import Column, in_threads
from gcn_lightning.errors import InputError, examples, first_line, require
from gcn_lightning.graph.limits import check_memory, check_size
from gcn_lightning.readers.source import as_path
from gcn_lightning.readers.tables.table import INDEX, Table

_UNPACKED_HERE = (".bz2", ".xz", ".zip")  # DuckDB reads .gz and .zst itself
_NOT_TABLES = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".npz", ".mtx")
_COMMENT = r"[#%]+(\s|$)"
_MOST_TITLE_LINES = 10
_LOCAL_ONLY: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_OPTIONS = """header = false, all_varchar = true, quote = '"', escape = '"', comment = '',
    hive_partitioning = false, max_line_size = 8000000"""


def connect() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config=_LOCAL_ONLY)
    db.execute("SET enable_progress_bar = false")
    return db


def open_table(place: Any, role: str) -> Table:
    path = as_path(place)
    table = _from_frame(place, role) if path is None else _from_file(path)
    check_size(table.name, columns=table.rows.num_columns)
    columns = in_threads(_tidy, table.rows.columns, len(table.rows))
    rows = pa.table(columns, names=table.rows.column_names)
    if all(column.null_count for column in rows.columns):
        rows = rows.filter(np.any([np.asarray(column.is_valid()) for column in rows.columns], 0))
    table = table._replace(rows=rows)
    return table if table.named else _without_margins(table)


def _tidy(column: Column) -> Column:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        column = column.cast(pa.string())
        if any(map(_may_hold_spaces, column.chunks)):
            column = pc.utf8_trim_whitespace(column)
        gaps = pc.equal(pc.binary_length(column), 0)
    elif pa.types.is_floating(column.type):
        column = column.cast(pa.float32()) if column.type == pa.float16() else column
        gaps = pc.is_nan(column)
    elif pa.types.is_duration(column.type):
        return pc.divide(column.cast(pa.duration("ms"), safe=False).cast(pa.int64()), 1000.0)
    else:
        return column
    return pc.if_else(gaps, None, column) if pc.any(gaps).as_py() else column


def _may_hold_spaces(chunk: pa.Array) -> bool:
    """Far cheaper than trimming. As signed bytes, all but ASCII is negative."""
    text = np.frombuffer(chunk.buffers()[2] or b"", np.int8)
    return bool(text.min(initial=127) <= ord(" "))


def _without_margins(table: Table) -> Table:
    """Spreadsheets pad a title with empty cells, and may save empty columns around the table."""
    rows = table.rows
    rows = rows.select(
        [i for i, column in enumerate(rows.columns) if column.null_count < len(rows)]
    )
    top = rows[:_MOST_TITLE_LINES]
    filled = [np.asarray(column.is_valid()) for column in top.columns]
    lone = filled[0] & ~np.any(filled[1:], 0) if len(filled) > 1 else []
    titles = 0 if all(lone) else int(np.argmin(lone))
    notes = _skipped(table.name, top.columns[0][:titles].to_pylist() if titles else [])
    rows = rows[titles:].rename_columns([f"column{i}" for i in range(rows.num_columns)])
    return table._replace(rows=rows, notes=table.notes + notes)


def _skipped(name: str, lines: list[str]) -> tuple[str, ...]:
    return (f"Skipped above the table in {name}: {examples(lines)}.",) if lines else ()


def _from_frame(frame: Any, role: str) -> Table:
    name = f"the {role} table"
    pandas = sys.modules.get("pandas")
    try:
        if pandas and isinstance(frame, pandas.DataFrame):
            return Table(name, _from_pandas(frame, with_index=role == "node"), named=True)
        return Table(name, pa.table(frame.collect() if hasattr(frame, "collect") else frame), True)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"Cannot read {name} from {type(frame).__name__}: give a path, or a pandas, Polars "
            "or Arrow table."
        ) from error


def _from_pandas(frame: Any, with_index: bool) -> pa.Table:
    def convert(series: Any) -> pa.Array:
        series = series.sparse.to_dense() if hasattr(series, "sparse") else series
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # mixed types, which a file would hold as text
            return pa.array(series.astype(str).where(series.notna()), from_pandas=True)

    columns = [(str(name), convert(series)) for name, series in frame.items()]
    for level, name in enumerate(frame.index.names):
        if name not in frame.columns and (name is not None or (with_index and not level)):
            values = convert(frame.index.get_level_values(level).to_series())
            columns.insert(level, (INDEX if name is None else str(name), values))
    return pa.table([values for _, values in columns], names=[name for name, _ in columns])


def _from_file(path: Path) -> Table:
    require(path.is_file(), f"There is no file {path}.")
    require(
        path.suffix.lower() not in _NOT_TABLES,
        f"{path} is not a kind of table that gcn reads. Save it as CSV or Parquet.",
    )
    check_memory(path.name, path.stat().st_size, "Use a part of the graph.")
    try:
        if path.suffix.lower() in _UNPACKED_HERE:
            with tempfile.TemporaryDirectory() as folder:
                unpacked = Path(folder, path.stem)
                codec = fsspec.utils.infer_compression(path.name.lower())
                with path.open("rb") as packed, unpacked.open("wb") as file:
                    shutil.copyfileobj(fsspec.compression.compr[codec](packed), file)
                return _from_file(unpacked)
        if path.suffix.lower() in (".parquet", ".pq"):
            return _from_parquet(path)
        try:
            return _from_text(path)
        except duckdb.InvalidInputException:
            return _from_untidy_text(path)
    except InputError:
        raise
    except Exception as error:  # each decompressor and parser has errors of its own
        reason = " ".join(str(error).split("\n\n")[0].split("Possible")[0].split())[:400]
        if isinstance(error, UnicodeError) or "unicode" in reason.lower():
            reason = "it is not UTF-8 text. Save it as UTF-8."
        elif "sniffing" in reason:
            reason = "its rows differ in their number of cells, or a quote is never closed."
        raise InputError(f"Cannot read {path}: {reason or first_line(error)}") from error


def _from_parquet(path: Path) -> Table:
    file = pyarrow.parquet.ParquetFile(path)
    check_memory(path.name, 4 * file.metadata.num_rows * file.metadata.num_columns, "Use less.")
    rows = file.read()
    names = [INDEX if name == "__index_level_0__" else name for name in rows.column_names]
    return Table(path.name, rows.rename_columns(names), named=True)


def _packing(path: Path) -> str | None:
    return {".gz": "gzip", ".zst": "zstd"}.get(path.suffix.lower())


def _lines(path: Path) -> io.TextIOWrapper:
    return io.TextIOWrapper(pa.input_stream(str(path), _packing(path)), "utf-8-sig")


def _from_untidy_text(path: Path) -> Table:
    """DuckDB rejects mixed line ends and lines of only spaces, which editing by hand leaves."""
    with tempfile.TemporaryDirectory() as folder:
        tidy = Path(folder, path.stem if _packing(path) else path.name)
        with _lines(path) as lines, tidy.open("w", encoding="utf-8") as file:
            file.writelines("\n" if line.isspace() else line for line in lines)
        return _from_text(tidy)


def _from_text(path: Path) -> Table:
    with _lines(path) as file:
        head = [line.strip() for line in islice(file, 100)]
    require(any(head), f"{path} is empty.")
    require("\0" not in head[0], f"{path} is not UTF-8 text. Save it as UTF-8.")
    comments = len(list(takewhile(lambda line: not line or re.match(_COMMENT, line), head)))
    options = _OPTIONS + f", compression = '{_packing(path) or 'none'}'"
    name = [glob.escape(str(path.absolute()))]  # DuckDB takes * and [ as a pattern
    with connect() as db:
        query = f"SELECT Delimiter, SkipRows, len(Columns) FROM sniff_csv(?, {options}"
        query += f", skip = {comments})" if comments else ")"
        delimiter, skip, width = db.execute(query, name).fetchall()[0]
        check_size(path.name, columns=width)
        titles = [line for line in head[comments:skip] if line]
        require(
            skip - comments <= _MOST_TITLE_LINES,
            f"{path}, line {skip + 1:,}: the rows from here on have another number of cells.",
        )
        if width == 1 and (meant := _meant_dialect(head[skip:])):
            # One uneven row makes DuckDB see a single column. Told the others, it names that row.
            delimiter, width = meant
        columns = {f"column{i}": "VARCHAR" for i in range(width)}
        options += f", auto_detect = false, columns = {columns}"
        query = f"FROM read_csv(?, {options}, delim = ?, skip = {skip})"
        rows = db.sql(query, params=[*name, delimiter]).to_arrow_table()
    if width == 1:
        rows = _split_at_spaces(path, rows.column(0))
    return Table(path.name, rows, named=False, notes=_skipped(path.name, titles))


def _meant_dialect(lines: list[str]) -> tuple[str, int] | None:
    """The delimiter of the first line, if most lines have it, and that line's number of cells."""
    lines = list(filter(None, lines))
    for mark in ",;|":
        if lines and mark in lines[0] and sum(mark in line for line in lines) > len(lines) / 2:
            return mark, lines[0].count(mark) + 1
    return None


def _split_at_spaces(path: Path, lines: Column) -> pa.Table:
    """Graph collections separate cells by any run of spaces and tabs, which is no CSV dialect."""
    lines = pc.ascii_trim_whitespace(lines.drop_null())
    lines = lines.filter(pc.invert(pc.match_substring_regex(lines, f"^({_COMMENT}|$)")))
    split = pc.ascii_split_whitespace(lines)
    widths = np.asarray(pc.list_value_length(split))
    uneven = np.flatnonzero(widths != widths[:1])
    if len(uneven):
        raise InputError(
            f"{path}: the rows differ in their number of cells, as in "
            f"{examples([lines[0].as_py(), lines[uneven[0]].as_py()])}."
        )
    columns = [pc.list_element(split, i) for i in range(widths.max(initial=0))]
    return pa.table(columns, names=[f"column{i}" for i in range(len(columns))])
