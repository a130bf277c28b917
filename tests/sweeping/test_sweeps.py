"""Which folders are runs, and the frame that they make together."""

import json

import polars as pl
import pytest

import runtail as rt
from reading import assert_has, assert_is, assert_same, json_lines, monitor, refuses, warns, write, write_tree

LOG = "loss\n0.5\n"


@pytest.fixture
def sweep(tmp_path):
    files = {
        "a/params.json": '{"lr": 0.1}',
        "a/result.json": json_lines({"step": 1, "eval": 7}, {"step": 2}, {"step": 3}),
        "b/params.json": '{"lr": 0.2, "wd": 1}',
        "b/progress.csv": "step,loss\n1,0.5\n",
        "c/params.json": '{"lr": 0.3}',
    }
    return write_tree(tmp_path, files)


def runs_among(root, folders):
    return rt.read_sweep(write_tree(root, {f"{folder}/progress.csv": LOG for folder in folders}))["run"].to_list()


def test_every_run_has_one_row_with_run_then_config_then_the_log(sweep):
    expected = {
        "run": ["a", "b", "c"],
        "config/lr": [0.1, 0.2, 0.3],
        "config/wd": [None, 1, None],
        "step": [3, 1, None],
        "eval": [7, None, None],
        "loss": [None, 0.5, None],
    }
    assert_is(rt.read_sweep(sweep), expected)


@pytest.mark.parametrize(
    ("last", "runs", "steps"), [(2, "aab", [2, 3, 1]), (9, "aaab", [1, 2, 3, 1]), (None, "aaab", [1, 2, 3, 1])]
)
def test_any_other_last_gives_only_rows_that_were_logged(sweep, last, runs, steps):
    rates = [{"a": 0.1, "b": 0.2}[run] for run in runs]
    assert_has(rt.read_sweep(sweep, last=last), {"run": list(runs), "config/lr": rates, "step": steps})


def test_last_may_be_zero(sweep):
    frame = rt.read_sweep(sweep, last=0)
    assert (frame.height, frame.columns[0], frame.dtypes[0]) == (0, "run", pl.String)


def test_runs_come_in_natural_order(tmp_path):
    runs = [".", "1", "02", "10", "trial_2", "trial_2/again", "trial_10", "trial_" + "9" * 30, "trial_1" + "0" * 30]
    assert runs_among(tmp_path, reversed(runs)) == runs


def test_hidden_folders_and_checkpoints_are_not_entered(tmp_path):
    skipped = [".cache", "a/.git/deep", "a/checkpoint_000001", "a/checkpoint-500/deep"]
    entered = ["a", "checkpoint_", "checkpoint_1b", "checkpoints"]
    assert runs_among(tmp_path, skipped + entered) == entered


def test_the_root_itself_may_be_hidden(tmp_path):
    assert runs_among(tmp_path / ".results", ["a"]) == ["a"]


def test_only_a_log_or_the_parameters_of_tune_or_lightning_make_a_run(tmp_path):
    write_tree(tmp_path, {"a/params.json": "{}", "b/hparams.yaml": "lr: 1\n", "c/config.json": "{}", "d/x.csv": LOG})
    assert_is(rt.read_sweep(tmp_path), {"run": ["a", "b"], "config/lr": [None, 1]})


def test_a_root_without_runs_is_refused(tmp_path):
    with refuses(tmp_path):
        rt.read_sweep(write_tree(tmp_path, {"a/notes.md": ""}))


def test_a_logs_own_run_column_is_renamed(tmp_path):
    write_tree(tmp_path, {"a/progress.csv": "run,x\n7,1\n", "b/result.json": json_lines({"run": 8})})
    assert_is(rt.read_sweep(tmp_path), {"run": ["a", "b"], "log/run": [7, 8], "x": [1, None]})
    assert_is(rt.read_sweep(tmp_path, columns="log/run"), {"run": ["a", "b"], "log/run": [7, 8]})
    assert_has(rt.read(tmp_path / "a"), {"run": [7]})


def test_a_renamed_column_that_meets_another_is_reported(tmp_path):
    with warns("log/run"):
        assert rt.read_sweep(write_tree(tmp_path, {"progress.csv": "run,log/run\n1,2\n"})).height == 1


def test_run_is_always_there_and_columns_filters_the_rest(sweep):
    assert rt.read_sweep(sweep, columns=["step", "config/*"]).columns == ["run", "step", "config/lr", "config/wd"]
    assert rt.read_sweep(sweep, columns=["run", "loss"]).columns == ["run", "loss"]
    assert_is(rt.read_sweep(sweep, columns="run", last=None), {"run": ["a", "a", "a", "b"]})


def test_an_unknown_column_is_one_that_no_run_has(sweep):
    with warns("config/l", '"config/lr"'):
        assert_has(rt.read_sweep(sweep, columns="config/l"), {"config/l": [None] * 3})


def test_a_rows_own_config_wins_over_the_parameter_file(tmp_path):
    rows = [{"x": 1, "config": {"lr": 0.5, "extra": True}}, {"x": 2}, {"x": 3, "config": {"lr": None}}]
    write_tree(tmp_path, {"params.json": '{"lr": 0.1, "seed": 7}', "result.json": json_lines(*rows)})
    expected = {"config/lr": [0.5, 0.1, None], "config/seed": [7] * 3, "config/extra": [True, None, None]}
    assert_is(rt.read_sweep(tmp_path, last=None), {"run": ["."] * 3, **expected, "x": [1, 2, 3]})


