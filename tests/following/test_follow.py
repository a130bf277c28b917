"""A follower's window and cursor, with every change to the log scripted."""

import gzip
import json
import math
import os
import pickle
import random
import shutil
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from live_logs import (
    APPENDED,
    FORMATS,
    append,
    grow,
    half_overwritten,
    json_lines,
    monitor,
    numbers,
    record,
    scalars,
    table,
)
from places import CASES, LOGS
from reading import warns
from runtail._core import Clock

every_format = pytest.mark.parametrize("log", FORMATS, ids=str)
appended_formats = pytest.mark.parametrize("log", APPENDED, ids=str)


@pytest.fixture
def path(tmp_path, log):
    return tmp_path / log.file_name


@pytest.fixture
def metrics(tmp_path):
    return tmp_path / "metrics.jsonl"


def log_values(path, *values):
    append(path, "".join(json.dumps({"x": value}) + "\n" for value in values).encode())


def backdate(*paths):
    for path in paths:
        os.utime(path, (time.time() - 3600,) * 2)


@every_format
def test_the_first_poll_includes_the_window(log, path):
    grow(path, log.content(range(10)))
    follower = rt.follow(path, 3)
    assert numbers(follower.frame()) == [7, 8, 9]
    grow(path, log.content(range(12)))
    assert numbers(follower.poll()) == [7, 8, 9, 10, 11]
    assert numbers(follower.poll()) == []
    assert numbers(follower.frame()) == [9, 10, 11]


@every_format
def test_update_and_poll_share_one_cursor(log, path):
    grow(path, log.content(range(5)))
    follower = rt.follow(path, 3)
    assert follower.update() == 0
    grow(path, log.content(range(7)))
    assert follower.update() == 2
    grow(path, log.content(range(20)))
    assert numbers(follower.poll()) == list(range(7, 20))
    assert (follower.update(), follower.rewrites) == (0, 0)


@every_format
@pytest.mark.parametrize("window", [0, 1, 7])
@pytest.mark.parametrize("by_folder", [False, True])
def test_the_window_is_the_tail(log, path, window, by_folder):
    rng, written = random.Random(window), 3
    grow(path, log.content(range(written)))
    followed = path.parent if by_folder else path
    follower = rt.follow(followed, window)
    for _ in range(20):
        written += (new := rng.choice([0, 1, 1, 2, 30]))
        grow(path, log.content(range(written)))
        assert follower.update() == new
        assert_frame_equal(follower.frame(), rt.tail(followed, window))


@appended_formats
def test_a_log_written_byte_by_byte(log, path):
    follower, seen = rt.follow(path), []
    ends = [len(log.content(range(count))) for count in range(1, 4)]
    for size, byte in enumerate(log.content(range(3)), 1):
        append(path, bytes([byte]))
        seen += numbers(follower.poll())
        assert seen == numbers(follower.frame()) == [row for row, end in enumerate(ends) if end <= size]
    assert follower.rewrites == 0


@appended_formats
def test_a_follower_may_start_in_the_middle_of_a_row(log, path):
    whole = log.content(range(4))
    for size in range(len(log.content(range(3))), len(whole)):
        path.write_bytes(whole[:size])
        follower = rt.follow(path, 2)
        assert numbers(follower.poll()) == [1, 2]
        grow(path, whole)
        assert (numbers(follower.poll()), follower.rewrites) == ([3], 0)


def test_a_quoted_cell_that_spans_lines_arrives_whole(tmp_path):
    path, seen = tmp_path / "progress.csv", []
    follower = rt.follow(path)
    for byte in b'step,note\n1,"a,b\n4,c"\n2,d\n':
        append(path, bytes([byte]))
        seen += follower.poll().rows()
    assert seen == [(1, "a,b\n4,c"), (2, "d")]


def test_a_compressed_log_that_gains_a_member(tmp_path):
    path = tmp_path / "metrics.jsonl.gz"
    append(path, gzip.compress(json_lines(range(5))))
    follower = rt.follow(path, 2)
    append(path, gzip.compress(json_lines([5])))
    assert (numbers(follower.poll()), follower.rewrites) == ([3, 4, 5], 0)


@every_format
@pytest.mark.parametrize("by_folder", [False, True])
def test_a_path_that_appears_later_is_handed_over_from_its_start(tmp_path, log, by_folder):
    path = tmp_path / "not" / "yet" / log.file_name
    follower = rt.follow(path.parent if by_folder else path, 2)
    assert (follower.update(), follower.frame().height) == (0, 0)
    assert math.isnan(follower.mean("r"))
    path.parent.mkdir(parents=True)
    assert follower.update() == 0
    grow(path, log.content(range(5)))
    assert numbers(follower.poll()) == [0, 1, 2, 3, 4]
    assert (numbers(follower.frame()), follower.rewrites) == ([3, 4], 0)


