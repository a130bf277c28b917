"""Pipes, devices, links, and files that are forbidden or gone. None may hang a read or cost a sweep its other runs."""

import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest

import runtail as rt
from reading import assert_has, assert_is, refuses, warns, write, write_tree

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")
readers = pytest.mark.parametrize("read", [rt.read, rt.tail])
NOBODY = 65534


@pytest.fixture
def sweep():
    """Not under tmp_path, whose parents only their owner may enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield write_tree(Path(folder), {"a/progress.csv": "x\n1\n", "b/progress.csv": "x\n2\n"})


@contextmanager
def forbidden(path):
    """Nothing is forbidden to root, so root reads as another user."""
    user = os.geteuid()
    path.chmod(0)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        path.chmod(0o700)


@readers
@pytest.mark.parametrize("name", ["progress.csv", "monitor.csv", "result.json.gz", "events.out.tfevents.1.host"])
def test_a_pipe_without_a_writer(read, name, tmp_path):
    os.mkfifo(tmp_path / name)
    for path in (tmp_path / name, tmp_path):
        with refuses(name, "pipe"):
            read(path)


@readers
def test_a_device(read):
    with refuses("/dev/zero", "device"):
        read("/dev/zero", format="csv")


@pytest.mark.parametrize("name", ["result.json", "params.json", "hparams.yaml"])
def test_a_pipe_in_a_sweep(sweep, name):
    os.mkfifo(sweep / "a" / name)
    with warns(sweep / "a" / name, "pipe"):
        assert rt.read_sweep(sweep).row(1) == ("b", 2)


def test_links_to_logs_and_to_runs_are_followed(sweep, tmp_path):
    (sweep / "c").symlink_to(write(tmp_path / "elsewhere/progress.csv", "x\n3\n").parent)
    (sweep / "d").mkdir()
    (sweep / "d/progress.csv").symlink_to(write(tmp_path / "log.csv", "x\n4\n"))
    assert_is(rt.read_sweep(sweep), {"run": list("abcd"), "x": [1, 2, 3, 4]})


@pytest.mark.parametrize(("run", "parent", "names"), [("c", "d", ["c", "d/two"]), ("d", "c", ["c/one", "c/two"])])
def test_links_to_a_run_and_to_its_parent_give_it_once(sweep, tmp_path, run, parent, names):
    write(tmp_path / "elsewhere/two/progress.csv", "x\n4\n")
    (sweep / run).symlink_to(write(tmp_path / "elsewhere/one/progress.csv", "x\n3\n").parent)
    (sweep / parent).symlink_to(tmp_path / "elsewhere")
    assert_is(rt.read_sweep(sweep), {"run": ["a", "b", *names], "x": [1, 2, 3, 4]})


@pytest.mark.parametrize("links", [{"a/up": ".."}, {"a/here": "."}, {"a/root": "..", "b/root": ".."}], ids=str)
def test_a_loop_of_links_ends_with_each_run_read_once(sweep, links):
    for name, target in links.items():
        (sweep / name).symlink_to(target)
    with warns("loop"):
        assert_is(rt.read_sweep(sweep), {"run": ["a", "b"], "x": [1, 2]})


@pytest.mark.parametrize("target", ["nowhere", "result.json"], ids=["dangling", "to itself"])
def test_a_log_that_is_a_broken_link(sweep, target):
    (sweep / "a/result.json").symlink_to(target)
    with pytest.raises(OSError, match=r"result\.json"):
        rt.read(sweep / "a/result.json")
    with warns(sweep / "a/result.json"):
        assert rt.read_sweep(sweep).row(1) == ("b", 2)


def test_a_folder_named_like_a_log_is_a_folder(sweep):
    write(sweep / "a/result.json/progress.csv", "x\n3\n")
    assert_is(rt.read_sweep(sweep), {"run": ["a", "a/result.json", "b"], "x": [1, 3, 2]})
    assert_is(rt.read(sweep / "a"), {"x": [1]})


@pytest.mark.parametrize("name", ["a", "a/progress.csv"])
def test_a_forbidden_path(sweep, name):
    rt.read_sweep(sweep)  # imports what it needs while it still may
    with forbidden(sweep / name):
        with pytest.raises(PermissionError):
            rt.read(sweep / name)
        with warns(sweep / name, "ermission"):
            assert rt.read_sweep(sweep).row(-1) == ("b", 2)
        with refuses(sweep / name):
            rt.read_sweep(sweep, on_bad_lines="error")


def test_a_run_that_vanishes_after_it_was_found(sweep):
    scan = rt.scan_sweep(sweep, schema={"x": pl.Int64})
    shutil.rmtree(sweep / "a")
    with warns(sweep / "a"):
        assert_is(scan.collect(), {"run": ["b"], "x": [2]})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_folder_whose_name_is_not_utf8(sweep):
    run = write(sweep / os.fsdecode(b"caf\xe9") / "progress.csv", "x\n3\n").parent
    write(sweep / os.fsdecode(b"caf\xea") / "progress.csv", "x\n4\n")
    assert_is(rt.read(run), {"x": [3]})
    for frame in (rt.read_sweep(sweep), rt.scan_sweep(sweep).collect()):
        assert_has(frame, {"run": ["a", "b", r"caf\xe9", r"caf\xea"], "x": [1, 2, 3, 4]})
    assert_is(rt.read(sweep / r"caf\xea"), {"x": [4]})
    write(run / "error.txt", "Out of memory", age=0)
    statuses = rt.status(sweep, stalled_after=1e9).tail(2)
    assert_has(statuses, {"run": [r"caf\xe9", r"caf\xea"], "status": ["failed", "running"]})
