"""Every log in examples/logs and in the corpus, against independent readers."""

import re

import polars as pl
import pytest

import plain_readers as plain
import runtail as rt
from places import CORPUS, LOGS
from plain_readers import assert_rows
from reading import assert_same, refuses, spelled, warns, whatever_it_warns

needs_corpus = pytest.mark.skipif(CORPUS is None, reason="RUNTAIL_CORPUS is not set")

CONSOLE_TEXT = "monitor/stdout-overwrote"
TWO_RUNS = "monitor/two-runs-one-folder/results"
# What a warning must say about the real logs that have a fault. Every other one has to read without a warning.
FAULTS = {
    "apex-2018-torn-csv/*/*/progress.csv": "unfinished",
    "flow-csv-only-ragged/*/progress.csv": "42 bad lines",
    "nul-bytes/*/exp0_s0/progress.txt": "exp0_s0",
    "tf1-ray-torn/*": "unfinished",
}


def each(*patterns, folders=False):
    found = {}
    for root in filter(None, [LOGS, CORPUS]):
        for path in (path for pattern in patterns for path in root.rglob(pattern)):
            path = path.parent if folders else path
            found[path.relative_to(root).as_posix()] = path
    names = sorted(name for name in found if not name.startswith(CONSOLE_TEXT) and name != TWO_RUNS)
    return pytest.mark.parametrize("path", [found[name] for name in names], ids=names)


def read_checking_tails(path):
    """Reads it whole, with the warning that is due, and holds its tails to the same rows."""
    faults = [fault for pattern, fault in FAULTS.items() if path.match(pattern)]
    if faults:
        with warns(*faults):
            whole = rt.read(path)
    else:
        whole = rt.read(path)
    pins = {name: dtype for name, dtype in whole.schema.items() if not dtype.is_nested() and dtype != pl.String}
    for n in (1, 7, whole.height + 1):
        with whatever_it_warns():
            last = rt.tail(path, n, schema_overrides=pins)
        expected = whole.tail(n)
        assert last.height == expected.height
        for column in expected:
            if column.name not in last.columns:
                assert column.null_count() == len(column)
            elif column.name in pins or last[column.name].dtype == column.dtype:
                assert spelled(last[column.name].to_list()) == spelled(column.to_list())
    return whole


@each("result.json", "progress.json")
def test_json_lines(path):
    assert_rows(read_checking_tails(path), plain.json_rows(path))


@each("progress.csv", "metrics.csv", "mean_points.csv", "progress.txt")
def test_tables(path):
    header, rows = plain.csv_rows(path.read_bytes().decode(), "\t" if path.suffix == ".txt" else ",")
    assert_rows(read_checking_tails(path), rows, header)


@each("*monitor.csv")
def test_monitor_files(path):
    worker = plain.read_worker(path)
    frame = read_checking_tails(path)
    assert frame.dtypes[:3] == [pl.Float64, pl.Int64, pl.Float64]
    if worker.rows:
        assert_rows(frame, worker.rows)
    else:
        assert frame.shape == (0, len(worker.header))


@each("*monitor.csv", folders=True)
def test_monitor_folders(path):
    episodes = plain.merged_episodes(path)
    frame = read_checking_tails(path)
    assert frame["t"].to_list() == pytest.approx([episode.pop("t") for episode in episodes], abs=1e-6)
    if episodes:
        assert_rows(frame.drop("t"), episodes)


@needs_corpus
@each("trainer_state.json")
def test_trainer_states(path):
    assert_rows(read_checking_tails(path), plain.trainer_state_rows(path))


@each("*tfevents*", folders=True)
def test_event_files_by_step(path):
    rows, options = plain.event_rows(path), {"log": "*tfevents*", "order": "step"}
    if any(path.match(pattern) for pattern in FAULTS):
        with warns("unfinished"):
            frame = rt.read(path, **options)
    else:
        frame = rt.read(path, **options)
    assert frame.columns[:2] == ["step", "wall_time"]
    plain.assert_points(frame, rows)
    last = rt.tail(path, 3, **options, on_bad_lines="skip")
    assert_same(last, frame.tail(3).select(last.columns))


