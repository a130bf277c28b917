import json
import math
import os
import shutil

import pytest

import runtail as rt
from places import CASES, DATA, LOGS
from sweeps import ASHA, AWKWARD_NAMES, set_age, trial_numbers, write_run, write_values

NAN, INF = math.nan, math.inf
HOUR = 3600


@pytest.fixture
def mid_run(tmp_path):
    """Trials that finished, were retried, stalled and are alive, in that order."""
    root = shutil.copytree(DATA / "tune-mid-run", tmp_path / "sweeps" / "experiment")
    set_age(root, 0)
    return root


def statuses(root, **options):
    return rt.status(root, **options)["status"].to_list()


def test_a_real_sweep():
    frame = rt.status(ASHA)
    assert frame.columns == ["run", "status", "evidence", "diverged", "age", "step", "progress", "eta", "attempts"]
    assert trial_numbers(frame) == list(range(9))
    assert frame["status"].to_list() == ["finished", "failed", *["finished"] * 6, "failed"]
    assert trial_numbers(frame.filter("diverged")) == [0]
    assert "reward ended as NaN" in frame["evidence"][0]
    assert frame["evidence"][1] == "Tune says ERROR: RuntimeError: simulated CUDA out of memory"


def test_the_state_outranks_done_and_the_error_of_a_retried_trial():
    assert statuses(DATA / "tune-status") == ["finished"] * 4


def test_only_time_tells_stalled_from_running(mid_run):
    assert statuses(mid_run) == ["finished", "finished", "running", "running"]
    set_age(next(mid_run.glob("*kind=stall*")), HOUR)
    assert statuses(mid_run) == statuses(mid_run.parent) == ["finished", "finished", "stalled", "running"]
    assert statuses(mid_run, stalled_after=2 * HOUR)[2] == "running"
    assert rt.status(mid_run)["age"].to_list() == pytest.approx([0, 0, HOUR, 0], abs=60)


def test_a_stalled_trial_whose_log_is_recopied_is_found_by_its_last_result(mid_run):
    set_age(mid_run, -HOUR)
    frame = rt.status(mid_run, stalled_after=10)
    assert frame["status"].to_list()[2:] == ["stalled", "running"]
    assert frame["age"].to_list() == [0.0] * 4


def test_the_newest_state_wins(mid_run):
    shutil.copy(next((DATA / "tune-status").glob("experiment_state*")), mid_run / "experiment_state-2027.json")
    assert statuses(mid_run) == ["finished"] * 4


@pytest.mark.parametrize("content", ["", '{"trial_data": [["{', "[]", '{"trial_data": [1]}', '{"trial_data": [{}]}'])
def test_a_damaged_state_leaves_the_logs_to_judge_by(mid_run, content):
    (mid_run / "experiment_state-2027.json").write_text(content)
    set_age(next(mid_run.glob("*/error.txt")), HOUR)
    with pytest.warns(rt.LogWarning, match="experiment_state-2027.json: could not read"):
        assert statuses(mid_run) == ["running"] * 4


@pytest.mark.parametrize("encode", [dict, json.dumps])
def test_the_state_of_older_rays(tmp_path, encode):
    write_values(tmp_path, a=[1], b=[1], c=[1])
    trials = [{"logdir": "/elsewhere/a", "status": "ERROR"}, {"logdir": "/elsewhere/b", "status": "PAUSED"}]
    trials.append({"logdir": None, "status": "PENDING"})
    (tmp_path / "experiment_state.json").write_text(json.dumps({"checkpoints": [*map(encode, trials)]}))
    assert rt.status(tmp_path)["status", "evidence"].rows() == [
        ("failed", "Tune says ERROR"),
        ("unknown", "Tune says PAUSED"),
        ("running", "a recent write"),
    ]


@pytest.mark.parametrize(
    ("done", "log_age", "error_age", "expected"),
    [
        (True, HOUR, None, "finished"),
        (True, HOUR, 0, "finished"),
        (False, HOUR, 0, "failed"),
        (False, 0, HOUR, "running"),
        (False, HOUR, 2 * HOUR, "unknown"),
        (False, 0, None, "running"),
        (False, HOUR, None, "unknown"),
    ],
)
def test_without_a_state(tmp_path, done, log_age, error_age, expected):
    run = write_run(tmp_path, "a", [{"done": True}, {"done": done}])
    set_age(run, log_age)
    if error_age is not None:
        (run / "error.txt").write_text("Traceback\nMemoryError\n\n")
        set_age(run / "error.txt", error_age)
    assert statuses(tmp_path) == statuses(run) == [expected]
    assert rt.status(run)["evidence"][0].endswith(": MemoryError") == (expected == "failed")


