"""The contract of every file that holds many runs, and how a database is read beside its writer."""

import gzip
import math
import os
import pickle
import random
import re
import shutil
import sqlite3
import struct
import subprocess
import sys
import threading
from contextlib import closing

import polars as pl
import pytest

import runtail as rt
from archives import DATABASES, WRITERS, Mlflow, Optuna, Trackio, writing
from reading import assert_same, refuses, spelled, warns
from runtail import _core


@pytest.fixture(params=WRITERS)
def store(request, tmp_path):
    """Three runs, of 30 rows, one row and none."""
    store = request.param(tmp_path)
    for number, rows in enumerate([30, 1, 0]):
        store.add(number, [step / 4 for step in range(rows)])
    return store


def test_a_sweep_lists_each_run_and_each_can_be_read(store, tmp_path):
    listed = rt.list_runs(tmp_path)
    assert [tmp_path / run for run in listed["run"]] == [store.run(number) for number in range(3)]
    assert listed.select("format", "files", "passed_over").rows() == [(store.format, [store.file], [])] * 3
    assert [rt.read(tmp_path / run).height for run in listed["run"]] == [30, 1, 0]
    last = rt.read_sweep(tmp_path)
    assert last.select("config/lr", "step", store.column).rows() == [(0.0, 29, 7.25), (0.1, 0, 0.0), (0.2, None, None)]
    assert last.schema["run_id"] == last.schema["run_name"] == pl.String


def test_every_way_to_the_history_agrees(store, tmp_path):
    history = rt.read_sweep(tmp_path, last=None)
    assert history.height == 31
    assert_same(rt.scan_sweep(tmp_path).collect(), history)
    assert_same(rt.read_sweep(tmp_path, last=None, format=store.format, n_threads=1), history)
    assert_same(rt.read_sweep(tmp_path, last=None, log=store.file), history)
    for root in (store.path, store.run(0).parent):
        inside = rt.read_sweep(root, last=None)
        assert_same(inside.drop("run"), history.drop("run"))
        assert root / inside["run"][0] == store.run(0)
    for root in (tmp_path, store.path):
        some = _core.Sweep(root, {}, _core.Sweep(root, {}).addresses()[1:])
        assert [root / name for name, *_ in some.runs()] == [store.run(1), store.run(2)]
        assert store.column in dict(some.schema())


def test_the_law_holds(store):
    for options in ({}, {"having": store.column}, {"columns": ["step"]}, {"having": "step"}):
        whole = rt.read(store.run(0), **options)
        for n in (0, 1, 2, 29, 30, 31, 2**62):
            assert rt.tail(store.run(0), n, **options).rows() == whole.tail(n).rows()
    pinned = {"schema_overrides": {store.column: pl.Int64}, "on_bad_lines": "skip"}
    assert rt.tail(store.run(0), 2, **pinned)[store.column].to_list() == [6, 7]


def test_summaries_rankings_and_conditions(store, tmp_path):
    assert rt.summarize(tmp_path)[store.column].to_list() == [7.25, 0.0, None]
    assert rt.summarize(tmp_path, "count")[store.column].to_list() == [30, 1, 0]
    assert rt.rank(tmp_path, store.column, mode="max", scope=2)["score"].to_list() == [7.125, 0.0, None]
    assert rt.read_sweep(tmp_path, where="lr > 0.05")["config/lr"].to_list() == [0.1, 0.2]


def test_the_commands_take_it(store, tmp_path, runtail):
    runtail("report", tmp_path, store.column, "--max", "-o", tmp_path / "report.html")
    assert store.file in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "7.25" in runtail("watch", tmp_path, "--sort", store.column, "--once")
    assert "7.25" in runtail("tail", store.run(0), "-n", "1")


def test_a_path_that_is_not_one_run_says_what_there_is(store, tmp_path):
    with refuses("3 runs", "read_sweep"):
        rt.read(store.path)
    with refuses("no such run", store.run(0).name):
        rt.tail(store.run(7))
    with refuses("read_sweep"):
        rt.read(tmp_path)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["results", "a b?#%é.sqlite3", "all.jsonl"])
def test_it_is_read_under_any_name(writer, name, tmp_path):
    store = writer(tmp_path, name.replace("?", "") if os.name == "nt" else name)
    store.add(0, [0.5])
    for frame in (rt.read(store.run(0)), rt.read_sweep(store.path), rt.tail(store.path, format=store.format)):
        assert frame[store.column].to_list() == [0.5]


