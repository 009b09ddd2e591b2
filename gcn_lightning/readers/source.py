"""The settings that say where a graph comes from and how to read it."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from gcn_lightning.graph.scaling import Scaling
from gcn_lightning.readers.planetoid import FOLDERS
from gcn_lightning.readers.shipped import SHIPPED_CORA

# Python may pass data itself. The command line must see `str`: given `Any`, it would build
# whatever class a config or checkpoint names.
if TYPE_CHECKING:
    PathOrData = Any
else:
    PathOrData = str

BUILT_IN = (*FOLDERS, SHIPPED_CORA)
PLACES = ("dataset", "nodes", "edges")
ColumnKind = Literal["numeric", "boolean", "categorical", "date", "text", "vector", "tokens"]


@dataclass(frozen=True)
class Source:
    """The graph to read.

    Args:
        dataset: `cora` (the default), `citeseer`, `pubmed`, `cora-linqs`, an .npz file or a LINQS
            .content file.
        nodes: A table with a row for each node: CSV, TSV, Parquet or separated by spaces.
        edges: A table with a row for each edge.
        label: The node column to predict.
        id: The node column that the edges refer to. By default, the one that they match.
        exclude: Node columns to leave out of the features.
        columns: Kinds of node columns, in place of the guesses, as in '{zip: categorical}'.
        split_column: A node column of train, val and test, to use as the split.
        multilabel: Whether a node may have several labels. By default, whether some do.
        source: The edge column where edges start.
        target: The edge column where they end.
        weight: The edge column of weights, or `none`. By default, one named weight.
        directed: Send messages only from source to target.
        unknown_nodes: What to do when edges name nodes that the node table lacks.
        structure: Features made from the edges. `degrees` mean the same in any graph; `full` adds
            links to landmark nodes. `auto` is `full` for a graph without features.
        decimal_comma: Whether 1,234 is a little over one. Needed only where cells leave it open.
        day_first: Whether 01/02/2024 is in February. Needed only where cells leave it open.
        feature_scaling: For a `dataset`. `row` makes each node's features sum to one, as the
            papers do for word counts. `column` standardises each feature. `auto` does that unless
            all lie from 0 to 1.
        cache: Convert the files once to arrays that later runs and other processes map. By
            default, if they have 200 MB or more.
    """

    dataset: PathOrData | None = None
    nodes: PathOrData | None = None
    edges: PathOrData | None = None
    label: str | None = None
    id: str | None = None
    exclude: list[str] | str | None = None
    columns: dict[str, ColumnKind] | None = None
    split_column: str | None = None
    multilabel: bool | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    directed: bool = False
    unknown_nodes: Literal["refuse", "drop", "add"] = "refuse"
    structure: Literal["auto", "none", "degrees", "full"] = "auto"
    decimal_comma: bool | None = None
    day_first: bool | None = None
    feature_scaling: Scaling = "auto"
    cache: bool | None = None

    @property
    def has_tables(self) -> bool:
        return self.nodes is not None or self.edges is not None

    @property
    def built_in(self) -> str | None:
        if self.has_tables or not isinstance(self.dataset, str | None):
            return None
        name = (self.dataset or "cora").lower()
        return name if name in BUILT_IN else None

    @property
    def files(self) -> list[Path]:
        """The user's files that hold the graph; none if any of it is built in or in memory."""
        if self.built_in:
            return []
        places = (self.nodes, self.edges) if self.has_tables else (self.dataset,)
        paths = [path for path in map(as_path, places) if path is not None]
        if len(paths) < len(places):
            return []
        linqs = not self.has_tables and paths[0].suffix.lower() == ".content"
        return [*paths, paths[0].with_suffix(".cites")] if linqs else paths

    def plain(self) -> dict[str, Any]:
        """Settings that work from any folder. Data in memory is left out."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        for place in PLACES:
            path = as_path(values[place])
            values[place] = path and str(path.absolute())
        if self.has_tables or self.built_in:
            values["dataset"] = self.built_in
        return values


def as_path(place: PathOrData) -> Path | None:
    return Path(place).expanduser() if isinstance(place, str | os.PathLike) else None
