"""read, tail and read_sweep against pandas, Polars, DuckDB, ClickHouse, pyarrow and tuned Python."""

import os
from pathlib import Path

import polars as pl

import rivals
import runtail as rt
import workloads
from answers import check, flat, race
from runtail import _core
from runtail._frames import to_frame
from suite import Suite
from timing import compare

suite = Suite()
run = suite.run

MONITOR = "monitor-1m/0.monitor.csv"
LONG = "long/result.json"
TWO_COLUMNS = ["training_iteration", "episode_reward_mean"]
# Adding t_start to t and taking it away again, as the pandas baseline does, costs this much precision.
CLOCK_ERROR = 1e-6
WIDE_BYTES = 150_000_000


@suite.add("tail(monitor-1m, 100) against pandas")
def tail_against_pandas(title: str, data: Path) -> None:
    folder = data / "monitor-1m"
    others = {
        "pandas, reading it all": lambda: rivals.pandas_monitors(folder, 100),
        "pandas, on a deque of the last lines": lambda: rivals.pandas_deque(data / MONITOR, 100),
    }
    race(title, lambda: rt.tail(folder, 100), others, ignore=["worker"], tolerance=CLOCK_ERROR)


@suite.add("tail(monitor-1k, 100) against the same call on a thousand times the size")
def tail_against_size(title: str, data: Path) -> None:
    small, large = data / "monitor-1k", data / "monitor-1m"
    for folder in (small, large):
        check(rt.tail(folder, 100), flat(rivals.pandas_monitors(folder, 100)), ["worker"], CLOCK_ERROR)
    compare(title, lambda: rt.tail(small, 100), {"runtail on monitor-1m": lambda: rt.tail(large, 100)}, rounds=21)


@suite.add("tail(monitor-1m/0.monitor.csv, 100) against tuned Python and the floor")
def tail_against_tuned_python(title: str, data: Path) -> None:
    path = str(data / MONITOR)
    check(rt.tail(path, 100), rivals.tuned_tail(path, 100))
    # Columns built beforehand, by the core: pyarrow takes longer to export them than a whole tail takes.
    ready = _core.read(path, 100, {})

    def floor() -> pl.DataFrame:
        rivals.last_block(path)
        return to_frame(ready)

    others = {"tuned Python": lambda: rivals.tuned_tail(path, 100), "the floor: a pread, an Arrow import": floor}
    compare(title, lambda: rt.tail(path, 100), others, rounds=21)


@suite.add("tail(monitor-16x, 100)")
def tail_of_workers(title: str, data: Path) -> None:
    folder = data / "monitor-16x"
    others = {"pandas, reading it all": lambda: rivals.pandas_monitors(folder, 100)}
    race(title, lambda: rt.tail(folder, 100), others, ignore=["worker"], tolerance=CLOCK_ERROR)


@suite.add("read_sweep(sweep), the summary")
def sweep_summary(title: str, data: Path) -> None:
    root = data / "sweep"
    others = {"pandas": lambda: rivals.pandas_sweep(root), "tuned Python": lambda: rivals.tuned_sweep(root)}
    race(title, lambda: rt.read_sweep(root, progress=False), others)


@suite.add("read_sweep(sweep, last=None), the history")
def sweep_history(title: str, data: Path) -> None:
    root = data / "sweep"
    others = rivals.json_engines(root / "*" / "result.json")
    race(title, lambda: rt.read_sweep(root, last=None, progress=False), others, ignore=["run"])


@suite.add("read(long/result.json) against json_normalize")
def long_against_pandas(title: str, data: Path) -> None:
    path = data / LONG
    race(title, lambda: rt.read(path), {"pandas": lambda: rivals.pandas_normalize(path)}, rounds=3)


def race_whole(title: str, path: Path) -> None:
    others = rivals.json_engines(path) | rivals.clickhouse(path)
    others["runtail, on one thread"] = lambda: rt.read(path, n_threads=1)
    race(title, lambda: rt.read(path), others, parser=rivals.parse_alone(path))


@suite.add("read(long/result.json), all columns")
def long_against_engines(title: str, data: Path) -> None:
    race_whole(title, data / LONG)


@suite.add("read(long/result.json), two columns")
def long_projected(title: str, data: Path) -> None:
    path = data / LONG
    others = rivals.json_engines(path, TWO_COLUMNS) | rivals.clickhouse(path, TWO_COLUMNS)
    race(title, lambda: rt.read(path, columns=TWO_COLUMNS), others)


@suite.add("read(ragged.jsonl), where keys differ from row to row")
def ragged(title: str, data: Path) -> None:
    race_whole(title, data / "ragged.jsonl")


@suite.add("read(result.json), wide RLlib rows")
def wide(title: str, data: Path) -> None:
    if not os.environ.get("RUNTAIL_CORPUS"):
        print(f"\n{title}\n  skipped: RUNTAIL_CORPUS names no folder of real logs")
        return
    ray = Path(os.environ["RUNTAIL_CORPUS"]) / "ray"
    # The most keys, in a log of one row; and many rows that differ, with long lists.
    for sample in ("dqn-2022-offline", "ppo-2020", "sac-2020"):
        rows = min((ray / sample).rglob("result.json")).read_bytes()
        with workloads.scratch(data, WIDE_BYTES) as folder:
            path = folder / "result.json"
            path.write_bytes(rows * (WIDE_BYTES // len(rows)))
            workloads.finish(folder)
            race_wide(f"{title} of {sample}", path)


def race_wide(title: str, path: Path) -> None:
    answer = rt.read(path)
    # Lists of lists or of objects are JSON text here, and nested values there.
    text = [column.name for column in answer if column.dtype == pl.String and column.str.starts_with("[").any()]
    title = f"{title}: {answer.height:,} rows, {answer.width} columns"
    race(title, lambda: rt.read(path), rivals.json_engines(path), ignore=text)
