"""What is read of MLflow's database, Optuna's database and journal, and trackio's database."""

import json
import math
import random
import sys
import time

import numpy as np
import polars as pl
import pytest

import runtail as rt
from archives import FLOAT, STORES, Journal, Mlflow, Optuna, Trackio, expected_runs, writing
from reading import refuses, spelled, warns, whatever_it_warns, write


def series(frame, metric):
    points = frame.select("step", metric).drop_nulls(metric).rows() if metric in frame.columns else []
    return [(step, repr(float(value))) for step, value in points]


def cells(frame):
    return [{name: value for name, value in row.items() if value is not None} for row in frame.to_dicts()]


def logged(points):
    """The trackers' own readers give an infinity as a word, or as the largest float."""
    numbers = [(step, float(value)) for step, value in points]
    return [(step, repr(value * 2 if abs(value) == sys.float_info.max else value)) for step, value in numbers]


def test_mlflow_gives_what_its_own_reader_does():
    root, runs = STORES / "mlflow-sqlite", expected_runs("mlflow-sqlite")
    last, states = rt.read_sweep(root), dict(rt.status(root, stalled_after=math.inf).select("run", "status").rows())
    active = [run for run in runs if run["extra"]["lifecycle_stage"] == "active"]
    assert sorted(last.select("run_id", "run_name").rows()) == sorted((run["id"], run["name"]) for run in active)
    paths = {path.rpartition("/")[2]: path for path in rt.list_runs(root)["run"]}
    for run in runs:
        frame = rt.read(root / paths[run["id"]])
        assert set(frame.columns) - {"step", "wall_time"} == set(run["metrics"])
        for metric, points in run["metrics"].items():
            assert sorted(series(frame, metric)) == sorted(logged(points))
    words = {"FINISHED": "finished", "FAILED": "failed", "RUNNING": "running"}
    assert states == {paths[run["id"]]: words[run["status"]] for run in active}
    baseline = last.row(by_predicate=pl.col("run_name") == "baseline", named=True)
    typed = {"lr": 0.001, "batch_size": 32, "amp": True, "notes": None, "layers": [64, 64], "optimizer/name": "adam"}
    assert {name: baseline[f"config/{name}"] for name in typed} == typed
    reasons = dict(rt.list_runs(root).select("run", "passed_over").rows())
    [deleted] = [run for run in runs if run not in active]
    assert "deleted in MLflow" in reasons[paths[deleted["id"]]][0]


@pytest.mark.parametrize(
    "older",
    [
        [],
        ["drop index index_metrics_run_uuid_key_step"],
        [
            "drop index index_metrics_run_uuid_key_step",
            "drop index index_metrics_run_uuid",
            "drop table latest_metrics",
        ],
    ],
)
def test_mlflow_finds_the_end_of_steps_that_repeat_and_go_back(older, tmp_path):
    store, rng = Mlflow(tmp_path), random.Random(0)
    with writing(store.path) as database:
        for number in range(4):
            for metric, count in (("a", 40), ("b", 12), ("step", 2)):
                points = [(rng.randrange(-3, 1 + 8 * number), rng.random()) for _ in range(count)]
                store.insert(database, number, points, metric)
        for statement in older:
            database.execute(statement)
    summary = rt.summarize(tmp_path)
    for number in range(4):
        for having in (None, "b", "metric/step"):
            whole = rt.read(store.run(number), having=having)
            for n in (1, 2, 5, 13, 60):
                assert cells(rt.tail(store.run(number), n, having=having)) == cells(whole.tail(n))
        for column in rt.read(store.run(number)):
            assert summary[column.name][number] == column.drop_nulls()[-1]


def test_an_old_run_of_mlflow_is_named_by_its_tag_and_stalls_by_its_own_points(tmp_path):
    store = Mlflow(tmp_path)
    store.add(0, [0.5])
    with writing(store.path) as database:
        database.execute("update runs set name = ''")
        database.execute("insert into tags values ('mlflow.runName', 'tagged', 'run0')")
    assert rt.read_sweep(tmp_path)["run_name"].to_list() == ["tagged"]
    assert rt.status(tmp_path)["status"].to_list() == ["stalled"]


