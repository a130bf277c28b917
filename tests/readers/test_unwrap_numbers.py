"""Numbers that a writer has printed inside something else."""

import csv

import numpy as np
import polars as pl
import pytest

import runtail as rt
from reading import INF, NAN, assert_is, json_lines, monitor, warns, write
from runtail._analysis.columns import numbers
from sweeps import write_run

WRAPPED = {
    "tensor(0.5)": 0.5,
    "tensor(-1.2500e-05, device='cuda:0', grad_fn=<MeanBackward0>)": -1.25e-5,
    "tensor([[2.]], dtype=torch.float64)": 2.0,
    "tensor(nan)": NAN,
    "tensor(-inf)": -INF,
    "tf.Tensor(0.25, shape=(), dtype=float32)": 0.25,
    "Array(0.75, dtype=float32, weak_type=True)": 0.75,
    "np.float64(0.1)": 0.1,
    "[np.int64(3)]": 3.0,
    repr(np.array([1.5], np.float32)): 1.5,
    str(np.array([-0.5])): -0.5,
}
NO_NUMBERS = ["tensor([1., 2.])", "[1 2]", "[1, 2]", "[]", "exit(1)", "tensor(0.5", "(1)", "tensor(x)", "1 2"]


def write_cells(path, cells, name="m"):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([("step", name), *enumerate(cells)])
    return path


@pytest.mark.parametrize("options", [{"unwrap_numbers": True}, {"schema_overrides": {"m": pl.Float64}}])
def test_wrapped_numbers_are_numbers(tmp_path, options):
    table = write_cells(tmp_path / "metrics.csv", WRAPPED)
    lines = write(tmp_path / "metrics.jsonl", json_lines(*({"m": text} for text in [*WRAPPED, "0.5"])))
    assert_is(rt.read(table, columns="m", **options), {"m": [*WRAPPED.values()]})
    assert_is(rt.tail(lines, **options), {"m": [*WRAPPED.values(), 0.5]})
    assert rt.read(table, unwrap_numbers=False)["m"].to_list() == [*WRAPPED]


def test_a_metric_is_unwrapped_with_no_option(tmp_path):
    texts = {**WRAPPED, "0.5": 0.5, "76.4%": 76.4, "12 %": 12.0, "1,200": 1200.0, "-1,234,567.5": -1234567.5}
    texts["\N{MINUS SIGN}0.25"] = -0.25
    lines = write(tmp_path / "metrics.jsonl", json_lines(*({"val_acc": text} for text in texts)))
    table = write_cells(tmp_path / "metrics.csv", texts, "val_acc")
    for log in (lines, table):
        assert_is(rt.read(log, columns="val_acc"), {"val_acc": [*texts.values()]})


def test_under_any_other_name_only_a_tensor_is_a_number(tmp_path):
    row = {"job": "1234", "episode_id": "7", "hist_stats": {"reward": "[1.5]"}, "disk": "80%", "x": "tensor(2)"}
    log = write(tmp_path / "metrics.jsonl", json_lines(*[row] * 200))
    assert rt.read(log).unique().rows() == [("1234", "7", "[1.5]", "80%", 2)]


@pytest.mark.parametrize("word", ["N/A", "n/a", "NA", "null", "NULL", "-", "#N/A", "<NA>"])
@pytest.mark.parametrize("where", [0, 150, 299])
def test_a_word_for_missing_is_null_among_numbers_and_text_among_text(tmp_path, word, where):
    rows = [{"x": word, "note": word} if row == where else {"x": row + 0.5, "note": f"n{row}"} for row in range(300)]
    table = write(tmp_path / "metrics.csv", "x,note\n" + "".join(f"{row['x']},{row['note']}\n" for row in rows))
    for log in (table, write(tmp_path / "metrics.jsonl", json_lines(*rows))):
        x = [None if row["x"] == word else row["x"] for row in rows]
        assert_is(rt.read(log), {"x": x, "note": [row["note"] for row in rows]})


def test_a_word_for_missing_stays_text_where_another_run_has_text(tmp_path):
    for run, region in {"a": "NA", "b": "EU"}.items():
        write(tmp_path / run / "metrics.csv", f"step,region\n1,{region}\n")
    assert rt.read_sweep(tmp_path)["region"].to_list() == ["NA", "EU"]


