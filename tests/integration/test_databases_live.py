"""The real MLflow and Optuna write while they are followed: every row arrives once, and no write of theirs fails."""

import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

import runtail as rt
from loopback import require_loopback_only

STEPS = 30

# The writers wait only one second for a lock, where MLflow would wait for twenty and Optuna for five.
MLFLOW = f"""
import sys, mlflow
mlflow.set_tracking_uri(f"sqlite:///{{sys.argv[1]}}?timeout=1")
for number in range(2):
    with mlflow.start_run(run_name=f"run{{number}}") as run:
        mlflow.log_params({{"lr": 0.1 * number, "layers": [64, 64]}})
        if number == 0:
            print("0", run.info.run_id, sep="/", flush=True)
            input()
        for step in range({STEPS}):
            mlflow.log_metrics({{"loss": 1 / (step + 1), "big": float("inf")}}, step=step)
"""

OPTUNA = f"""
import sys, optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

def objective(trial):
    trial.suggest_categorical("layers", [16, 64])
    if trial.number == 0:
        print("study/0", flush=True)
        input()
    for step in range({STEPS}):
        trial.report(1 / (step + 1) - trial.number, step)
    if trial.number == 1:
        raise optuna.TrialPruned
    return 0.5

path = sys.argv[1]
storage = f"sqlite:///{{path}}?timeout=1" if path.endswith(".db") else JournalStorage(JournalFileBackend(path))
optuna.create_study(study_name="study", storage=storage).optimize(objective, 2)
"""


@contextmanager
def busy_thread():
    """Holds the GIL as a training loop would, which must not lengthen a reader's locks."""
    done = threading.Event()

    def spin():
        while not done.is_set():
            pass

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def follow_while_written(script, path):
    """The rows that the first run's follower handed over, and a sweep's follower that began before the store did."""
    require_loopback_only()
    sweep, rows = rt.follow_sweep(path.parent, last=None), []
    environment = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, path], cwd=path.parent, env=environment, **pipes) as writer:
        follower = rt.follow(path / writer.stdout.readline().strip())
        assert rt.status(path.parent)["status"].to_list() == ["running"]
        print(file=writer.stdin, flush=True)
        with busy_thread():
            while writer.poll() is None:
                rows += follower.poll().to_dicts()
                sweep.update()
                time.sleep(0.005)
    assert writer.returncode == 0
    sweep.update()
    assert sweep.frame().equals(rt.read_sweep(path.parent, last=None))
    assert rt.status(path.parent)["status"].to_list() == ["finished"] * 2
    return rows + follower.poll().to_dicts(), sweep.frame()


def test_mlflow(tmp_path):
    rows, history = follow_while_written(MLFLOW, tmp_path / "mlflow.db")
    assert [(row["step"], row["loss"], row["big"]) for row in rows] == [
        (step, 1 / (step + 1), float("inf")) for step in range(STEPS)
    ]
    runs = history.group_by("run_name", "config/lr", "config/layers").len().sort("run_name")
    assert runs.rows() == [("run0", 0.0, [64, 64], STEPS), ("run1", 0.1, [64, 64], STEPS)]


@pytest.mark.parametrize("file", ["optuna.db", "journal.log"])
def test_optuna(file, tmp_path):
    rows, history = follow_while_written(OPTUNA, tmp_path / file)
    # The last row comes a second time if it was handed over before it gained the trial's value.
    if len(rows) > STEPS:
        assert rows.pop(-2).get("value") is None
    assert [(row["step"], row["intermediate_value"]) for row in rows] == [(n, 1 / (n + 1)) for n in range(STEPS)]
    assert (rows[-1]["value"], history.height) == (0.5, 2 * STEPS)
    assert rt.rank(tmp_path, "intermediate_value", mode="min")["score"].to_list() == [1 / STEPS, None]