@pytest.mark.parametrize(("store", "file"), [("optuna-sqlite", "optuna.db"), ("optuna-journal", "journal.log")])
def test_optuna_gives_what_its_own_reader_does(store, file):
    root, runs = STORES / store, expected_runs(store)
    assert rt.list_runs(root).drop_nulls("format")["run"].to_list() == [f"{file}/{run['name']}" for run in runs]
    for run, evidence in zip(runs, rt.status(root)["evidence"], strict=True):
        assert evidence.startswith(f"Optuna says {run['status']}")
        frame, last = rt.read(root / file / run["name"]), rt.read_sweep(root / file / run["name"]).row(0, named=True)
        assert (last["run_id"], last["run_name"]) == (str(run["id"]), run["name"])
        assert series(frame, "intermediate_value") == logged(run["metrics"].get("intermediate", []))
        wanted = {f"config/{name}": value for name, value in run["params"].items()}
        if run["status"] == "COMPLETE":
            values = [float(value) for value in run["extra"]["values"]]
            wanted |= {"value": values[0]} if len(values) == 1 else {f"value_{n}": own for n, own in enumerate(values)}
            attributes = (
                pl.json_normalize(run["extra"]["user_attrs"], separator="/") if run["extra"]["user_attrs"] else []
            )
            wanted |= {f"user_attrs/{column.name}": column.to_list()[0] for column in attributes}
        others = ("run", "run_id", "run_name", "step", "intermediate_value")
        assert {name: repr(last[name]) for name in last if name not in others} == {
            k: repr(v) for k, v in wanted.items()
        }


@pytest.mark.parametrize("scope", ["last", "best", "mean", 2])
def test_a_pruned_trial_never_wins(scope, tmp_path):
    journal = Journal(tmp_path)
    for number, (state, value) in enumerate([(2, 0.1), (1, 0.5)]):
        journal.add(number, [value])
        journal.log(6, trial_id=number, state=state, values=[value])
    for metric in ("value", "intermediate_value"):
        ranked = rt.rank(tmp_path, metric, mode="min", scope=scope)
        assert ranked.select("config/lr", "score").rows() == [(0.1, 0.5), (0.0, None)]


def test_the_journal_refuses_what_optuna_does(tmp_path):
    journal, choice = Journal(tmp_path), json.dumps({"type": "categorical", "choices": [None, "b"]})
    journal.add(0, [0.5])
    journal.log(0, study_name="classifier", directions=[1])
    journal.log(4, study_id=1, datetime_start=None)
    journal.log(1, study_id=0)
    journal.log(0, study_name="classifier", directions=[1])
    added = {"params": {"lr": 0.5, "act": 1}, "distributions": {"lr": FLOAT, "act": choice}, "user_attrs": {"a": [1]}}
    journal.log(4, study_id=1, state=1, value=2.0, values=None, intermediate_values={"10": 1.0, "9": 3.0}, **added)
    journal.log(7, trial_id=1, step=11, intermediate_value=0.0)
    journal.log(4, study_id=1, datetime_start=None)
    journal.log(5, trial_id=2, param_name="lr", param_value_internal=1, distribution=choice)
    journal.log(6, trial_id=2, state=1, values=[-math.inf])
    journal.log(6, trial_id=2, state=3, values=None)
    columns = ["run_id", "config/lr", "config/act", "step", "value", "user_attrs/a"]
    assert rt.read_sweep(journal.path, last=None, columns=columns).rows() == [
        ("classifier/0", "1", 0.5, "b", 9, None, None),
        ("classifier/0", "1", 0.5, "b", 10, 2.0, [1]),
        ("classifier/1", "2", None, None, None, -math.inf, None),
    ]


def test_a_journal_that_is_cut_damaged_or_newer(tmp_path):
    journal = Journal(tmp_path)
    journal.add(0, [0.5])
    whole = journal.path.read_bytes()
    journal.add(0, [0.25], 1)
    longer = journal.path.read_bytes()
    for cut in range(len(whole), len(longer) - 2, 7):
        journal.path.write_bytes(longer[:cut])
        assert rt.read(journal.run(0)).height == 1
    journal.path.write_bytes(b"\xef\xbb\xbf" + (whole + b"Traceback\n" + longer[len(whole) :]).replace(b"\n", b"\r\n"))
    with warns("skipped 1 bad line", "Traceback"):
        assert rt.read(journal.run(0)).height == 2
    assert rt.read_sweep(tmp_path, last=None, on_bad_lines="skip").height == 2
    with refuses("Traceback"):
        rt.read_sweep(tmp_path, on_bad_lines="error")
    journal.log(11)
    with refuses("a version of Optuna", "code 11"):
        rt.read_sweep(tmp_path)


