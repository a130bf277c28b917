"""A network file system, as tests/support/network_disk.c makes one of a local folder: a millisecond for each call."""

import os
import platform
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from released import COMMIT, ROOT, build, race, workers
from suite import Suite
from timing import duration

suite = Suite()

# It leaves the GIL to the reader for all but a moment of each millisecond, and notes how late it gets it back.
BYSTANDER = """
import threading, time

def longest_hold_up(work):
    gaps, is_done = [], False

    def tick():
        while not is_done:
            start = time.perf_counter()
            time.sleep(0.001)
            gaps.append(time.perf_counter() - start - 0.001)

    thread = threading.Thread(target=tick)
    thread.start()
    work()
    is_done = True
    thread.join()
    return max(gaps)
"""


def run(data: Path) -> None:
    if platform.libc_ver()[0] == "glibc":
        suite.run(data)


@contextmanager
def on_network(data: Path, folder: Path) -> Iterator[None]:
    """Makes `folder` slow for the processes that are started in the block."""
    build(data)
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "network_disk.so")
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", "-o", library, ROOT / "tests/support/network_disk.c", "-ldl"], check=True
        )
        with patch.dict(os.environ, LD_PRELOAD=str(library), NETWORK_DISK=str(folder)):
            yield


@suite.add("read_sweep(sweep), the summary, on a network disk")
def sweep_summary(title: str, data: Path) -> None:
    with on_network(data, data / "sweep"):
        race(title, data, "rt.read_sweep(root, progress=False)", root=data / "sweep", rounds=3)


@suite.add("the longest that a second thread is held up on a network disk")
def second_thread(title: str, data: Path) -> None:
    print(f"\n{title}")
    calls = {
        "rt.tail(path, 100)": "monitor-16x",
        "rt.follow(path, 100).update()": "monitor-16x",
        "rt.read_sweep(path, progress=False)": "sweep",
    }
    for call, name in calls.items():
        with (
            on_network(data, data / name),
            workers(data, f"longest_hold_up(lambda: {call})", setup=BYSTANDER, path=data / name) as pair,
        ):
            ours, theirs = (max(worker.answer() for _ in range(2)) for worker in pair)
        print(f"  {call:<44}{duration(ours):>10}   {duration(theirs)} at {COMMIT}", flush=True)
