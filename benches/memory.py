"""Peak memory, each call in a fresh process. Linux only."""

import multiprocessing
import re
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

import runtail as rt
import workloads
from runtail._cli import main
from suite import Suite

suite = Suite()
run = suite.run

MIB = 1 << 20
Reader = Callable[..., pl.DataFrame]


class Usage(NamedTuple):
    peak: int
    frame: int
    shape: tuple[int, int]

    def __str__(self) -> str:
        return f"peak {self.peak / MIB:8,.1f} MiB   frame {self.frame / MIB:8,.1f} MiB"


def _status(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _exact_peak(read: Reader) -> tuple[pl.DataFrame, int]:
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _status("VmRSS")
    frame = read(memory_map=False)
    return frame, _status("VmHWM") - before


def _sampled_peak(read: Reader) -> tuple[pl.DataFrame, int]:
    """The kernel's high-water mark counts mapped pages, so this samples the others every millisecond."""
    samples, done = [_status("RssAnon")], threading.Event()

    def sample() -> None:
        while not done.wait(0.001):
            samples.append(_status("RssAnon"))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        frame = read(memory_map=True)
    finally:
        done.set()
        sampler.join()
    return frame, max(*samples, _status("RssAnon")) - samples[0]


def _measure(read: Reader, mapped: bool) -> Usage:
    rt.read(Path(__file__).parent.parent / "examples/logs/sb3-seeds/seed0")  # pages in the libraries
    frame, peak = _sampled_peak(read) if mapped else _exact_peak(read)
    # Polars' own estimate leaves out the views of its strings.
    return Usage(peak, frame.to_arrow(compat_level=pl.CompatLevel.newest()).get_total_buffer_size(), frame.shape)


def usage(read: Reader, mapped: bool = False) -> Usage:
    """What `read(memory_map=mapped)` adds to a process at its peak, mapped pages aside."""
    with _fresh_process() as pool:
        return pool.submit(_measure, read, mapped).result()


def _fresh_process() -> ProcessPoolExecutor:
    if sys.platform != "linux":
        raise SystemExit("memory is measured through /proc, which only Linux has")
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def whole_reads(data: Path) -> dict[str, Reader]:
    return {
        "read(monitor-1m/0.monitor.csv)": partial(rt.read, data / "monitor-1m/0.monitor.csv"),
        "read(monitor-16x)": partial(rt.read, data / "monitor-16x"),
        "read(long/result.json)": partial(rt.read, data / "long/result.json"),
        "read(ragged.jsonl)": partial(rt.read, data / "ragged.jsonl"),
        "read_sweep(sweep)": partial(rt.read_sweep, data / "sweep", progress=False),
        "read_sweep(sweep, last=None)": partial(rt.read_sweep, data / "sweep", last=None, progress=False),
    }


def scan_means(root: Path, **options: object) -> pl.DataFrame:
    """Touches every float column of a sweep, and keeps a row a run."""
    query = rt.scan_sweep(root, **options).group_by("run").agg(pl.col(pl.Float64).mean())
    return query.collect(engine="streaming")


@suite.add("memory of whole reads, against a bound of twice the frame plus 64 MiB")
def of_whole_reads(title: str, data: Path) -> None:
    print(f"\n{title}")
    for name, read in whole_reads(data).items():
        for mode, mapped in (("positional", False), ("mapped", True)):
            used = usage(read, mapped)
            share = used.peak / (2 * used.frame + 64 * MIB)
            print(f"  {f'{name}, {mode}':<44}{used}   {share:4.0%} of the bound", flush=True)


@suite.add("memory of tails")
def of_tails(title: str, data: Path) -> None:
    print(f"\n{title}")
    for name in ("monitor-1k", "monitor-1m", "monitor-16x", "sweep/trial_00000", "long"):
        print(f"  {f'tail({name}, 100)':<44}{usage(partial(rt.tail, data / name, 100))}", flush=True)


@suite.add("memory of whole reads of event files, against a bound of twice the frame")
def of_event_files(title: str, data: Path) -> None:
    long, media, sweep = (workloads.events(data, name) for name in ("events-5m", "events-media", "events-sweep"))
    reads = {
        "read(events-5m)": (partial(rt.read, long), (250_000, 22)),
        "read(events-media)": (partial(rt.read, media), (20_000, 12)),
        "read_sweep(events-sweep)": (partial(rt.read_sweep, sweep, last=None, progress=False), (400_000, 33)),
    }
    print(f"\n{title}")
    for name, (read, shape) in reads.items():
        for mode, mapped in (("positional", False), ("mapped", True)):
            used = usage(read, mapped)
            assert used.shape == shape
            print(f"  {f'{name}, {mode}':<44}{used}   {used.peak / (2 * used.frame):4.0%} of the bound", flush=True)


@suite.add("memory of a tail of event files, against a bound of 2 MiB")
def of_event_tail(title: str, data: Path) -> None:
    used = usage(partial(rt.tail, workloads.events(data, "events-5m"), 100))
    assert used.shape == (100, 22)
    print(f"\n{title}\n  {'tail(events-5m, 100)':<44}{used}   {used.peak / (2 * MIB):4.0%} of the bound", flush=True)


def write_long_run(folder: Path, rows: int) -> None:
    step = pl.int_range(rows)
    noise = {name: (step.hash(seed) % 10_000) / 10_000 for seed, name in enumerate(["reward", "loss", "entropy"])}
    pl.select(step=step, **noise).write_csv(folder / "metrics.csv")


def _peak_of_report(root: Path, page: Path) -> int:
    assert main(["report", str(root), "-o", str(page)]) == 0
    return _status("VmHWM")


@suite.add("memory of a report on one long run, for the whole process")
def of_report(title: str, data: Path) -> None:
    print(f"\n{title}")
    for rows in (1_000, 1_000_000, 10_000_000):
        root = workloads.kept(data, f"run-of-{rows}", partial(write_long_run, rows=rows))
        with workloads.scratch(data, 10_000_000) as out, _fresh_process() as pool:
            peak = pool.submit(_peak_of_report, root, out / "report.html").result()
        print(f"  {f'{rows:,} rows':<44}peak {peak / MIB:8,.1f} MiB", flush=True)
