"""Just inside a limit a log reads; past it comes an error that names the limit."""

import gzip
import json

import pytest

import runtail as rt
from reading import assert_has, assert_is, json_lines, refuses, warns, write, write_tree

readers = pytest.mark.parametrize("read", [rt.read, rt.tail])
MIB = 1 << 20


def nested(depth, opening='{"a": ', closing="}"):
    return '{"a": ' + opening * (depth - 1) + "1" + closing * (depth - 1) + "}"


@readers
def test_a_long_record_reads(read, tmp_path):
    path = write(tmp_path / "log.jsonl", json_lines({"x": "a"}, {"x": "b" * 20 * MIB}, {"x": "c"}))
    assert read(path)["x"].str.len_bytes().to_list() == [1, 20 * MIB, 1]


@readers
@pytest.mark.parametrize(("name", "start"), [("log.jsonl", b'{"x": 1}\n{"x": "'), ("log.csv", b"x\n1\n")])
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_record_past_64_mib(read, name, start, suffix, tmp_path):
    content = start + b"a" * 65 * MIB + b'"}\n'
    path = write(tmp_path / (name + suffix), gzip.compress(content, 1) if suffix else content)
    with refuses(path, "limit", "64 MiB"):
        read(path)
    path.unlink()


@readers
def test_deep_nesting_reads(read, tmp_path):
    assert_is(read(write(tmp_path / "log.jsonl", nested(128) + "\n")), {"/".join("a" * 128): [1]})


@readers
@pytest.mark.parametrize("brackets", [('{"a": ', "}"), ("[", "]")], ids=["objects", "lists"])
@pytest.mark.parametrize("depth", [140, 200_000])
@pytest.mark.parametrize("columns", [None, "x"])
def test_nesting_past_128_levels(read, brackets, depth, columns, tmp_path):
    path = write(tmp_path / "log.jsonl", '{"x": 1}\n' + nested(depth, *brackets) + "\n")
    with refuses(path, "limit", "128"):
        read(path, columns=columns)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("params.json", nested(200_000)),
        ("hparams.yaml", nested(200_000, "[", "]")),
        ("hparams.yaml", "a:\n" + "- " * 200_000 + "1\n"),
        ("hparams.yaml", "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(1000))),
    ],
    ids=["JSON", "flow YAML", "block YAML", "aliases"],
)
def test_parameters_nested_too_deeply(name, text, tmp_path):
    write_tree(tmp_path, {name: text, "metrics.csv": "x\n1\n"})
    with warns(name, "limit"):
        assert_is(rt.read_sweep(tmp_path), {"run": ["."], "x": [1]})


def test_yaml_aliases_that_expand_enormously(tmp_path):
    levels = (f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 10)}]\n" for i in range(12))
    write_tree(tmp_path, {"hparams.yaml": "a0: &a0 text\n" + "".join(levels), "metrics.csv": "x\n1\n"})
    with warns("hparams.yaml", "aliases", "limit"):
        assert_has(rt.read_sweep(tmp_path), {"x": [1]})


def test_a_yaml_alias_to_itself(tmp_path):
    write_tree(tmp_path, {"hparams.yaml": "lr: 0.1\nmodel: &model\n  parent: *model\n", "metrics.csv": "x\n1\n"})
    assert_has(rt.read_sweep(tmp_path), {"config/lr": [0.1], "x": [1]})


def test_a_name_past_4096_bytes(tmp_path):
    assert rt.read(write(tmp_path / "log.jsonl", json_lines({"k" * 4000: 1}))).columns == ["k" * 4000]
    with refuses("limit", "4096"):
        rt.read(write(tmp_path / "log.jsonl", json_lines({"k" * 3000: {"k" * 3000: 1}})))


@readers
@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_more_than_50000_columns(read, format, tmp_path):
    def log(width):
        names = [f"c{i}" for i in range(width)]
        table = ",".join(names) + "\n" + ",".join("1" * width) + "\n"
        return write(tmp_path / f"log.{format}", table if format == "csv" else json_lines(dict.fromkeys(names, 1)))

    assert read(log(50_000)).shape == (1, 50_000)
    with refuses("limit", "50000", "columns="):
        read(log(50_001))
    assert_is(read(log(50_001), columns="c50000"), {"c50000": [1]})


@pytest.mark.parametrize("rows", [30_000, 300_000])
def test_every_row_with_a_key_of_its_own(rows, tmp_path):
    path = write(tmp_path / "result.json", "".join(f'{{"step": {i}, "loss_{i}": 1}}\n' for i in range(rows)))
    with refuses(path, "limit", "columns="):
        rt.read(path)
    assert rt.read(path, columns="step")["step"].to_list() == list(range(rows))
    assert rt.tail(path, 10).shape == (10, 11)


@pytest.mark.parametrize("n_threads", [1, 2, 16])
def test_runs_that_are_modest_alone_and_enormous_together(n_threads, tmp_path):
    for run in range(300):
        own_keys = json_lines({f"run{run}_{i}": 1 for i in range(10)})
        write(tmp_path / f"{run}/result.json", own_keys + '{"x": 1}\n' * 99)
    with refuses("limit", "columns="):
        rt.read_sweep(tmp_path, last=None, n_threads=n_threads)
    assert rt.read_sweep(tmp_path, last=None, n_threads=n_threads, columns="x").height == 30_000


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize("value", [0.5, "text"])
def test_a_run_past_a_limit_leaves_no_trace_in_the_others(value, n_threads, tmp_path):
    files = {f"{name}/result.json": json_lines({"x": 1}) for name in "ac"}
    write_tree(tmp_path, files | {"b/result.json": json_lines({"x": value}) + nested(200) + "\n"})
    with warns("limit"):
        assert_is(rt.read_sweep(tmp_path, last=None, n_threads=n_threads), {"run": ["a", "c"], "x": [1, 1]})


def test_a_long_list_of_parameters_in_very_many_rows(tmp_path):
    write_tree(tmp_path, {"params.json": json.dumps({"ids": [1] * 100_000}), "progress.csv": "x\n" + "1\n" * 100_000})
    with refuses("limit", "columns="):
        rt.read_sweep(tmp_path, last=None, on_bad_lines="error")
    assert rt.read_sweep(tmp_path, last=None, columns="x").height == 100_000