def test_a_worker_that_appears_later_is_merged_in(tmp_path):
    grow(tmp_path / "0.monitor.csv", monitor([1, 3, 5]))
    backdate(tmp_path / "0.monitor.csv", tmp_path)
    follower = rt.follow(tmp_path, 3)
    assert follower.update() == 0
    grow(tmp_path / "1.monitor.csv", monitor([0, 2, 4, 6], t_start=999.5))
    assert numbers(follower.poll()) == [0, 2, 4, 6]
    assert follower.rewrites == 0
    assert_frame_equal(follower.frame(), rt.tail(tmp_path, 3))


def test_workers_that_log_out_of_step_and_resume(tmp_path):
    rng, clocks = random.Random(0), [10.0] * 4
    paths = [tmp_path / f"{worker}.monitor.csv" for worker in range(4)]
    for worker, path in enumerate(paths):
        grow(path, monitor([], t_start=1000 + worker / 4))
    follower = rt.follow(tmp_path, 9)
    for turn in range(120):
        workers = rng.choices(range(4), k=rng.randint(0, 3))
        if turn in (40, 80):
            clocks, workers = [0.0] * 4, range(4)
        rows = [100 * turn + place for place in range(len(workers))]
        for worker, row in zip(workers, rows, strict=True):
            clocks[worker] += rng.randint(1, 3)
            append(paths[worker], f"{row / 2},{row},{clocks[worker]}\r\n".encode())
        assert sorted(numbers(follower.poll())) == rows
        assert_frame_equal(follower.frame(), rt.tail(tmp_path, 9))
    assert follower.rewrites == 0


def test_a_resumed_run_keeps_its_order():
    assert rt.follow(LOGS / "sb3-resumed", 100).mean("r") == pytest.approx(117.9, abs=0.05)
    assert rt.follow(LOGS / "sb3-resumed", 20).mean("r") == pytest.approx(265.1, abs=0.051)


