"""Working out what a column holds."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gcn_lightning.columns import cells
from gcn_lightning.columns.cells import Column
from gcn_lightning.columns.terms import UNSPACED
from gcn_lightning.graph.splits import ROLE_WORDS

# A column with this share of numbers or dates is one, and its other cells are mistakes.
_NEARLY_ALL = 0.95
_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "index", "idx", "code", "zip", "phone", "isbn"}
_TIME_WORDS = {"time", "timestamp", "date", "at", "ts", "created", "updated"}
_MASK_NAME = r"(?i)(is_)?(train|val|valid|test)_mask|is_(train|val|valid|test)"
_DATE = r"\d[-/.]\d+[-/.]\d|\d[ -]\pL{3,9}[ ,.-]+\d|^\pL{3,9}\.? \d+,? \d{4}"
_VECTOR_SEPARATOR = r"[\s,;|]+"


class Guess(NamedTuple):
    """A kind of column and how its lists are divided; or None, and why it is left out."""

    kind: str | None
    detail: str = ""


def name_words(name: str) -> list[str]:
    """`userID` and `user_id` both give user, id."""
    return re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def named_like_an_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(name_words(name)[-1:]) or name_words(name)[:1] == ["id"]


def separator_for(kind: str, column: Column) -> str:
    """For a column whose kind the user has set."""
    if kind == "vector":
        return _VECTOR_SEPARATOR
    if kind != "tokens" or cells.is_list(column):
        return ""
    marks = pc.any(pc.match_substring_regex(cells.as_text(column), "[|;,]")).as_py()
    return "[|;,]" if marks else r"\s+"


def guess(name: str, column: Column) -> Guess:
    present = column.drop_null()
    if not len(present):
        return Guess(None, "empty")
    if re.fullmatch(_MASK_NAME, name):
        return Guess(None, "a split")
    if cells.is_list(column):
        if pa.types.is_nested(column.type.value_type):
            return Guess(None, f"of type {column.type}")
        return _list_kind(present, "")
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return Guess(None, f"of type {column.type}")
    # Samples are spread over the table and only ever rule kinds out, so that row order cannot
    # change a column's kind by much.
    sample = cells.sample(present)
    if len(sample.unique()) == 1 and len(column.unique()) == 1:
        return Guess(None, "constant")
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return Guess("date")
    if not len(cells.booleans(sample).failed) and not len(cells.booleans(present).failed):
        return Guess("boolean")
    text = cells.as_text(sample)
    unread = min(len(cells.numbers(sample, comma).failed) for comma in (False, True))
    if unread <= (1 - _NEARLY_ALL) * len(sample):
        return _number_kind(name, present, text)
    if _share(text, _DATE) > 0.5:
        unread = min(len(cells.dates(text, day_first).failed) for day_first in (False, True))
        if unread <= (1 - _NEARLY_ALL) * len(sample):
            return Guess("date")
    return _text_kind(cells.as_text(present), text)


def _number_kind(name: str, present: Column, sample: Column) -> Guess:
    if _share(sample, r"^\+?\d+$") < _NEARLY_ALL:
        return Guess("numeric")
    nearly_distinct = len(sample.unique()) >= _NEARLY_ALL * len(sample)
    if named_like_an_id(name) or _share(sample, r"^0\d"):
        return _codes_kind(present)
    if nearly_distinct and len(present) >= 20 and len(present.unique()) == len(present):
        values = cells.numbers(present, decimal_comma=False).values
        numbered = np.nanmax(values) - np.nanmin(values) < 1.2 * len(values)
        digits = pc.utf8_length(sample).unique().to_pylist()
        serial = len(digits) == 1 and digits[0] >= 6 and _TIME_WORDS.isdisjoint(name_words(name))
        if numbered or serial or min(digits) >= 14:
            return Guess(None, "an identifier")
    return Guess("numeric")


def _text_kind(present: Column, sample: Column) -> Guess:
    values = sample.unique()
    words = set(pc.utf8_lower(values).to_pylist())
    if words <= ROLE_WORDS.keys():
        return Guess(None, "a split; --data.split_column uses it")
    if cells.all_bracketed(values):
        return _list_kind(sample, ",")
    if (vector := _list_kind(sample, _VECTOR_SEPARATOR)).kind == "vector" and _share(sample, r"\."):
        return vector
    spaces = pc.mean(pc.count_substring(values, " ")).as_py()
    if separator := cells.find_separator(values):
        items = cells.list_items(values, separator)[1]
        if pc.mean(pc.count_substring(items, " ")).as_py() < 1.5:  # or else they are clauses
            return _list_kind(sample, separator)
    if _share(values, r"\s|" + UNSPACED * 3) > 0.3:
        varied = len(values) > 0.5 * len(sample) or (len(values) > 20 and spaces >= 2)
        if varied:
            return Guess("text")
    return _codes_kind(present)


def _codes_kind(present: Column) -> Guess:
    if len(present.unique()) >= _NEARLY_ALL * len(present):
        return Guess(None, "an identifier")
    return Guess("categorical")


def _list_kind(present: Column, separator: str) -> Guess:
    rows, items = cells.list_items(present[: cells.SAMPLE], separator)
    lengths = np.bincount(rows)
    even = len(items) and lengths.min() == lengths.max() > 1
    if even and not len(cells.numbers(items, decimal_comma=False).failed):
        return Guess("vector", _VECTOR_SEPARATOR)
    return Guess("tokens", separator)


def _share(text: Column, pattern: str) -> float:
    return pc.mean(pc.match_substring_regex(text, pattern)).as_py()
