"""A run of Weights & Biases, beside W&B's own readers."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

import runtail as rt
import workloads
from answers import check
from suite import Suite
from timing import SelfTimed, compare

suite = Suite()

HERE = Path(__file__).parent
ROWS, LAST = 100_000, 100
WITH_DATA_STORE = "0.22.3"


def job(name: str, path: Path, rows: int, packages: Path | None = None) -> bytes:
    """Runs one of `wandb_jobs`, with any `packages` before the installed ones."""
    command = [sys.executable, HERE / "wandb_jobs.py", name, path, str(rows)]
    return subprocess.check_output(command, env=os.environ | ({"PYTHONPATH": str(packages)} if packages else {}))


class Rival(SelfTimed):
    """A reader in another process, whose answer is checked each time. Starting that process is not counted."""

    def __init__(self, read: Callable[[], bytes], expected: pl.DataFrame) -> None:
        self._read, self._expected = read, expected

    def seconds_per_call(self, calls: int) -> float:
        answers = [json.loads(self._read()) for _ in range(calls)]
        check(self._expected, pl.DataFrame(answers[0][1], infer_schema_length=None))
        return sum(seconds for seconds, _ in answers) / calls


def run_file(data: Path) -> Path:
    def write(folder: Path) -> None:
        job("write", folder, ROWS)
        workloads.finish(folder / "wandb" / "latest-run")

    return workloads.kept(data, "wandb", write) / "wandb" / "latest-run" / "run-bench.wandb"


def fetch(data: Path) -> Path:
    """The folder from which a W&B that still has a Python reader can be imported."""

    def install(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
        subprocess.run([*pip, f"wandb=={WITH_DATA_STORE}"], check=True)

    return workloads.kept(data, f"wandb-{WITH_DATA_STORE}-package", install)


@suite.add(f"read(W&B), {ROWS:,} rows of 5 metrics")
def whole(title: str, data: Path) -> None:
    path = run_file(data)
    theirs = Rival(partial(job, "data_store", path, ROWS, fetch(data)), rt.read(path))
    title += f", {path.stat().st_size / 1e6:.0f} MB"
    compare(title, partial(rt.read, path), {f"DataStore of W&B {WITH_DATA_STORE}": theirs}, rounds=3)


@suite.add(f"tail(W&B, {LAST}), {ROWS:,} rows of 5 metrics")
def last(title: str, data: Path) -> None:
    path = run_file(data)
    theirs = Rival(partial(job, "leet", path, LAST), rt.tail(path, LAST))
    compare(title, partial(rt.tail, path, LAST), {"wandb leet history": theirs}, rounds=3)
