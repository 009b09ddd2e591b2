"""Fitting an encoding to a table's columns, and applying it by column name."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from gcn_lightning.columns import cells, terms
from gcn_lightning.columns.cells import Column
from gcn_lightning.columns.guess import Guess, guess, separator_for
from gcn_lightning.errors import InputError, examples, require
from gcn_lightning.graph.quantiles import apply_quantiles, fit_quantiles
from gcn_lightning.graph.record import Encoding, Features
from gcn_lightning.graph.scaling import apply_scaling, best_layout, fit_scaling


class Conventions(NamedTuple):
    """The user's answers where cells can be read in two ways."""

    decimal_comma: bool | None
    day_first: bool | None


class Encoded(NamedTuple):
    """One column's [N, width] features, and the plain values that made them."""

    block: Features | None
    encoding: Encoding


def fit_columns(
    name: str, columns: Mapping[str, Column], kinds: Mapping[str, str], conventions: Conventions
) -> list[Encoded]:
    """Encode each column as its kind in `kinds`, or as guessed. One left out has no block."""

    def fit(title: str) -> Encoded:
        column, kind = columns[title], kinds.get(title)
        with _blaming(name, title):
            found = Guess(kind, separator_for(kind, column)) if kind else guess(title, column)
            if found.kind is None:
                return Encoded(None, {"name": title, "reason": found.detail})
            encoding = {"name": title, "kind": found.kind, "separator": found.detail}
            block = _encode(column, encoding, conventions, fitting=True)
            if not block.shape[1]:
                return Encoded(None, {"name": title, "reason": "no value recurs"})
            return Encoded(block, encoding | {"width": block.shape[1]})

    return _each(fit, list(columns), columns)


def apply_columns(
    name: str, columns: Mapping[str, Column], encodings: list[Encoding], conventions: Conventions
) -> list[Encoded]:
    missing = [encoding["name"] for encoding in encodings if encoding["name"] not in columns]
    require(not missing, f"{name} lacks columns that the model needs: {examples(missing, 10)}.")

    def apply(encoding: Encoding) -> Encoded:
        with _blaming(name, encoding["name"]):
            block = _encode(columns[encoding["name"]], encoding, conventions, fitting=False)
            return Encoded(block, encoding)

    return _each(apply, encodings, columns)


def _each(work: Any, items: list[Any], columns: Mapping[str, Column]) -> list[Encoded]:
    return cells.in_threads(work, items, len(next(iter(columns.values()), ())))


@contextmanager
def _blaming(name: str, title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}, column {title!r}: {error}") from error


def _encode(
    column: Column, encoding: Encoding, conventions: Conventions, fitting: bool
) -> Features:
    """The column's features. While `fitting`, what is learnt is added to `encoding`."""
    kind = encoding["kind"]
    if kind in ("categorical", "tokens", "text"):
        if kind == "tokens":
            counts = terms.count_tokens(column, encoding["separator"] or "[|;,]")
        else:
            counts = terms.count_words(column) if kind == "text" else terms.count_categories(column)
        if fitting:
            encoding |= terms.fit_terms(counts, tf_idf=kind != "categorical")
        return terms.apply_terms(counts, encoding)
    if kind == "vector":
        vectors = best_layout(_vectors(column, encoding))
        if fitting:
            encoding["scaling"] = fit_scaling(vectors, "auto")
        return apply_scaling("it", vectors, encoding["scaling"])

    if kind == "boolean":
        parsed = cells.booleans(column)
    elif kind == "date":
        parsed = cells.dates(column, conventions.day_first, encoding.get("convention"))
    else:
        parsed = cells.numbers(column, conventions.decimal_comma, encoding.get("convention"))
    _require_read(column, parsed.failed, kind, fitting)
    gaps = np.isnan(parsed.values)
    if fitting:
        # That a value is missing often says something, so it gets a feature of its own.
        encoding |= {"convention": parsed.convention, "gaps": bool(gaps.any())}
        encoding |= {} if kind == "boolean" else fit_quantiles(parsed.values)
    values = parsed.values == 1 if kind == "boolean" else apply_quantiles(parsed.values, encoding)
    return best_layout(np.stack([values, gaps], 1) if encoding["gaps"] else values[:, None])


def _vectors(column: Column, encoding: Encoding) -> np.ndarray:
    rows, items = cells.list_items(column, encoding["separator"])
    parsed = cells.numbers(items, decimal_comma=False)
    _require_read(column, rows[parsed.failed], "vector", fitting="width" not in encoding)
    lengths = np.bincount(rows, minlength=len(column))
    width = encoding.get("width", np.bincount(lengths[lengths > 0], minlength=1).argmax())
    odd = np.flatnonzero((lengths != width) & (lengths > 0))
    if len(odd):
        raise InputError(f"data row {odd[0] + 1:,} has {lengths[odd[0]]} numbers, not {width}.")
    vectors = np.full((len(column), width), np.nan, np.float32)
    vectors[lengths > 0] = parsed.values.reshape(np.count_nonzero(lengths), width)
    return vectors


def _require_read(column: Column, failed: np.ndarray, kind: str, fitting: bool) -> None:
    if len(failed):
        other = ", or set the column's kind with --data.columns" if fitting else ""
        raise InputError(
            f"{len(failed):,} cell(s) cannot be read as {kind}, the first in data row "
            f"{failed[0] + 1:,}: {examples([column[failed[0]].as_py()])}. "
            f"Correct or empty them{other}."
        )
