"""A table whose first row may or may not be its header."""

from collections import Counter
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gcn_lightning.columns import cells
from gcn_lightning.columns.cells import Column
from gcn_lightning.errors import InputError, examples, require

#: The name given to a first column that has none, which is how pandas and R save an index.
INDEX = "(index)"


class Table(NamedTuple):
    """Cells are trimmed, and empty ones are null.

    Attributes:
        name: For messages.
        rows: With the columns column0, column1 and so on until `named`.
        named: False for text files, which cannot tell by themselves whether they have a header.
        notes: What was skipped.
    """

    name: str
    rows: pa.Table
    named: bool
    notes: tuple[str, ...] = ()

    def first_row(self) -> list[str]:
        return [column[0].as_py() or "" for column in self.rows.columns] if len(self.rows) else []

    def first_row_is_numbers(self) -> bool:
        first = pa.array(self.first_row(), pa.string())
        return bool(pc.all(pc.match_substring_regex(first, r"^[-+]?[\d.,]+(e[-+]?\d+)?$")).as_py())

    def with_header(self) -> "Table":
        names = self.first_row()
        names = [name or (f"column{i}" if i else INDEX) for i, name in enumerate(names)]
        return self._replace(rows=self.rows[1:].rename_columns(names), named=True)

    def columns(self) -> dict[str, Column]:
        names = self.rows.column_names
        repeated = [name for name, count in Counter(names).items() if count > 1]
        require(
            not repeated, f"{self.name} has two columns named {examples(repeated)}. Rename one."
        )
        return dict(zip(names, self.rows.columns, strict=True))

    def has(self, wanted: str | None) -> bool:
        return wanted is not None and bool(self._matches(wanted))

    def find(self, wanted: str, flag: str) -> str:
        """The column of that name, in any case."""
        if matches := self._matches(wanted):
            return matches[0]
        raise InputError(
            f"{self.name} has no column {wanted!r} for --data.{flag}. "
            f"Its columns are {examples(self.rows.column_names, 20)}."
        )

    def _matches(self, wanted: str) -> list[str]:
        names = self.rows.column_names
        folded = [name for name in names if name.casefold() == wanted.strip().casefold()]
        return [wanted] if wanted in names else folded if len(folded) == 1 else []

    def text(self, name: str) -> Column:
        """A column as IDs are compared."""
        column = self.rows[name]
        text = cells.as_text(column)
        if pa.types.is_floating(column.type):
            exact_below = 2 ** (53 if column.type == pa.float64() else 24)
            require(
                (pc.max(pc.abs(column)).as_py() or 0) < exact_below,
                f"{self.name}, column {name!r}: floats this large cannot keep IDs apart. "
                "Store them as integers or text.",
            )
        return text