@pytest.mark.parametrize("name", ["journal.log", "trials.jsonl", "trials.log"])
def test_a_journal_is_json_lines_only_when_asked(name, tmp_path):
    journal = Journal(tmp_path, name)
    journal.add(0, [0.5, 0.4, 0.3])
    journal.add(1, [])
    assert rt.read_sweep(tmp_path)["run_name"].to_list() == ["classifier/0", "classifier/1"]
    assert rt.tail(journal.path, 1, format="jsonl")["op_code"].to_list() == [5]
    with refuses("2 runs of Optuna"):
        rt.tail(journal.path, 1)


@pytest.mark.parametrize("name", ["a/b", "..", "/root", "", "a\\b", "100%"])
def test_a_study_of_any_name_can_be_opened(name, tmp_path):
    store = Optuna(tmp_path)
    store.add(0, [0.5])
    with writing(store.path) as database:
        database.execute("update studies set study_name = ? where study_id = 1", (name,))
    [(run, run_name)] = rt.read_sweep(tmp_path).select("run", "run_name").rows()
    assert (run_name, rt.read(tmp_path / run).rows()) == (f"{name}/0", [(0, 0.5)])


def test_a_later_revision_of_optuna_is_read_with_a_warning(tmp_path):
    store = Optuna(tmp_path)
    store.add(0, [0.5])
    with writing(store.path) as database:
        database.execute("update alembic_version set version_num = 'v10.0.0.a'")
    with warns("a version of Optuna", "v10.0.0.a"):
        assert rt.read_sweep(tmp_path).height == 1


def test_a_trial_whose_heartbeat_has_stopped_is_stalled(tmp_path):
    store = Optuna(tmp_path)
    with writing(store.path) as database:
        for number, age in enumerate(["-1 hour", "-1 second"]):
            store.insert(database, number, [])
            database.execute("insert into trial_heartbeats values (null, ?, datetime('now', ?))", (number + 1, age))
    assert rt.status(tmp_path)["status"].to_list() == ["stalled", "running"]


def test_trackio_gives_what_its_own_reader_does():
    root = STORES / "trackio"
    with whatever_it_warns():
        last = rt.read_sweep(root).rows_by_key("run_id", named=True, unique=True)
    assert len(last) == len(expected_runs("trackio"))
    for run in expected_runs("trackio"):
        row, frame = last[run["id"]], rt.read(root / "vision.db" / run["id"])
        assert (row["run"], row["run_name"]) == (f"vision.db/{run['id']}", run["name"])
        assert {name[7:]: row[name] for name in row if name.startswith("config/") and row[name]} == run["params"]
        assert frame.columns[:2] == ["step", "wall_time"]
        for metric, points in run["metrics"].items():
            assert series(frame, metric) == logged(points)


def test_the_values_of_trackio(tmp_path):
    store = Trackio(tmp_path)
    store.add(0, [0.0] * 2)
    odd = {"NaN": "NaN", "list": ["-Infinity", 1], "note": 'not "NaN', "step": 7, "a": {"b": 1}}
    with writing(store.path) as database:
        database.execute("update metrics set metrics = iif(step, 'Traceback', ?)", (json.dumps(odd),))
    with warns("skipped 1 bad line"):
        frame = rt.read(store.run(0))
    assert frame.columns == ["step", "wall_time", "NaN", "list", "note", "metric/step", "a/b"]
    assert spelled(list(frame.row(0))) == spelled([0, 1767225600.0, math.nan, [-math.inf, 1.0], 'not "NaN', 7, 1])


def test_an_early_database_of_trackio_knows_its_runs_by_name(tmp_path):
    with writing(tmp_path / "project.db") as database:
        database.execute("create table metrics (id integer primary key, timestamp, run_name, step, metrics)")
        database.execute("""insert into metrics values (1, '2026-01-01T00:00:00', 'a run', 3, '{"loss": NaN}')""")
    assert rt.read_sweep(tmp_path).select("run", "run_name", "step").rows() == [("project.db/a run", "a run", 3)]
    assert rt.read(tmp_path / "project.db" / "a run")["loss"].is_nan().all()


