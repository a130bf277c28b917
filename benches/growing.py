"""Runs of several files, or in a database: a tail and a follower's update cost their rows, not the run's history."""

import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import runtail as rt
import workloads
from answers import check
from suite import Suite
from timing import SelfTimed, medians, print_row
from tracker_databases import mlflow_client

suite = Suite()
run = suite.run

RANKS, METRICS = 8, ["loss", "grad_norm", "lr", "tokens", "mfu"]
draw = random.Random(0).random

# Logs some steps of the run under a folder, and returns the run's path.
Writer = Callable[[Path, range], Path]


def append(path: Path, header: str, lines: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a") as file:
        file.writelines(lines if file.tell() else [header, *lines])


def ranks(folder: Path, steps: range) -> Path:
    for rank in range(RANKS):
        append(
            folder / f"log_rank{rank}.csv",
            "step,loss,time\n",
            [f"{step},{draw():.5f},{step % 900}\n" for step in steps],
        )
    return folder


def splits(folder: Path, steps: range) -> Path:
    append(folder / "train.csv", "step,loss,lr\n", [f"{step},{draw()},{draw() / 1e4}\n" for step in steps])
    append(
        folder / "val.csv", "step,loss,acc\n", [f"{step},{draw()},{draw()}\n" for step in steps if step % 1000 == 999]
    )
    return folder


def mlflow_files(folder: Path, steps: range) -> Path:
    append(folder / "meta.yaml", "experiment_id: '1'\nrun_id: abc\nstatus: 1\n", [])
    for metric in METRICS:
        append(
            folder / "metrics" / metric, "", [f"{1_700_000_000_000 + step * 400} {draw()} {step}\n" for step in steps]
        )
    return folder


def mlflow_database(folder: Path, steps: range) -> Path:
    if steps.start == 0:
        client = mlflow_client(folder)
        client.create_run(client.create_experiment("long", artifact_location=str(folder)))
    with closing(sqlite3.connect(folder / "mlflow.db")) as database, database:
        [(run_id,)] = database.execute("select run_uuid from runs")
        points = [
            (metric, draw(), 1_700_000_000_000 + step * 400, run_id, step) for step in steps for metric in METRICS
        ]
        for table, rows in [("metrics", points), ("latest_metrics", points[-len(METRICS) :])]:
            names = "key, value, timestamp, run_uuid, step, is_nan"
            database.executemany(f"insert or replace into {table} ({names}) values (?, ?, ?, ?, ?, 0)", rows)
    return folder / "mlflow.db" / "1" / run_id


class Growing(SelfTimed):
    """A run and its follower. What is timed is the update after each new step."""

    def __init__(self, write: Writer, folder: Path, steps: int) -> None:
        folder.mkdir()
        self._write, self._steps = partial(write, folder), steps
        self.path = self._write(range(steps))
        self.follower = rt.follow(self.path)

    def seconds_per_call(self, calls: int) -> float:
        seconds = []
        # Writing may take far longer than the update.
        for _ in range(min(calls, 20)):
            self._write(range(self._steps, self._steps + 1))
            self._steps += 1
            start = time.perf_counter()
            rows = self.follower.update()
            seconds.append(time.perf_counter() - start)
            assert rows > 0
        return sum(seconds) / len(seconds)


def race(write: Writer, steps: int, title: str, data: Path) -> None:
    with workloads.scratch(data, 500_000_000) as folder:
        long, short = Growing(write, folder / "long", steps), Growing(write, folder / "short", steps // 10)
        times = medians(
            {
                "read": partial(rt.read, long.path),
                "tail(100)": partial(rt.tail, long.path),
                "tail(100) of a tenth": partial(rt.tail, short.path),
                "update()": long,
                "update() of a tenth": short,
            }
        )
        expected = rt.read(long.path).tail(100)
        for rows in (rt.tail(long.path), long.follower.frame()):
            check(rows, expected.select(rows.columns))
    print(f"\n{title}")
    for cheap in ("tail(100)", "update()"):
        print_row(cheap, times[cheap], None)
        print_row("  read", times["read"], times[cheap])
        print_row("  at a tenth of the history", times[f"{cheap} of a tenth"], times[cheap])


suite.add(f"ranks: {RANKS} files of 200,000 steps")(partial(race, ranks, 200_000))
suite.add("splits: a million training steps, and a thousand validations")(partial(race, splits, 1_000_000))
suite.add(f"MLflow's files: {len(METRICS)} metrics of 300,000 steps")(partial(race, mlflow_files, 300_000))
suite.add(f"MLflow's database: {len(METRICS)} metrics of 200,000 steps")(partial(race, mlflow_database, 200_000))
