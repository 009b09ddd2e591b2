import os
from pathlib import Path

import pytest
import torch
from helpers import Result, make_tables

from gcn_lightning.cli.main import main

torch.set_num_threads(1)  # the tests run side by side


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has an empty folder, an empty cache and no network."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GCN_OFFLINE", "1")
    monkeypatch.setenv("GCN_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for name in ("GCN_MIRROR", "GCN_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def real_data(request):
    folder = os.environ.get("GCN_TEST_DATA")
    if not folder:
        pytest.skip("GCN_TEST_DATA is not set")
    return Path(request.config.invocation_params.dir, folder).resolve()


@pytest.fixture
def planetoid(real_data, monkeypatch):
    monkeypatch.setenv("GCN_DATA_DIR", str(real_data / "planetoid"))
    return real_data / "planetoid"


@pytest.fixture
def gcn(capsys):
    """Run a command in this process. Strings are split at spaces."""

    def run(*parts, status=0):
        args = [w for part in parts for w in (part.split() if type(part) is str else [str(part)])]
        capsys.readouterr()
        found = main(args)
        result = Result(*capsys.readouterr())
        assert found == status, result
        return result

    return run


@pytest.fixture
def refused(gcn):
    """Run a command that must end with exit 2, and return its message."""

    def run(*parts):
        message = gcn(*parts, status=2).err.rpartition("gcn: ")[2]
        assert len(message) < 700 and "Traceback" not in message
        return message

    return run


@pytest.fixture
def tables():
    """A small learnable graph, also saved as people.csv and links.csv."""
    people, links = make_tables()
    people.to_csv("people.csv", index=False)
    links.to_csv("links.csv", index=False)
    return people, links


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.device(request.param)
