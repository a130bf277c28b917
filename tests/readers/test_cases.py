"""The small faulty logs in data/cases, each with its right values."""

import polars as pl
import pytest

import runtail as rt
from places import CASES
from reading import INF, NAN, assert_has, assert_is, refuses, warns, write

RUNS = {
    "csv-padded-cells": {"epoch": [1, 2], "loss": [0.9, 0.75]},
    "jsonl-int-then-float/metrics.jsonl": {"reward": [0.0] * 100 + [0.75]},
    "jsonl-int-then-float/progress.csv": {"reward": [0.0] * 100 + [0.75]},
    "jsonl-key-appears-late": {"step": list(range(101)), "eval": [None] * 100 + [0.75]},
    "jsonl-nan-infinity": {"loss": [0.5, NAN, INF, -INF, None]},
    "lightning-header-rewritten/poll_1/version_0": {"loss": [0.9, 0.8], "step": [0, 1]},
    "lightning-header-rewritten/poll_2/version_0": {"loss": [0.9, 0.8, None], "acc": [None, None, 0.5]},
    "lightning-late-validation/lightning_logs/version_0": {"val_loss": [None] * 101 + [0.25]},
    "lightning-split-rows/lightning_logs/version_0": {
        "step": [4, 4, 9, 9, 12],
        "train_loss": [None, 0.9, None, 0.5, 0.4],
        "val_loss": [1.0, None, NAN, None, None],
    },
    "ray-float32-nan-as-string/trial_a": {"loss": [0.5, NAN, 0.25]},
    "ray-late-metric/trial_a": {"loss": [0.9, 0.7, 0.5], "eval/score": [None, 5.0, None]},
    "ray-nested-and-empty-dicts/trial_a": {
        "train/loss": [0.9, 0.7],
        "val/loss": [1.1, 1.0],
        "custom/win": [None, 0.5],
        "hist": [[], [1.0, 2.5]],
        "config/net/act": ["relu", "relu"],
    },
    "ray-restore-repeats-iterations/trial_a": {
        "training_iteration": [1, 2, 3, 4],
        "loss": [0.9, 0.81, 0.71, 0.6],
    },
    "ray-restore-shifts-csv-columns/trial_a": {"loss": [0.9, 0.7], "acc": [0.1, 0.3]},
    "sb3-appended-resume": {"r": [1.0, 2.0, 3.0, 4.0], "t": [5.0, 10.0, 1.0, 6.0]},
    "sb3-last-n-across-envs": {
        "r": [1.0, 4.0, 2.0, 5.0, 3.0],
        "l": [10, 20, 10, 20, 10],
        "t": [1.0, 11.0, 12.0, 13.0, 14.0],
        "worker": ["0", "1", "0", "1", "0"],
    },
    "sb3-progress-quoted-newline": {"step": [1, 2, 3], "note": [None, "ok", "a,b\n4,c"]},
    "sb3-windows-crcrlf": {"r": [1.0, 2.0, 3.0], "l": [10, 20, 30], "t": [0.5, 1.5, 2.5]},
    "tb-resume-overlapping-steps/run": {"step": [1, 2, 3, 4], "loss": [8.0, 7.5, 6.5, 5.0]},
    "tb-scalars-stored-as-tensors/run": {"step": [1, 2], "loss": [0.5, 0.25]},
    "tb-two-live-writers/poll_2": {"step": [1, 1, 2], "loss": [1.0, None, 0.5], "acc": [None, 0.5, None]},
}

SWEEPS = {
    "lightning-hparams-python-tags": {"config/lr": [1e-05], "config/betas": [[0.9, 0.99]], "loss": [0.5]},
    "ray-best-last-vs-ever": {"run": ["trial_a", "trial_b"], "score": [2.0, 6.0]},
    "ray-nan-best-trial": {"score": [NAN, 2.0, 1.5]},
    "ray-no-state-file": {"config/lr": [0.1, 0.2], "loss": [0.5, 0.4]},
    "ray-trial-id-looks-numeric": {"trial_id": ["1234e012", "00417302"]},
    "ray-trial-never-reported": {"config/lr": [0.1, 9.0], "loss": [0.5, None]},
    "sweep-params-differ": {
        "config/clip": [1.0, 0.5, None],
        "config/warmup": [None, None, 10],
        "config/batch": ["32", "auto", "64"],
    },
    "tb-hparams-differ": {"config/lr": [0.1, 0.2], "config/depth": [None, 3.0]},
}

