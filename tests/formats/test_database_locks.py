"""Looking at a SQLite file leaves the locks that this process holds on it, though POSIX ties them to any close."""

import os
import sqlite3
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

import runtail as rt
from archives import Mlflow

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows ties a lock to its handle")


def is_locked(path):
    writer = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('begin immediate')"
    return b"locked" in subprocess.run([sys.executable, "-S", "-c", writer, path], capture_output=True).stderr


def sweep_of(path):
    return rt.read_sweep(path) if path.is_dir() else rt.read_sweep(path.parent, log=path.name)


def look_at(folder):
    for path in [folder, *folder.iterdir()]:
        for read in (rt.read, rt.tail, rt.follow, sweep_of):
            with warnings.catch_warnings(), suppress(rt.LogError):
                warnings.simplefilter("ignore", rt.LogWarning)
                read(path)


def descriptors():
    return len(os.listdir("/dev/fd"))


@pytest.mark.parametrize(
    ("name", "setup"),
    [
        ("study.db", "create table trials (value)"),
        ("study", "create table trials (value)"),
        ("study.db", "pragma journal_mode = wal"),
        ("STUDY.DB", "create table trials (value)"),
        ("study.db3", "pragma journal_mode = wal"),
        ("empty.sqlite3", "select 1"),
        ("empty", "select 1"),
        ("metrics.csv", "select 1"),
        ("params.json", "create table trials (value)"),
    ],
)
def test_a_transaction_keeps_its_lock_and_no_descriptors_pile_up(tmp_path, name, setup):
    (tmp_path / "progress.csv").write_text("step,loss\n1,0.5\n")
    at_first = descriptors()
    with closing(sqlite3.connect(tmp_path / name, isolation_level=None)) as trainer:
        trainer.execute(setup)
        trainer.execute("begin immediate")
        look_at(tmp_path)
        held = descriptors()
        look_at(tmp_path)
        assert is_locked(tmp_path / name)
        assert descriptors() <= held
    look_at(tmp_path)
    assert not is_locked(tmp_path / name)
    assert descriptors() <= at_first


def test_threads_that_read_one_database_leave_no_descriptor_open(tmp_path):
    store = Mlflow(tmp_path)
    for run in range(3):
        store.add(run, [0.5])
    rt.read_sweep(tmp_path)
    at_first = descriptors()
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: rt.read_sweep(tmp_path).height, range(80))) == {3}
    assert descriptors() <= at_first