def test_a_comma_groups_thousands_only_beside_decimal_points(tmp_path):
    assert rt.read(write(tmp_path / "a.csv", 'step,loss\n"1,200",0.5\n')).rows() == [(1200, 0.5)]
    assert rt.read(write(tmp_path / "b.csv", "loss;acc\n0,5;76,4%\n1.234,5;7%\n")).rows() == [(0.5, 76.4), (1234.5, 7)]
    with warns("1,200"):
        assert rt.read(write(tmp_path / "c.csv", 'step,loss\n1,"1,200"\n')).rows() == [(1, "1,200")]


@pytest.mark.parametrize("text", [*NO_NUMBERS, "007", "1234e567"])
def test_anything_else_stays_text(tmp_path, text):
    assert rt.read(write(tmp_path / "metrics.jsonl", json_lines({"m": text})), unwrap_numbers=True).item() == text


def test_frames_are_unwrapped_as_logs_are():
    values = numbers(pl.DataFrame({"m": [*WRAPPED, *NO_NUMBERS]}), "m")
    assert_is(values.to_frame(), {"value": [*WRAPPED.values(), *[None] * len(NO_NUMBERS)]})


def test_integers_stay_integers_and_a_mixed_column_keeps_its_spelling(tmp_path):
    log = write(tmp_path / "metrics.jsonl", json_lines({"n": "tensor(3)", "m": "[1.50]"}, {"n": "4", "m": "oops"}))
    with warns('"m"'):
        assert_is(rt.read(log, unwrap_numbers=True), {"n": [3, 4], "m": ["[1.50]", "oops"]})


def test_parameters_ids_and_text_that_is_pinned_stay_as_they_are(tmp_path):
    write_run(tmp_path, "a", [{"trial_id": "12", "tag": "3", "config": {"x": "4"}}], {"y": "[5]"})
    frame = rt.read_sweep(tmp_path, unwrap_numbers=True, schema_overrides={"tag": pl.String})
    assert frame.rows() == [("a", "[5]", "4", "12", "3")]


def test_the_rank_that_wrote_a_file_stays_a_label(tmp_path):
    for rank in range(2):
        write(tmp_path / f"log_rank{rank}.csv", "step,loss\n1,0.5\n2,0.25\n3,0.125\n")
    assert rt.read(tmp_path, unwrap_numbers=True)["worker"].dtype == pl.String
    assert rt.summarize(tmp_path).columns == ["run", "step", "loss"]


def test_a_point_that_may_group_thousands_is_not_guessed_at(tmp_path):
    log = write(tmp_path / "metrics.csv", "loss;steps\n0,5;1.234\n0,25;2.345\n")
    with warns("1.234"):
        assert rt.read(log, unwrap_numbers=True)["steps"].to_list() == ["1.234", "2.345"]


def test_a_monitors_return(tmp_path):
    log = write(tmp_path / "monitor.csv", monitor("[1.5],2,3.0"))
    assert rt.read(log)["r"].to_list() == [1.5]


def test_analyses_and_followers_unwrap_unasked(tmp_path, runtail):
    log = write_cells(tmp_path / "metrics.csv", ["tensor(1.)", "tensor(4.)"])
    assert rt.follow(log).mean("m") == rt.summarize(tmp_path, "mean")["m"].item() == 2.5
    assert rt.rank(tmp_path, "m", mode="max")["score"].item() == 4
    assert rt.curves(rt.read_sweep(tmp_path, last=None), "step", "m", points=2)["mean"].to_list() == [1, 4]
    assert runtail("tail", log, "--unwrap-numbers", "--to", "csv") == "step,m\n0,1.0\n1,4.0\n"
    write_cells(log, ["tensor(1.)", "tensor(nan)"])
    assert rt.status(tmp_path)["diverged"].item()


def test_a_point_in_a_date_does_not_prove_that_a_comma_groups_thousands(tmp_path):
    rows = "".join(f"{step},31.12.2025,5\n" for step in range(100)) + '100,31.12.2025,"1,234"\n'
    with warns("1,234"):
        assert rt.read(write(tmp_path / "metrics.csv", "step,date,loss\n" + rows))["loss"][-1] == "1,234"


def test_an_id_that_looks_like_a_missing_value_stays_as_it_is(tmp_path):
    assert_is(rt.read(write(tmp_path / "metrics.csv", "trial_id,loss\nNA,1\n")), {"trial_id": ["NA"], "loss": [1]})
