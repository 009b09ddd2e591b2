"""Signals and kills, sent to a real process."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
from helpers import FIT, GCN, checkpoint, same_weights

ENDLESS = (
    f"{FIT} --data.drop_edge 0.3 --trainer.max_epochs 1000000 --early_stopping.patience 1000000"
)


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_an_interrupted_run_resumes_to_the_same_weights(tables, gcn, number, status):
    last = Path("checkpoints/version_0/last.ckpt")
    with subprocess.Popen([*GCN, *ENDLESS.split()], stderr=subprocess.PIPE, text=True) as process:
        try:
            # Reading all the while shows that no half-written file is ever in place.
            while not last.exists() or checkpoint("last")["epoch"] < 5:
                assert process.poll() is None
                time.sleep(0.02)
            process.send_signal(number)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == status
    gcn("test --ckpt_path best")
    more = f"--trainer.max_epochs {checkpoint('last')['epoch'] + 10}"
    gcn("fit --ckpt_path last --trainer.accelerator cpu", more)
    gcn(ENDLESS, more)
    for name in ("best", "last"):
        assert same_weights(checkpoint(name, 1), checkpoint(name, 2))