BAD_LINES = {
    "jsonl-broken-middle-line/metrics.jsonl": (2, {"step": [1, 3]}),
    "sb3-merged-row/0.monitor.csv": (4, {"r": [1.0, 4.0]}),
    "sb3-two-writers-one-file/monitor.csv": (5, {"r": [11.0, 7.0, 30.0]}),
}

UNFINISHED = {
    "jsonl-torn-last-line/metrics.jsonl": {"step": [1, 2]},
    "tb-truncated-record/run/events.out.tfevents.1000.host.1.0": {"step": [1, 2], "loss": [0.5, 0.25]},
}


@pytest.mark.parametrize("case", RUNS)
def test_a_run_and_each_of_its_tails(case):
    whole = rt.read(CASES / case)
    assert_has(whole, RUNS[case])
    for n in range(1, min(whole.height, 6) + 2):
        last = rt.tail(CASES / case, n)
        assert last.height == min(n, whole.height)
        assert_has(last, {name: values[-n:] for name, values in RUNS[case].items() if any(values[-n:])})


@pytest.mark.parametrize("case", SWEEPS)
def test_a_sweep(case):
    assert_has(rt.read_sweep(CASES / case), SWEEPS[case])


@pytest.mark.parametrize("case", BAD_LINES)
@pytest.mark.parametrize("read", [rt.read, rt.tail])
def test_a_bad_line_is_reported_by_file_and_line(case, read):
    path, (line, columns) = CASES / case, BAD_LINES[case]
    with warns("1 bad line", path, f"line {line}"):
        assert_has(read(path), columns)
    with refuses(path, f"line {line}"):
        read(path, on_bad_lines="error")


@pytest.mark.parametrize("case", UNFINISHED)
def test_a_record_still_being_written_is_left_out(case, tmp_path):
    path = write(tmp_path / (CASES / case).name, (CASES / case).read_bytes(), age=0)
    assert_has(rt.read(path, on_bad_lines="error"), UNFINISHED[case])
    assert_has(rt.tail(path, 1), {"step": [2]})


def test_a_torn_monitor_row_is_left_out():
    with warns("no line end"):
        assert_has(rt.read(CASES / "sb3-torn-last-row"), {"r": [1.0, 2.0]})


@pytest.mark.parametrize("read", [rt.read, rt.tail])
def test_a_header_glued_to_the_first_row(read):
    with warns("glued"):
        frame = read(CASES / "baselines-header-glued-to-row/0.0.monitor.csv")
    assert_is(frame, {"r": [-3.0, -2.0], "l": [50, 60], "t": [1.5, 2.5]})


@pytest.mark.parametrize("read", [rt.read, rt.tail])
def test_a_monitor_without_headers(read):
    with warns("t_start"):
        frame = read(CASES / "sb3-append-mode-no-header/0.monitor.csv")
    assert_is(frame, {"r": [1.0, 2.0], "l": [10, 20], "t": [0.5, 1.5]})


def test_a_monitor_with_only_headers():
    frame = rt.read(CASES / "sb3-header-only-file/0.monitor.csv")
    assert (frame.height, frame.schema) == (0, {"r": pl.Float64, "l": pl.Int64, "t": pl.Float64})


def test_a_progress_file_without_a_header():
    with refuses("progress.csv", "header is missing"):
        rt.read(CASES / "ray-progress-no-header/trial_a")
    with warns("trial_a", "header is missing"):
        assert_is(rt.read_sweep(CASES / "ray-progress-no-header"), {"run": ["trial_a"], "config/lr": [0.1]})


def test_the_last_report_of_a_late_metric():
    assert_has(rt.read_sweep(CASES / "ray-late-metric", having="eval/score"), {"eval/score": [5.0], "loss": [0.7]})


def test_a_trial_that_never_reported_has_no_history():
    assert_has(rt.read_sweep(CASES / "ray-trial-never-reported", last=None), {"run": ["trial_a"]})