@pytest.mark.parametrize(
    "file", ["optuna-2.3.0.db.gz", "optuna-2.10.1.db.gz", "optuna-3.1.1.db.gz", "optuna-3.1.1.log"]
)
def test_older_versions_of_optuna(file):
    """Each version wrote its store, and then listed its trials in the file beside it."""
    trials = json.loads((STORES / "older" / f"{file}.expected").read_text(encoding="utf-8"))
    history = rt.read_sweep(STORES / "older" / file, last=None).partition_by("run")
    for trial, last, rows in zip(trials, rt.read_sweep(STORES / "older" / file).to_dicts(), history, strict=True):
        assert series(rows, "intermediate_value") == logged(trial["reports"])
        assert {name: last[f"config/{name}"] for name in trial["params"]} == trial["params"]
        assert (last["run"], type(last["config/n"])) == (f"s/{trial['number']}", int)
        assert last["value"] == (trial["value"] if trial["state"] == "COMPLETE" else None)


@pytest.mark.parametrize("version", ["1.30.1", "2.17.2"])
def test_older_versions_of_mlflow(version):
    for last in (1, 2, 4):
        rows = rt.read_sweep(STORES / "older" / f"mlflow-{version}.db.gz", last=last)
        assert series(rows, "b") == logged(enumerate([math.nan, math.inf, 1e-30, -1]))[-last:]
        assert rows.select("run_name", "config/lr", "config/l", "a").row(-1) == ("named", 0.1, [1, 2], 1.0)


def test_an_odd_value_of_mlflow_costs_at_most_its_point(tmp_path):
    store = Mlflow(tmp_path)
    store.add(0, [0.5])
    steps = [0.1, np.int64(1), np.int32(2), "a,b", 3, 4.5]
    times = [1000, 2000.5, "noon", 4000, 5000, 6000.25]
    with writing(store.path) as database:
        store.insert(database, 1, [(index, index / 4) for index in range(6)])
        for index, row in enumerate(zip(steps, times, strict=True)):
            database.execute("update metrics set step = ?, timestamp = ? where rowid = ?", (*row, index + 2))
        database.execute("update metrics set value = 'high' where step = 3")
        database.execute("update latest_metrics set timestamp = 6000.25, step = 4.5 where run_uuid = 'run1'")
    with warns("skipped 2 bad lines", '"loss"'):
        assert rt.read(store.run(1)).rows() == [
            (0.1, 1.0, 0.0),
            (1, 2.0005, 0.25),
            (2, None, 0.5),
            (4.5, 6.00025, 1.25),
        ]
    assert rt.read_sweep(tmp_path)["loss"].to_list() == [0.5, 1.25]


def test_a_tail_of_mlflow_holds_whole_rows_among_fractional_steps(tmp_path):
    store = Mlflow(tmp_path)
    with writing(store.path) as database:
        store.insert(database, 0, [(0.5, 1.0), (1, 2.0), (1.5, 3.0), (2, 4.0)], "a")
        store.insert(database, 0, [(0.5, 5.0), (1.5, 6.0), (2, 7.0)], "b")
    for n in range(6):
        assert cells(rt.tail(store.run(0), n)) == cells(rt.read(store.run(0)).tail(n))


@pytest.mark.parametrize("steps", [[0.5, 1, 1.5], np.arange(3)])
def test_trackio_keeps_steps_of_any_type(steps, tmp_path):
    store = Trackio(tmp_path)
    with writing(store.path) as database:
        store.insert(database, 0, [(step, 0.5) for step in steps])
    assert rt.read(store.run(0))["step"].to_list() == list(steps)


def test_the_rows_of_trackio_go_by_their_times(tmp_path):
    store = Trackio(tmp_path)
    with writing(store.path) as database:
        store.insert(database, 0, [(step, step / 4) for step in [2, 3, 4, 0, 1]])
        database.execute("update metrics set timestamp = strftime('%Y-%m-%dT%H:%M:%S', 'now', (step - 4) || ' hours')")
    for n in range(1, 6):
        assert rt.tail(store.run(0), n)["step"].to_list() == [*range(5)][-n:]
    assert rt.read_sweep(tmp_path)["loss"].to_list() == [1.0]
    assert rt.status(tmp_path)["status"].to_list() == ["running"]


def test_a_resumed_run_of_mlflow_is_running_below_its_highest_step(tmp_path):
    store = Mlflow(tmp_path)
    store.add(0, [0.5] * 10)
    with writing(store.path) as database:
        database.execute("insert into metrics values ('loss', 0.25, ?, 'run0', 5, 0)", (time.time() * 1000,))
    assert rt.status(tmp_path)["status"].to_list() == ["running"]


