"""Where records begin and end: line ends, quotes, bad lines, and a last line that may be half written."""

import json
from contextlib import nullcontext

import polars as pl
import pytest

import runtail as rt
from reading import assert_has, assert_is, json_lines, monitor, refuses, warns, whatever_it_warns, write

readers = pytest.mark.parametrize("read", [rt.read, rt.tail])
KIB = 1024


def assert_in_every_tail(path, name, values):
    with whatever_it_warns():
        assert rt.read(path)[name].to_list() == values
        for n in range(1, len(values) + 2):
            assert rt.tail(path, n)[name].to_list() == values[-n:]


@pytest.mark.parametrize(
    ("name", "lines"), [("log.csv", ["x,y", "1,a", "2,b", "3,c"]), ("log.jsonl", ['{"x": 1}', '{"x": 2}', '{"x": 3}'])]
)
def test_line_ends_mix_and_blank_lines_do_not_count(name, lines, tmp_path):
    ends = ["\r\r\n", "\n\n\r\n", "\r\n  \n", "\n\n"]
    path = write(tmp_path / name, "".join(line + end for line, end in zip(lines, ends, strict=False)))
    assert_has(rt.read(path), {"x": [1, 2, 3]})
    assert_in_every_tail(path, "x", [1, 2, 3])


def test_a_quoted_cell_may_hold_lines_that_look_like_rows(tmp_path):
    path = write(tmp_path / "log.csv", 'i,note\n1,"a\n7,b\n\n8,""c""\r\ni,note\n9,d"\n2,"\n"\n3,e\n')
    assert rt.read(path)["note"][0] == 'a\n7,b\n\n8,"c"\r\ni,note\n9,d'
    assert_in_every_tail(path, "i", [1, 2, 3])


def test_a_stray_quote_spoils_one_line(tmp_path):
    path = write(tmp_path / "log.csv", 'i,note,x\n1,a,0\n2,"torn\n3,b,0\n4,"c",0\n5,d,0\n')
    with warns("1 bad line", "line 3"):
        rt.read(path)
    assert_in_every_tail(path, "i", [1, 3, 4, 5])


def test_a_cell_spans_lines_only_within_64_kib(tmp_path):
    def log(size):
        return write(tmp_path / "log.csv", 'i,note\n1,"start\n2,' + "x" * size + '\n3,end"\n4,d\n')

    assert_in_every_tail(log(63 * KIB), "i", [1, 4])
    assert_in_every_tail(log(65 * KIB), "i", [2, 3, 4])


def test_a_quoted_cell_on_one_line_may_be_longer(tmp_path):
    cell = "x," * 100 * KIB
    path = write(tmp_path / "log.csv", f'i,note\n1,"{cell}"\n2,"{cell}"\n')
    assert_in_every_tail(path, "note", [cell, cell])


@readers
@pytest.mark.parametrize(
    "line",
    [
        '{"x": 9',
        '{"x": 9}{"x": 9}',
        '{"x": 9} and more',
        '{"x": 9,}',
        "{'x': 9}",
        '{"x": 09}',
        '{"x": 9.}',
        '{"x": 9, "y": nan}',
        '{"x": 9, "y": "\\q"}',
        '{"x": 9, "y": "a\tb"}',
        '{"x": 9, "y": [1,]}',
        '{"x": 9, "y": 1e}',
        '{"x": 9, "y": tru}',
        "[9]",
        "9",
        "\0\0\0\0",
        '\0\0{"x": 9}',
    ],
)
@pytest.mark.parametrize("columns", [None, ["x"]])
def test_bad_json_is_bad_whatever_columns_are_asked_for(read, line, columns, tmp_path):
    good = [{"x": x, "y": "a"} for x in range(4)]
    path = write(tmp_path / "log.jsonl", json_lines(*good[:3]) + line + "\n" + json_lines(good[3]))
    with warns("1 bad line", path, "line 4"):
        assert_has(read(path, columns=columns), {"x": [0, 1, 2, 3]})


