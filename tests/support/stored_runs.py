"""Runs whose followers are stored without their files. The pickles hold some of these bytes, so no writer may change.

Each writer makes its run hold the rows from 0 up to `count`, where row `n` has the loss `n / 2`.
"""

import gzip
import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import archives
from live_logs import grow, record, scalars


def files(contents):
    def write(folder, count):
        for name, text in contents(range(count)).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            grow(folder / name, text.encode() if isinstance(text, str) else text)
        return folder

    return write


def lines(line, rows):
    return "".join(line.format(n=n, loss=n / 2) + "\n" for n in rows)


def table(rows):
    return "step,loss\n" + lines("{n},{loss}", rows)


@files
def events(rows):
    points = (scalars(n, loss=n / 2) + scalars(n, lr=1.0) for n in rows)
    return {"events.out.tfevents.1000.host": record(file_version="brain.Event:2") + b"".join(points)}


@files
def mlflow_files(rows):
    points = lines("1700000000000 {loss} {n}", rows)
    return {"meta.yaml": "experiment_id: '0'\nrun_id: abc\n", "metrics/loss": points, "metrics/lr": points}


@files
def sacred(rows):
    series = {"steps": list(rows), "values": [n / 2 for n in rows]}
    return {
        "run.json": "{}",
        "config.json": "{}",
        "cout.txt": "",
        "metrics.json": json.dumps({"loss": series, "lr": series}),
    }


def archived(kind, folder, count):
    """Writes the store anew, by the same calls each time."""
    (folder / kind.file).unlink(missing_ok=True)
    store = kind(folder)
    for n in range(count):
        store.add(0, [n / 2], n)
    return store.run(0)


class StoredRun(NamedTuple):
    write: Callable
    column: str = "loss"
    options: tuple = ()


#: How many rows each run had when its follower was pickled.
THEN = 6
RUNS = {
    "by_step": StoredRun(events, options=(("order", "step"),)),
    "as_written": StoredRun(events, options=(("order", "written"),)),
    "splits": StoredRun(files(lambda rows: {"train.csv": table(rows), "val.csv": table(rows[::2])}), "train/loss"),
    "dated": StoredRun(
        files(lambda rows: {"20240102_0900.csv": table(rows[:4]), "20240103_0900.csv": table(rows[4:])})
    ),
    "document": StoredRun(
        files(lambda rows: {"history.json": json.dumps({"epoch": list(rows), "loss": [n / 2 for n in rows]})})
    ),
    "compressed": StoredRun(files(lambda rows: {"metrics.csv.gz": gzip.compress(table(rows).encode(), mtime=0)})),
    "mlflow_files": StoredRun(mlflow_files),
    "mlflow_column": StoredRun(mlflow_files, options=(("columns", "loss"), ("having", "loss"))),
    "sacred": StoredRun(sacred),
    **{kind.__name__.lower(): StoredRun(partial(archived, kind), kind.column) for kind in archives.WRITERS},
}
