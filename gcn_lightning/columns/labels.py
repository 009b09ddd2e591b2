"""From a label column to classes."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gcn_lightning.columns import cells
from gcn_lightning.columns.cells import Column
from gcn_lightning.errors import InputError, examples, require
from gcn_lightning.graph.labels import ClassName, Labels, class_key
from gcn_lightning.graph.limits import check_memory, check_size

# Where fewer nodes than this have several labels, those are as likely to be mistakes.
_CLEARLY_MULTILABEL = 0.02


def read_labels(
    name: str, column: Column, node_of_row: np.ndarray, ids: np.ndarray, multilabel: bool | None
) -> tuple[Labels, list[str]]:
    """The labels, and notes. A node may have several in one cell, or on several rows."""
    rows, items = _items(column, multilabel)
    classes, codes, notes = _classes(name, items)
    pairs = np.sort(node_of_row[rows[codes >= 0]].astype(np.int64) << 32 | codes[codes >= 0])
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]  # np.unique hashes, at ten times the cost
    nodes, codes = pairs >> 32, pairs & 0xFFFFFFFF
    held = np.bincount(nodes, minlength=len(ids))
    several = np.flatnonzero(held > 1)
    rare = len(several) < _CLEARLY_MULTILABEL * np.count_nonzero(held)
    if len(several) and (multilabel is False or (multilabel is None and rare)):
        raise InputError(
            f"{name} gives {len(several):,} node(s) more than one label: {examples(ids[several])}. "
            "Keep one for each, or add --data.multilabel true."
        )
    if multilabel or len(several):
        check_memory(f"The labels of {name}", len(ids) * len(classes), "Use fewer classes.")
        flags = np.zeros((len(ids), len(classes)), bool)
        flags[nodes, codes] = True
        return Labels(flags, held > 0, tuple(classes)), notes
    y = np.full(len(ids), -1)
    y[nodes] = codes
    return Labels.single(y, classes), notes


def _items(column: Column, multilabel: bool | None) -> tuple[np.ndarray, Column]:
    if cells.is_list(column):
        return cells.list_items(column, "")
    if pa.types.is_string(column.type) and multilabel is not False:
        separator = cells.find_separator(column.unique().drop_null())
        if separator or multilabel:
            return cells.list_items(column, separator or "[|;]")
    return np.arange(len(column)), column


def _classes(name: str, items: Column) -> tuple[list[ClassName], np.ndarray, list[str]]:
    """The classes in a fixed order, and each item's class or -1."""
    if pa.types.is_floating(items.type):
        whole = pc.all(pc.match_substring_regex(cells.as_text(items), r"^-?\d+$")).as_py()
        items = items.cast(pa.int64(), safe=False) if whole else items
    elif not (pa.types.is_integer(items.type) or pa.types.is_boolean(items.type)):
        items = cells.as_text(items)
    found, codes = cells.distinct(items)
    check_size(name, classes=len(found))
    text = cells.as_text(found)
    # Among numbers or booleans, NA is a gap. Among words it may well be North America.
    gap = cells.flags(pc.is_in(pc.utf8_lower(text), cells.GAPS))
    numbers = cells.numbers(text, decimal_comma=False)
    numeric = not len(numbers.failed)
    notes = []
    if gap.any():
        gaps = examples(text.filter(gap).to_pylist())
        if numeric or not len(cells.booleans(text).failed):
            notes.append(f"Nodes labelled {gaps} count as unlabelled.")
        else:
            notes.append(f"{gaps} counts as a class; only an empty label means unlabelled.")
            gap = np.zeros_like(gap)

    values = found.to_pylist()
    order = sorted(
        np.flatnonzero(~gap), key=lambda i: (numbers.values[i] if numeric else 0, str(values[i]))
    )
    classes: list[ClassName] = []
    by_key: dict[str, int] = {}
    position = np.full(len(values) + 1, -1)
    for index in order:
        position[index] = by_key.setdefault(class_key(values[index]), len(classes))
        if position[index] == len(classes):
            classes.append(values[index])
    codes = position[codes]
    notes += _look_alikes(name, classes, np.bincount(codes[codes >= 0]))
    return classes, codes, notes


def _look_alikes(name: str, classes: list[ClassName], counts: np.ndarray) -> list[str]:
    """Notes on classes such as Sales and sales. A rare one beside a common one is a typing slip."""
    notes, commonest = [], dict[str, int]()
    for index in np.argsort(-counts, kind="stable").tolist():
        word = unicodedata.normalize("NFKC", str(classes[index])).casefold().rstrip(".")
        other = commonest.setdefault(word, index)
        if other != index and len(word) > 1:
            pair = examples([classes[other], classes[index]])
            require(
                counts[index] * 5 > counts[other],
                f"{name} has labels that look alike: {pair}, on {counts[other]:,} and "
                f"{counts[index]:,} nodes. Spell them the same, or give one another name.",
            )
            notes.append(f"The labels {pair} count as two classes.")
    return notes


def repeats_the_label(column: Column, labels: Labels) -> bool:
    """Whether a column is the label under other names, and says nothing of unlabelled nodes."""
    known = labels.known
    if labels.multilabel or pa.types.is_nested(column.type) or np.count_nonzero(known) < 20:
        return False
    if len(column[:1000].unique()) > len(labels.classes) + 1:
        return False
    values, codes = cells.distinct(column)
    if len(values) != len(labels.classes) or ((codes >= 0) != known).any():
        return False
    value_of_class = np.empty(len(values), codes.dtype)
    value_of_class[labels.y[known]] = codes[known]
    return bool((value_of_class[labels.y[known]] == codes[known]).all())