@readers
@pytest.mark.parametrize("line", [b"9", b"9,a,b", b"\0\0\0", b"\x00\x009,a", b"9,a\0\0", b"9,caf\xe9", b'9,"a"b'])
@pytest.mark.parametrize("columns", [None, ["x"]])
def test_bad_csv_is_bad_whatever_columns_are_asked_for(read, line, columns, tmp_path):
    path = write(tmp_path / "log.csv", b"x,y\n1,a\n" + line + b"\n2,b\n")
    with warns("1 bad line", path, "line 3"):
        assert_has(read(path, columns=columns), {"x": [1, 2]})


@pytest.mark.parametrize("line", ["x,1,2.0", "1.0,x,2.0", "1.0,1,x", ",1,2.0", "1.0,1,None", "1.0,1.5,2.0"])
@pytest.mark.parametrize("columns", [None, ["r"], ["l"]])
def test_a_monitor_row_needs_three_numbers(line, columns, tmp_path):
    path = write(tmp_path / "monitor.csv", monitor((1, 1, 1), line, (3, 3, 3)))
    with warns("1 bad line", "line 4"):
        assert rt.read(path, columns=columns).to_series().to_list() == [1, 3]


def test_a_bad_line_leaves_no_column_and_no_type_behind(tmp_path):
    path = write(tmp_path / "log.jsonl", '{"x": 1}\n{"x": "text", "ghost": 1, \n{"x": 2}\n')
    assert_is(rt.read(path, on_bad_lines="skip"), {"x": [1, 2]})


def test_bad_lines_do_not_count_toward_n_and_those_before_a_tail_are_not_its_concern(tmp_path):
    path = write(tmp_path / "log.csv", "x,y\n1,a\nbad\n2,b\n3,c\n")
    assert_has(rt.tail(path, 2, on_bad_lines="error"), {"x": [2, 3]})
    with warns("1 bad line"):
        assert_has(rt.tail(path, 3), {"x": [1, 2, 3]})


def test_one_warning_gives_the_count_and_the_first_few_places(tmp_path):
    path = write(tmp_path / "log.csv", "x,y\n" + "1,a\nbad\n" * 1000)
    with warns("1000 bad lines", "line 3", "line 5") as caught:
        assert rt.read(path).height == 1000
    assert len(str(caught[0].message).splitlines()) < 10
    assert caught[0].filename == __file__


@pytest.mark.parametrize("n_threads", [1, 4])
def test_a_place_far_into_a_log_is_a_line_forward_and_a_byte_backward(n_threads, tmp_path):
    before = "x,y\n" + "1234567,abcdefg\n" * 200_000
    path = write(tmp_path / "log.csv", before + "bad\n1,a\nbad\n1,a\n")
    with refuses("line 200002"):
        rt.read(path, on_bad_lines="error", n_threads=n_threads)
    with warns(f"byte {len(before)}"):
        rt.tail(path, 3, n_threads=n_threads)


def test_a_message_shows_no_control_characters_from_the_log(tmp_path):
    with warns("1 bad line") as caught:
        rt.read(write(tmp_path / "monitor.csv", monitor("\x1b[2J,1,1")))
    assert "\x1b" not in str(caught[0].message)


@readers
def test_a_repeated_header_is_skipped_silently(read, tmp_path):
    path = write(tmp_path / "log.csv", "x,y\r\n1,a\nx,y\n2,b\nx,y\r\n")
    assert_is(read(path), {"x": [1, 2], "y": ["a", "b"]})


@readers
@pytest.mark.parametrize(
    "rows",
    ["0.9,1,abc\n0.7,2,abc\n", "1,2\n3,4\n", "nan,True\n1,False\n", ",0.5\n1,2\n", "0.9,1,ab12cd34\n0.7,2,12345678\n"],
)
def test_a_csv_that_starts_with_data_is_refused(read, rows, tmp_path):
    with refuses("log.csv", "header is missing"):
        read(write(tmp_path / "log.csv", rows), on_bad_lines="skip")


