"""Each option, and arguments that make no sense."""

import os

import polars as pl
import pytest

import runtail as rt
from reading import (
    NAN,
    assert_has,
    assert_is,
    assert_same,
    json_lines,
    monitor,
    refuses,
    warns,
    write,
    write_tree,
)

readers = pytest.mark.parametrize("read", [rt.read, rt.tail])


@pytest.fixture(params=["jsonl", "csv"])
def log(request, tmp_path):
    """One table in either format, with an evaluation at steps 1 and 3."""
    if request.param == "csv":
        rows = ["step,train/loss,train/kl,eval/score", "0,0.5,1,", "1,0.4,2,nan", "2,0.3,3,", "3,0.2,4,7.5", "4,0.1,5,"]
        return write(tmp_path / "progress.csv", "".join(row + "\n" for row in rows))
    evaluations = [{}, {"eval": {"score": NAN}}, {"eval": {"score": None}}, {"eval": {"score": 7.5}}, {}]
    losses = [0.5, 0.4, 0.3, 0.2, 0.1]
    rows = [{"step": i, "train": {"loss": losses[i], "kl": i + 1}, **evaluations[i]} for i in range(5)]
    return write(tmp_path / "progress.json", json_lines(*rows))


@readers
@pytest.mark.parametrize(
    ("asked", "names"),
    [
        ("step", ["step"]),
        (["eval/score", "step"], ["eval/score", "step"]),
        (("train/*", "step"), ["train/loss", "train/kl", "step"]),
        (["train/kl", "*"], ["train/kl", "step", "train/loss", "eval/score"]),
        (["*/*o*"], ["train/loss", "eval/score"]),
        (["step", "step"], ["step"]),
    ],
    ids=str,
)
def test_columns_come_in_the_order_asked(read, log, asked, names):
    assert_same(read(log, columns=asked), read(log).select(names))


def test_only_the_star_is_special_in_a_pattern(tmp_path):
    path = write(tmp_path / "log.jsonl", json_lines({"a[0]": 1, "a0": 2, "b?": 3, "bc": 4}))
    assert_is(rt.read(path, columns=["a[0]*", "b?"]), {"a[0]": [1], "b?": [3]})


def test_an_unknown_column_is_null_with_a_warning_of_near_names(log):
    with warns("train/los", '"train/loss"'):
        frame = rt.tail(log, 2, columns=["train/los", "step"])
    assert_is(frame, {"train/los": [None, None], "step": [3, 4]})
    assert frame["train/los"].dtype == pl.Float64


def test_a_pattern_may_match_nothing_unless_that_leaves_no_column(log):
    assert rt.read(log, columns=["step", "val/*x"]).columns == ["step"]
    with warns("val/*x"):
        assert rt.read(log, columns="val/*x").columns == []


def test_rows_without_the_columns_asked_for_still_count(log):
    assert_is(rt.tail(log, 3, columns="eval/score"), {"eval/score": [None, 7.5, None]})


def test_columns_not_asked_for_raise_no_warning_about_their_types(tmp_path):
    path = write(tmp_path / "log.jsonl", json_lines({"a": 1, "mixed": 1}, {"a": 2, "mixed": "x"}))
    assert_is(rt.read(path, columns="a"), {"a": [1, 2]})


def test_having_keeps_rows_where_the_column_is_not_null(log):
    assert_has(rt.read(log, having="eval/score"), {"step": [1, 3], "eval/score": [NAN, 7.5]})
    assert_has(rt.tail(log, 1, having="eval/score"), {"step": [3]})
    assert_is(rt.tail(log, 5, having="eval/score", columns="step"), {"step": [1, 3]})


def test_having_seeks_far_back(tmp_path):
    path = write(tmp_path / "log.jsonl", json_lines({"step": 0, "eval": 1}) + json_lines({"step": 1}) * 100_000)
    assert_is(rt.tail(path, 2, having="eval"), {"step": [0], "eval": [1]})


def test_having_a_column_that_no_row_has(log):
    with warns("eval/scor"):
        assert rt.tail(log, having="eval/scor").height == 0


