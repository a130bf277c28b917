"""A tracker's points that are out of sequence, as when a value is logged without a step."""

import random

import pytest

import runtail as rt
from archives import Mlflow, writing
from reading import assert_has, assert_same, write_tree


def files(folder, points):
    texts = {"meta.yaml": "experiment_id: '0'\nrun_id: abc\n"}
    for time, (metric, step, value) in enumerate(points, 1_700_000_000_000):
        texts[f"metrics/{metric}"] = texts.get(f"metrics/{metric}", "") + f"{time} {value} {step}\n"
    return write_tree(folder, texts)


def database(folder, points):
    store = Mlflow(folder)
    with writing(store.path) as connection:
        for metric, step, value in points:
            store.insert(connection, 0, [(step, value)], metric)
    return store.run(0)


def both(steps):
    return [(metric, step, step + 0.5) for step in steps for metric in ("acc", "loss")]


@pytest.mark.parametrize("write", [files, database])
def test_a_value_without_a_step_leaves_the_other_rows_joined(write, tmp_path):
    run = write(tmp_path, [*both([1, 2]), ("loss", 0, 7.0), *both([3]), ("loss", 0, 8.0)])
    expected = {"step": [1, 2, 0, 3, 0], "acc": [1.5, 2.5, None, 3.5, None], "loss": [1.5, 2.5, 7.0, 3.5, 8.0]}
    assert_has(rt.read(run), expected)
    assert_has(rt.read(run, columns=list(expected)), expected)
    assert_has(rt.follow(run, columns=list(expected)).frame(), expected)


@pytest.mark.parametrize("write", [files, database])
def test_the_first_point_of_the_next_fold_is_joined_with_that_fold(write, tmp_path):
    run = write(tmp_path, [*both([0, 1, 2, 0]), ("loss", 1, 7.0)])
    assert_has(rt.read(run), {"step": [0, 1, 2, 0, 1], "acc": [0.5, 1.5, 2.5, 0.5, None]})


@pytest.mark.parametrize("write", [files, database])
@pytest.mark.parametrize("seed", range(10))
def test_tails_followers_and_sweeps_place_such_values_as_a_whole_read_does(write, seed, tmp_path):
    rng, points = random.Random(seed), both([1])
    for step in range(2, 20):
        points += [point for point in both([step]) if rng.random() < 0.7]
        points += [point for point in both([rng.randrange(2)]) if rng.random() < 0.3]
    run = write(tmp_path, points)
    for having in (None, "acc"):
        whole = rt.read(run, having=having)
        for n in range(1, 9):
            for end in (rt.tail(run, n, having=having), rt.follow(run, n, having=having).frame()):
                assert end["step", "wall_time"].rows() == whole["step", "wall_time"].tail(n).rows()
    latest = rt.read(run).fill_null(strategy="forward").tail(1)
    assert_same(rt.read_sweep(tmp_path)[latest.columns], latest)
