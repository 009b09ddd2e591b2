"""Putting the report together."""

from pathlib import Path
from typing import Any, Literal

import jinja2
import yaml
from plotly.offline import get_plotlyjs

from gcn_lightning import __version__
from gcn_lightning.errors import require
from gcn_lightning.files import atomic_write
from gcn_lightning.graph.splits import TEST
from gcn_lightning.report import charts
from gcn_lightning.report.edgeless import Edgeless, train_edgeless
from gcn_lightning.report.findings import Findings
from gcn_lightning.runs import overview, text
from gcn_lightning.runs.run import Run

Role = Literal["auto", "test", "val"]
SUFFIXES = (".html", ".htm")


def write_report(run: Run, path: Path, role: Role = "auto", without_edges: bool = True) -> None:
    """`auto` scores the test nodes, or the validation nodes where there are none."""
    module, data = run.module, run.data
    graph, split = data.graph, data.split
    require(graph.labels.known.any(), f"A report needs labels, and {graph.name} has none.")
    if role == "auto":
        role = "test" if graph.labels.known[split.nodes(TEST)].any() else "val"
    findings = Findings.of(run, role)
    evaluation = findings.evaluation
    rival = train_edgeless(findings) if without_edges else "No rival was trained without edges."
    trained = rival if isinstance(rival, Edgeless) else None
    figures = {
        "confusion": charts.confusion_map(findings),
        "reliability": charts.reliability(findings),
        "degree": charts.by_degree(findings, trained and trained.scored),
        "map": charts.embedding_map(findings),
    }
    if module.history:
        figures["losses"] = charts.curves(module.history, module.epoch, losses=True)
        figures["scores"] = charts.curves(module.history, module.epoch, losses=False)
    page = _template().render(
        version=__version__,
        graph=graph,
        module=module,
        evaluation=evaluation,
        role="test" if role == "test" else "validation",
        headline=findings.headline,
        titles=text.SCORE_TITLES,
        rival=trained,
        no_rival=rival if trained is None else "",
        comparison=_comparison(evaluation, trained),
        summary=[*text.summary(data).splitlines(), *overview.links(graph, split)],
        columns=overview.columns(graph),
        classes=overview.classes(graph, split),
        per_class=text.class_rows(evaluation),
        suspects=findings.suspect_labels(),
        worth=findings.worth_labelling(),
        mapped=len(findings.mapped),
        settings=yaml.safe_dump(module.settings(data), sort_keys=False, allow_unicode=True),
        figures=figures,
        plotly=get_plotlyjs(),
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def _comparison(evaluation: dict[str, Any], rival: Edgeless | None) -> overview.Table:
    columns = {"this model": evaluation}
    columns |= {"without edges": rival.evaluation} if rival else {}
    columns["majority class"] = evaluation["baseline"]
    rows = [
        (title, *(scores[name] for scores in columns.values()))
        for name, title in text.SCORE_TITLES.items()
        if name in evaluation["baseline"]
    ]
    return ("score", *columns), rows


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gcn_lightning.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {
        "names": lambda value: text.names(value)[:200],
        "count": "{:,}".format,
        "percent": "{:.1%}".format,
        "points": lambda share: f"{100 * share:+.1f}",
    }
    return environment.get_template("page.html")