def test_a_compressed_one_reads_like_the_plain_one(store, tmp_path):
    plain, packed = rt.read_sweep(tmp_path, last=None), gzip.compress(store.path.read_bytes(), 1)
    store.path.unlink()
    store.path = tmp_path / f"{store.file}.gz"
    store.path.write_bytes(packed)
    assert_same(rt.read_sweep(tmp_path, last=None).drop("run"), plain.drop("run"))
    assert rt.read(store.run(0)).height == 30
    store.path.write_bytes(packed[:-20])
    with refuses("cut short"):
        rt.read_sweep(tmp_path, on_bad_lines="error")


@pytest.mark.parametrize("writer", WRITERS)
def test_every_float_is_exact(writer, tmp_path):
    rng, store = random.Random(0), writer(tmp_path)
    values = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(300)]
    values += [sign * rng.random() * 2.0**power for power in range(-30, 70) for sign in (1, -1)]
    for edge in (1e-6, 0.001, 1.999, 2.0, 4095.0, 2.0**52, 2.0**62, 2.0**63, 1e-323, sys.float_info.min):
        values += [math.nextafter(edge, 0), edge, -edge, math.nextafter(edge, math.inf)]
    values += [0.0, math.nan, math.inf, -math.inf, math.nextafter(sys.float_info.max, 0)]
    store.add(0, values)
    assert spelled(rt.read(store.run(0))[store.column].to_list()) == spelled(values)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_follower_hands_over_each_row_once(writer, tmp_path):
    early = rt.follow(tmp_path / writer.file / getattr(writer, "key", "classifier/{}").format(0), 3)
    assert early.update() == 0
    store, handed = writer(tmp_path), []
    follower = early
    for count in (0, 1, 2, 9, 10):
        store.add(0, map(float, range(len(handed), count)), len(handed))
        store.add(1, [0.5], count)
        handed += follower.poll().to_dict(as_series=False).get(store.column, [])
        assert handed == list(range(count))
        follower = pickle.loads(pickle.dumps(follower))
        assert follower.frame().rows() == rt.tail(store.run(0), 3).rows()
        assert (follower.update(), follower.rewrites) == (0, 0)


def test_a_sweep_follower_keeps_up_with_runs_old_and_new(store, tmp_path):
    followers = {root: rt.follow_sweep(root, last=2) for root in (tmp_path, store.path)}
    for number, first in ((1, 1), (3, 0), (1, -1)):
        store.add(number, [0.125], first)
        for root, follower in followers.items():
            follower.update()
            assert_same(follower.frame(), rt.read_sweep(root, last=2))
            assert follower.update() == 0


@pytest.fixture
def queries(monkeypatch):
    """Every statement that reaches SQLite, with how many bytes it gave."""
    made, connect = [], sqlite3.connect

    class Recording(sqlite3.Connection):
        def execute(self, sql, arguments=()):
            row = super().execute(sql, arguments).fetchone() or ()
            made.append((sql, sum(len(value) for value in row if isinstance(value, bytes))))
            return super().execute(sql, arguments)

    monkeypatch.setattr(sqlite3, "connect", lambda *given, **named: connect(*given, **named, factory=Recording))
    return made


@pytest.mark.parametrize("writer", DATABASES)
def test_the_last_rows_of_a_sweep_do_not_cost_its_histories(writer, tmp_path, queries):
    store = writer(tmp_path)
    store.add(0, [0.1] * 2000)
    reads = [lambda: rt.read_sweep(tmp_path, last=3), lambda: rt.rank(tmp_path, store.column, mode="min")]
    for read in [*reads, *([] if writer is Trackio else [lambda: rt.summarize(tmp_path)])]:
        queries.clear()
        read()
        assert sum(size for sql, size in queries if "sqlite_master" not in sql) < 2000


