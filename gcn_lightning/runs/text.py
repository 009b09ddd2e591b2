"""What a run prints."""

from collections.abc import Sequence

from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.splits import TEST, TRAIN, VAL, split_name
from gcn_lightning.inference.evaluation import Evaluation
from gcn_lightning.training.datamodule import GraphDataModule

SCORE_TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "roc_auc": "ROC AUC",
    "loss": "loss",
    "calibration_error": "calibration error",
}


def notes(graph: Graph) -> list[str]:
    """What was decided, merged or left out in reading."""
    lines = list(graph.notes)
    if graph.edges.merged:
        lines.append(f"Merged {graph.edges.merged:,} edges with others between the same nodes.")
    return lines


def summary(data: GraphDataModule) -> str:
    graph, split = data.graph, data.split
    train, val, test = (len(split.nodes(role)) for role in (TRAIN, VAL, TEST))
    direction = "directed" if graph.edges.directed else "undirected"
    left_out = [f"{c['name']!r} ({c['reason']})" for c in graph.encoding.get("left_out", ())]
    more = f" and {len(left_out) - 10:,} more" if len(left_out) > 10 else ""
    classes = "labels, several a node" if graph.labels.multilabel else "classes"
    return "\n".join(
        [
            *notes(graph),
            *([f"Left out: {', '.join(left_out[:10])}{more}."] if left_out else []),
            f"{graph.name}: {graph.num_nodes:,} nodes, {len(graph.edges):,} {direction} edges, "
            f"{graph.x.shape[1]:,} features, {len(graph.labels.classes):,} {classes}",
            f"{split}: {train:,} train, {val:,} val, {test:,} test",
        ]
    )


def scores(evaluation: Evaluation, classes: bool) -> str:
    role = "Validation" if evaluation["role"] == "val" else "Test"
    split = split_name(evaluation["split"], evaluation["split_seed"])
    title = f"{role} scores on {evaluation['nodes']:,} nodes of {evaluation['dataset']}, {split}:"
    rows = [
        (heading, evaluation[name], evaluation["baseline"].get(name, ""))
        for name, heading in SCORE_TITLES.items()
        if name in evaluation
    ]
    parts = [title, table(("", "model", "majority baseline"), rows)]
    if classes:
        parts += ["", table(*class_rows(evaluation))]
    return "\n".join(parts)


def class_rows(evaluation: Evaluation) -> tuple[tuple[str, ...], list[tuple[object, ...]]]:
    rows = [tuple(row.values()) for row in evaluation["per_class"]]
    return ("class", "nodes", "precision", "recall", "F1"), [(str(n), *rest) for n, *rest in rows]


def table(header: Sequence[str], rows: Sequence[Sequence[object]], most: int | None = 50) -> str:
    """Aligned columns: text to the left, numbers to the right."""
    cells = [[_cell(value) for value in row] for row in (header, *rows[:most])]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(row[i], int | float) for row in rows) for i in range(len(header))]
    lines = [
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        for row in cells
    ]
    if most and len(rows) > most:
        lines.append(f"... and {len(rows) - most:,} more")
    return "\n".join(f"  {line}".rstrip() for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int):
        return f"{value:,}"
    return shown(value)


def names(value: object) -> str:
    """An ID, a class, a list of classes, or none."""
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def shown(value: object) -> str:
    """Users' text must not reach the terminal as control codes."""
    plain = names(value)
    return plain if plain.isprintable() else repr(plain)
