"""The report's figures, in Plotly's JSON."""

import html
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from plotly.colors import qualitative
from sklearn.manifold import TSNE

from gcn_lightning.inference.evaluation import confusion
from gcn_lightning.report.findings import Findings, Scored
from gcn_lightning.runs import text
from gcn_lightning.training.calibration import Reliability

Figure = dict[str, Any]

_BLUE, _ORANGE, _GREY = "#2563a8", "#e08a1e", "#b4bac2"
_CLASS_COLOURS = [*qualitative.D3[:7], *qualitative.D3[8:], *qualitative.Dark2[:3]]
_MOST_CLASSES = 100
_MOST_NUMBERED = 15  # classes whose counts still fit in the cells
_MOST_EPOCHS = 2000
_LEAST_IN_LAST_BIN = 10


def _plain(value: object, most: int = 60) -> str:
    """Plotly reads tags and entities in any text."""
    shown = text.names(value)
    return html.escape(shown if len(shown) <= most else shown[: most - 1] + "…", quote=False)


def _figure(traces: list[Any], x: Any, y: Any, height: int = 320, **layout: Any) -> Figure:
    """An axis is its title, or a dict with one."""

    def axis(given: Any) -> dict[str, Any]:
        given = {"title": given} if isinstance(given, str) else given
        usual = {"automargin": True, "zeroline": False, "gridcolor": "#e8ebef"}
        return usual | given | {"title": {"text": given["title"], "standoff": 8}}

    usual = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1d2530"},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": usual | {"xaxis": axis(x), "yaxis": axis(y)} | layout}


def _ticks(title: str, names: Sequence[str]) -> dict[str, Any]:
    """By position, or Plotly would read names such as 007 and 2024-01 as numbers and dates."""
    return {"title": title, "tickvals": list(range(len(names))), "ticktext": list(names)}


def _rounded(values: Any) -> list[Any]:
    return np.asarray(values, float).round(4).tolist()


