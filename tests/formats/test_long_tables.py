"""Tables with a step, a name and a value in each row."""

import random

import polars as pl
import pytest

import runtail as rt
from live_logs import append
from reading import assert_has, assert_is, json_lines, warns, write

POINTS = [(1, "loss", 0.9), (1, "accuracy", 0.5), (2, "loss", 0.7), (3, "accuracy", 0.75), (3, "loss", 0.25)]
WIDE = {"step": [1, 2, 3], "loss": [0.9, 0.7, 0.25], "accuracy": [0.5, None, 0.75]}
names = pytest.mark.parametrize("name", ["scalars.csv", "metrics.jsonl"])


def lines(name, points):
    if name.endswith(".csv"):
        return ["step,tag,value\n", *(f"{step},{tag},{value}\n" for step, tag, value in points)]
    return [json_lines({"step": step, "tag": tag, "value": value}) for step, tag, value in points]


def logged(frame):
    return [{name: value for name, value in row.items() if value is not None} for row in frame.to_dicts()]


@names
def test_each_name_is_a_column(name, tmp_path):
    path = write(tmp_path / name, "".join(lines(name, POINTS)))
    assert_is(rt.read(tmp_path), WIDE)
    assert_is(rt.read(path, columns="accuracy", having="accuracy"), {"accuracy": [0.5, 0.75]})
    assert_has(rt.read_sweep(tmp_path), {"loss": [0.25], "accuracy": [0.75]})
    assert rt.read(path, format=path.suffix[1:]).rows() == POINTS


def test_other_columns_keep_rows_apart_but_times_do_not(tmp_path):
    text = "time,epoch,split,metric,value\n10,1,train,loss,2\n11,1,train,epoch,1\n12,1,val,loss,tensor(3.5)\n"
    expected = {"time": [11, 12], "epoch": [1, 1], "split": ["train", "val"], "loss": [2.0, 3.5]}
    assert_is(rt.read(write(tmp_path / "log.csv", text)), expected | {"metric/epoch": [1, None]})


def test_a_line_that_is_no_point_stands_as_it_is(tmp_path):
    text = json_lines({"step": 1, "name": "loss", "value": 2}, {"step": 1, "name": "saved"})
    assert_is(
        rt.read(write(tmp_path / "log.jsonl", text)), {"step": [1, 1], "loss": [2, None], "name": [None, "saved"]}
    )


@pytest.mark.parametrize("header", ["step,name,value,loss", "id,name,value,size", "step,name,tag,value"])
def test_other_tables_are_left_alone(header, tmp_path):
    assert rt.read(write(tmp_path / "log.csv", f"{header}\n1,a,2,3\n")).columns == header.split(",")


def test_a_bad_line_costs_only_itself_and_a_resume_replaces_points(tmp_path):
    dead = lines("a.csv", [*POINTS[:3], (3, "loss", 9), (4, "loss", 9)])
    path = write(tmp_path / "a.csv", "".join([*dead[:2], "Traceback\n", *dead[2:], *lines("a.csv", POINTS[3:])]))
    with warns("line 3"):
        assert_is(rt.read(path), WIDE)


@names
@pytest.mark.parametrize("seed", range(5))
def test_a_follower_and_a_tail_hold_the_end_of_the_whole_read(name, seed, tmp_path):
    rng, path = random.Random(seed), tmp_path / name
    points = [(place // rng.choice([3, 4]), rng.choice("abc"), place + 0.5) for place in range(60)]
    follower = rt.follow(write(path, ""), 4)
    for line in lines(name, points):
        append(path, line.encode())
        follower.update()
        assert logged(follower.frame()) == logged(rt.tail(path, 4)) == logged(rt.read(path).tail(4))
    assert rt.read(path).select(pl.col("a", "b", "c").count()).sum_horizontal().item() == len(points)
    assert follower.rewrites == 0