def test_a_long_run_comes_in_pieces_between_which_a_writer_gets_in(tmp_path, monkeypatch):
    store = Mlflow(tmp_path)
    store.add(0, map(float, range(50_010)))
    connect, sizes = sqlite3.connect, []

    class Yielding(sqlite3.Connection):
        def execute(self, sql, arguments=()):
            with closing(connect(store.path, timeout=0)) as writer:
                writer.execute("begin exclusive")
            sizes.append(sql)
            return super().execute(sql, arguments)

    monkeypatch.setattr(sqlite3, "connect", lambda *given, **named: connect(*given, **named, factory=Yielding))
    assert rt.read(store.run(0))["loss"].to_list() == list(range(50_010))
    assert sum("json_each" in sql for sql in sizes) == 3


def test_a_piece_is_bounded_in_bytes(tmp_path, queries):
    store = Trackio(tmp_path)
    store.add(0, [0.0] * 40)
    with writing(store.path) as database:
        text = """'{"loss": ' || step || ', "text": "' || hex(zeroblob(step % 2 * 500000)) || '"}'"""
        database.execute(f"update metrics set metrics = {text}")
    frame = rt.read(store.run(0))
    assert frame.select("loss", pl.col("text").str.len_bytes()).rows() == [(n, n % 2 * 10**6) for n in range(40)]
    assert max(size for _, size in queries) < 8.1 * 2**20


def test_no_query_has_numbered_placeholders(tmp_path, queries):
    """Python 3.12.0 to 3.12.3 warn of those."""
    for writer in DATABASES:
        store = writer(tmp_path)
        store.add(0, [0.5, 0.25])
        assert rt.tail(store.run(0), 1).height == 1
    assert [sql for sql, _ in queries if re.search(r"\?\d", sql)] == []


@pytest.mark.parametrize("writer", [Mlflow, Trackio])
def test_a_long_run_costs_no_more_beside_others(writer, tmp_path, monkeypatch):
    """The work is counted in instructions of SQLite's virtual machine."""
    connect, work = sqlite3.connect, []

    def counting(*given, **named):
        connection = connect(*given, **named)
        connection.set_progress_handler(lambda: work.append(1), 1000)
        return connection

    def work_beside(others):
        store = writer(tmp_path, f"{others}.db")
        with writing(store.path) as database:
            for first in range(0, 20_000, 10_000):
                for number in range(others + 1):
                    store.insert(database, number, [(step, 0.5) for step in range(first, first + 10_000)])
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", counting)
            work.clear()
            assert rt.read(store.run(0))["step"].to_list() == list(range(20_000))
        return len(work)

    assert work_beside(4) < 1.05 * work_beside(0)


def test_a_reader_waits_for_a_writer_that_has_the_lock(tmp_path):
    store = Optuna(tmp_path)
    with closing(sqlite3.connect(store.path, check_same_thread=False)) as writer:
        writer.execute("begin exclusive")
        store.insert(writer, 0, [(0, 0.5)])
        commit = threading.Timer(0.1, writer.commit)
        commit.start()
        assert rt.read(store.run(0)).rows() == [(0, 0.5)]
        commit.join()


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_reading_changes_nothing_and_leaves_nothing_open(store, tmp_path):
    before, descriptors = files_in(tmp_path), len(os.listdir("/dev/fd")) if os.name != "nt" else 0
    followers = rt.follow_sweep(tmp_path), rt.follow(store.run(0))
    assert [follower.frame().height for follower in followers] == [3, 30]
    assert files_in(tmp_path) == before
    assert os.name == "nt" or len(os.listdir("/dev/fd")) <= descriptors


def test_rows_that_are_only_in_the_write_ahead_log_are_followed(tmp_path):
    store = Trackio(tmp_path)
    with closing(sqlite3.connect(store.path, isolation_level=None)) as writer:
        store.insert(writer, 0, [(0, 0.5)])
        follower, sweep, stamp = rt.follow(store.run(0)), rt.follow_sweep(tmp_path), store.path.stat().st_mtime_ns
        store.insert(writer, 0, [(1, 0.25)])
        assert (follower.update(), sweep.update(), store.path.stat().st_mtime_ns) == (1, 1, stamp)
        assert sweep.frame()["loss"].to_list() == [0.25]


def test_no_index_is_left_beside_a_copied_write_ahead_log(tmp_path):
    store, copy = Trackio(tmp_path), tmp_path / "copy"
    copy.mkdir()
    with closing(sqlite3.connect(store.path, isolation_level=None)) as writer:
        store.insert(writer, 0, [(0, 0.5)])
        for ending in ("", "-wal"):
            shutil.copy(f"{store.path}{ending}", copy)
    before = files_in(copy)
    assert rt.read_sweep(copy)["loss"].to_list() == [0.5]
    assert files_in(copy) == before