def curves(history: dict[str, list[float]], best: int, losses: bool) -> Figure:
    traces: list[Figure] = []
    for name, pairs in history.items():
        if name.endswith("_loss") == losses:
            points = np.reshape(pairs, (-1, 2))[:: len(pairs) // (2 * _MOST_EPOCHS) + 1]
            role, _, score = name.partition("_")
            title = f"{'training' if role == 'train' else 'validation'} {text.SCORE_TITLES[score]}"
            line = {"color": [_ORANGE, _BLUE][len(traces) == losses], "width": 1.5}
            x, y = _rounded(points.T)
            traces.append({"x": x, "y": y, "name": title, "line": line})
    mark = {"type": "line", "x0": best, "x1": best, "yref": "paper", "y0": 0, "y1": 1}
    mark["line"] = {"dash": "dot", "width": 1, "color": "#555"}
    return _figure(traces, "epoch", "loss" if losses else "score", shapes=[mark], showlegend=True)


def confusion_map(findings: Findings) -> Figure:
    (_, y), predicted = findings.scored
    matrix = confusion(y, predicted, findings.run.module.schema.classes, _MOST_CLASSES)
    names, few = [_plain(name, 24) for name in matrix.names], len(matrix.names) <= _MOST_NUMBERED
    trace = {
        "type": "heatmap",
        "z": _rounded(matrix.counts / matrix.totals.clip(min=1)[:, None]),
        "text": matrix.counts.tolist(),
        "hovertext": [[f"labelled {a}<br>predicted {b}" for b in names] for a in names],
        "hovertemplate": "%{hovertext}<br>%{text} nodes, %{z:.0%} of the row<extra></extra>",
        "texttemplate": "%{text}" if few else "",
        "colorscale": [[0, "#ffffff"], [0.15, "#c9dcf0"], [1, _BLUE]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
    }
    style = {"showgrid": False, "ticks": "", "tickfont": {"size": 12 if few else 8}}
    rows = _ticks("label", names) | style | {"autorange": "reversed"}
    return _figure([trace], _ticks("prediction", names) | style, rows, max(380, 10 * len(names)))


def reliability(findings: Findings) -> Figure:
    (_, y), predicted = findings.scored
    bins = Reliability.of(findings.p[findings.nodes], y, predicted)
    perfect = {"x": [0, 1], "y": [0, 1], "mode": "lines", "hoverinfo": "skip"}
    found = {
        "x": _rounded(bins.confidence),
        "y": _rounded(bins.right),
        "text": bins.size.tolist(),
        "mode": "markers",
        "marker": {
            "color": _BLUE,
            "size": _rounded(5 + 20 * (bins.size / bins.size.max()).sqrt()),
        },
        "hovertemplate": "%{text} predictions at about %{x:.0%}: %{y:.0%} true<extra></extra>",
    }
    axis = {"range": [-0.04, 1.05], "tickformat": ".0%"}
    return _figure(
        [perfect | {"line": {"color": _GREY, "dash": "dash"}}, found],
        axis | {"title": "stated probability"},
        axis | {"title": "share that came true"},
        showlegend=False,
    )


def by_degree(findings: Findings, rival: Scored | None) -> Figure:
    """In bins of 0, 1, 2-3, 4-7 and so on. The last takes in the few nodes beyond it."""
    name = "micro_f1" if findings.run.module.schema.multilabel else "accuracy"
    bins = np.frexp(findings.degree[findings.nodes])[1]
    last = np.sort(bins)[-min(len(bins), _LEAST_IN_LAST_BIN)]
    bins = bins.clip(max=last)
    used, counts = np.unique(bins, return_counts=True)
    spans = [f"{2 ** (b - 1):,}-{2**b - 1:,}" if b > 1 else str(b) for b in used.tolist()]
    spans[-1] = f"{2**last // 2:,} or more"
    traces = [
        {
            "type": "bar",
            "name": title,
            "y": _rounded([scored.score(name, bins == b) for b in used]),
            "marker": {"color": colour},
            "hovertemplate": "%{y:.1%}",
        }
        for title, scored, colour in (
            ("this model", findings.scored, _BLUE),
            ("without edges", rival, _ORANGE),
        )
        if scored is not None
    ]
    names = [f"{span}<br>({count:,})" for span, count in zip(spans, counts, strict=True)]
    scale = {"title": text.SCORE_TITLES[name], "range": [0, 1], "tickformat": ".0%"}
    return _figure(traces, _ticks("neighbours (nodes)", names), scale, showlegend=True)


def embedding_map(findings: Findings) -> Figure:
    graph, nodes = findings.run.data.graph, findings.mapped
    classes, points = findings.run.module.schema.classes, _flattened(findings.embeddings)
    predicted = findings.predicted[nodes]
    group = (findings.p[nodes].argmax(1) if predicted.ndim == 2 else predicted).numpy()
    about = np.array(
        [
            f"<b>{_plain(graph.ids[node])}</b><br>predicted: {_plain(findings.prediction(node))}"
            f"<br>label: {_plain(findings.label(node))}"
            for node in nodes
        ]
    )
    common = sorted(c for c, _ in Counter(group.tolist()).most_common(len(_CLASS_COLOURS)))
    parts = [("other classes", ~np.isin(group, common), _GREY)]
    parts += [
        (_plain(classes[c], 30), group == c, colour)
        for c, colour in zip(common, _CLASS_COLOURS, strict=False)
    ]
    traces = [
        {
            "name": name,
            "x": _rounded(points[rows, 0]),
            "y": _rounded(points[rows, 1]),
            "text": about[rows].tolist(),
            "mode": "markers",
            "marker": {"color": colour, "size": 5 if len(nodes) > 500 else 8, "opacity": 0.8},
            "hoverinfo": "text",
        }
        for name, rows, colour in parts
        if rows.any()
    ]
    hidden = {"title": "", "visible": False}
    legend = {"itemsizing": "constant"}
    return _figure(traces, hidden, hidden, 520, legend=legend, showlegend=True, hovermode="closest")


def _flattened(embeddings: np.ndarray) -> np.ndarray:
    """[nodes, 2] by t-SNE, which needs a few distinct points in a plane or more."""
    if len(np.unique(embeddings, axis=0)) < 5 or embeddings.shape[1] < 2:
        return np.pad(embeddings, ((0, 0), (0, 1)))[:, :2]
    perplexity = min(30, (len(embeddings) - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(embeddings)
