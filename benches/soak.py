"""Reads a log through a memory map while it is truncated and refilled, and checks every row that comes back."""

import faulthandler
import mmap
import multiprocessing
import os
import random
import signal
import sys
import time
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.synchronize import Event
from pathlib import Path

import numpy as np

import runtail as rt
import workloads

SEED = 0
READS = 1000
THREADS = 2
ROWS = 40_000
VERSIONS = 4
DEADLINE_SECONDS = 600
LAYOUTS = {
    "progress.csv": ("version,step,check,note\n", "{},{},{},whole\n"),
    "metrics.jsonl": ("", '{{"version": {}, "step": {}, "check": {}, "note": "whole"}}\n'),
}


def check_of(version: int | np.ndarray, step: int | np.ndarray) -> int | np.ndarray:
    """A number that a row spliced from two others is very unlikely to have."""
    return (version * 7919 + step) * 2_654_435_761 % 1_000_000_007


def rewrite(folder: Path, stop: Event, parent: int) -> None:
    """Cuts each log at some byte and then writes a version of it, over and over."""
    chance = random.Random(SEED)
    versions = {
        name: [
            (header + "".join(row.format(version, step, check_of(version, step)) for step in range(ROWS))).encode()
            for version in range(VERSIONS)
        ]
        for name, (header, row) in LAYOUTS.items()
    }
    # If a read kills the parent, nobody is left to say stop.
    while not stop.is_set() and os.getppid() == parent:
        for name, contents in versions.items():
            content = chance.choice(contents)
            os.truncate(folder / name, chance.randrange((folder / name).stat().st_size + 1))
            time.sleep(chance.expovariate(1 / 0.001))
            (folder / name).write_bytes(content)
        time.sleep(chance.expovariate(1 / 0.02))


def read_once(folder: Path, number: int) -> str:
    """Tells what one read gave, and fails if a row was never written."""
    chance = random.Random(SEED + number)
    try:
        frame = rt.read(folder / chance.choice(list(LAYOUTS)), memory_map=True, n_threads=chance.choice([1, 2, 4]))
    except rt.LogError:
        return "refused"
    # A CSV log that is cut in its last cell gives that row as it stands, with a warning.
    rows = frame[:-1] if frame.height and frame.row(-1)[-1] != "whole" else frame
    if rows.height:
        version, step, check = (np.array(rows.get_column(name).to_list()) for name in ("version", "step", "check"))
        is_written = (check == check_of(version, step)).all() and set(rows.get_column("note").to_list()) == {"whole"}
        assert is_written, f"read {number} invented a row"
        assert (step == np.arange(len(step))).all(), f"read {number} lost or repeated a row"
    return "whole" if rows.height == ROWS else "the start of the log"


def read_many(folder: Path, numbers: range, who: str) -> None:
    warnings.simplefilter("ignore", rt.LogWarning)
    with ThreadPoolExecutor(THREADS) as pool:
        outcomes = Counter(pool.map(lambda number: read_once(folder, number), numbers))
    print(f"  {who:<16}{', '.join(f'{count} {outcome}' for outcome, count in outcomes.most_common())}", flush=True)


def fault_elsewhere(path: Path) -> None:
    """Raises a bus error in a map that is not runtail's."""
    with open(path, "wb+") as file:
        file.truncate(mmap.PAGESIZE)
        foreign = mmap.mmap(file.fileno(), 0)
        file.truncate(0)
        foreign.read_byte()


def run(data: Path) -> None:
    if sys.platform == "win32":
        return
    print(f"\n{READS:,} mapped reads of logs that are being truncated and refilled", flush=True)
    context = multiprocessing.get_context("fork")
    with workloads.scratch(data, 16 << 20) as folder:
        for name in LAYOUTS:
            (folder / name).touch()
        stop = context.Event()
        writer = context.Process(target=rewrite, args=(folder, stop, os.getpid()), daemon=True)
        writer.start()
        while not all((folder / name).stat().st_size for name in LAYOUTS):
            time.sleep(0.01)
        # The child inherits a guard that is already installed.
        read_once(folder, READS)
        child = context.Process(target=read_many, args=(folder, range(0, READS, 2), "a forked child"), daemon=True)
        child.start()
        faulthandler.dump_traceback_later(DEADLINE_SECONDS, exit=True)
        try:
            read_many(folder, range(1, READS, 2), "its parent")
            child.join()
        finally:
            faulthandler.cancel_dump_traceback_later()
            stop.set()
            writer.join()
        assert (child.exitcode, writer.exitcode) == (0, 0)
        victim = context.Process(target=fault_elsewhere, args=(folder / "foreign",), daemon=True)
        victim.start()
        victim.join(DEADLINE_SECONDS)
        assert victim.exitcode == -signal.SIGBUS
        print("  no crash, hang or invented row; a foreign bus error is still fatal")
