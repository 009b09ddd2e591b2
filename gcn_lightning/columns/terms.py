"""Counting categories, tokens and words into sparse features."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gcn_lightning.columns.cells import Column, as_text, distinct, list_items
from gcn_lightning.graph.record import Encoding
from gcn_lightning.graph.scaling import unit_rows

MOST_TERMS = 20_000
#: Scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0002ffff]"
)
_NOT_A_WORD = r"[^\pL\pN\pM]+"

#: An [N, terms] matrix of counts, and the terms.
Counts = tuple[sp.csr_array, pa.Array]


def count_categories(column: Column) -> Counts:
    text = as_text(column)
    return _count(np.flatnonzero(np.asarray(text.is_valid())), text.drop_null(), len(column))


def count_tokens(column: Column, separator: str) -> Counts:
    rows, items = list_items(column, separator)
    return _count(rows, as_text(items), len(column))


def count_words(column: Column) -> Counts:
    lists = pc.split_pattern_regex(as_text(column), _NOT_A_WORD)
    in_cells, words = _count(*list_items(lists, ""), len(column))
    # Python sees each distinct word once, however often it occurs.
    pieces = pa.array(map(_terms, words.to_pylist()), pa.list_(pa.string()))
    in_words, terms = _count(*list_items(pieces, ""), len(words))
    return in_cells @ in_words, terms


def _terms(word: str) -> list[str]:
    """The word itself; in scripts without spaces, its characters and their pairs."""
    word = unicodedata.normalize("NFKC", word).casefold()
    parts = re.split(f"({UNSPACED}+)", word)
    terms = [part for part in parts[::2] if part]
    for run in parts[1::2]:
        terms += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return terms


def _count(rows: np.ndarray, items: Column, num_rows: int) -> Counts:
    terms, codes = distinct(items)
    filled = codes >= 0
    entries = (np.ones(np.count_nonzero(filled), np.float32), (rows[filled], codes[filled]))
    return sp.csr_array(entries, shape=(num_rows, len(terms))), terms


def fit_terms(counts: Counts, tf_idf: bool) -> Encoding:
    """Keep the commonest terms. One that a single node has can say nothing about another."""
    matrix, terms = counts
    nodes = np.bincount(matrix.indices, minlength=len(terms))
    table = pa.table({"nodes": nodes, "term": terms}).filter(nodes >= 2)
    table = table.sort_by([("nodes", "descending"), ("term", "ascending")])[:MOST_TERMS]
    fitted: Encoding = {"terms": table["term"].to_pylist()}
    if tf_idf:
        fitted["idf"] = (np.log(matrix.shape[0] / np.asarray(table["nodes"])) + 1).tolist()
    return fitted


def apply_terms(counts: Counts, fitted: Encoding) -> sp.csr_array:
    """One column per kept term: ones, or TF-IDF with rows of length one. Other terms are lost."""
    matrix, terms = counts
    found = np.asarray(pc.index_in(terms, pa.array(fitted["terms"], pa.string())).fill_null(-1))
    kept = np.flatnonzero(found >= 0)
    entries = (np.ones(len(kept), np.float32), (kept, found[kept]))
    matrix = matrix @ sp.csr_array(entries, shape=(len(terms), len(fitted["terms"])))
    if "idf" in fitted:
        matrix.data = (1 + np.log(matrix.data)) * np.array(fitted["idf"], np.float32)[
            matrix.indices
        ]
        return unit_rows(matrix)
    return matrix
