"""Two real processes, on the loopback interface."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from helpers import FIT, GCN, checkpoint, read_json, same_weights

TWO = f"{FIT} --data.batch_size 16 --data.drop_edge 0.2 --model.norm batch --trainer.devices 2"
ENDLESS = f"{TWO} --trainer.max_epochs 1000000 --early_stopping.patience 1000000"

pytestmark = [
    pytest.mark.usefixtures("tables"),
    pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface"),
]


@contextmanager
def started(command, program=GCN, **env):
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | env
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    args = [*program, *command.split()]
    with subprocess.Popen(args, env=env, start_new_session=True, **streams) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def finished(command):
    with started(command) as process:
        out = process.communicate(timeout=200)[0]
    assert process.returncode == 0, out
    return out


def second_rank(process):
    last = Path("checkpoints/version_0/last.ckpt")
    while not last.exists() or checkpoint("last")["epoch"] < 2:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.05)
    (child,) = psutil.Process(process.pid).children()
    return child


def test_a_fit_ends_when_a_rank_is_killed_and_resumes_as_if_unbroken(gcn):
    with started(ENDLESS) as process:
        second_rank(process).kill()
        out = process.communicate(timeout=30)[0]
    assert process.returncode != 0 and "Traceback" not in out
    more = f"--trainer.max_epochs {checkpoint('last')['epoch'] + 10}"
    finished(f"fit --ckpt_path last --trainer.devices 2 --trainer.accelerator cpu {more}")
    out = finished(f"{ENDLESS} --data.cache true {more}")
    for name in ("best", "last"):
        assert same_weights(checkpoint(name, 1), checkpoint(name, 2))

    # One process speaks and writes, and its scores are those of each node, once.
    assert out.count("Saved") == out.count("Best epoch") == 1 and ".py:" not in out
    assert len(list(Path("lightning_logs").iterdir())) == 3
    gcn("validate --ckpt_path best --output val.json -c lightning_logs/version_2/config.yaml")
    scores = read_json("val.json")
    assert "on 30 nodes" in out and f"{scores['loss']:.4f}" in out and scores["accuracy"] > 0.8


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_to_the_first_rank_ends_both(number, status):
    with started(ENDLESS) as process:
        second_rank(process)
        process.send_signal(number)
        out = process.communicate(timeout=30)[0]  # the pipe closes once both have gone
    assert process.returncode == status and "Traceback" not in out


def test_machines_with_different_data_are_refused(tables):
    tables[1][10:].to_csv("fewer.csv", index=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    fit = f"{TWO} --trainer.devices 1 --trainer.num_nodes 2"
    with (
        started(fit, NODE_RANK="0", **meeting) as first,
        started(f"{fit} --data.edges fewer.csv", NODE_RANK="1", **meeting) as second,
    ):
        for process in (first, second):
            assert "differ in their data." in process.communicate(timeout=200)[0]
            assert process.returncode == 2


def test_wrong_ways_to_use_several_processes(refused, monkeypatch):
    assert "--data.batch_size" in refused(FIT, "--trainer.devices 2")
    assert "torchrun" in refused(TWO, "--trainer.num_nodes 2")
    assert "ddp only" in refused(TWO, "--trainer.strategy ddp_spawn")
    assert "--workers" in refused(TWO.replace("fit", "benchmark", 1))
    launched = {"TORCHELASTIC_RUN_ID": "x", "RANK": "0", "GROUP_RANK": "0", "LOCAL_RANK": "0"}
    for name, value in (launched | {"WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "2"}).items():
        monkeypatch.setenv(name, value)
    assert "--trainer.devices 2 --trainer.num_nodes 2" in refused(FIT, "--data.batch_size 16")


def test_a_script_goes_on_in_the_first_process_only():
    Path("script.py").write_text(
        "import gcn_lightning as gcn\n"
        "given = dict(nodes='people.csv', edges='links.csv', label='team', accelerator='cpu')\n"
        "given |= dict(max_epochs=2, batch_size=32, quiet=True)\n"
        "gcn.fit(**given)\n"
        "print('tested', gcn.fit(**given, devices=2).test()['nodes'])\n"
        "print('again', len(gcn.fit(**given).predict()))\n"
        "try: gcn.fit(**given, devices=2)\n"
        "except gcn.InputError: print('refused')\n"
    )
    with started("script.py", program=[sys.executable]) as process:
        assert process.communicate(timeout=200)[0] == "tested 30\nagain 150\nrefused\n"
