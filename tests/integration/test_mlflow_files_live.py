"""Followers against the real MLflow, while it writes to its file store."""

import os
import subprocess
import sys
import time

import pytest

import runtail as rt
from loopback import require_loopback_only
from tracked_job import rows_until_it_ends

STEPS = 600

# It pauses half way until the test has seen rows, so that the two are sure to overlap.
JOB = f"""
import mlflow

with mlflow.start_run(run_name="live"):
    mlflow.log_params({{"lr": 0.1, "layers": [64, 64]}})
    for step in range({STEPS}):
        mlflow.log_metric("train/loss" if step % 10 else "val/loss", step + 0.5, step=step)
        if step == {STEPS // 2}:
            input()
    mlflow.log_metric("train/loss", -1.0, step=1)
"""


@pytest.fixture
def job(tmp_path):
    require_loopback_only()
    settings = {
        "MLFLOW_TRACKING_URI": (tmp_path / "mlruns").as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    command, environment = [sys.executable, "-c", JOB], os.environ | settings
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path, env=environment) as process:
        yield process
        process.kill()


def test_each_row_arrives_once(job, tmp_path):
    deadline, sweep = time.monotonic() + 240, rt.follow_sweep(tmp_path)
    while not (runs := [path.parent for path in tmp_path.glob("mlruns/0/*/metrics")]):
        assert job.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)
    follower = rt.follow(runs[0], STEPS)
    rows = rows_until_it_ends(job, tmp_path, follower, sweep, deadline=deadline, pause=0.002)

    assert (job.returncode, follower.rewrites) == (0, 0)
    points = sorted((row["step"], row.get("train/loss") or row["val/loss"]) for row in rows)
    assert points == sorted([(1, -1.0), *((step, step + 0.5) for step in range(STEPS))])
    sweep.update()
    last = sweep.frame().select("run_id", "run_name", "config/lr", "config/layers", "step", "train/loss", "val/loss")
    assert last.rows() == [(runs[0].name, "live", 0.1, [64, 64], 1, -1.0, STEPS - 9.5)]
    assert rt.status(tmp_path)["status"].to_list() == ["finished"]