@every_format
def test_a_recopy_hands_over_only_the_new_rows(log, path):
    grow(path, log.content(range(9)))
    follower = rt.follow(path, 3)
    follower.update()
    copy = log.content(range(11))
    for size in (0, 5, len(copy) // 2):
        path.write_bytes(copy[:size])
        assert (follower.update(), numbers(follower.frame())) == (0, [6, 7, 8])
    path.write_bytes(copy)
    assert (numbers(follower.poll()), follower.rewrites) == ([9, 10], 0)


@every_format
def test_a_log_that_stays_short_is_reloaded(log, path):
    grow(path, log.content(range(9)))
    follower = rt.follow(path, 3, _clock=(clock := Clock()))
    follower.update()
    path.write_bytes(log.content(range(5)))
    with warns(path, "replaced"):
        early = numbers(follower.poll())
        clock.advance(2)
        assert (early + numbers(follower.poll()), follower.rewrites) == ([0, 1, 2, 3, 4], 1)


@every_format
@pytest.mark.parametrize("extra_rows", [0, 5])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_restart_is_noticed_by_content(log, path, extra_rows, in_place):
    grow(path, log.content(range(200, 210)))
    before = path.stat()
    follower = rt.follow(path, 3)
    follower.update()
    if not in_place:
        path.unlink()
    path.write_bytes(log.content(range(300, 310 + extra_rows)))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert extra_rows or path.stat().st_size == before.st_size
    with warns(path, "replaced"):
        assert numbers(follower.poll()) == list(range(300, 310 + extra_rows))
    assert (follower.update(), follower.rewrites) == (0, 1)


@every_format
def test_an_idle_log_that_wakes_up(log, path):
    grow(path, log.content(range(200, 205)))
    backdate(path)
    follower = rt.follow(path, 2)
    assert follower.update() == follower.update() == 0
    path.write_bytes(log.content(range(300, 305)))
    with warns(path, "replaced"):
        assert (follower.update(), numbers(follower.frame())) == (5, [303, 304])


@every_format
def test_a_log_that_is_deleted_and_started_again(log, path):
    grow(path, log.content(range(5)))
    follower = rt.follow(path.parent, 3)
    follower.update()
    path.unlink()
    assert follower.update() == 0
    grow(path, log.content(range(300, 302)))
    with warns(path, "replaced"):
        assert numbers(follower.poll()) == numbers(follower.frame()) == [300, 301]


@pytest.mark.parametrize("names", [("r", "l", "note", "new"), ("l", "new", "note", "r")], ids=["added", "re-sorted"])
@pytest.mark.parametrize("rows", [2, 5000])
def test_a_new_csv_column_hands_over_only_the_new_rows(tmp_path, names, rows):
    path = tmp_path / "progress.csv"
    grow(path, table(range(rows)))
    follower = rt.follow(path, 4)
    follower.update()
    path.write_bytes(table(range(rows + 2), names))
    assert (numbers(follower.poll()), follower.rewrites) == ([rows, rows + 1], 0)
    assert_frame_equal(follower.frame(), rt.tail(path, 4))


@pytest.mark.parametrize("seen", [30, 40])
def test_an_overwrite_caught_half_way(tmp_path, seen):
    path = tmp_path / "progress.csv"
    for state in half_overwritten(range(40)):
        path.write_bytes(table(range(seen), ["l", "r"]))
        follower = rt.follow(path, 5, on_bad_lines="skip")
        follower.update()
        path.write_bytes(state)
        early = numbers(follower.poll())
        path.write_bytes(table(range(60), ["l", "r", "new"]))
        assert (early + numbers(follower.poll()), follower.rewrites) == (list(range(seen, 60)), 0), state


def two_moments(case, folder, inside="."):
    shutil.copytree(CASES / case / "poll_1", folder, dirs_exist_ok=True)
    follower = rt.follow(folder / inside)
    follower.poll()
    shutil.copytree(CASES / case / "poll_2", folder, dirs_exist_ok=True)
    return follower, follower.poll()


def test_lightning_header_rewritten(tmp_path):
    follower, new = two_moments("lightning-header-rewritten", tmp_path, "version_0")
    assert new.select("loss", "acc", "step").rows() == [(None, 0.5, 1)]
    assert follower.frame().select("loss", "acc", "step").rows() == [(0.9, None, 0), (0.8, None, 1), (None, 0.5, 1)]


def test_two_live_event_writers(tmp_path):
    follower, new = two_moments("tb-two-live-writers", tmp_path)
    assert new.select("step", "loss").rows() == [(2, 0.5)]
    assert follower.frame().select("step", "loss", "acc").rows() == [(1, 1.0, None), (1, None, 0.5), (2, 0.5, None)]


def test_by_step_a_row_that_gains_a_tag_comes_again(tmp_path):
    append(tmp_path / "events.out.tfevents.1", scalars(1, loss=1.0) + scalars(2, loss=0.5))
    follower = rt.follow(tmp_path, order="step")
    follower.update()
    append(tmp_path / "events.out.tfevents.2", scalars(1, acc=0.25))
    assert follower.poll().select("step", "loss", "acc").rows() == [(1, 1.0, 0.25)]
    assert_frame_equal(follower.frame(), rt.tail(tmp_path, order="step"))


def test_a_restart_marker_voids_steps_in_the_window(tmp_path):
    append(tmp_path / "events.out.tfevents.1", b"".join(scalars(step, loss=1.0) for step in range(9)))
    follower = rt.follow(tmp_path, 3)
    append(tmp_path / "events.out.tfevents.2", record(step=4, session_log={"status": 1}) + scalars(4, loss=0.5))
    follower.update()
    assert follower.frame().select("step", "loss").rows() == [(2, 1.0), (3, 1.0), (4, 0.5)]


def test_statistics_skip_nulls(metrics):
    log_values(metrics, 99, 1, None, 2.5, 7, None)
    follower = rt.follow(metrics, 5)
    expected = {"count": 3, "mean": 3.5, "std": statistics.stdev([1, 2.5, 7]), "min": 1, "max": 7, "last": 7}
    assert follower.stats("x")._asdict() == pytest.approx(expected)
    assert follower.mean("x") == 3.5
    np.testing.assert_array_equal(follower.to_numpy("x"), [1, np.nan, 2.5, 7, np.nan], strict=True)


@pytest.mark.parametrize("outlier", [math.nan, math.inf, 1e30])
def test_an_outlier_shows_until_it_leaves_the_window(metrics, outlier):
    log_values(metrics, outlier, 0.25)
    follower = rt.follow(metrics, 2)
    np.testing.assert_equal([follower.mean("x"), follower.stats("x").max], [outlier / 2, outlier])
    log_values(metrics, 0.75)
    follower.update()
    assert follower.mean("x") == follower.stats("x").mean == 0.5


def test_statistics_of_few_and_odd_values(metrics):
    append(metrics, b'{"won": true, "x": 1, "one": 4}\n{"won": false, "x": "n/a"}\n{"won": true, "x": 2}\n')
    follower = rt.follow(metrics)
    assert (follower.mean("won"), follower.mean("x")) == (2 / 3, 1.5)
    np.testing.assert_equal(tuple(follower.stats("one")), (1, 4, math.nan, 4, 4, 4))
    np.testing.assert_equal(tuple(follower.stats("absent")), (0, *[math.nan] * 5))
    np.testing.assert_equal(follower.to_numpy("absent"), [math.nan] * 3)
    with pytest.raises(ValueError, match="won"):
        rt.follow(metrics, columns=["one"]).mean("won")


def test_the_window_is_a_snapshot(metrics):
    log_values(metrics, 1, 2)
    follower = rt.follow(metrics, 2)
    frame, array = follower.frame(), follower.to_numpy("x")
    log_values(metrics, 5, 6)
    assert follower.mean("x") == 1.5
    follower.update()
    metrics.unlink()
    assert (frame["x"].to_list(), array.tolist(), follower.mean("x")) == ([1, 2], [1, 2], 5.5)


def test_columns_and_types_follow_the_rows_in_the_window(metrics):
    follower = rt.follow(metrics, 2)
    for line in [{"a": 1}, {"b": 0.5, "a": 1.5}, {"b": 1}, {"c": [1], "b": 2}, {"a": "text"}, {"a": "more"}]:
        append(metrics, json.dumps(line).encode() + b"\n")
        follower.update()
        assert_frame_equal(follower.frame(), rt.tail(metrics, 2))


def test_options_hold_for_appended_rows(metrics):
    options = {"columns": ["eval.*", "n"], "having": "eval.x", "key_sep": ".", "schema_overrides": {"n": pl.Float64}}
    append(metrics, b'{"n": 1, "eval": {"x": 5}}\n{"n": 2}\n')
    follower = rt.follow(metrics, 2, **options)
    append(metrics, b'{"n": 3}\n{"n": 4, "eval": {"x": 6}, "other": 0}\n{"n": 5}\n')
    assert follower.update() == 1
    assert_frame_equal(follower.frame(), pl.DataFrame({"eval.x": [5, 6], "n": [1.0, 4.0]}))


def test_a_bad_line_is_reported_once(metrics):
    grow(metrics, json_lines([0]))
    warning, strict, silent = (rt.follow(metrics, on_bad_lines=policy) for policy in ("warn", "error", "skip"))
    assert warning.update() == strict.update() == silent.update() == 0
    append(metrics, json_lines([1]) + b"{broken\n" + json_lines([2]))
    with pytest.warns(rt.LogWarning, match=r"metrics\.jsonl"):
        assert numbers(warning.poll()) == [1, 2]
    with pytest.raises(rt.LogError, match=r"metrics\.jsonl"):
        strict.update()
    assert numbers(strict.poll()) == numbers(silent.poll()) == [1, 2]
    assert warning.update() == strict.update() == silent.update() == 0


def test_a_follower_outlives_a_file_that_is_no_log(tmp_path):
    path = tmp_path / "0.monitor.csv"
    follower = rt.follow(path)
    path.write_bytes("r,l,t\n".encode("utf-32"))
    with pytest.raises(rt.LogError, match="UTF-32"):
        follower.update()
    path.write_bytes(monitor([1, 2]))
    assert numbers(follower.poll()) == [1, 2]


def test_wrong_arguments_are_refused_at_once(metrics):
    with pytest.raises(ValueError, match="window"):
        rt.follow(metrics, -1)
    with pytest.raises(TypeError, match="colums"):
        rt.follow(metrics, colums=["x"])


def test_a_stream_yields_rows_until_it_is_closed(metrics):
    grow(metrics, json_lines(range(3)))
    with rt.follow(metrics, 2) as follower:
        stream = follower.stream(interval=0.001)
        assert numbers(next(stream)) == [1, 2]
        threading.Timer(0.02, append, (metrics, json_lines([3]))).start()
        assert numbers(next(stream)) == [3]
    assert list(stream) == []


@every_format
@pytest.mark.parametrize("has_polled", [False, True])
def test_a_pickled_follower_goes_on_where_it_was(log, path, has_polled):
    grow(path, log.content(range(5)))
    follower = rt.follow(path, 2, columns=["l", "r"])
    if has_polled:
        follower.poll()
    pickled = pickle.dumps(follower)
    grow(path, log.content(range(9)))
    copy = pickle.loads(pickled)
    assert_frame_equal(copy.frame(), follower.frame())
    assert numbers(copy.poll()) == numbers(follower.poll()) == list(range(5 if has_polled else 3, 9))


@every_format
def test_a_pickled_follower_notices_a_restart(log, path):
    grow(path, log.content(range(200, 205)))
    follower = rt.follow(path, 2)
    follower.update()
    pickled = pickle.dumps(follower)
    path.write_bytes(log.content(range(300, 305)))
    with warns(path, "replaced"):
        copy = pickle.loads(pickled)
    assert (numbers(copy.poll()), copy.rewrites) == ([*range(300, 305)], 1)


@pytest.mark.parametrize("names", [["l", "r", "new"], ["a", "l", "r"]])
def test_a_pickled_follower_finds_its_place_after_a_new_column(tmp_path, names):
    path = tmp_path / "metrics.csv"
    path.write_bytes(table(range(300), ["l", "r"]))
    follower = rt.follow(path, 2)
    follower.update()
    pickled = pickle.dumps(follower)
    path.write_bytes(table(range(306), names))
    copy = pickle.loads(pickled)
    assert (numbers(copy.poll()), copy.rewrites) == ([*range(300, 306)], 0)


@every_format
def test_a_follower_unpickled_during_a_recopy_waits_for_it(log, path):
    grow(path, log.content(range(5)))
    follower = rt.follow(path, 2)
    follower.update()
    path.write_bytes(b"")
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(follower))))
    path.write_bytes(log.content(range(9)))
    assert (numbers(copy.poll()), copy.rewrites) == ([5, 6, 7, 8], 0)


