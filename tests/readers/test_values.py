"""Columns, types and exact values."""

import json
import random
import struct

import polars as pl
import pytest

import runtail as rt
from reading import INF, NAN, assert_has, assert_is, json_lines, spelled, warns, whatever_it_warns, write


@pytest.fixture
def from_json(tmp_path):
    """Reads a column x that holds these JSON texts."""

    def read(*texts, name="metrics.jsonl", **options):
        return rt.read(write(tmp_path / name, "".join(f'{{"x": {text}}}\n' for text in texts)), **options)["x"]

    return read


@pytest.fixture
def from_csv(tmp_path):
    """Reads a column x that holds these cells."""

    def read(*cells, **options):
        return rt.read(write(tmp_path / "log.csv", "i,x\n" + "".join(f"0,{cell}\n" for cell in cells)), **options)["x"]

    return read


def test_columns_are_the_union_in_first_seen_order(tmp_path):
    path = write(tmp_path / "log.jsonl", json_lines({"b": 1}, {"c": 2, "a": 3, "b": 4}, {}, {"a": 5}))
    assert_is(rt.read(path), {"b": [1, 4, None, None], "c": [None, 2, None, None], "a": [None, 3, None, 5]})
    assert_is(rt.tail(path, 3), {"c": [2, None, None], "a": [3, None, 5], "b": [4, None, None]})
    assert_is(rt.tail(path, 1), {"a": [5]})


def test_objects_flatten_and_empty_ones_add_no_column(tmp_path):
    path = write(tmp_path / "log.jsonl", json_lines({"a": {"b": {"c": 1}, "none": {}}, "d": {}}, {"a": 2}))
    assert_is(rt.read(path), {"a/b/c": [1, None], "a": [None, 2]})


def test_the_later_of_two_paths_with_one_name_wins(tmp_path):
    path = write(tmp_path / "log.jsonl", json_lines({"a/b": 1, "a": {"b": 2}}, {"a": {"b": 3}, "a/b": 4}) * 2)
    with warns("a/b"):
        assert_is(rt.read(path), {"a/b": [2, 4, 2, 4]})
    assert_is(rt.read(path, key_sep="."), {"a/b": [1, 4, 1, 4], "a.b": [2, 3, 2, 3]})


def test_keys_that_differ_in_one_place_or_in_length_are_apart(tmp_path):
    names = ["a" * before + mark + "a" * after for before in range(20) for after in range(20) for mark in ("b", "")]
    row = {name: number for number, name in enumerate(dict.fromkeys(names))}
    path = write(tmp_path / "log.jsonl", json_lines(row, dict(reversed(row.items()))))
    assert rt.read(path).to_dicts() == [row, row]


def test_a_key_is_the_same_however_it_is_escaped(tmp_path):
    path = write(tmp_path / "log.jsonl", '{"é/\\"": 1}\n{"\\u00e9\\/\\u0022": 2}\n{"": 3}\n')
    assert_is(rt.read(path), {'é/"': [1, 2, None], "": [None, None, 3]})


@pytest.mark.parametrize("name", ["*", "^a.*$", "a b", "literal"])
def test_no_name_is_special(name, tmp_path):
    frame = rt.read(write(tmp_path / "log.jsonl", json_lines({"a": 1, name: 2})))
    assert frame.to_dicts() == [{"a": 1, name: 2}]


@pytest.mark.parametrize(
    ("texts", "dtype", "values"),
    [
        (["true", "false", "null"], pl.Boolean, [True, False, None]),
        (["9223372036854775807", "-9223372036854775808"], pl.Int64, [2**63 - 1, -(2**63)]),
        (["1", "2.5", "9007199254740993"], pl.Float64, [1.0, 2.5, 9007199254740992.0]),
        (["1.0", "1e2", "-0.0"], pl.Float64, [1.0, 100.0, -0.0]),
        (["NaN", "Infinity", "-Infinity", "null", "1e999"], pl.Float64, [NAN, INF, -INF, None, INF]),
        (["null", "null"], pl.Float64, [None, None]),
        (['"1"', '"2026-01-01"', '""', '"null"', '" a "'], pl.String, ["1", "2026-01-01", "", "null", " a "]),
        ([r'"a\n\"\\\u00e9\ud83d\ude00"', r'"\u0000"'], pl.String, ['a\n"\\é😀', "\0"]),
        (["[1, 2]", "[]", "null", "[null]"], pl.List(pl.Int64), [[1, 2], [], None, [None]]),
        (["[1]", "[2, 0.5, NaN]"], pl.List(pl.Float64), [[1.0], [2.0, 0.5, NAN]]),
        (["[true, null]"], pl.List(pl.Boolean), [[True, None]]),
        (["[]", '["a", "b,]"]'], pl.List(pl.String), [[], ["a", "b,]"]]),
        (["[]", "[]"], pl.List(pl.Float64), [[], []]),
        (["true", '"a"'], pl.String, ["true", "a"]),
    ],
    ids=str,
)
def test_json_values(from_json, texts, dtype, values):
    column = from_json(*texts)
    assert (column.dtype, spelled(column.to_list())) == (dtype, spelled(values))


@pytest.mark.parametrize("value", [[[1, 2], [3]], [{"a": 1}], [1, "a"], [True, 1], [[]]], ids=str)
def test_deeper_and_mixed_lists_are_json_text(from_json, value):
    assert [json.loads(text) for text in from_json(json.dumps(value), json.dumps(value))] == [value, value]


