"""Trackers' databases of over a gigabyte: time follows the points, and memory the columns that are asked for."""

import json
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import memory
import runtail as rt
import workloads
from suite import Suite
from tenfold import BOUND
from timing import duration, medians

suite = Suite()

STORES = Path(__file__).parent.parent / "tests/data/trackers"
POINTS = 50_000
TABLE_ROWS, TABLE_BYTES = 60_000, 20_000


def emptied(original: Path, folder: Path, tables: list[str]) -> sqlite3.Connection:
    """A copy of a database that its tracker wrote, for its schema and its indexes."""
    database = sqlite3.connect(shutil.copyfile(original, folder / original.name))
    database.executescript("pragma synchronous = off; pragma cache_size = -500000")
    for table in tables:
        database.execute(f"delete from {table}")
    return database


def write_side_by_side(folder: Path, runs: int, metrics: int) -> None:
    """Each run logs a step in turn. With one metric, its points lie as far apart as they can."""
    tables, steps = ["runs", "metrics", "latest_metrics", "params", "tags"], POINTS // metrics
    with closing(emptied(STORES / "mlflow-sqlite/mlflow.db", folder, tables)) as database, database:
        run = "insert into runs (run_uuid, experiment_id, status, lifecycle_stage) values (?, 1, 'RUNNING', 'active')"
        database.executemany(run, [(f"{number:032x}",) for number in range(runs)])
        names = "key, value, timestamp, run_uuid, step, is_nan"
        database.execute(
            f"""with recursive steps(step) as (select 0 union all select step + 1 from steps limit {steps}),
            keys(number) as (select 0 union all select number + 1 from keys limit {metrics})
            insert into metrics ({names})
            select 'loss' || number, 0.5 + 1.0 / (step + 1), 1700000000000 + step, run_uuid, step, 0
            from steps cross join runs cross join keys"""
        )
        database.execute(f"insert into latest_metrics ({names}) select {names} from metrics where step = {steps - 1}")


def visit_points(folder: Path) -> None:
    """The floor of reading run by run: SQLite finds each point, and hands over none."""
    with closing(sqlite3.connect(f"file:{folder / 'mlflow.db'}?mode=ro", uri=True)) as database:
        for run in database.execute("select run_uuid from runs").fetchall():
            database.execute("select sum(value) from metrics where run_uuid = ?", run).fetchall()


@suite.add(f"MLflow's database: ten times the runs, of {POINTS:,} points each and logged side by side")
def mlflow_growth(title: str, data: Path) -> None:
    print(f"\n{title}")
    works = {"read_sweep": partial(rt.read_sweep, last=None, progress=False), "SQLite alone": visit_points}
    for metrics in (5, 1):
        folders = []
        for runs in (20, 200):
            write = partial(write_side_by_side, runs=runs, metrics=metrics)
            folders.append(workloads.kept(data, f"mlflow-side-by-side-{runs}x{metrics}", write))
            assert works["read_sweep"](folders[-1]).height == runs * POINTS // metrics
        for name, work in works.items():
            before, after = medians({folder.name: partial(work, folder) for folder in folders}, rounds=2).values()
            growth = f"{after / before:8.1f}x" + f"   over {BOUND}x" * (after > BOUND * before)
            print(f"  {metrics} a step: {name:<14}{duration(before):>10} ->{duration(after):>10}{growth}", flush=True)


def write_tables(folder: Path) -> None:
    """trackio keeps a logged table inside its row."""
    table = {"_type": "trackio.table", "_value": [{"text": "x" * (TABLE_BYTES // 10)}] * 10}
    metrics = json.dumps({"loss": 0.5, "completions": table}).encode()
    with closing(emptied(STORES / "trackio/vision.db", folder, ["metrics", "configs"])) as database, database:
        rows = ((f"2026-01-01T00:00:00.{step:06}+00:00", step, metrics) for step in range(TABLE_ROWS))
        names = "run_id, run_name, timestamp, step, metrics"
        database.executemany(f"insert into metrics ({names}) values ('run', 'run', ?, ?, ?)", rows)


@suite.add("trackio's database: the memory for one column of a run of 1.2 GB")
def trackio_memory(title: str, data: Path) -> None:
    folder = workloads.kept(data, "trackio-tables", write_tables)
    usage = memory.usage(partial(rt.read, folder / "vision.db/run", columns="loss"))
    assert usage.shape == (TABLE_ROWS, 1)
    print(f'\n{title}\n  read(columns="loss")   {usage}')
