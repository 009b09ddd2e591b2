"""The HTML report: what it finds, and how it opens in a browser."""

import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from helpers import FIT, checkpoint, make_tables, predictions, read_json, same_weights

import gcn_lightning as api

HOSTILE = "<b>x</b></script><img src=y>"


def section(page, name):
    return re.search(rf'id="{name}".*?</(?:section|pre)>', page, re.S)[0]


def figures(page):
    return json.loads(re.search(r"Object\.entries\((\{.*\})\)\) \{\n", page[-3_000_000:])[1])


def in_browser(path):
    """The page's content once its scripts have run, its console messages, and its requests."""
    browser = shutil.which("chromium") or pytest.skip("chromium is not installed")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--user-data-dir=profile",
        "--enable-logging=stderr",
        "--log-net-log=net.json",
        "--virtual-time-budget=5000",
        "--dump-dom",
    ]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, Path(path).absolute().as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    # The browser's own requests have no initiator; a local page's have the origin "null".
    events = [event.get("params", {}) for event in read_json("net.json")["events"]]
    requests = [event["url"] for event in events if event.get("initiator") == "null"]
    console = [line for line in done.stderr.splitlines() if "CONSOLE" in line]
    return re.sub(r"<script>.*?</script>", "", done.stdout, flags=re.S), console, requests


def test_the_browser_check_sees_errors_and_requests():
    Path("bad.html").write_text('<img src="http://127.0.0.1:65530/a.png"><script>a()</script>')
    _, console, requests = in_browser("bad.html")
    assert console and requests


def test_it_opens_offline_with_users_text_as_text(tables, gcn):
    people, links = (table.replace({"p003": f"i{HOSTILE}", "red": HOSTILE}) for table in tables)
    people.loc[:10, "team"] = None
    people.rename(columns={"score": f"c{HOSTILE}"}).to_csv("people.csv", index=False)
    links.to_csv("links.csv", index=False)
    gcn(FIT, "--data.multilabel false")
    gcn("report --ckpt_path best")
    page, console, requests = in_browser("report.html")
    assert console == requests == []
    assert page.count('class="js-plotly-plot"') == 6
    shown = re.sub(r'="[^"]*"', "", page)  # less attributes, where Plotly keeps its input
    assert "<b>" not in shown and "<img" not in shown
    assert re.search(r"<text[^>]*>&lt;b&gt;x&lt;/b&gt;", shown) and "<td>&lt;b&gt;x" in shown


def test_it_finds_planted_errors_and_its_figures_are_those_of_the_commands(gcn):
    people, links = make_tables(300)
    people.loc[:29, "team"] = None
    people.to_csv("people.csv", index=False)
    links.to_csv("links.csv", index=False)
    gcn(FIT, "--trainer.max_epochs 30")
    table = predictions(gcn)
    planted = table[table["split"] == "test"].nlargest(2, "confidence")
    rows = people["id"].isin(planted.index)
    people.loc[rows, "team"] = np.where(people.loc[rows, "team"] == "red", "blue", "red")
    people.to_csv("people.csv", index=False)
    gcn("report --ckpt_path best")
    gcn("test --ckpt_path best --output scores.json")
    page, scores = Path("report.html").read_text(), read_json("scores.json")

    assert set(re.findall(r"p\d{3}", section(page, "suspects"))[:2]) == set(planted.index)
    worth = re.findall(r"p\d{3}", section(page, "worth"))
    assert worth and set(worth) <= set(people["id"][:30])
    assert not (links["source"].isin(worth) & links["target"].isin(worth)).any()
    assert f"<strong>{scores['accuracy']:.1%}" in page and "<strong>Yes.</strong>" in page
    drawn = figures(page)
    counts = np.array(drawn["confusion"]["data"][0]["text"])
    assert counts.trace() / counts.sum() == pytest.approx(scores["accuracy"])
    assert drawn["losses"]["data"][0]["x"] == list(range(30))
    assert sum(len(trace["text"]) for trace in drawn["map"]["data"]) == 300
    assert len(list(Path("checkpoints").iterdir())) == 1


def test_its_settings_repeat_the_fit(tables, gcn):
    gcn(FIT, "--data.drop_edge 0.2 --seed_everything 5")
    gcn("report --ckpt_path best --without_edges false")
    settings = section(Path("report.html").read_text(), "settings")
    Path("again.yaml").write_text(unescape(settings.partition(">")[2].removesuffix("</pre>")))
    gcn("fit --config again.yaml --trainer.accelerator cpu")
    assert same_weights(checkpoint("best", 0), checkpoint("best", 1))


@pytest.mark.parametrize("kind", ["two classes", "several labels", "100 classes", "no features"])
def test_other_kinds_of_task(kind, monkeypatch):
    monkeypatch.setattr("gcn_lightning.report.findings._MOST_MAPPED", 60)
    people, links = make_tables(600)
    team = {
        "two classes": people["team"] == "red",
        "several labels": (people["team"] + "|" + people["site"]).str.split("|"),
        "100 classes": np.arange(600) % 100,
    }.get(kind, people["team"])
    people = people.assign(team=team)[["id", "team"] if kind == "no features" else people.columns]
    model = api.fit(nodes=people, edges=links, label="team", max_epochs=5, quiet=True)
    model.report("out/report.html")
    page = Path("out/report.html").read_text()
    assert len(figures(page)["confusion"]["data"][0]["z"]) == len(model.classes)
    assert ("nothing beats a guess" in page) == (kind == "no features")
    assert sum(len(trace["text"]) for trace in figures(page)["map"]["data"]) == 60
    shown, console, _ = in_browser("out/report.html")
    assert console == [] and shown.count('class="js-plotly-plot"') == 6


def test_a_report_on_validation_nodes_shows_no_test_label(tables, gcn):
    gcn(FIT)
    tested, people, pages = predictions(gcn).query("split == 'test'").index, tables[0], []
    rows = people["id"].isin(tested)
    for shift in (0, 1):
        people.loc[rows, "team"] = np.roll(people.loc[rows, "team"], shift)
        people.to_csv("people.csv", index=False)
        gcn("report --ckpt_path best --role val")
        pages.append(Path("report.html").read_text())
    assert len(set(pages)) == 1


def test_other_data_gets_no_handicapped_rival(tables, gcn, refused):
    gcn(FIT)
    trained = predictions(gcn).query("split == 'train'").index
    tables[0][~tables[0]["id"].isin(trained[10:])].to_csv("few.csv", index=False)
    gcn("report --ckpt_path best --data.nodes few.csv --data.unknown_nodes drop")
    assert "no rival was trained" in Path("report.html").read_text()
    tables[0].drop(columns="team").to_csv("bare.csv", index=False)
    assert "needs labels" in refused("report --ckpt_path best --data.nodes bare.csv")
    with pytest.raises(api.InputError, match="html"):
        api.load().report("people.csv")
