"""Reading a column's cells as text, numbers, dates or lists, however they were typed."""

import re
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gcn_lightning.errors import InputError, first_line

Column: TypeAlias = pa.ChunkedArray | pa.Array

#: What people and programs write for a gap in a column of numbers, dates or booleans.
_GAP_WORDS = "na n/a nan nat null none nil ? - -- . #n/a <na> \\n unknown missing #div/0! #value!"
GAPS = pa.array(_GAP_WORDS.split())
SAMPLE = 2000
_ROWS_WORTH_THREADS = 20_000
_TRUE, _FALSE = pa.array(["true", "yes", "t", "y"]), pa.array(["false", "no", "f", "n"])
_EXPONENT = r"([eE][+-]?\d+)?$|^[+-]?(?i:inf|infinity)$"
_WITH_POINT = r"^[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)" + _EXPONENT
_WITH_COMMA = r"^[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)" + _EXPONENT
# Currency and percent signs, and the spaces or apostrophes that group thousands.
_DECORATION = r"[\p{Sc}%]\s?|\s[\p{Sc}%]|[\s\x{a0}\x{202f}'\x{2019}](\d{3})"
_BRACKETED = r"(?s)^(\[.*\]|\{.*\})$"


class Ambiguous(InputError):
    """The cells can be read in two ways."""


class Parsed(NamedTuple):
    """[N] float64 with NaN for gaps; the rows that could not be read; the convention used."""

    values: np.ndarray
    failed: np.ndarray
    convention: bool | None = None


def is_list(column: Column) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_number(column: Column) -> bool:
    kind = column.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def flags(column: Column) -> np.ndarray:
    """A boolean column as NumPy, with null as false."""
    return np.asarray(column.fill_null(False))


def as_text(column: Column) -> Column:
    """Whole floats lose their `.0`, since gaps turn a data frame's integers into floats."""
    if pa.types.is_floating(column.type):
        values = np.asarray(column.drop_null())
        if (np.abs(values) <= 2**53).all() and (values == np.round(values)).all():
            column = column.cast(pa.int64(), safe=False)
    try:
        return column.cast(pa.string())
    except pa.ArrowException as error:
        raise InputError(
            f"Cells of type {column.type} are not text: {first_line(error)}"
        ) from error


def distinct(column: Column) -> tuple[pa.Array, np.ndarray]:
    """The distinct values, and [N] positions among them with -1 for null."""
    encoded = column.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.dictionary, np.asarray(encoded.indices.fill_null(-1))


def in_threads(work: Callable[[Any], Any], items: Iterable[Any], rows: int) -> list[Any]:
    """Work on several columns of this many rows. Arrow and NumPy release the GIL."""
    if rows < _ROWS_WORTH_THREADS:
        return list(map(work, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))


def sample(column: Column) -> Column:
    """Cells spread over the column. `take` would first join all its chunks."""
    step, start, parts = len(column) // SAMPLE + 1, 0, []
    for chunk in getattr(column, "chunks", [column]):
        parts.append(chunk.take(np.arange(-start % step, len(chunk), step)))
        start += len(chunk)
    return pa.chunked_array(parts, column.type)


def booleans(column: Column) -> Parsed:
    if pa.types.is_boolean(column.type) or is_number(column):
        values = numbers(column).values
    else:
        words, codes = distinct(as_text(column))
        words = pc.utf8_lower(words)
        digits = pc.if_else(
            pc.is_in(words, _TRUE), "1", pc.if_else(pc.is_in(words, _FALSE), "0", words)
        )
        parsed = numbers(digits, decimal_comma=False)
        parsed.values[parsed.failed] = np.inf
        values = np.append(parsed.values, np.nan)[codes]
    return Parsed(values, np.flatnonzero((values != 0) & (values != 1) & ~np.isnan(values)))


def numbers(column: Column, decimal_comma: bool | None = None, usual: bool | None = None) -> Parsed:
    """Read numbers with the decimal mark given, or that which fits, or else the `usual` one."""
    typed = is_number(column) or pa.types.is_boolean(column.type)
    text = column if typed else as_text(column)
    if typed or not (decimal_comma or usual):
        try:
            values = np.array(text.cast(pa.float64(), safe=False))
            return Parsed(values, np.empty(0, int))
        except pa.ArrowInvalid:
            pass
    cells, codes = distinct(text)
    gap = flags(pc.is_in(pc.utf8_lower(cells), GAPS))
    cells = pc.replace_substring(
        pc.replace_substring_regex(cells, _DECORATION, r"\1"), "\u2212", "-"
    )
    point, comma = (_with_mark(cells, mark) for mark in (False, True))
    if decimal_comma is None:
        points, commas = (np.count_nonzero(~np.isnan(values)) for values in (point, comma))
        differ = np.flatnonzero(np.abs(np.nan_to_num(point) - np.nan_to_num(comma)) > 0)
        if points != commas:
            decimal_comma = bool(commas > points)
        elif len(differ) and points + gap.sum() == len(cells):
            cell = cells[differ[0]].as_py()
            if usual is None and "," in cell:
                raise Ambiguous(
                    f"{cell!r} may have a decimal comma or a thousands separator. "
                    "Add --data.decimal_comma true or false."
                )
            decimal_comma = bool(usual)
    values = comma if decimal_comma else point
    return _spread(values, gap, codes, decimal_comma)