def test_log_picks_a_file_in_the_folder(tmp_path):
    run = write_tree(tmp_path, {"result.json": '{"a": 1}\n', "progress.csv": "b\n2\n", "eval_1.csv": "c\n3\n"})
    assert_is(rt.read(run, log="progress.csv"), {"b": [2]})
    assert_is(rt.tail(run, log="eval_*"), {"c": [3]})
    with refuses("eval_1.csv", "progress.csv"):
        rt.read(run, log="*.csv")
    with refuses(run, "nothing*"):
        rt.read(run, log="nothing*")


@readers
@pytest.mark.parametrize(
    ("format", "content", "columns"),
    [
        ("jsonl", '{"r": 1, "l": 2}\n', {"r": [1], "l": [2]}),
        ("csv", "r,l\n1,2\n", {"r": [1], "l": [2]}),
        ("monitor", monitor((1, 2, 3)), {"r": [1.0], "l": [2], "t": [3.0]}),
    ],
)
def test_format_comes_from_the_option_else_the_name_else_the_first_line(read, format, content, columns, tmp_path):
    assert_is(read(write(tmp_path / "unnamed", content)), columns)
    assert_is(read(write(tmp_path / "trainer_state.json", content), format=format), columns)


def test_format_trainer_state(tmp_path):
    path = write(tmp_path / "copy.json", '{\n  "log_history": [{"step": 1}, {"step": 2}]\n}')
    assert_is(rt.tail(path, 1, format="trainer_state"), {"step": [2]})


def test_key_sep_joins_nested_keys_and_the_config_prefix(tmp_path):
    files = {"params.json": '{"net": {"act": "relu"}}', "result.json": json_lines({"a": {"b": 1, "c/d": 2}})}
    summary = rt.read_sweep(write_tree(tmp_path, files), key_sep="__", having="a__b")
    assert_is(summary, {"run": ["."], "config__net__act": ["relu"], "a__b": [1], "a__c/d": [2]})


@readers
@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
def test_the_delimiter_comes_from_the_header(read, delimiter, tmp_path):
    path = write(tmp_path / "log.csv", 'a,b,c\n1,0.5,"x,y"\n'.replace(",", delimiter))
    assert_is(read(path), {"a": [1], "b": [0.5], "c": [f"x{delimiter}y"]})


def test_delimiter_overrides_the_header(tmp_path):
    path = write(tmp_path / "log.csv", "a,b,c;d\nx,y,z;2\n")
    assert_is(rt.read(path, delimiter=";"), {"a,b,c": ["x,y,z"], "d": [2]})


def test_schema_overrides_pin_types(log):
    frame = rt.tail(log, 2, schema_overrides={"step": pl.Float64, "train/loss": pl.String(), "eval/score": pl.String})
    assert_has(frame, {"step": [3.0, 4.0], "train/loss": ["0.2", "0.1"], "eval/score": ["7.5", None]})


@readers
@pytest.mark.parametrize("name", ["train/los", "trian/loss", "Train/Loss"])
def test_a_misspelt_pin_gets_a_warning(read, name, log):
    with warns(f'"{name}"', '"train/loss"'):
        assert_same(read(log, schema_overrides={name: pl.String}), read(log))


@pytest.mark.parametrize("pins", [["reward"], ["top5"], ["lost", "loss"]], ids=["far", "another digit", "both pinned"])
def test_a_pin_may_be_meant_for_another_log(pins, tmp_path):
    path = write(tmp_path / "log.csv", "loss,top1\n0.5,0.5\n")
    assert_is(rt.read(path, schema_overrides=dict.fromkeys(pins, pl.Float64)), {"loss": [0.5], "top1": [0.5]})


def test_a_pin_types_a_column_of_nulls(tmp_path):
    path = write(tmp_path / "log.csv", "a,b\n,\n1,\n")
    assert rt.read(path, schema_overrides={"b": pl.Boolean})["b"].dtype == pl.Boolean


