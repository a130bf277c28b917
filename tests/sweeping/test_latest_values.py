"""A sweep's row holds each column's latest value."""

import json
import random

import polars as pl
import pytest

import runtail as rt
from archives import WRITERS, Mlflow, writing
from event_records import FIRST, attempt
from live_logs import append
from reading import assert_has, assert_same, json_lines, write, write_tree

TRAINING = [{"step": step, "loss": 0.5} for step in range(1, 200)]
# In each, `val` was last logged as 0.75, some rows before the end.
RUNS = {
    "a sparse table": {"metrics.csv": "step,loss,val\n9,,0.9\n9,1.0,\n19,,0.75\n19,0.5,\n"},
    "JSON lines that end in a summary": {"metrics.jsonl": json_lines({"val": 0.75}, *TRAINING, {"runtime": 12.5})},
    "a document": {"trainer_state.json": json.dumps({"log_history": [{"val": 0.75}, *TRAINING]}, indent=2)},
    "event files": {FIRST: attempt(0.75, [0], "val") + attempt(-198.5, range(200))},
    "ranks": {"log_rank0.csv": "step,loss,val\n1,1,0.75\n2,1,\n", "log_rank1.csv": "step,loss,val\n1,1,\n2,0.5,\n"},
    "ranks, of which the first logged last": {
        "log_rank0.csv": "step,loss,val\n1,1,\n2,1,0.75\n3,1,\n",
        "log_rank1.csv": "step,loss,val\n1,1,0.9\n2,1,\n3,0.5,\n",
    },
    "a file for each metric": {
        "meta.yaml": "experiment_id: '0'\nrun_id: abc\n",
        "metrics/val": "1000 0.9 0\n2000 0.75 1\n",
        "metrics/loss": "".join(f"3000 0.5 {step}\n" for step in range(200)),
    },
}


@pytest.mark.parametrize("files", RUNS.values(), ids=RUNS)
def test_every_column_has_its_latest_value(files, tmp_path):
    write_tree(tmp_path / "run", files)
    assert_has(rt.read_sweep(tmp_path), {"loss": [0.5], "val": [0.75]})
    assert_same(rt.follow_sweep(tmp_path).frame(), rt.read_sweep(tmp_path))
    assert rt.read_sweep(tmp_path, last=1).row(0, named=True).get("val") is None


def test_a_steady_log_is_searched_once_another_run_shows_more(tmp_path):
    write(tmp_path / "a" / "metrics.jsonl", json_lines({"step": 0, "val": 0.75}, *TRAINING))
    other = write(tmp_path / "b" / "metrics.jsonl", json_lines(*TRAINING))
    sweep = rt.follow_sweep(tmp_path)
    assert "val" not in sweep.frame().columns
    append(other, json_lines({"step": 200, "val": 0.25}).encode())
    sweep.update()
    assert_has(sweep.frame(), {"val": [0.75, 0.25], "loss": [0.5, 0.5]})
    assert_same(sweep.frame(), rt.read_sweep(tmp_path))


def test_only_a_named_column_is_sought_beyond_the_last_mebibyte(tmp_path):
    write(tmp_path / "metrics.csv", "step,val,loss\n0,0.75,\n" + "".join(f"{n},,0.5\n" for n in range(1, 400_000)))
    assert_has(rt.read_sweep(tmp_path), {"step": [399_999], "val": [None]})
    assert_has(rt.read_sweep(tmp_path, columns=["step", "val"]), {"step": [399_999], "val": [0.75]})


def test_an_earlier_attempt_does_not_stand_in_for_a_value_beyond_the_last_mebibyte(tmp_path):
    later = "step,val,loss\n3,0.75,\n" + "".join(f"{n},,0.5\n" for n in range(4, 400_000))
    write_tree(tmp_path, {"log_20260301.csv": "step,val,loss\n1,0.9,1\n2,0.8,1\n", "log_20260302.csv": later})
    assert_has(rt.read_sweep(tmp_path), {"val": [None]})
    assert_has(rt.read_sweep(tmp_path, columns="val"), {"val": [0.75]})


def test_having_gives_a_literal_row(tmp_path):
    write_tree(tmp_path, RUNS["a sparse table"])
    assert_has(rt.read_sweep(tmp_path, having="val"), {"step": [19], "loss": [None], "val": [0.75]})


@pytest.mark.parametrize("kind", WRITERS)
def test_a_store_gives_its_last_point(kind, tmp_path):
    kind(tmp_path).add(0, [3.0, 2.0, 2.5])
    assert_has(rt.read_sweep(tmp_path), {"step": [2], kind.column: [2.5]})


def test_mlflows_latest_value_is_the_one_logged_last_and_not_that_of_the_highest_step(tmp_path):
    store = Mlflow(tmp_path)
    with writing(store.path) as database:
        store.insert(database, 0, [(100, 0.1), (60, 0.75)], "val")
        store.insert(database, 0, [(step, 0.5) for step in range(200)])
    assert_has(rt.read_sweep(tmp_path), {"step": [199], "loss": [0.5], "val": [0.75]})


@pytest.mark.parametrize("seed", range(10))
def test_the_row_is_the_last_value_of_each_column_of_the_history(seed, tmp_path):
    rng = random.Random(seed)
    for run in range(4):
        rows = [{name: rng.random() for name in "abcd" if rng.random() < 0.3} for _ in range(rng.randrange(1, 60))]
        rows = [{"step": step, **row} for step, row in enumerate(rows)]
        pl.DataFrame(rows, infer_schema_length=None).write_csv(write(tmp_path / str(run) / "metrics.csv", ""))
    expected = rt.read_sweep(tmp_path, last=None).group_by("run", maintain_order=True).agg(pl.all().drop_nulls().last())
    assert_same(rt.read_sweep(tmp_path), expected)


def test_the_first_point_of_a_resume_in_mlflow_is_not_taken_for_the_last_row(tmp_path):
    store = Mlflow(tmp_path)
    with writing(store.path) as database:
        for metric in ("val", "loss"):
            store.insert(database, 0, [(step, 0.75) for step in range(50)], metric)
        database.execute("update metrics set timestamp = timestamp - 86400000")
        store.insert(database, 0, [(20, 0.5)])
    assert_has(rt.read_sweep(tmp_path), {"step": [rt.read(store.run(0))["step"][-1]], "loss": [0.5], "val": [0.75]})
