"""Logs that were saved again by an editor or a spreadsheet read like clean ones, or say why they cannot."""

import pytest

import runtail as rt
from reading import assert_has, assert_is, json_lines, monitor, refuses, warns, write, write_tree

readers = pytest.mark.parametrize("read", [rt.read, rt.tail])
BOM = "\ufeff"
CLEAN = {"step": [1, 2], "loss": [0.5, 1e-05], "done": [False, True]}
TABLE = "step,loss,done\n1,0.5,False\n2,1e-05,True\n"
EPISODES = {"r": [1.5, 2.5], "l": [10, 20], "t": [0.25, 0.75]}
MONITOR = monitor((1.5, 10, 0.25), (2.5, 20, 0.75))

TABLES = {
    "a BOM": BOM + TABLE,
    "semicolons": TABLE.replace(",", ";"),
    "tabs": TABLE.replace(",", "\t"),
    "decimal commas": TABLE.replace(",", ";").replace("0.5", "0,5").replace("1e-05", "1,00E-05"),
    "a spreadsheet's booleans": TABLE.replace("False", "FALSE").replace("True", "TRUE"),
    "padding": TABLE.replace(",", " ,  "),
    "empty rows": "\n\n" + TABLE.replace("\n", "\n\n"),
    "rows of empty cells above the header": ",,\n" + TABLE,
    "a comment": "# seed 3, second try\n" + TABLE,
    "a title": "Training log\n\n" + TABLE,
    "a title padded to the table's width": "Training log,,\n,,\n" + TABLE,
    "a separator hint": "sep=;\n" + TABLE.replace(",", ";"),
    "every cell quoted": '"step","loss","done"\n"1","0.5","False"\n"2","1e-05","True"\n',
    "padded quotes": '"step", "loss", "done"\n"1", "0.5" , "False"\n"2", "1e-05", "True"\n',
    "a trailing delimiter": TABLE.replace("\n", ",\n"),
}

MONITORS = {
    "a BOM": BOM + MONITOR,
    "semicolons": MONITOR.replace(",", ";").replace('; "env', ', "env'),
    "decimal commas": monitor("1,5;10;0,25", "2,5;20;0,75", header="r;l;t"),
    "padding": monitor(" 1.5, 10, 0.25 ", " 2.5, 20, 0.75 ", header=" r, l, t "),
    "every cell quoted": monitor('"1.5","10","0.25"', '"2.5","20","0.75"', header='"r","l","t"'),
    "a trailing delimiter": MONITOR.replace("\r\n", ",\r\n"),
    "empty rows": "\n" + MONITOR.replace("\n", "\n\n"),
    "rows of empty cells": MONITOR + ",,\r\n,,\r\n",
    "columns in another order": monitor("0.25,1.5,10", "0.75,2.5,20", header="t,r,l"),
    "lengths as floats": monitor((1.5, 10.0, 0.25), (2.5, 20.0, 0.75)),
    "a first line split into cells": '"#{""t_start"": 1000.0"," ""env_id"": ""Toy-v0""}",\r\n'
    + MONITOR.split("\n", 1)[1],
}


@readers
@pytest.mark.parametrize("handling", TABLES)
def test_a_table(read, handling, tmp_path):
    assert_is(read(write(tmp_path / "progress.csv", TABLES[handling])), CLEAN)


@readers
@pytest.mark.parametrize("handling", MONITORS)
def test_a_monitor(read, handling, tmp_path):
    assert_is(read(write(tmp_path / "monitor.csv", MONITORS[handling])), EPISODES)


@readers
def test_json_lines_with_a_bom_padding_and_windows_line_ends(read, tmp_path):
    path = write(tmp_path / "result.json", BOM + ' { "x" : 1 }\t\r\n\r\n{"x":2}\r\n')
    assert_is(read(path), {"x": [1, 2]})


@pytest.mark.parametrize(("name", "text"), [("params.json", '{\n\t"lr": 0.1\n}\n'), ("hparams.yaml", "---\nlr: 0.1\n")])
def test_parameters_with_a_bom_and_windows_line_ends(name, text, tmp_path):
    write_tree(tmp_path, {name: BOM + text.replace("\n", "\r\n"), "progress.csv": TABLE})
    assert_has(rt.read_sweep(tmp_path), {"config/lr": [0.1]})


def test_upper_case_names(tmp_path):
    files = {"a/PROGRESS.CSV": TABLE, "a/params.JSON": '{"lr": 0.1}', "b/0.Monitor.CSV": MONITOR}
    assert_has(rt.read_sweep(write_tree(tmp_path, files)), {"config/lr": [0.1, None], "worker": [None, "0"]})
    assert_is(rt.read(tmp_path / "a/PROGRESS.CSV"), CLEAN)


