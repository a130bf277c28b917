"""A follower that meets a log at a bad moment still hands over each row once."""

import json
import warnings

import pytest

import runtail as rt
from live_logs import append
from reading import json_lines, monitor, warns, write, write_tree
from runtail._core import Clock


def steps(*values):
    return json_lines(*({"step": value} for value in values))


def test_a_state_that_was_half_written_at_the_start(tmp_path):
    state = json.dumps({"log_history": [{"step": 1}, {"step": 2}]})
    follower = rt.follow(write(tmp_path / "trainer_state.json", state[:20], age=0))
    write(tmp_path / "trainer_state.json", state)
    assert follower.poll()["step"].to_list() == [1, 2]


def test_a_worker_that_was_unreadable_at_the_start(tmp_path):
    write_tree(tmp_path, {"0.monitor.csv": monitor((1, 1, 1)), "1.monitor.csv": "console text\n"})
    with warns("1.monitor.csv"):
        follower = rt.follow(tmp_path)
    write(tmp_path / "1.monitor.csv", monitor((2, 1, 2)))
    assert follower.poll()["r"].to_list() == [1, 2]


def test_a_rewrite_before_the_first_poll(tmp_path):
    path = write(tmp_path / "metrics.jsonl", steps(1, 2, 3))
    polled, updated = rt.follow(path), rt.follow(path)
    write(path, steps(7, 8))
    with pytest.warns(rt.LogWarning, match="replaced"):
        assert (polled.poll()["step"].to_list(), updated.update()) == ([7, 8], 2)


def test_a_new_column_among_identical_rows(tmp_path):
    follower = rt.follow(path := write(tmp_path / "metrics.csv", "a,b\n" + "0,0.1\n" * 400))
    follower.update()
    write(path, "a,b,c\n" + "0,0.1,\n" * 400 + "0,0.1,5\n")
    assert (follower.poll().rows(), follower.rewrites) == ([(0, 0.1, 5)], 0)


def test_slow_polls_that_each_meet_a_recopy(tmp_path):
    follower = rt.follow(path := write(tmp_path / "result.json", steps(1, 2)), _clock=(clock := Clock()))
    for pause in (0, 2.1):
        clock.advance(pause)
        write(path, "", age=-pause)
        assert follower.update() == 0
    write(path, steps(1, 2, 3), age=0)
    assert (follower.poll()["step"].to_list(), follower.rewrites) == ([3], 0)


def test_a_warning_raised_as_an_error_costs_no_rows(tmp_path):
    follower = rt.follow(path := tmp_path / "metrics.jsonl")
    append(path, (steps(1) + "torn\n" + steps(2)).encode())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(rt.LogWarning):
            follower.poll()
    assert follower.poll()["step"].to_list() == [1, 2]


def test_a_pickle_of_a_newer_version_is_refused(tmp_path):
    load, (*arguments, version) = rt.follow(write(tmp_path / "log.jsonl", steps(1))).__reduce__()
    assert load(*arguments, version).mean("step") == 1
    with pytest.raises(ValueError, match="newer runtail"):
        load(*arguments, version + 1)