def test_what_a_dead_writer_left_half_done_is_undone_in_a_copy(tmp_path):
    store = Mlflow(tmp_path)
    store.add(0, [0.5] * 3000)
    script = """if True:
        import os, sqlite3, sys
        database = sqlite3.connect(sys.argv[1])
        database.execute("pragma cache_size = 1")
        database.execute("update metrics set value = 9")
        os._exit(0)"""
    subprocess.run([sys.executable, "-S", "-c", script, store.path], check=True)
    before = files_in(tmp_path)
    assert "mlflow.db-journal" in before
    assert rt.read_sweep(tmp_path, last=None)["loss"].to_list() == [0.5] * 3000
    assert files_in(tmp_path) == before


def test_a_database_of_another_kind_is_passed_over_or_refused_by_name(tmp_path):
    Optuna(tmp_path).add(0, [0.5])
    with writing(tmp_path / "cache.db") as database:
        database.execute("create table metrics (name, value)")
    (tmp_path / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0" * 300)
    assert rt.read_sweep(tmp_path)["run"].to_list() == ["optuna.db/classifier/0"]
    reasons = sorted(rt.list_runs(tmp_path)["passed_over"][0])
    assert [reason.partition(", but")[0] for reason in reasons] == [
        "Thumbs.db: empty, or not a SQLite database",
        "cache.db: a SQLite database",
    ]
    with refuses("a SQLite database, but"):
        rt.read_sweep(tmp_path, log="cache.db")
    shutil.copyfile(tmp_path / "cache.db", tmp_path / "cache")
    for read in (rt.read, rt.read_sweep):
        for name in ("cache.db", "cache"):
            with refuses("a SQLite database, but no store of a tracker", "MLflow, Optuna, trackio"):
                read(tmp_path / name)


@pytest.mark.parametrize("writer", DATABASES)
def test_a_damaged_database_costs_only_itself(writer, tmp_path):
    writer(tmp_path).add(0, [0.5])
    (tmp_path / "cut.db").write_bytes((tmp_path / writer.file).read_bytes()[:6000])
    with warns("cut.db", "damaged or cut short"):
        assert rt.read_sweep(tmp_path).height == 1
    with refuses("damaged or cut short"):
        rt.read_sweep(tmp_path, on_bad_lines="error")


@pytest.mark.parametrize(
    ("name", "ruin", "cause"),
    [
        ("runs.db", lambda content: bytes(4096) + content[4096:], "damaged: it starts with zeros"),
        ("runs.db", lambda content: content[:10], "damaged: its header"),
        ("runs.db", lambda content: content[:16] + b"\xff" * 84 + content[100:], "damaged: its header"),
        ("runs.db", lambda content: content[:8192] + b"\xff" * (len(content) - 8192), "damaged or cut short"),
        ("mlflow.db", lambda content: b"Traceback" + content[9:], "damaged: it starts with"),
        ("runs.db", lambda _: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_a_ruined_database_says_so(name, ruin, cause, tmp_path):
    Optuna(tmp_path).add(0, [0.5])
    store = Mlflow(tmp_path, name)
    store.path.write_bytes(ruin(store.path.read_bytes()))
    with warns(name, cause):
        assert rt.read_sweep(tmp_path).height == 1
    for read, path in ((rt.read_sweep, store.path), (rt.read, store.path), (rt.read, store.run(0))):
        with refuses(name, cause):
            read(path)


@pytest.mark.parametrize(
    ("writer", "change", "sign"),
    [
        (Mlflow, "alter table params rename column value to text", "params.value"),
        (Optuna, "update version_info set schema_version = 13", "schema is 13"),
        (Optuna, "alter table trial_params rename column param_value to stored", "trial_params.param_value"),
        (Trackio, "alter table metrics rename column step to tick", "metrics.step"),
    ],
)
def test_an_unknown_version_says_so(writer, change, sign, tmp_path):
    store = writer(tmp_path)
    store.add(0, [0.5])
    with writing(store.path) as database:
        database.execute(change)
    for read, path in ((rt.read, store.run(0)), (rt.read_sweep, tmp_path)):
        with refuses("a version of", "does not know", sign):
            read(path)
