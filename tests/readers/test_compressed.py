"""A compressed log reads like the plain one."""

import gzip
import random
import shutil

import pytest
import zstandard

import runtail as rt
from places import LOGS
from reading import assert_has, assert_is, assert_same, json_lines, refuses, warns, write

COMPRESS = {".gz": gzip.compress, ".zst": zstandard.ZstdCompressor(write_checksum=True).compress}
pytestmark = pytest.mark.parametrize("suffix", COMPRESS)


def write_compressed(path, text, suffix):
    return write(path.with_name(path.name + suffix), COMPRESS[suffix](text.encode()))


@pytest.fixture
def rows():
    rng = random.Random(0)
    return [{"step": step, "x": rng.random()} for step in range(60_000)]


@pytest.mark.parametrize(
    ("root", "log"),
    [("tune-asha", None), ("sb3-seeds", None), ("sb3-seeds", "progress.csv"), ("sb3-resumed", "*tfevents*")],
)
def test_logs_are_found_in_folders_like_their_plain_names(suffix, root, log, tmp_path):
    shutil.copytree(LOGS / root, tmp_path, dirs_exist_ok=True)
    for path in list(filter(lambda path: path.is_file(), tmp_path.rglob("*"))):
        write(path.with_name(path.name + suffix), COMPRESS[suffix](path.read_bytes()))
        path.unlink()
    for last in (1, 5, None):
        assert_same(rt.read_sweep(tmp_path, last=last, log=log), rt.read_sweep(LOGS / root, last=last, log=log))
    assert_same(rt.scan_sweep(tmp_path, log=log).collect(), rt.read_sweep(LOGS / root, last=None, log=log))


def test_a_long_log_and_its_tails(suffix, rows, tmp_path):
    rows[5]["eval"] = 1
    path = write_compressed(tmp_path / "log.jsonl", json_lines(*rows), suffix)
    assert rt.read(path, memory_map=True)["x"].to_list() == [row["x"] for row in rows]
    for n in (1, 100, 50_000):
        assert rt.tail(path, n).to_dicts() == rows[-n:]
    assert rt.tail(path, 3, having="eval").to_dicts() == [rows[5]]


def test_a_plain_file_beside_its_compressed_copy_is_read_once(suffix, tmp_path):
    text = (LOGS / "sb3-seeds/seed0/0.monitor.csv").read_text()
    write(tmp_path / "0.monitor.csv", text)
    alone = rt.read(tmp_path)
    write_compressed(tmp_path / "0.monitor.csv", text, suffix)
    assert_same(rt.read(tmp_path), alone)


def test_members_appended_one_by_one_make_one_log(suffix, tmp_path):
    members = [COMPRESS[suffix](text) for text in (b"x,y\n1,", b"a\n", b"", b"2,b\n")]
    assert_is(rt.read(write(tmp_path / f"log.csv{suffix}", b"".join(members))), {"x": [1, 2], "y": ["a", "b"]})


def test_bad_lines_are_placed_in_the_text(suffix, tmp_path):
    path = write_compressed(tmp_path / "log.csv", "x,y\n1,a\nbad\n2,b\nbad\nbad\n", suffix)
    with warns("line 3", "line 5", "line 6"):
        assert_has(rt.read(path), {"x": [1, 2]})


def test_a_cut_file_gives_its_first_rows_and_a_warning(suffix, rows, tmp_path):
    whole = COMPRESS[suffix](json_lines(*rows).encode())
    path = write(tmp_path / f"log.jsonl{suffix}", whole[: len(whole) // 2])
    with warns(path, "cut short"):
        frame = rt.read(path)
    assert frame.height > len(rows) // 3
    assert frame.to_dicts() == rows[: frame.height]
    with warns(path, "cut short"):
        assert_same(rt.tail(path, 3), frame.tail(3))


@pytest.mark.parametrize("name", ["hparams.yaml", "params.json", "config.toml"])
def test_cut_parameters_give_a_warning_and_no_value(suffix, name, tmp_path):
    text = {"hparams.yaml": "steps: 250000\n", "params.json": '{"steps": 250000}', "config.toml": "steps = 250000\n"}
    write(tmp_path / "metrics.csv", "x\n1\n")
    whole = COMPRESS[suffix](text[name].encode())
    # Among these cuts is one that leaves `steps: 25`, which would parse.
    for cut in range(10, len(whole)):
        write(tmp_path / (name + suffix), whole[:cut])
        with warns(name + suffix, "cut short"):
            assert_is(rt.read_sweep(tmp_path), {"run": ["."], "x": [1]})


@pytest.mark.parametrize("read", [rt.read, rt.tail])
def test_a_damaged_file_is_refused(suffix, read, rows, tmp_path):
    damaged = bytearray(COMPRESS[suffix](json_lines(*rows).encode()))
    damaged[len(damaged) // 2] ^= 0x10
    with refuses(f"log.jsonl{suffix}", "decompress"):
        read(write(tmp_path / f"log.jsonl{suffix}", damaged))


def test_no_rows_yet(suffix, tmp_path):
    assert rt.read(write(tmp_path / f"empty.csv{suffix}", b"", age=0)).is_empty()
    assert rt.tail(write_compressed(tmp_path / "header.csv", "x,y\n", suffix)).columns == ["x", "y"]


def test_a_name_and_content_that_disagree_are_refused(suffix, tmp_path):
    with refuses(suffix):
        rt.read(write(tmp_path / "log.csv", COMPRESS[suffix](b"x\n1\n")))
    with refuses("decompress"):
        rt.read(write(tmp_path / f"log.csv{suffix}", b"\x00\x01" * 20))


def test_a_file_that_was_unpacked_and_kept_its_name_is_read(suffix, tmp_path):
    assert rt.read(write(tmp_path / f"log.csv{suffix}", "x,y\n1,2\n3,4\n")).rows() == [(1, 2), (3, 4)]
