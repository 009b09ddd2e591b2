"""`gcn explain` and `gcn report`."""

from collections.abc import Sequence
from typing import Literal

from gcn_lightning.cli.lightning import trained
from gcn_lightning.cli.outputs import option, write_json
from gcn_lightning.errors import require
from gcn_lightning.files import output_path
from gcn_lightning.inference.explanation import Explanation
from gcn_lightning.runs import text
from gcn_lightning.runs.quiet import quiet_lightning

_EXPLAIN_OPTIONS = {
    "node": option(str, "", "The ID of the node."),
    "class": option(str, "", "The class to explain. By default the predicted one."),
    "top": option(int, 10, "The most edges, and the most features, to list."),
    "output": option(str | None, None, "A .json file for the explanation."),
}
_REPORT_OPTIONS = {
    "role": option(Literal["auto", "test", "val"], "auto", "The nodes to score."),
    "without_edges": option(bool, True, "Train the same network without edges, to compare."),
    "output": option(str, "report.html", "An .html file."),
}


@quiet_lightning()
def explain(args: Sequence[str]) -> None:
    run = trained("explain", args, _EXPLAIN_OPTIONS)
    options = run.settings.config
    require(options.node, "Name the node to explain with --node ID.")
    path = options.output and output_path(options.output, (".json",))
    found = run.explain(options.node, options.top, options["class"] or None)
    print(_as_text(found))
    if path:
        write_json(found, path)


def _as_text(found: Explanation) -> str:
    node, name = (text.shown(found[key]) for key in ("node", "class"))
    label = "unlabelled" if found["label"] is None else f"labelled {text.shown(found['label'])}"
    prediction = text.shown(found["prediction"]) or "no label"
    lines = [
        f"Node {node} is {label} and predicted {prediction}.",
        f"The probability of {name} is {found['probability']:.4f} "
        f"(log-odds {found['log_odds']:.2f}).",
        "",
    ]
    edges = [
        (
            *(text.names(edge[key]) for key in ("neighbour", "via", "label")),
            edge["hops"],
            edge["probability_without"],
            edge["log_odds_without"],
        )
        for edge in found["edges"]
    ]
    if edges:
        lines.append(f"Edges that speak for {name}, and what is left as each in turn is cut:")
        header = ("neighbour", "via", "its label", "hops", "probability", "log-odds")
        lines.append(text.table(header, edges, None))
    else:
        lines.append(f"No edge speaks for {name}.")
    if features := [tuple(row.values()) for row in found["features"]]:
        lines += ["", f"Features, by what they add to the log-odds of {name}:"]
        lines.append(text.table(("feature", "effect", "own", "neighbours'"), features, None))
    return "\n".join(lines)


@quiet_lightning()
def report(args: Sequence[str]) -> None:
    # Only this verb needs Plotly and scikit-learn.
    from gcn_lightning.report.page import SUFFIXES, write_report

    run = trained("report", args, _REPORT_OPTIONS)
    options = run.settings.config
    path = output_path(options.output, SUFFIXES)
    write_report(run, path, options.role, options.without_edges)
    print(f"Wrote {path}")