@readers
@pytest.mark.parametrize("age", [0, 3600], ids=["live", "finished"])
class TestALastLineWithNoLineEnd:
    def test_counts_if_it_is_a_whole_object(self, read, age, tmp_path):
        assert_is(read(write(tmp_path / "log.jsonl", '{"x": 1}\n{"x": 2}', age)), {"x": [1, 2]})

    def test_counts_if_it_has_every_cell_and_warns_only_of_a_short_one_in_a_live_file(self, read, age, tmp_path):
        path = write(tmp_path / "log.csv", "x,y\n1,10\n2,2", age)
        with warns("may be cut") if age < 300 else nullcontext():
            assert_has(read(path, on_bad_lines="error"), {"y": [10, 2]})
        assert_has(read(path, on_bad_lines="skip"), {"y": [10, 2]})

    def test_is_left_out_of_a_monitor_with_a_warning(self, read, age, tmp_path):
        path = write(tmp_path / "monitor.csv", monitor((1, 1, 10.5)) + "2,2,1", age)
        with warns("left out"):
            assert_has(read(path, on_bad_lines="error"), {"t": [10.5]})
        assert_has(read(path, on_bad_lines="skip"), {"t": [10.5]})

    @pytest.mark.parametrize(
        ("name", "content"),
        [
            ("log.jsonl", b'{"x": 1}\n{"x": 2'),
            ("log.jsonl", b'{"x": 1}\n{"y": "caf\xc3'),
            ("log.csv", b"x,y,z\n1,a,b\n2,a"),
            ("log.csv", b'x,y\n1,a\n2,"open'),
        ],
    )
    def test_is_left_out_if_plainly_unfinished_and_silently_while_live(self, read, age, name, content, tmp_path):
        path = write(tmp_path / name, content, age)
        if age:
            with warns("unfinished"):
                assert_has(read(path, on_bad_lines="error"), {"x": [1]})
        assert_has(read(path, on_bad_lines="skip" if age else "error"), {"x": [1]})


@readers
@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("result.json", "", []),
        ("log.jsonl", "\n\n", []),
        ("log.csv", "", []),
        ("log.csv", "x,y\n", ["x", "y"]),
        ("events.out.tfevents.1.host", "", ["step", "wall_time"]),
    ],
)
def test_no_rows_yet(read, name, content, columns, tmp_path):
    frame = read(write(tmp_path / name, content))
    assert (frame.height, frame.columns) == (0, columns)


@readers
def test_a_monitor_cut_anywhere_in_its_headers_has_no_rows_yet(read, tmp_path):
    headers = monitor()
    for cut in range(len(headers) + 1):
        frame = read(write(tmp_path / "monitor.csv", headers[:cut], age=0), on_bad_lines="skip")
        assert (frame.height, frame.schema) == (0, {"r": pl.Float64, "l": pl.Int64, "t": pl.Float64}), headers[:cut]


@pytest.mark.parametrize("read", [rt.read, rt.tail])
def test_a_line_inside_the_first_rows_cell_is_no_header(read, tmp_path):
    sample = "Dear Sir\nwell, I think, yes\nin May, 2020, maybe"
    assert_is(read(write(tmp_path / "log.csv", f'step,sample\n1,"{sample}"\n')), {"step": [1], "sample": [sample]})


def test_a_bad_first_row_does_not_turn_the_header_into_a_title(tmp_path):
    with warns("line 2"):
        frame = rt.read(write(tmp_path / "log.csv", "acc,phase\n0.1\n,eval\n0.5,train\n"))
    assert_is(frame, {"acc": [None, 0.5], "phase": ["eval", "train"]})


@pytest.mark.parametrize("read", [rt.read, rt.tail])
@pytest.mark.parametrize("cell", ["[1 2\n 3 4]", "[[1, 2, 3],\n [4, 5, 6]]"])
def test_a_half_written_record_of_several_lines_is_unfinished(read, cell, tmp_path):
    path = write(tmp_path / "log.csv", f'a,b,c,d\n0,x,1,2\n1,"{cell}",5', age=0)
    assert read(path, on_bad_lines="error").rows() == [(0, "x", 1, 2)]


@pytest.mark.parametrize("rows", [20, 120])
def test_very_wide_rows_are_the_same_on_any_number_of_threads(tmp_path, rows):
    records = [{f"metric_{column}": row * column for column in range(2_000)} for row in range(rows)]
    (tmp_path / "metrics.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    for n_threads in (1, 4):
        assert rt.read(tmp_path, n_threads=n_threads).to_dicts() == records