@pytest.mark.parametrize("name", ["metrics.jsonl", "train.log"])
@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 0)])
def test_a_follower_unpickled_while_its_log_is_away_keeps_its_place_and_window(tmp_path, name, damage):
    grow(path := tmp_path / name, json_lines(range(6)))
    pickled = pickle.dumps(rt.follow(path, 3))
    damage(path)
    copy = pickle.loads(pickled)
    assert copy.poll().is_empty()
    path.write_bytes(json_lines(range(8)))
    assert numbers(copy.poll()) == [3, 4, 5, 6, 7]


def test_a_follower_pickled_before_its_log_exists_reads_it_from_the_start(metrics):
    pickled = pickle.dumps(rt.follow(metrics, 2))
    grow(metrics, json_lines(range(5)))
    assert numbers(pickle.loads(pickled).poll()) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("window", [2, 100])
def test_a_pickle_keeps_the_rows_that_an_error_held_up(metrics, window):
    grow(metrics, json_lines([0, 1]))
    follower = rt.follow(metrics, window, on_bad_lines="error")
    follower.poll()
    append(metrics, json_lines([2]) + b"bad\n" + json_lines([3, 4]))
    with pytest.raises(rt.LogError):
        follower.poll()
    pickled = pickle.dumps(follower)
    assert (numbers(pickle.loads(pickled).poll()), pickle.loads(pickled).update()) == ([2, 3, 4], 3)


