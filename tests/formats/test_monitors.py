"""Monitor files, merged across workers and across resumes."""

import os
import random

import polars as pl
import pytest

import runtail as rt
from plain_readers import merged_episodes
from reading import NAN, assert_has, assert_is, json_lines, monitor, refuses, warns, write, write_tree

START = 1_700_000_000


def write_sessions(folder, sessions, pause=100):
    """Plays a run that is resumed by appending, and returns its episodes' `r` in the order in which they ended.

    A session gives each worker's `t`s. A file's modification time is that of its last write, as on a real disk.
    """
    ended, began = [], START
    for session in sessions:
        for t, worker in sorted((t, worker) for worker, times in session.items() for t in times):
            ended.append((worker, t, began + t))
        began = max([began, *(when for *_, when in ended)]) + pause
    for worker in {worker for session in sessions for worker in session}:
        own = [(r, t, when) for r, (name, t, when) in enumerate(ended) if name == worker]
        path = write(folder / f"{worker}.monitor.csv", monitor(*((r, 1, t) for r, t, _ in own), t_start=START))
        os.utime(path, (own[-1][2] if own else START,) * 2)
    return list(range(len(ended)))


def assert_order(folder, rewards):
    assert rt.read(folder)["r"].to_list() == rewards
    for n in {*range(1, 12), len(rewards) // 2 + 1, len(rewards), len(rewards) + 1} - {0}:
        assert rt.tail(folder, n)["r"].to_list() == rewards[-n:], n


def test_r_l_and_t_have_fixed_types_and_extras_follow(tmp_path):
    path = write(tmp_path / "0.monitor.csv", monitor("1,2,3,True", "nan,5,6,False", header="r,l,t,is_success"))
    columns = {"r": [1.0, NAN], "l": [2, 5], "t": [3.0, 6.0], "is_success": [True, False]}
    assert_is(rt.read(path), columns)
    assert_is(rt.read(tmp_path), {**columns, "worker": ["0", "0"]})


def test_workers_may_log_different_extras(tmp_path):
    files = {
        "0.monitor.csv": monitor("1,1,1,a", header="r,l,t,x"),
        "1.monitor.csv": monitor("2,2,2,5", header="r,l,t,y"),
    }
    frame = rt.read(write_tree(tmp_path, files))
    assert_is(frame.drop("r", "l", "t"), {"x": ["a", None], "y": [None, 5], "worker": ["0", "1"]})


def test_a_monitors_own_worker_column_is_kept(tmp_path):
    path = write(tmp_path / "0.monitor.csv", monitor("1,1,1,7", header="r,l,t,worker"))
    assert_has(rt.read(path), {"worker": [7]})
    assert_has(rt.read(tmp_path), {"log/worker": [7], "worker": ["0"]})


@pytest.mark.parametrize("read", [rt.read, rt.tail, lambda folder: rt.follow(folder).frame()])
def test_a_json_monitors_own_worker_key_is_kept(read, tmp_path):
    path = write(tmp_path / "3.monitor.json", '{"t_start": 1}\n{"r": 1, "l": 1, "t": 1, "worker": 7}\n')
    assert_has(read(path), {"worker": [7]})
    assert_has(read(tmp_path), {"log/worker": [7], "worker": ["3"]})


def test_t_runs_from_the_earliest_start_even_of_a_worker_without_rows(tmp_path):
    files = {"0.monitor.csv": monitor((1, 1, 0.5), t_start=1010), "1.monitor.csv": monitor(t_start=1000)}
    assert_has(rt.read(write_tree(tmp_path, files)), {"t": [10.5]})
    assert_has(rt.read(tmp_path / "0.monitor.csv"), {"t": [0.5]})


def test_t_of_the_earliest_worker_is_exact(tmp_path):
    files = {f"{i}.monitor.csv": monitor((1, 1, 0.1), t_start=START + 0.123 + i) for i in range(2)}
    assert rt.read(write_tree(tmp_path, files))["t"][0] == 0.1


def test_ties_follow_natural_file_order(tmp_path):
    write_tree(tmp_path, {f"{worker}.monitor.csv": monitor((worker, 1, 5)) for worker in (10, 2, 1)})
    assert_order(tmp_path, [1, 2, 10])


def test_the_merge_does_not_need_t_among_the_columns(tmp_path):
    rewards = write_sessions(tmp_path, [{0: [1, 4], 1: [2, 3]}])
    assert_is(rt.tail(tmp_path, 3, columns=["worker", "r"]), {"worker": ["1", "1", "0"], "r": [1.0, 2.0, 3.0]})
    assert rt.read(tmp_path, schema_overrides={"t": pl.String})["r"].to_list() == rewards


def test_having_keeps_the_order_of_the_whole_merge(tmp_path):
    """Worker 0's restart shows only in rows that `having` leaves out."""
    files = {
        "0.monitor.csv": monitor("0,1,5,1", "2,1,50,", "3,1,2,", "4,1,10,1", header="r,l,t,won"),
        "1.monitor.csv": monitor("1,1,40,1", "5,1,20,1", header="r,l,t,won"),
    }
    write_tree(tmp_path, files)
    assert rt.read(tmp_path, having="won")["r"].to_list() == [0, 1, 4, 5]
    assert rt.tail(tmp_path, 2, having="won")["r"].to_list() == [4, 5]


def test_prefixes_that_differ_by_more_than_digits_merge_with_a_warning(tmp_path):
    write_tree(tmp_path, {"env0.monitor.csv": monitor((1, 1, 1)), "env10.monitor.csv": monitor((2, 1, 2))})
    assert_has(rt.read(tmp_path), {"worker": ["env0", "env10"]})
    write(tmp_path / "sac.monitor.csv", monitor((3, 1, 3)))
    with warns("sac", "log="):
        assert rt.tail(tmp_path).height == 3
    assert_has(rt.read(tmp_path, log="env*"), {"worker": ["env0", "env10"]})


@pytest.mark.parametrize(
    ("first", "second", "pause", "length", "are_apart"),
    [
        ("ppo", "sac", 600, 500, True),
        ("env0", "env1", 8, 3, False),
        ("seed0", "seed1", 100, 20, True),
        ("env0", "env1", 100, 500, False),
        ("0", "1", 100, 20, False),
        ("stage1", "stage2", 100, 20, False),
    ],
    ids=["one after another", "just begun", "seeds", "slow workers", "numbered workers", "stages"],
)
def test_monitors_of_several_trainings_are_a_run_each(tmp_path, first, second, pause, length, are_apart):
    names = [f"{first}.monitor.csv", f"{second}.monitor.csv"]
    write(tmp_path / names[0], monitor((1, 1, length), t_start=START))
    write(tmp_path / names[1], monitor((2, 1, 600), t_start=START + pause))
    expected = [(names[0], 1.0), (names[1], 2.0)] if are_apart else [(".", 2.0)]
    assert rt.read_sweep(tmp_path).select("run", "r").rows() == expected
    assert rt.follow_sweep(tmp_path).frame().select("run", "r").rows() == expected
    if are_apart:
        with refuses("2 runs", "log="):
            rt.read(tmp_path)
        assert rt.read(tmp_path, log=f"{second}*")["r"].to_list() == [2.0]


def test_a_follower_keeps_its_monitor_when_another_training_begins_beside_it(tmp_path):
    write(tmp_path / "ppo.monitor.csv", monitor((1, 1, 20), t_start=START))
    follower = rt.follow(tmp_path)
    assert follower.poll()["r"].to_list() == [1.0]
    write(tmp_path / "sac.monitor.csv", monitor((2, 1, 20), t_start=START + 100), age=0)
    with warns("2 runs"):
        assert follower.poll().is_empty()


def test_a_worker_without_headers_counts_from_the_earliest_start(tmp_path):
    files = {
        "0.monitor.csv": monitor((1, 1, 1), t_start=1000),
        "1.monitor.csv": monitor((3, 1, 1), t_start=1010),
        "2.monitor.csv": "2,1,5\r\n",
    }
    with warns("2.monitor.csv", "t_start"):
        assert_has(rt.read(write_tree(tmp_path, files)), {"r": [1.0, 2.0, 3.0], "t": [1.0, 5.0, 11.0]})


def test_legacy_json_monitors_merge_with_the_others(tmp_path):
    legacy = json_lines({"t_start": 1001.0, "env_id": "Toy-v0"}, {"r": 2, "l": 20, "t": 1}, {"t": 3, "l": 40, "r": 4})
    write_tree(tmp_path, {"0.monitor.csv": monitor((1, 10, 1), (3, 30, 3)), "1.monitor.json": legacy})
    assert_is(rt.read(tmp_path / "1.monitor.json"), {"r": [2.0, 4.0], "l": [20, 40], "t": [1.0, 3.0]})
    assert_has(rt.read(tmp_path), {"t": [1.0, 2.0, 3.0, 4.0], "worker": ["0", "1", "0", "1"]})
    assert_order(tmp_path, [1, 2, 3, 4])


def test_one_unreadable_worker_is_a_warning(tmp_path):
    write_tree(tmp_path, {"0.monitor.csv": monitor((1, 1, 1)), "1.monitor.csv": "Using cpu device\n"})
    with warns("1.monitor.csv"):
        assert_has(rt.tail(tmp_path), {"r": [1.0]})
    with refuses("1.monitor.csv"):
        rt.tail(tmp_path, on_bad_lines="error")


@pytest.mark.parametrize(
    "sessions",
    [
        [{0: [10, 30], 1: [20, 40]}, {0: [2, 6], 1: [4]}],
        [{0: [10, 30], 1: [20, 40]}, {0: [2, 50], 1: [4, 60]}],
        [{0: [10, 30], 1: [20]}, {0: [2, 25], 1: [4, 15]}, {0: [3], 1: [1, 5]}],
        [{0: [10, 30], 1: [20, 40]}, {0: [2, 6], 1: []}],
        [{0: [10, 30], 1: [20, 40]}, {0: [], 1: [1 + t / 64 for t in range(3000)]}],
        [{0: [10, 30], 1: [20, 40], 2: [35], 3: [5, 45]}, {0: [2, 6], 1: [4]}],
        [{0: [10, 30], 1: []}, {0: [2, 6], 1: [4]}],
        [{0: [1, 500], 1: [2]}],
    ],
    ids=[
        "shorter than before",
        "longer than before",
        "twice",
        "an idle worker",
        "an idle worker, long after",
        "fewer workers",
        "a worker's first episode",
        "a slow worker and no resume",
    ],
)
def test_a_resume_comes_back_in_the_order_it_happened(sessions, tmp_path):
    assert_order(tmp_path, write_sessions(tmp_path, sessions))


@pytest.mark.parametrize(
    ("before", "after", "rewards"),
    [(5, 3.5, [1, 3, 2]), (5, 4, [3, 1, 2]), (100, 89, [1, 3, 2]), (100, 91, [3, 1, 2])],
)
def test_a_restart_is_a_fall_of_more_than_a_second_and_a_tenth(before, after, rewards, tmp_path):
    """Worker 1 ends just before worker 0's second row, so only a restart there puts worker 0's first row before it."""
    files = {"0.monitor.csv": monitor((1, 1, before), (2, 1, after)), "1.monitor.csv": monitor((3, 1, after - 0.25))}
    assert_order(write_tree(tmp_path, files), rewards)


def test_a_second_header_is_a_restart_whose_start_is_ignored(tmp_path):
    files = {
        "0.monitor.csv": monitor((1, 1, 5)) + monitor((4, 1, 7), t_start=9000),
        "1.monitor.csv": monitor((2, 1, 50)) + monitor((3, 1, 6), t_start=9000),
    }
    assert_order(write_tree(tmp_path, files), [1, 2, 3, 4])
    assert_has(rt.read(tmp_path), {"t": [5.0, 50.0, 6.0, 7.0]})


@pytest.mark.parametrize("seed", range(100))
def test_any_history_of_resumes_merges_as_the_rule_says(seed, tmp_path):
    rng = random.Random(seed)

    def times():
        return [rng.randrange(1, 400) / 4 for _ in range(rng.choice([0, 1, 3, 10, 400]))]

    sessions = [{worker: times() for worker in range(rng.randint(1, 5))} for _ in range(rng.randint(1, 4))]
    write_sessions(tmp_path, sessions, pause=rng.choice([1, 1000]))
    # Which of two files with one modification time is the newest is not defined.
    for rank, path in enumerate(sorted(tmp_path.iterdir())):
        os.utime(path, (path.stat().st_mtime + rank / 64,) * 2)
    assert_order(tmp_path, [episode["r"] for episode in merged_episodes(tmp_path)])


@pytest.mark.parametrize(("dtype", "times"), [(pl.String, ["1", "11.0"]), (pl.Int64, [1, 11])])
def test_a_pinned_time_still_runs_from_the_earliest_start(dtype, times, tmp_path):
    write_tree(tmp_path, {"0.monitor.csv": monitor((1, 1, 1)), "1.monitor.csv": monitor((2, 1, 1), t_start=1010)})
    assert_has(rt.read(tmp_path, schema_overrides={"t": dtype}), {"t": times})


@pytest.mark.parametrize("name", ["eval.monitor.csv", "eval_0.monitor.csv", "test1.monitor.csv", "evalmonitor.csv"])
def test_an_evaluation_monitor_is_another_log(tmp_path, name):
    write(tmp_path / name, monitor((500.0, 500, 2.5)))
    assert rt.read(tmp_path)["r"].to_list() == [500]
    write(tmp_path / "0.monitor.csv", monitor((10.0, 10, 1.0), (10.0, 10, 2.0)))
    write(tmp_path / "1.monitor.csv", monitor((10.0, 10, 1.5)))
    assert rt.read(tmp_path)["r"].to_list() == [10] * 3
    assert rt.follow(tmp_path).mean("r") == rt.summarize(tmp_path, "mean")["r"].item() == 10
    assert rt.read(tmp_path, log=name)["r"].to_list() == [500]
    assert rt.list_runs(tmp_path)["other_logs"].item().to_list() == [name]
    with warns("may not belong together"):
        assert rt.compat.load_results(tmp_path)["r"].tolist() == [10, 10, 10, 500]