@readers
@pytest.mark.parametrize(
    ("dtype", "fits", "misfit"),
    [(pl.Int64, 1, 1.5), (pl.Int64, 1, 2**63), (pl.Float64, 1.5, "a"), (pl.Boolean, True, 1), (pl.Int64, 1, [1])],
    ids=str,
)
def test_a_value_that_does_not_fit_its_pin_makes_a_bad_line(read, dtype, fits, misfit, tmp_path):
    path = write(tmp_path / "log.jsonl", json_lines(*({"i": i, "x": x} for i, x in enumerate([fits, misfit, None]))))
    with warns("1 bad line", "line 2", '"x"'):
        assert_is(read(path, schema_overrides={"x": dtype}), {"i": [0, 2], "x": [fits, None]})
    with warns("1 bad line"):
        assert_is(read(path, schema_overrides={"x": dtype}, columns="i"), {"i": [0, 2]})


@pytest.mark.parametrize("memory_map", [True, False, "auto"])
@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_threads_and_mapping_change_nothing(memory_map, n_threads, tmp_path):
    rows = [(i, f"line\n{i},x" if i % 3 else "plain") for i in range(150_000)]
    path = write(tmp_path / "log.csv", "i,note\n" + "".join(f'{i},"{note}"\n' for i, note in rows))
    assert rt.read(path, memory_map=memory_map, n_threads=n_threads).rows() == rows
    assert rt.tail(path, 100_000, memory_map=memory_map, n_threads=n_threads).rows() == rows[-100_000:]


def test_no_result_borrows_from_a_map(tmp_path):
    text = "a string too long to be held inline"
    path = write(tmp_path / "log.jsonl", json_lines({"x": text}) * 1000)
    frame = rt.read(path, memory_map=True)
    path.write_bytes(b"?" * path.stat().st_size)
    assert frame["x"].to_list() == [text] * 1000


def test_an_empty_file_cannot_be_mapped_and_is_read(tmp_path):
    assert rt.read(write(tmp_path / "log.csv", ""), memory_map=True).is_empty()


def test_reading_leaves_the_folder_as_it_was(log):
    before = log.stat().st_mtime_ns, log.read_bytes()
    rt.read(log, memory_map=True), rt.tail(log), rt.read_sweep(log.parent)
    assert (log.stat().st_mtime_ns, log.read_bytes()) == before
    assert os.listdir(log.parent) == [log.name]


def test_n_may_be_zero_or_more_than_there_is(log):
    assert rt.tail(log, 0).height == 0
    assert_same(rt.tail(log, 2**62), rt.read(log))
    assert_same(rt.tail(log, pl.Series([2]).to_numpy()[0]), rt.tail(log, 2))


def test_n_is_100_by_default(tmp_path):
    path = write(tmp_path / "log.jsonl", json_lines(*({"i": i} for i in range(150))))
    assert_is(rt.tail(path), {"i": list(range(50, 150))})


@pytest.mark.parametrize(("n", "error"), [(-1, ValueError), (1.5, TypeError), ("3", TypeError), (None, TypeError)])
def test_n_must_be_a_count(log, n, error):
    with pytest.raises(error):
        rt.tail(log, n)


def test_last_must_be_a_count(log):
    with pytest.raises(ValueError, match="negative"):
        rt.read_sweep(log.parent, last=-1)


@pytest.mark.parametrize("read", [rt.read, rt.tail, rt.read_sweep, rt.scan_sweep])
@pytest.mark.parametrize(
    ("option", "value", "error"),
    [
        ("colums", ["a"], TypeError),
        ("columns", 3, TypeError),
        ("columns", [3], TypeError),
        ("having", ["a"], TypeError),
        ("log", 3, TypeError),
        ("format", "parquet", ValueError),
        ("key_sep", 3, TypeError),
        ("delimiter", "::", ValueError),
        ("schema_overrides", {"a": pl.Date}, ValueError),
        ("schema_overrides", ["a"], TypeError),
        ("on_bad_lines", "ignore", ValueError),
        ("memory_map", "yes", ValueError),
        ("n_threads", 0, ValueError),
        ("n_threads", -1, ValueError),
        ("n_threads", "2", TypeError),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_a_wrong_option_is_named(read, option, value, error, tmp_path):
    write(tmp_path / "progress.csv", "a\n1\n")
    with pytest.raises(error, match=option) as caught:
        read(tmp_path, **{option: value})
    assert not isinstance(caught.value, rt.LogError)


@pytest.mark.parametrize("path", [None, 3, ["log.csv"]])
def test_a_path_is_a_str_or_a_path(path):
    with pytest.raises(TypeError):
        rt.read(path)
