"""Followers of runs that are made of several files, or lie in a database: they hand over only what is new."""

import json
import pickle

import pytest

import runtail as rt
from archives import Journal, Mlflow, Optuna, Trackio, writing
from event_records import FIRST, SECOND, attempt, restart, scalars
from live_logs import append
from reading import assert_has, assert_same, monitor, warns, write, write_tree


def table(steps):
    return "step,loss\n" + "".join(f"{step},{step / 2}\n" for step in steps)


def test_a_file_that_is_being_saved_anew_is_waited_for(tmp_path):
    follower = rt.follow(write_tree(tmp_path, dict.fromkeys(["train.csv", "val.csv"], table(range(1000)))), 10)
    follower.poll()
    handed = []
    for name in ("train.csv", "val.csv"):
        for rows in (0, 400, 1001):
            (tmp_path / name).write_text(table(range(rows)))
            handed += follower.poll().rows()
    assert (handed, follower.rewrites) == ([(1000, 500.0, None), (1000, 500.0, 500.0)], 0)


def test_when_validation_first_appears_no_row_is_repeated_and_the_loss_keeps_its_name(tmp_path):
    follower = rt.follow(write_tree(tmp_path, {"train.csv": table(range(100))}), 2)
    follower.poll()
    write(tmp_path / "val.csv", "step,loss\n99,7\n", age=0)
    assert_has(follower.poll(), {"step": [99], "train/loss": [49.5], "val/loss": [7]})
    append(tmp_path / "train.csv", b"100,50.0\n")
    assert (follower.update(), follower.mean("loss"), follower.mean("val/loss"), follower.rewrites) == (1, 49.75, 7, 0)


def test_a_follower_goes_on_into_the_dated_log_of_a_resume(tmp_path):
    follower = rt.follow(write_tree(tmp_path, {"log_20260301_1200.csv": table(range(100))}), 3)
    follower.poll()
    write(tmp_path / "log_20260301_1300.csv", "step,loss\n90,7.5\n91,7.25\n", age=0)
    assert_has(follower.poll(), {"step": [90, 91]})
    assert_has(follower.frame(), {"loss": [44.5, 7.5, 7.25]})


@pytest.mark.parametrize("names", [("train.csv", "val.csv"), ("log_rank0.csv", "log_rank1.csv")])
def test_neither_a_tail_nor_an_update_reads_the_middle_of_a_file(names, tmp_path):
    damaged = table(range(20_000)).replace("\n10000,", "\ndamage\n10000,")
    follower = rt.follow(write_tree(tmp_path, dict.fromkeys(names, damaged)), 5, on_bad_lines="error")
    append(tmp_path / names[0], b"20000,0.5\n")
    assert follower.update() == 1
    assert_same(follower.frame(), rt.tail(tmp_path, 5, on_bad_lines="error"))


@pytest.mark.parametrize(
    ("kind", "points"), [(Mlflow, "metrics"), (Trackio, "metrics"), (Optuna, "trial_intermediate_values")]
)
def test_a_follower_of_a_database_asks_only_for_the_new_rows(kind, points, tmp_path):
    store = kind(tmp_path)
    store.add(0, [0.5] * 1000)
    follower = rt.follow(store.run(0), 3)
    follower.poll()
    # A follower that fetched the run again would take this for a rewrite.
    with writing(store.path) as database:
        database.execute(f"delete from {points} where step between 100 and 200")
    store.add(0, [0.25], 1000)
    assert (follower.poll()[kind.column].to_list(), follower.rewrites) == ([0.25], 0)
    assert_same(follower.frame(), rt.tail(store.run(0), 3))


def test_a_follower_of_a_journal_replays_only_the_new_lines(tmp_path):
    store = Journal(tmp_path)
    store.add(0, [0.5] * 2000)
    follower, sweep = rt.follow(store.run(0), 3), rt.follow_sweep(store.path)
    follower.poll()
    # A follower that replayed the journal again would warn of this line.
    line = json.dumps({"op_code": 7, "worker_id": "w", "trial_id": 0, "step": 2000, "intermediate_value": 0.25})
    store.path.write_bytes(store.path.read_bytes().replace(b'"step":500,', b'"stop":500,') + line[:40].encode())
    assert (follower.update(), sweep.update()) == (0, 0)
    append(store.path, f"{line[40:]}\n".encode())
    assert (follower.poll().rows(), follower.rewrites, sweep.update()) == ([(2000, 0.25)], 0, 1)


@pytest.mark.parametrize("kind", [Optuna, Journal])
def test_a_follower_of_a_trial_gets_a_late_report_and_the_outcome_also_after_pickling(kind, tmp_path):
    store = kind(tmp_path)
    store.add(0, [0.5, 0.25], 5)
    follower = rt.follow(store.run(0), 2)
    follower.poll()
    store.add(0, [0.75], 1)
    stored = pickle.dumps(follower)
    assert follower.poll().rows() == [(1, 0.75)]
    if kind is Journal:
        store.log(6, trial_id=0, state=1, values=[7.0])
    else:
        with writing(store.path) as database:
            database.execute("insert into trial_values values (null, 1, 0, 7.0, 'FINITE')")
            database.execute("update trials set state = 'COMPLETE'")
    assert follower.poll().rows() == [(6, 0.25, 7.0)]
    assert pickle.loads(stored).poll().rows() == [(1, 0.75, None), (6, 0.25, 7.0)]
    assert pickle.loads(pickle.dumps(follower)).poll().is_empty()
    assert_same(follower.frame(), rt.tail(store.run(0), 2))


def test_an_mlflow_run_that_is_followed_before_its_first_metric_loses_nothing(tmp_path):
    meta = "experiment_id: '0'\nrun_id: abc\n"
    write_tree(tmp_path, {"meta.yaml": meta + "run_name: ''\n", "params/lr": "0.1"})
    follower = rt.follow(tmp_path, 5)
    assert follower.poll().is_empty()
    write(tmp_path / "meta.yaml", "run_name: named\n" + meta, age=0)
    assert follower.poll().is_empty()
    write(tmp_path / "metrics/loss", "1700000000000 0.5 0\n" * 4, age=0)
    assert (follower.poll()["loss"].to_list(), follower.rewrites) == ([0.5] * 4, 0)


def test_a_window_that_reaches_back_once_a_file_has_gone_still_leaves_out_what_was_replaced(tmp_path):
    write_tree(tmp_path, {FIRST: attempt(100, range(4)) + restart(1, 200) + attempt(200, [1]), SECOND: b""})
    follower = rt.follow(tmp_path, 3)
    for step in range(2, 9):
        append(tmp_path / SECOND, scalars(step, {"loss": 0.5}, 200.0 + step))
        follower.update()
    (tmp_path / SECOND).unlink()
    with warns("removed"):
        follower.update()
    assert follower.frame()["loss"].to_list() == [100, 201]


def test_monitors_that_are_written_over_hand_over_each_new_episode_once(tmp_path):
    def train(start, *rewards):
        episodes = [(reward, 1, second) for second, reward in enumerate(rewards, 1)]
        write_tree(tmp_path, {f"{n}.monitor.csv": monitor(*episodes, t_start=start + n / 4) for n in range(2)})

    train(1000, 1, 2, 3)
    follower = rt.follow(tmp_path, 100)
    follower.poll()
    train(2000, 7, 8, 9)
    with warns("replaced"):
        assert follower.poll()["r"].to_list() == [7, 7, 8, 8, 9, 9]