@pytest.mark.filterwarnings("ignore::runtail.LogWarning")
@pytest.mark.parametrize(
    ("first", "later", "new_rows"),
    [
        (b"step;loss\n1;1,234\n", b"2;0,5\n3;0,25\n", [(2, 0.5), (3, 0.25)]),
        (b"My run\nseed 3\n", b"step,loss\n1,2\n2,3\n", [(1, 2), (2, 3)]),
    ],
)
def test_later_rows_correct_what_the_first_suggested(tmp_path, first, later, new_rows):
    path = tmp_path / "metrics.csv"
    path.write_bytes(first)
    follower = rt.follow(path)
    follower.update()
    append(path, later)
    assert follower.poll().rows() == new_rows
    assert_frame_equal(follower.frame(), rt.tail(path))


def test_threads_that_share_a_follower_get_each_row_once(metrics):
    follower, done, has_polled = rt.follow(metrics, 5), threading.Event(), threading.Event()

    def poll():
        seen = []
        while not done.is_set():
            seen += numbers(follower.poll())
            has_polled.set()
            window = numbers(follower.frame())
            assert not window or window == list(range(window[0], window[-1] + 1))
            assert follower.stats("l").count <= 5
        return seen

    with ThreadPoolExecutor(4) as pool:
        pollers = [pool.submit(poll) for _ in range(4)]
        for start in range(0, 20_000, 500):
            append(metrics, json_lines(range(start, start + 500)))
            has_polled.clear()
            has_polled.wait(timeout=1)
        done.set()
    assert sorted([row for poller in pollers for row in poller.result()] + numbers(follower.poll())) == [*range(20_000)]