def test_the_shadow_files_of_macos_are_not_workers(tmp_path):
    write_tree(tmp_path, {"0.monitor.csv": MONITOR, "._0.monitor.csv": b"\0\5\26\7\0\2\0\0Mac OS X"})
    assert_has(rt.read(tmp_path), EPISODES)


def test_accents_and_other_scripts(tmp_path):
    files = {
        "essai é/progress.csv": "précision,损失\n0.5,да\n",
        "実験/result.json": json_lines({"précision": 0.75, "损失": "😀"}),
        "実験/hparams.yaml": "größe: groß\n",
    }
    expected = {
        "run": ["essai é", "実験"],
        "config/größe": [None, "groß"],
        "précision": [0.5, 0.75],
        "损失": ["да", "😀"],
    }
    assert_is(rt.read_sweep(write_tree(tmp_path, files)), expected)


@readers
def test_duplicate_and_empty_names(read, tmp_path):
    with warns('"loss"', "loss_3"):
        frame = read(write(tmp_path / "log.csv", ",loss,loss\n0,0.5,0.25\n"))
    assert_is(frame, {"column_1": [0], "loss": [0.5], "loss_3": [0.25]})


def test_a_new_name_never_takes_a_real_one(tmp_path):
    with warns('"x"'):
        frame = rt.read(write(tmp_path / "log.csv", "x,x,x_2,,column_4\n1,2,3,4,5\n"))
    assert frame.rows() == [(1, 2, 3, 4, 5)]
    assert_has(frame, {"x": [1], "x_2": [3], "column_4": [5]})


@readers
def test_a_trailing_delimiter_on_the_rows_alone_is_ambiguous(read, tmp_path):
    with warns("2 bad lines", "delimiter"):
        assert read(write(tmp_path / "log.csv", "x,y\n1,2,\n3,4,\n")).is_empty()


@readers
def test_a_comma_that_may_separate_thousands_is_not_guessed(read, tmp_path):
    with warns("1,234", "comma"):
        assert_has(read(write(tmp_path / "log.csv", 'step,x\n1,"1,234"\n')), {"x": ["1,234"]})


@readers
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("log.csv", "é,x\n1,2\n"), ("log.jsonl", '{"é": 1}\n'), ("monitor.csv", monitor("1,1,1,1", header="r,l,t,é"))],
)
def test_text_that_is_not_utf8_is_refused_by_name(read, encoding, name, text, tmp_path):
    with refuses(name, "UTF-8"):
        read(write(tmp_path / name, text.encode(encoding)), on_bad_lines="error")


@readers
@pytest.mark.parametrize(
    ("name", "text"),
    [("log.csv", TABLE), ("log.jsonl", json_lines({"x": 1}, {"x": 2})), ("monitor.csv", MONITOR)],
    ids=["csv", "jsonl", "monitor"],
)
def test_lines_that_end_in_a_lone_cr_are_refused_by_name(read, name, text, tmp_path):
    with refuses(name, "CR"):
        read(write(tmp_path / name, text.replace("\r\n", "\n").replace("\n", "\r")))


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ('step,x\n1,"1024,1024"\n', "1024,1024"),
        ("step;x\n" + "1;999\n" * 100 + "2;1,234\n", "1,234"),
        ("step;x\n" + "1;0.5\n" * 100 + "2;64,64\n", "64,64"),
    ],
    ids=["layer sizes", "thousands, far down", "among decimal points"],
)
def test_commas_that_are_no_decimal_marks_stay_text(text, last, tmp_path):
    with warns(last):
        assert rt.read(write(tmp_path / "log.csv", text))["x"][-1] == last


def test_a_point_that_may_group_thousands_is_not_guessed(tmp_path):
    with warns("10.310"):
        frame = rt.read(write(tmp_path / "log.csv", "loss;steps\n0,5;10.310\n0,25;20.480\n"))
    assert_is(frame, {"loss": [0.5, 0.25], "steps": ["10.310", "20.480"]})


def test_a_header_narrower_than_its_rows_is_no_title(tmp_path):
    with warns("2 bad lines"):
        frame = rt.read(write(tmp_path / "log.csv", "name,act\nfirst,relu,extra\nsecond,tanh,extra\n"))
    assert frame.columns == ["name", "act"]


@readers
def test_rows_of_empty_cells_are_blank_lines(read, tmp_path):
    assert_is(read(write(tmp_path / "progress.csv", TABLE + ",,\n,,\n")), CLEAN)
