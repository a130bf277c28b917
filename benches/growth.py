"""How a read scales: with size, with threads, with a memory map, and from a cold cache."""

import multiprocessing
import os
import shutil
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from polars.testing import assert_frame_equal

import runtail as rt
import tenfold
import workloads
from memory import Reader, scan_means, usage, whole_reads
from suite import Suite
from timing import duration, medians

suite = Suite()
suite.include(tenfold.suite)
run = suite.run

TIMES = 10
ROUNDS = 5


@contextmanager
def longer(log: Path, data: Path) -> Iterator[Path]:
    rows = log.read_bytes()
    with workloads.scratch(data, TIMES * len(rows)) as folder:
        with open(folder / log.name, "wb") as out:
            out.writelines([rows] * TIMES)
        workloads.finish(folder)
        yield folder / log.name


@contextmanager
def larger(sweep: Path, data: Path) -> Iterator[Path]:
    trials = sorted(sweep.iterdir())
    with workloads.scratch(data, TIMES * sum(path.stat().st_size for path in sweep.glob("*/*"))) as folder:
        for number, trial in enumerate(trials * TIMES):
            shutil.copytree(trial, folder / f"trial_{number:05d}")
        yield folder


def grow(name: str, read: Reader, small: Path, large: Path, rows_grow: int = TIMES) -> None:
    assert read(large).height == rows_grow * read(small).height
    before, after = medians({"small": partial(read, small), "large": partial(read, large)}, ROUNDS).values()
    print(f"  {name:<36}{duration(before):>10} ->{duration(after):>10}{after / before:8.1f}x")
    for path in (small, large):
        print(f"    {usage(partial(read, path))}", flush=True)


@suite.add("growth of a log to ten times the size")
def longer_log(title: str, data: Path) -> None:
    print(f"\n{title}")
    small = data / "long/result.json"
    with longer(small, data) as large:
        grow("read(long/result.json)", rt.read, small, large)
        grow("tail(long/result.json, 100)", rt.tail, small, large, rows_grow=1)


@suite.add("growth of a sweep to ten times the trials")
def larger_sweep(title: str, data: Path) -> None:
    print(f"\n{title}")
    small = data / "sweep"
    with larger(small, data) as large:
        grow("read_sweep(sweep)", partial(rt.read_sweep, progress=False), small, large)
        grow("read_sweep(sweep, last=None)", partial(rt.read_sweep, last=None, progress=False), small, large)
        grow("scan_sweep(sweep), means by run", scan_means, small, large)


def alone_on_the_calling_thread(read: Reader) -> float:
    """With two threads, the share of all CPU time by which the caller's exceeds its helper's."""
    caller, both = time.thread_time(), time.process_time()
    frame = read(n_threads=2)
    caller, both = time.thread_time() - caller, time.process_time() - both
    del frame  # only now, since freeing it is no part of the read
    return max(0.0, 2 * caller - both) / both


def read_alone(read: Reader) -> None:
    read(n_threads=1)


def at_once(processes: ProcessPoolExecutor, count: int, read: Reader) -> None:
    list(processes.map(read_alone, [read] * count))


@suite.add("threads: one against two, and the serial share")
def threads(title: str, data: Path) -> None:
    """Two processes share no lock, no allocator and no page table, so their gain is the most that the machine gives."""
    print(f"\n{title}\n  {'':<36}{'one':>10}{'two':>10}{'gain':>9}{'of two processes':>18}{'serial share':>14}")
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        for name, read in whole_reads(data).items():
            assert_frame_equal(read(n_threads=1), read(n_threads=2), check_exact=True)
            works = {f"{count} threads": partial(read, n_threads=count) for count in (1, 2)}
            works |= {f"{count} processes": partial(at_once, processes, count, read) for count in (1, 2)}
            one, two, alone, pair = medians(works, 15).values()
            serial = statistics.median(alone_on_the_calling_thread(read) for _ in range(ROUNDS))
            gains = f"{one / two:8.2f}x{2 * alone / pair:17.2f}x{serial:14.0%}"
            print(f"  {name:<36}{duration(one):>10}{duration(two):>10}{gains}", flush=True)


def both_modes(data: Path) -> dict[str, Reader]:
    return {"tail(monitor-1m/0.monitor.csv)": partial(rt.tail, data / "monitor-1m/0.monitor.csv"), **whole_reads(data)}


def print_modes(title: str) -> None:
    print(f"\n{title}\n  {'':<36}{'mapped':>10}{'positional':>12}")


def print_times(name: str, mapped: float, positional: float) -> None:
    print(f"  {name:<36}{duration(mapped):>10}{duration(positional):>12}{positional / mapped:8.2f}x", flush=True)


@suite.add("mapped against positional reads")
def mapping(title: str, data: Path) -> None:
    print_modes(title)
    for name, read in both_modes(data).items():
        mapped, positional = partial(read, memory_map=True), partial(read, memory_map=False)
        assert_frame_equal(mapped(), positional(), check_exact=True)
        print_times(name, *medians({"mapped": mapped, "positional": positional}).values())


def evict(path: Path) -> None:
    """Drops these files' pages from the system's cache. Their folders and inodes stay cached, as may a host's copy."""
    for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
        with open(file, "rb") as opened:
            os.fsync(opened.fileno())
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cold_seconds(read: partial, mapped: bool) -> float:
    evict(read.args[0])
    start = time.perf_counter()
    read(memory_map=mapped)
    return time.perf_counter() - start


@suite.add("cold cache")
def cold(title: str, data: Path) -> None:
    print_modes(title)
    for name, read in both_modes(data).items():
        samples = [[cold_seconds(read, mapped) for mapped in (True, False)] for _ in range(3)]
        print_times(name, *map(statistics.median, zip(*samples, strict=True)))