def test_runs_that_never_reported(tmp_path):
    assert statuses(CASES / "ray-trial-never-reported")[1] == "failed"
    (write_run(tmp_path, "a", []) / "result.json").unlink()
    assert rt.status(tmp_path).rows() == [("a", "unknown", "no log yet", False, *[None] * 5)]


def test_monitors_have_no_record_of_an_end():
    assert statuses(LOGS / "sb3-seeds", stalled_after=0) == ["unknown"] * 3


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.0, NAN], True),
        ([1, -INF], True),
        ([1.0, "null"], True),
        ([1.0, *[NAN] * 300], True),
        ([1.0, NAN, *[None] * 300], True),
        ([1.0, NAN, 2.0], False),
        ([NAN, NAN], False),
        ([1.0, None], False),
    ],
)
def test_diverged_means_finite_once_and_not_in_the_end(tmp_path, values, expected):
    write_values(tmp_path, a=values, b=[1.0])
    assert rt.status(tmp_path)["diverged"].to_list() == [expected, False]


@pytest.mark.parametrize("threads", [1, 4])
def test_divergence_is_seen_across_the_pieces_of_a_long_log(tmp_path, threads):
    silence = [None] * 40_000
    write_values(tmp_path, a=[1.0, *silence, INF, *silence])
    assert rt.status(tmp_path, n_threads=threads)["evidence"][0].endswith("; m ended as inf")


def test_runs_with_metrics_of_their_own_are_no_reason_to_refuse(tmp_path):
    for run in range(30):
        write_run(tmp_path, f"task_{run}", [{f"{run}/{n}": value for n in range(2000)} for value in (0.5, run or NAN)])
    frame = rt.status(tmp_path)
    assert frame["diverged"].to_list() == [True] + [False] * 29
    assert frame["evidence"][0].endswith("; 0/0 ended as NaN, and 1999 more diverged")


def test_divergence_is_seen_among_text_with_one_warning(tmp_path):
    write_values(tmp_path, a=[1.0, "oom", NAN])
    with pytest.warns(rt.LogWarning, match="String column") as caught:
        assert rt.status(tmp_path)["diverged"].to_list() == [True]
    assert len(caught) == 1


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_columns_narrow_the_metrics(tmp_path, name):
    write_run(tmp_path, "a", [{name: value, "ok": 1.5, "config": {"clip": value}} for value in (1.0, INF)])
    assert rt.status(tmp_path)["evidence"][0].endswith(f"; {name} ended as inf")
    assert [rt.status(tmp_path, columns=columns)["diverged"][0] for columns in (name, "ok", [])] == [True, False, False]


def test_an_unreadable_run_is_still_listed():
    with pytest.warns(rt.LogWarning, match="header") as caught:
        assert rt.status(CASES / "ray-progress-no-header")["run"].to_list() == ["trial_a"]
    assert len(caught) == 1


@pytest.mark.parametrize("seconds", [-1, NAN])
def test_wrong_patience(seconds):
    with pytest.raises(ValueError, match="stalled_after"):
        rt.status(ASHA, stalled_after=seconds)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes and sparse files")
@pytest.mark.parametrize("kind", ["pipe", "huge"])
def test_an_odd_error_file_costs_only_the_cause_of_its_own_run(tmp_path, kind):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "metrics.csv").write_text("step,loss\n1,0.5\n")
    if kind == "pipe":
        os.mkfifo(tmp_path / "a/error.txt")
    else:
        with open(tmp_path / "a/error.txt", "wb") as file:
            file.truncate(2 << 30)
    runs = rt.status(tmp_path)
    assert runs["status"].to_list() == ["failed", "running"]
    assert ("error.txt is a pipe" in runs["evidence"][0]) == (kind == "pipe")


@pytest.mark.parametrize("options", [{}, {"columns": "m"}, {"columns": []}, {"having": "m"}])
def test_only_the_last_row_can_say_done(tmp_path, options):
    write_run(tmp_path, "a", [{"m": 1, "done": True}, {"m": 2}])
    write_run(tmp_path, "b", [{"m": 1, "done": False}, *({"step": step, "done": True} for step in range(9))])
    assert statuses(tmp_path, **options) == ["running", "finished"]
