"""Copies of the real trackers' databases and journals, and writers that add runs to them as the trackers do."""

import json
import math
import shutil
import sqlite3
import sys
from contextlib import closing, contextmanager

from places import DATA

STORES = DATA / "trackers"
FLOAT = json.dumps({"name": "FloatDistribution", "attributes": {"low": 0, "high": 1, "log": False, "step": None}})


def expected_runs(store):
    return json.loads((STORES / store / "expected.json").read_text(encoding="utf-8"))["runs"]


@contextmanager
def writing(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("pragma synchronous = off")
        with database:
            yield database


class Database:
    """An empty store with the real schema. `add` logs to a run's `column`, one step after another from `first`."""

    def __init__(self, folder, name=None):
        self.path = folder / (name or self.file)
        shutil.copyfile(STORES / self.store / self.file, self.path)
        with writing(self.path) as database:
            for table in self.emptied:
                database.execute(f"delete from {table}")

    def run(self, number):
        return self.path / self.key.format(number)

    def add(self, number, values, first=0):
        with writing(self.path) as database:
            self.insert(database, number, list(enumerate(values, first)))


class Mlflow(Database):
    format, store, file, key, column = "mlflow", "mlflow-sqlite", "mlflow.db", "1/run{}", "loss"
    emptied = ("runs", "metrics", "latest_metrics", "params", "tags")

    def insert(self, database, number, points, metric="loss"):
        run = f"run{number}"
        columns = "run_uuid, name, experiment_id, status, lifecycle_stage"
        database.execute(f"insert or ignore into runs ({columns}) values (?, ?, 1, 'RUNNING', 'active')", (run, run))
        database.execute("insert or ignore into params values ('lr', ?, ?)", (str(number / 10), run))
        (time,) = database.execute("select 1700000000000 + ifnull(max(rowid), 0) from metrics").fetchone()
        rows = [
            (
                metric,
                0 if math.isnan(value) else max(-LARGEST, min(value, LARGEST)),
                time + at,
                run,
                step,
                value != value,
            )
            for at, (step, value) in enumerate(points)
        ]
        database.executemany("insert into metrics values (?, ?, ?, ?, ?, ?)", rows)
        latest = (
            "select key, value, timestamp, max(step), is_nan, run_uuid from metrics where run_uuid = ? group by key"
        )
        database.execute(f"replace into latest_metrics {latest}", (run,))


LARGEST = sys.float_info.max


class Optuna(Database):
    format, store, file, key, column = "optuna", "optuna-sqlite", "optuna.db", "classifier/{}", "intermediate_value"
    emptied = ("trials", "trial_params", "trial_values", "trial_intermediate_values", "trial_user_attributes")

    def insert(self, database, number, points):
        database.execute("insert or ignore into trials values (?, ?, 1, 'RUNNING', null, null)", (number + 1, number))
        parameter = (number + 1, number / 10, FLOAT)
        database.execute("insert or ignore into trial_params values (null, ?, 'lr', ?, ?)", parameter)
        kinds = {"nan": "NAN", "inf": "INF_POS", "-inf": "INF_NEG"}
        rows = [
            (number + 1, step, value if math.isfinite(value) else None, kinds.get(str(value), "FINITE"))
            for step, value in points
        ]
        database.executemany("insert into trial_intermediate_values values (null, ?, ?, ?, ?)", rows)


class Trackio(Database):
    format, store, file, key, column = "trackio", "trackio", "vision.db", "run{}", "loss"
    emptied = ("metrics", "configs")

    def insert(self, database, number, points):
        run, time = f"run{number}", "2026-01-01T00:00:00+00:00"
        config = json.dumps({"lr": number / 10, "_Username": None}).encode()
        database.execute("replace into configs values (null, ?, ?, ?, ?)", (run, run, config, time))
        spelled = [(step, value if math.isfinite(value) else json.dumps(value)) for step, value in points]
        rows = [(run, time, run, step, json.dumps({"loss": value}).encode()) for step, value in spelled]
        database.executemany("insert into metrics values (null, ?, ?, ?, ?, ?, null, null)", rows)


class Journal:
    """As a `Database`. Trials must be begun in the order of their numbers."""

    format, file, column = "optuna", "journal.log", "intermediate_value"

    def __init__(self, folder, name=None):
        self.path, self.trials = folder / (name or self.file), 0
        self.log(0, study_name="classifier", directions=[1])

    def log(self, code, **fields):
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps({"op_code": code, "worker_id": "w", **fields}, separators=(",", ":")), file=file)

    def run(self, number):
        return self.path / "classifier" / str(number)

    def add(self, number, values, first=0):
        if number == self.trials:
            self.trials += 1
            self.log(4, study_id=0, datetime_start="2026-01-01T00:00:00+00:00")
            self.log(5, trial_id=number, param_name="lr", param_value_internal=number / 10, distribution=FLOAT)
        for step, value in enumerate(values, first):
            self.log(7, trial_id=number, step=step, intermediate_value=value)


DATABASES = [Mlflow, Optuna, Trackio]
WRITERS = [*DATABASES, Journal]