@each("*tfevents*", folders=True)
def test_event_files_as_written(path):
    rows, options = plain.written_rows(path), {"log": "*tfevents*", "order": "written", "on_bad_lines": "skip"}
    plain.assert_points(rt.read(path, **options), rows)
    for n in (1, 7):
        plain.assert_points(rt.tail(path, n, **options), rows[-n:])


@each("params.json", "hparams.yaml", "config.json", "config.yaml", "args.yml", "config.yml")
def test_parameter_files(path, tmp_path):
    (tmp_path / ("config.json" if path.suffix == ".json" else "config.yaml")).write_bytes(path.read_bytes())
    (tmp_path / "metrics.csv").write_text("step\n1\n")
    assert_rows(rt.read_sweep(tmp_path), [{"run": ".", **plain.parameters(path), "step": 1}])


def test_a_tune_sweep_as_a_whole():
    root = LOGS / "tune-asha"
    rows = [
        {"run": trial.name, **plain.parameters(trial / "params.json"), **row}
        for trial in sorted(root.glob("train_*"))
        for row in plain.json_rows(trial / "result.json")[-1:] or [{}]
    ]
    summary = rt.read_sweep(root)
    assert set(summary.columns) == {name for row in rows for name in row}
    assert_rows(summary, rows, summary.columns)
    assert summary["reward"].max() == summary["reward"][5] == pytest.approx(142.25, abs=0.01)


def test_a_resumed_run_ends_with_its_latest_episodes():
    means = [rt.tail(LOGS / "sb3-resumed", n)["r"].mean() for n in (100, 20)]
    assert means == pytest.approx([117.9, 265.1], abs=0.06)


@needs_corpus
@pytest.mark.parametrize("read", [rt.read, rt.tail])
def test_console_text_is_no_monitor_log(read):
    with refuses("stdout-overwrote", "not a monitor log"):
        read(CORPUS / CONSOLE_TEXT)


@needs_corpus
def test_an_rl_zoo_run_has_its_arguments_and_hyperparameters():
    run = CORPUS / "monitor/zoo-8-workers/CartPole-v1_2"
    expected = plain.parameters(run / "CartPole-v1/args.yml") | plain.parameters(run / "CartPole-v1/config.yml")
    expected["config/env_id"] = "CartPole-v1"  # from the monitors' header
    summary = rt.read_sweep(run, columns="config/*").drop("run")
    assert set(summary.columns) == set(expected)
    assert_rows(summary, [expected], summary.columns)


@needs_corpus
def test_the_corpus_as_one_sweep():
    logs = ["*monitor.csv", "progress.*", "result.json", "metrics.csv", "trainer_state.json", "*tfevents*"]
    folders = {path.parent.relative_to(CORPUS).as_posix() for log in logs for path in CORPUS.rglob(log)}
    wholes = {re.sub("/(logs|tb_logs_at_.*)$", "", run) for run in folders if "checkpoint-" not in run}
    apart = {f"{TWO_RUNS}/{path.name}" for path in (CORPUS / TWO_RUNS).iterdir()}
    runs = sorted(wholes - {TWO_RUNS} | apart, key=plain.natural)
    with warns("could not read 1 path", "stdout-overwrote"):
        summary = rt.read_sweep(CORPUS)
    assert summary["run"].to_list() == runs

    with whatever_it_warns():
        history = rt.read_sweep(CORPUS, last=None)
        assert_same(rt.scan_sweep(CORPUS).collect(), history)
        for run in set(runs) - {CONSOLE_TEXT}:
            alone, among = rt.read(CORPUS / run), history.filter(run=run)
            assert among.height == alone.height, run
            for column in alone.select(pl.col(pl.Float64, pl.Int64)):
                if column.null_count() < len(column) or not column.name.startswith("config/"):
                    values = among[column.name].cast(pl.Float64).to_list()
                    assert spelled(values) == spelled(column.cast(pl.Float64).to_list()), (run, column.name)