def _with_mark(cells: pa.Array, comma: bool) -> np.ndarray:
    fits = pc.match_substring_regex(cells, _WITH_COMMA if comma else _WITH_POINT)
    plain = pc.replace_substring(pc.if_else(fits, cells, None), "." if comma else ",", "")
    return np.array(pc.replace_substring(plain, ",", ".").cast(pa.float64()))


def dates(column: Column, day_first: bool | None = None, usual: bool | None = None) -> Parsed:
    """Seconds since 1970, with the order of day and month chosen as `numbers` chooses its mark."""
    temporal = pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
    text = column if temporal else as_text(column)
    try:
        micros = text.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        return Parsed(np.array(micros.cast(pa.float64(), safe=False)) / 1e6, np.empty(0, int))
    except pa.ArrowInvalid:
        cells, codes = distinct(text)
    gap = flags(pc.is_in(pc.utf8_lower(cells), GAPS))
    month_first, other = (_with_order(cells, gap, order) for order in (False, True))
    if day_first is None:
        months, days = (np.count_nonzero(~np.isnan(values)) for values in (month_first, other))
        differ = np.flatnonzero(np.abs(month_first - other) > 0)
        if months != days:
            day_first = bool(days > months)
        elif len(differ):
            if usual is None:
                raise Ambiguous(
                    f"{cells[differ[0]].as_py()!r} may start with the day or the month. "
                    "Add --data.day_first true or false."
                )
            day_first = usual
    return _spread(other if day_first else month_first, gap, codes, day_first)


def _with_order(cells: pa.Array, gap: np.ndarray, day_first: bool) -> np.ndarray:
    import pandas as pd

    text = cells.to_pandas()
    seconds = np.full(len(text), np.nan)
    for layout in ["ISO8601", *_layouts(text[~gap][:20], day_first)]:
        left = np.isnan(seconds) & ~gap
        parsed = pd.to_datetime(text[left], format=layout, errors="coerce", utc=True)
        seconds[left] = (parsed - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return seconds


def _layouts(cells: list[str], day_first: bool) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    layouts: dict[str, None] = {}
    for cell in cells:
        # Digits alone, as in 1/2/24: the order is ours to set, not pandas' to guess.
        if short := re.match(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)\b", cell):
            order = ["%d", "%m"] if day_first else ["%m", "%d"]
            day = short[1].join([*order, "%Y" if len(short[2]) == 4 else "%y"])
            times = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
            layouts |= dict.fromkeys(day + time for time in times)
        else:
            with warnings.catch_warnings(action="ignore"):
                layout = guess_datetime_format(cell) or ""
            if "%d" in layout and "%Y" in layout:
                layouts[layout] = None
    return list(layouts)


def _spread(
    values: np.ndarray, gap: np.ndarray, codes: np.ndarray, convention: bool | None
) -> Parsed:
    """From the distinct cells back to the rows."""
    failed = np.append(np.isnan(values) & ~gap, False)[codes]
    return Parsed(np.append(values, np.nan)[codes], np.flatnonzero(failed), convention)


def all_bracketed(text: Column) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, _BRACKETED)).as_py())


def list_items(column: Column, separator: str) -> tuple[np.ndarray, pa.Array]:
    """The items of list cells, and the row of each.

    Text is split at the regular expression `separator`, or at commas within `['a', 'b']`.
    """
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if is_list(column):
        lists = column.cast(pa.large_list(column.type.value_type))
        lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
        return np.repeat(np.arange(len(lists)), lengths), lists.flatten()
    text = as_text(column)
    if all_bracketed(text):
        text = pc.utf8_slice_codeunits(text, 1, -1)
        quoted = pc.any(pc.match_substring_regex(text, r"""^\s*['"]""")).as_py()
        spaced = not pc.any(pc.match_substring(text, ",")).as_py()  # as NumPy prints arrays
        digits = pc.all(pc.match_substring_regex(text, r"^[-+.\deE\s]*$")).as_py()
        separator = r"""['"]\s*,?\s*['"]""" if quoted else r"\s+" if spaced and digits else ","
    rows, items = list_items(pc.split_pattern_regex(text, separator), separator)
    items = pc.utf8_trim(items, " \t\r\n'\"")
    filled = flags(pc.not_equal(items, ""))
    return rows[filled], items.filter(filled)


def find_separator(text: Column) -> str | None:
    """What divides these cells into lists, if anything does.

    Items must recur on their own or in other places, which those of "Portland, OR" do not.
    """
    if all_bracketed(text):
        return ","
    cells = text.drop_null().unique()
    for separator in (r"\|", ";", ","):
        rows, items = list_items(cells, separator)
        if len(items) > len(cells):
            starts = np.diff(rows, prepend=-1) > 0
            alone = np.bincount(rows)[rows] == 1
            pairs = ((~starts, starts), (alone, ~alone))
            if any(pc.any(pc.is_in(items.filter(a), items.filter(b))).as_py() for a, b in pairs):
                return separator
    return None