@pytest.mark.parametrize("store", ["mlflow-sqlite", "mlflow-files"])
def test_the_tags_of_mlflow_are_columns(store):
    sweep = rt.read_sweep(STORES / store)
    assert sorted(name for name in sweep.columns if "tags/" in name) == ["tags/mlflow.parentRunId", "tags/team"]
    assert set(sweep["tags/mlflow.parentRunId"].drop_nulls()) < set(sweep["run_id"])
    tagged = sweep.drop_nulls("tags/team").select("run", "tags/team")
    assert tagged.rows() == rt.read_sweep(STORES / store, columns="tags/team").drop_nulls().rows() != []
    chosen = rt.read_sweep(STORES / store, where=pl.col("tags/team") == tagged["tags/team"][0])
    assert chosen["run"].to_list() == tagged["run"].to_list()


def test_a_metric_that_is_named_like_a_tag_is_sought_as_any_other(tmp_path):
    later = "".join(f'{{"step": {step}, "loss": 1}}\n' for step in range(1, 100))
    write(tmp_path / "early/metrics.jsonl", '{"step": 0, "tags": {"f1": 0.5}}\n' + later)
    write(tmp_path / "apart/metrics.csv", "step,loss\n1,2\n2,1\n")
    write(tmp_path / "apart/eval.csv", "step,tags/f1\n1,0.125\n2,0.25\n")
    assert rt.read_sweep(tmp_path, columns="tags/f1").rows() == [("apart", 0.25), ("early", 0.5)]
    assert rt.read(tmp_path / "apart", columns="tags/f1").rows() == [(0.125,), (0.25,)]


def test_text_is_a_number_only_as_python_prints_it(tmp_path):
    rng, store = random.Random(0), Mlflow(tmp_path)
    numbers = [0, -7, 0.0, 1e-05, 0.0001, 1e16, 1e15, -1.5e300, 2.0**-25, [0.1, 2.5]]
    numbers += [rng.random() * 10.0 ** rng.randrange(-30, 30) for _ in range(200)]
    texts = ["3.10", "1e5", "5481e27", "1e-5", "1E-05", "1.0e-05", "0.00001", "-0", "1.", "[0.10, 2]"]
    store.add(0, [0.5])
    with writing(store.path) as database:
        rows = [(f"p{index}", str(value)) for index, value in enumerate(numbers + texts)]
        database.executemany("insert into params values (?, ?, 'run0')", rows)
    row = rt.read_sweep(tmp_path).row(0, named=True)
    assert spelled(row[f"config/{name}"] for name, _ in rows) == spelled(numbers + texts)


@pytest.mark.parametrize("writer", [Optuna, Journal])
def test_a_trial_that_breaks_a_constraint_never_wins(writer, tmp_path):
    store = writer(tmp_path)
    attributes = [
        ("constraints", [-1.0, 0.5]),
        ("constraints:size", 2.0),
        ("constraints", [0.0]),
        ("constraints", None),
    ]
    for number, (key, value) in enumerate(attributes):
        store.add(number, [number / 4])
        if writer is Journal:
            store.log(9, trial_id=number, system_attr={key: value})
            store.log(6, trial_id=number, state=1, values=[number / 4])
            continue
        with writing(store.path) as database:
            attribute = (number + 1, key, json.dumps(value))
            database.execute("replace into trial_system_attributes values (null, ?, ?, ?)", attribute)
            database.execute("insert into trial_values values (null, ?, 0, ?, 'FINITE')", (number + 1, number / 4))
            database.execute("update trials set state = 'COMPLETE'")
    assert rt.rank(tmp_path, "value", mode="min")["score"].to_list() == [0.5, 0.75, None, None]
    constraints = rt.read_sweep(tmp_path).select("constraints/0", "constraints/1", "constraints/size")
    assert constraints.rows() == [(-1.0, 0.5, None), (None, None, 2.0), (0.0, None, None), (None, None, None)]
    states = rt.status(tmp_path)
    assert set(states["status"]) == {"finished"}
    assert 'breaks the constraint "size"' in states["evidence"][1]


def test_the_journal_compares_choices_by_value(tmp_path):
    journal = Journal(tmp_path)
    for number, choices in enumerate([[0, 0.5, math.nan], [0.0, 0.5, math.nan], [False, 0.5, math.nan], ["0", 0.5, 1]]):
        journal.add(number, [])
        distribution = json.dumps({"type": "categorical", "choices": choices})
        journal.log(5, trial_id=number, param_name="dropout", param_value_internal=1, distribution=distribution)
    assert rt.read_sweep(tmp_path)["config/dropout"].to_list() == [0.5, 0.5, 0.5, None]
