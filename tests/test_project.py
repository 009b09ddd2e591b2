"""The package as a whole: its layers, its wheel, and its manual."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT

from gcn_lightning.runs.settings import Settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_imports_follow_the_order_of_the_architecture_page():
    order = re.findall(r"^\| `(\w+)(?:/|\.py)`", (ROOT / "docs/architecture.md").read_text(), re.M)
    for path in (ROOT / "gcn_lightning").rglob("*.py"):
        part = path.relative_to(ROOT).parts[1].removesuffix(".py")
        if not part.startswith("__"):
            nodes = ast.walk(ast.parse(path.read_text()))
            modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
            used = {name.split(".")[1] for name in modules if name.startswith("gcn_lightning.")}
            assert used <= set(order[: order.index(part) + 1]), path


def test_the_wheel_works_in_an_empty_folder():
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        wheel.extractall("site")
    code = (
        "import gcn_lightning.cli.main as cli, os; assert cli.__file__.startswith(os.getcwd());"
        "exit(cli.main('fit --config configs/cora.yaml --trainer.max_epochs 2'.split()))"
    )
    paths = os.pathsep.join([str(Path("site").absolute()), os.environ.get("PYTHONPATH", "")])
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": paths}, check=True)


def test_the_guide_runs(gcn):
    shutil.copytree(ROOT / "docs/example", ".", dirs_exist_ok=True)
    guide = ROOT / "docs/guide.md"
    lines = "".join(blocks(guide, "sh")).replace("\\\n", "").splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("gcn ")]
    assert {"inspect", "fit", "test", "predict"} <= {command[0] for command in commands}
    for command in commands:
        gcn(*command)
    exec("".join(blocks(guide, "python")), {})
    assert Path("predictions.csv").exists()


def test_the_manual_names_every_setting_and_no_other():
    actions = Settings("fit").parser._actions
    flags = {
        action.dest for action in actions if re.match(r"(model|data|early_stopping)\.", action.dest)
    }
    text = "".join(page.read_text() for page in PAGES)
    assert set(re.findall(r"--((?:model|data|early_stopping)\.\w+)", text)) == flags


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
