"""A log that is rotated or started again loses no row without a word."""

import gzip
import os
import pickle
import shutil
import time

import pytest

import runtail as rt
from live_logs import APPENDED, append, events, grow, json_lines, monitor, numbers
from reading import warns, write, write_tree
from runtail._core import Clock


def rename(path):
    path.rename(path.with_name("yesterday"))


def copy(path):
    shutil.copy(path, f"{path}.1")


def compress(path):
    path.with_name(f"{path.name}-20260101.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def caught_up(path, content, **options):
    path.write_bytes(content)
    follower = rt.follow(path, 3, **options)
    follower.update()
    return follower


@pytest.mark.parametrize("log", APPENDED, ids=str)
@pytest.mark.parametrize("rotate", [rename, copy, compress])
@pytest.mark.parametrize("call", ["poll", "update"])
def test_every_row_of_both_files_is_handed_over(tmp_path, log, rotate, call):
    follower = caught_up(path := tmp_path / log.file_name, log.content(range(10)))
    grow(path, log.content(range(20)))
    rotate(path)
    path.write_bytes(log.content(range(20, 520)))
    if call == "poll":
        assert numbers(follower.poll()) == list(range(10, 520))
    else:
        assert follower.update() == 510
    assert (numbers(follower.frame()), follower.rewrites, follower.update()) == ([517, 518, 519], 1, 0)


@pytest.mark.parametrize("log", APPENDED, ids=str)
def test_a_pickled_follower_finds_the_rotated_file_by_its_name(tmp_path, log):
    pickled = pickle.dumps(caught_up(path := tmp_path / log.file_name, log.content(range(10))))
    grow(path, log.content(range(11)))
    copy(path)
    path.write_bytes(log.content(range(11, 30)))
    assert numbers(pickle.loads(pickled).poll()) == list(range(10, 30))


def test_the_last_steps_of_an_event_file_are_kept_though_its_successor_has_them_too(tmp_path):
    follower = caught_up(path := tmp_path / "events.out.tfevents.1", events(range(2)))
    grow(path, events(range(4)))
    rename(path)
    path.write_bytes(events([3, 4]))
    assert numbers(follower.poll()) == [2, 3, 3, 4]


def test_a_run_that_starts_again_under_a_new_event_file(tmp_path):
    (tmp_path / "events.out.tfevents.1").write_bytes(events(range(50)))
    follower = rt.follow(tmp_path, 3)
    (tmp_path / "events.out.tfevents.1").unlink()
    (tmp_path / "events.out.tfevents.2").write_bytes(events(range(10)))
    with warns("tfevents.1", "replaced or removed"):
        assert (numbers(follower.poll()), follower.rewrites) == (list(range(10)), 1)


def losses(steps):
    return "step,loss\n" + "".join(f"{step},0.5\n" for step in steps)


def test_a_join_that_starts_again_is_handed_over_from_its_start(tmp_path):
    follower = rt.follow(write_tree(tmp_path, dict.fromkeys(["train.csv", "val.csv"], losses(range(50)))), 3)
    write_tree(tmp_path, dict.fromkeys(["train.csv", "val.csv"], losses(range(1, 10))))
    with warns("replaced"):
        assert (follower.poll()["step"].to_list(), follower.rewrites) == (list(range(1, 10)), 1)


def test_a_folder_whose_log_is_for_a_moment_only_there_under_its_rotated_name(tmp_path):
    path = write(tmp_path / "progress.csv", losses(range(10)))
    follower = rt.follow(tmp_path, 3)
    follower.update()
    old = write(path, losses(range(11))).rename(tmp_path / "progress.1.csv")
    assert (follower.poll()["step"].to_list(), follower.rewrites) == ([10], 0)
    append(old, b"11,0.5\n")
    write(path, losses(range(12, 20)))
    assert (follower.poll()["step"].to_list(), follower.rewrites) == (list(range(11, 20)), 1)


def test_a_second_log_in_the_folder_is_one_warning(tmp_path):
    path = write(tmp_path / "mine.csv", losses(range(10)))
    follower = rt.follow(tmp_path, 3)
    follower.update()
    write(path, losses(range(11))).rename(tmp_path / "yesterday.csv")
    write(path, losses(range(11, 20)))
    with warns("2 runs", "keeps to the log"):
        assert follower.poll()["step"].to_list() == list(range(10, 20))
    write(tmp_path / "notes.md", "")
    append(path, b"20,0.5\n")
    assert follower.update() == 1


def test_a_neighbour_that_merely_starts_alike_is_not_taken_for_the_old_file(tmp_path):
    follower = caught_up(path := tmp_path / "seed.jsonl", json_lines(range(10)))
    (tmp_path / "seed2.jsonl").write_bytes(json_lines(range(15)))
    (tmp_path / "seed.jsonl.1").write_bytes(json_lines(range(50, 70)))
    path.write_bytes(json_lines(range(100, 120)))
    with warns(path, "replaced"):
        assert numbers(follower.poll()) == list(range(100, 120))


def test_a_rotation_that_was_never_seen_is_named(tmp_path):
    follower = caught_up(path := tmp_path / "metrics.jsonl", json_lines(range(10)))
    append(path, json_lines([10]))
    os.utime(path.rename(f"{path}.2"), (1e9, 1e9))
    (tmp_path / "metrics.jsonl.1").write_bytes(json_lines([11]))
    path.write_bytes(json_lines([12]))
    with warns("metrics.jsonl.1", "more than once"):
        assert numbers(follower.poll()) == [10, 12]


def test_a_writer_that_goes_on_with_the_old_file_for_a_while(tmp_path):
    follower = caught_up(path := tmp_path / "metrics.jsonl", json_lines(range(10)), _clock=(clock := Clock()))
    old = path.rename(f"{path}.1")
    path.touch()
    append(old, json_lines([10]))
    assert follower.update() == 0
    clock.advance(2)
    assert numbers(follower.poll()) == [10]
    append(old, json_lines([11]))
    append(path, json_lines([12]))
    assert (numbers(follower.poll()), follower.rewrites) == ([11, 12], 1)


def test_a_worker_that_is_removed_is_named(tmp_path):
    for worker in range(2):
        (tmp_path / f"{worker}.monitor.csv").write_bytes(monitor([worker]))
    follower = rt.follow(tmp_path)
    (tmp_path / "1.monitor.csv").unlink()
    with warns("1.monitor.csv", "replaced or removed"):
        assert numbers(follower.poll()) == [0]


@pytest.mark.parametrize("lag", [-3600, 60, 3600])
def test_a_recopy_is_waited_for_whatever_the_file_servers_clock_says(tmp_path, lag):
    path, seen = tmp_path / "result.json", []
    follower = rt.follow(path)
    for rows in (6, 3, 7):
        path.write_bytes(json_lines(range(rows)))
        os.utime(path, (time.time() - lag,) * 2)
        seen += numbers(follower.poll())
    assert (seen, follower.rewrites) == (list(range(7)), 0)
