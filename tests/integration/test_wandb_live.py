"""Followers against the real W&B, offline, while it writes."""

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
import wandb

run = wandb.init(id="live", name="first", config={{"lr": 0.1, "optimizer": {{"name": "sgd"}}}})
for step in range({STEPS}):
    run.log({{"train": {{"loss": step + 0.5}}, "note": "x" * (70_000 if step % 200 == 7 else 1)}})
    if step == {STEPS // 2}:
        input()
        run.config.update({{"lr": 0.2}}, allow_val_change=True)
        run.name = "second"
run.log({{"weights": wandb.Histogram([1, 2, 2], num_bins=2), "train": {{"loss": float("nan")}}}})
run.finish(exit_code=3)
"""


@pytest.fixture
def job(tmp_path):
    require_loopback_only()
    settings = {"WANDB_DIR": str(tmp_path), "WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    with subprocess.Popen([sys.executable, "-c", JOB], stdin=subprocess.PIPE, env=os.environ | settings) as process:
        yield process
        process.kill()


def test_each_row_arrives_once(job, tmp_path):
    follower, sweep = rt.follow(tmp_path / "wandb" / "latest-run"), rt.follow_sweep(tmp_path)
    *rows, last = rows_until_it_ends(job, tmp_path, follower, sweep, deadline=time.monotonic() + 120, pause=0.01)

    assert (job.returncode, follower.rewrites) == (0, 0)
    assert [(row["_step"], row["train/loss"]) for row in rows] == [(step, step + 0.5) for step in range(STEPS)]
    assert [row["_step"] for row in rows if row["note"] == "x" * 70_000] == [7, 207, 407]
    assert (last["weights/values"], repr(last["train/loss"])) == ([1, 2], "nan")
    sweep.update()
    facts = sweep.frame().select("run_id", "run_name", "config/lr", "config/optimizer/name", "_step")
    assert facts.rows() == [("live", "second", 0.2, "sgd", STEPS)]
    assert rt.status(tmp_path)["status"].to_list() == ["failed"]