def test_a_parameter_that_every_row_overrides_does_not_decide_the_type(tmp_path):
    write_tree(tmp_path, {"params.json": '{"lr": "schedule"}', "result.json": json_lines({"config": {"lr": 0.5}})})
    assert_has(rt.read_sweep(tmp_path), {"config/lr": [0.5]})


def test_having_gives_each_runs_last_report(sweep):
    assert_has(rt.read_sweep(sweep, having="eval"), {"step": [1, None, None], "config/lr": [0.1, 0.2, 0.3]})
    assert_has(rt.read_sweep(sweep, having="eval", last=None), {"run": ["a"], "eval": [7]})


def test_log_decides_which_folders_are_runs(sweep):
    write_tree(sweep, {"a/eval.csv": "score\n1\n", "d/eval.csv": "score\n2\n", "e/progress.csv": LOG})
    assert_has(rt.read_sweep(sweep, log="eval.csv"), {"run": list("abcd"), "score": [1, None, None, 2]})


def test_pins_apply_to_parameters(sweep):
    frame = rt.read_sweep(sweep, schema_overrides={"config/wd": pl.Float64, "config/lr": pl.String})
    assert_has(frame, {"config/wd": [None, 1.0, None], "config/lr": ["0.1", "0.2", "0.3"]})


def test_types_widen_across_runs_and_formats(tmp_path):
    files = {"a/result.json": '{"x": 1, "y": 1.50}\n', "b/progress.csv": "x,y\n0.5,diverged\n"}
    with warns('"y"', "diverged"):
        assert_has(rt.read_sweep(write_tree(tmp_path, files)), {"x": [1.0, 0.5], "y": ["1.50", "diverged"]})


def test_last_counts_over_all_of_a_runs_workers(tmp_path):
    files = {f"run/{worker}.monitor.csv": monitor((1, 1, 1 + worker), (2, 1, 3 + worker)) for worker in (0, 1)}
    frame = rt.read_sweep(write_tree(tmp_path, files), last=3)
    assert_has(frame, {"t": [2.0, 3.0, 4.0], "worker": ["1", "0", "1"]})


def test_an_unreadable_run_never_costs_the_others(sweep):
    write(sweep / "b/progress.csv", b"\x89PNG\r\n\x1a\n\0\0")
    for on_bad_lines in ("warn", "skip"):
        with warns(sweep / "b/progress.csv"):
            assert_has(rt.read_sweep(sweep, on_bad_lines=on_bad_lines), {"run": list("abc"), "step": [3, None, None]})
    with refuses(sweep / "b/progress.csv"):
        rt.read_sweep(sweep, on_bad_lines="error")


def test_the_faults_of_all_runs_make_one_warning(tmp_path):
    write_tree(tmp_path, {f"{run}/progress.csv": "x,y\n1,2\nbad\n" for run in range(300)})
    with warns("300 bad lines", tmp_path / "0/progress.csv"):
        assert rt.read_sweep(tmp_path).height == 300


@pytest.mark.parametrize("last", [1, 3, None])
def test_many_runs_come_back_the_same_on_any_number_of_threads(last, tmp_path):
    expected = []
    for run in range(400):
        rows = [{"step": step, f"metric_{run % 7}": run / 2} for step in range(run % 5 + 1)]
        write_tree(
            tmp_path / f"g{run // 50}/t{run}",
            {"params.json": json.dumps({"seed": run}), "result.json": json_lines(*rows)},
        )
        expected += [{"run": f"g{run // 50}/t{run}", "config/seed": run, **row} for row in rows[-(last or 9) :]]
    for n_threads in (1, 2, 8):
        frame = rt.read_sweep(tmp_path, last=last, n_threads=n_threads)
        assert_same(frame, pl.DataFrame(expected, infer_schema_length=None))
        assert frame.n_chunks() < 100


def test_progress_is_told_how_many_runs_are_done(sweep):
    reports = []
    rt.read_sweep(sweep, progress=lambda done, total: reports.append((done, total)))
    assert reports[-1] == (3, 3)


def test_an_error_in_the_progress_callback_ends_the_read(sweep):
    with pytest.raises(ZeroDivisionError):
        rt.read_sweep(sweep, progress=lambda done, total: done / 0)


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), (None, False)])
def test_the_bar_goes_to_standard_error_when_asked_for(sweep, progress, shown, capsys):
    rt.read_sweep(sweep, progress=progress)
    out, err = capsys.readouterr()
    assert (out, "3/3 runs" in err) == ("", shown)


def test_a_pin_that_monitors_cannot_meet_costs_only_their_run(tmp_path):
    write_tree(tmp_path, {"a/metrics.csv": "worker,x\n3,1\n", "b/monitor.csv": monitor((1, 1, 1))})
    with warns("only be pinned to String"):
        assert_has(rt.read_sweep(tmp_path, schema_overrides={"worker": pl.Int64}), {"worker": [3, None]})


@pytest.mark.parametrize("n_threads", [1, 2])
def test_a_run_without_rows_has_no_say_in_the_types_of_a_history(n_threads, tmp_path):
    write_tree(tmp_path, {"a/metrics.jsonl": json_lines({"r": 1, "l": True, "worker": 3}), "b/monitor.csv": monitor()})
    assert_has(rt.read_sweep(tmp_path, last=None, n_threads=n_threads), {"r": [1], "l": [True], "worker": [3]})


def test_a_log_pattern_that_no_run_matches_gives_a_warning(tmp_path):
    write_tree(tmp_path, {"a/params.json": '{"lr": 1}', "a/result.json": '{"x": 1}\n'})
    with warns('no run has a log that matches log="results.json"'):
        assert_is(rt.read_sweep(tmp_path, log="results.json"), {"run": ["a"], "config/lr": [1]})
