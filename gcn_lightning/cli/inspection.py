"""`gcn inspect`: how a graph is read and split."""

from collections.abc import Sequence

from gcn_lightning.runs import overview, text
from gcn_lightning.runs.quiet import quiet_lightning
from gcn_lightning.runs.run import Run
from gcn_lightning.runs.settings import Settings


@quiet_lightning()
def inspect(args: Sequence[str]) -> None:
    data = Run(Settings("inspect", args)).data
    graph, split = data.graph, data.split
    tables = overview.columns(graph), overview.classes(graph, split)
    parts = [text.table(header, rows) for header, rows in tables if rows]
    print(text.summary(data), *parts, "\n".join(overview.links(graph, split)), sep="\n\n")
