"""The time that the kernel alone takes for a sweep, as a rival for the benchmarks."""

import ctypes
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import Work


def rival(root: Path, *, reads_logs: bool) -> dict[str, Work]:
    """The calls of sweep_floor.c for each trial under `root`, on every core. There is no such rival off Linux."""
    if sys.platform != "linux":
        return {}
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "sweep_floor.so")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, Path(__file__).with_suffix(".c")], check=True)
        visit = ctypes.CDLL(str(library)).visit
    trials, cores = sorted(map(os.fsencode, root.iterdir())), len(os.sched_getaffinity(0))
    shares = [(ctypes.c_char_p * len(trials[core::cores]))(*trials[core::cores]) for core in range(cores)]

    def floor() -> None:
        with ThreadPoolExecutor(cores) as threads:
            assert sum(threads.map(lambda share: visit(share, len(share), reads_logs), shares)) == len(trials)

    return {"the floor: its system calls, in C": floor}
