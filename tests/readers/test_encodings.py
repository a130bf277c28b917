"""Text that is not UTF-8."""

import gzip
import json
import unicodedata

import pytest

import runtail as rt
from event_records import scalars
from reading import json_lines, monitor, refuses, warns, write

LOGS = {
    "metrics.csv": "step,précision\r\n1,0.5\r\n2,0.25\r\n",
    "history.tsv": "step\tloss\r\n1\t0.5\r\n2\t0.25\r\n",
    "metrics.jsonl": json_lines({"step": 1, "loss": 0.5}, {"step": 2, "loss": 0.25}),
    "history.json": json.dumps({"loss": [0.5, 0.25], "val_loss": [0.75, 0.5]}),
    "0.monitor.csv": monitor((1.5, 2, 3.0), (2.5, 3, 4.0)),
    "train.log": "step=1 loss=0.5 \N{ROCKET}\r\nstep=2 loss=0.25\r\n",
}


def utf16(text, order="le"):
    return ("\ufeff" + text).encode(f"utf-16-{order}")


@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize("name", LOGS)
def test_utf16_with_a_mark_reads_as_utf8_does(tmp_path, name, order):
    expected = rt.read(write(tmp_path / "plain" / name, LOGS[name]))
    log = write(tmp_path / "wide" / name, utf16(LOGS[name], order))
    packed = write(tmp_path / "packed" / f"{name}.gz", gzip.compress(log.read_bytes()))
    assert expected.height == 2
    for frame in (rt.read(log), rt.tail(log), rt.follow(log).frame(), rt.read(packed)):
        assert frame.equals(expected)


def test_a_sweep_finds_such_a_log_and_its_parameters(tmp_path):
    write(tmp_path / "run/history.tsv", utf16(LOGS["history.tsv"]))
    write(tmp_path / "run/params.json", utf16('{"lr": 0.1}'))
    assert rt.read_sweep(tmp_path).rows() == [("run", 0.1, 2, 0.25)]


def test_a_follower_waits_for_the_rest_of_a_character(tmp_path):
    text = utf16("step,loss\r\n1,0.5\r\n2,0.25\r\n")
    follower = rt.follow(write(tmp_path / "metrics.csv", text[:-5], age=0))
    write(tmp_path / "metrics.csv", text, age=0)
    assert follower.update() == 1
    assert follower.frame().rows() == [(1, 0.5), (2, 0.25)]


@pytest.mark.parametrize(("encoding", "cause"), [("utf-16-le", "byte order mark"), ("utf-32", "UTF-32")])
def test_no_other_encoding_is_guessed(tmp_path, encoding, cause):
    with refuses(cause):
        rt.read(write(tmp_path / "metrics.csv", LOGS["metrics.csv"].encode(encoding)))


def test_a_printed_name_in_a_code_page_stays_whole_and_is_reported(tmp_path):
    log = write(tmp_path / "train.log", "step=1 durée=3.2 écart=0.5\n".encode("cp1252"))
    with warns("not UTF-8"):
        assert rt.read(log).columns == ["step", "dur\ufffde", "\ufffdcart"]


@pytest.mark.parametrize("name", ["précision", "écart", "ステップ"])
def test_a_printed_name_with_decomposed_accents_stays_whole(tmp_path, name):
    name = unicodedata.normalize("NFD", name)
    assert rt.read(write(tmp_path / "train.log", f"loss=0.5 {name}=3.2\n")).to_dicts() == [{"loss": 0.5, name: 3.2}]


@pytest.mark.parametrize("length", [0xFEFF, 0xFFFE])
def test_the_length_of_a_binary_record_is_no_byte_order_mark(tmp_path, length):
    records = (scalars(1, {"x" * size: 0.5}) for size in range(length, 0, -1))
    record = next(record for record in records if record.startswith(length.to_bytes(8, "little")))
    assert rt.read(write(tmp_path / "events.out.tfevents.1.host", record)).row(0)[-1] == 0.5