@pytest.mark.parametrize(
    "texts",
    [
        ["1.50", "1e3", "7", "NaN", "true", "-0"],
        ["1", "true"],
        ["1", "9223372036854775808"],
        ["0.10", "-123456789012345678901234567890"],
        ["1.0", "[1.50, 2]"],
        ["[1.50]", '["a"]'],
    ],
    ids=str,
)
def test_any_other_mix_keeps_each_values_own_text(from_json, texts):
    with whatever_it_warns():
        assert from_json(*texts).to_list() == texts


def test_numbers_turned_to_text_are_reported_by_their_first_offender(from_json, from_csv):
    with warns('"x"', "first") as caught:
        assert from_json("1.50", '"first"', '"later"', "2").to_list() == ["1.50", "first", "later", "2"]
    assert "later" not in str(caught[0].message)
    with warns('"x"', "oops"):
        assert from_csv("1.50", "oops", "True", "+2").to_list() == ["1.50", "oops", "True", "+2"]


def test_parameters_may_mix_without_a_warning(tmp_path):
    path = write(tmp_path / "log.jsonl", json_lines({"config": {"ent": 0.1}}, {"config": {"ent": "auto"}}))
    assert_is(rt.read(path), {"config/ent": ["0.1", "auto"]})
    assert_is(rt.read(path, key_sep="."), {"config.ent": ["0.1", "auto"]})


@pytest.mark.parametrize(
    ("cells", "dtype", "values"),
    [
        (["True", "False", ""], pl.Boolean, [True, False, None]),
        (["0", "-7", "None", "NA"], pl.Int64, [0, -7, None, None]),
        (["nan", "inf", "-inf", "", "1"], pl.Float64, [NAN, INF, -INF, None, 1.0]),
        (["0.5", "1e-05", "1E+3", "-0.0", "0e0"], pl.Float64, [0.5, 1e-05, 1000.0, -0.0, 0.0]),
        (['"1"', '"2.5"', '""', '"None"'], pl.Float64, [1.0, 2.5, None, None]),
        (["  1", "2  ", "   "], pl.Int64, [1, 2, None]),
        (["", "None"], pl.Float64, [None, None]),
        (["007", "010"], pl.String, ["007", "010"]),
        (["2026-01-01", "12:30", "1_000", "0x10"], pl.String, ["2026-01-01", "12:30", "1_000", "0x10"]),
        (['"[1.0, 2.5]"', "[]"], pl.String, ["[1.0, 2.5]", "[]"]),
        (['"say ""hi"", twice"', '5" disk'], pl.String, ['say "hi", twice', '5" disk']),
    ],
    ids=str,
)
def test_csv_values(from_csv, cells, dtype, values):
    column = from_csv(*cells)
    assert (column.dtype, spelled(column.to_list())) == (dtype, spelled(values))


def test_none_and_na_are_text_in_a_column_pinned_to_string(from_csv):
    assert from_csv("None", "NA", "", "a").to_list() == [None, "NA", None, "a"]
    assert from_csv("None", "NA", "", "a", schema_overrides={"x": pl.String}).to_list() == ["None", "NA", None, "a"]


def test_a_trial_id_is_text(tmp_path):
    path = write(tmp_path / "progress.csv", "trial_id,loss\n1234e012,1\n12345678,2\n")
    assert_has(rt.read(path), {"trial_id": ["1234e012", "12345678"]})


def test_only_tunes_metrics_spell_nan_as_the_string_null(tmp_path):
    rows = json_lines({"loss": "null", "info": {"kl": "null"}, "config": {"device": "null"}}) * 2
    tune = rt.read(write(tmp_path / "result.json", rows))
    assert_is(tune, {"loss": [NAN] * 2, "info/kl": [NAN] * 2, "config/device": ["null"] * 2})
    assert_has(rt.read(write(tmp_path / "metrics.jsonl", rows)), {"loss": [None] * 2, "config/device": ["null"] * 2})


def test_floats_round_as_python_rounds_them(from_json, from_csv):
    rng = random.Random(0)
    doubles = (struct.unpack("d", rng.randbytes(8))[0] for _ in range(2000))
    texts = [repr(value) for value in doubles if abs(value) < INF]
    texts += [f"{rng.uniform(-1000, 1000):.{rng.randint(1, 30)}f}" for _ in range(5000)]
    texts += [repr(rng.random()) for _ in range(2000)]
    texts += ["5e-324", "2.4703282292062327e-324", "2.4703282292062328e-324", "1.7976931348623158e308", "1e-400"]
    texts += ["9007199254740993.0", "9007199254740993.00000000000000000001", "1e23", "0." + "0" * 400 + "1e400"]
    assert spelled(from_json(*texts)) == spelled(from_csv(*texts)) == spelled(map(float, texts))


@pytest.mark.parametrize("n_threads", [1, 4])
def test_the_last_row_of_a_long_log_can_change_a_columns_type(tmp_path, n_threads):
    rows = 100_000
    text = '{"a": 1, "b": 1.50, "c": null}\n' * rows + '{"a": 0.5, "b": "x", "c": [1], "d": true}\n'
    with warns('"b"'):
        frame = rt.read(write(tmp_path / "log.jsonl", text), n_threads=n_threads)
    assert frame.dtypes == [pl.Float64, pl.String, pl.List(pl.Int64), pl.Boolean]
    assert frame.rows() == [(1.0, "1.50", None, None)] * rows + [(0.5, "x", [1], True)]
