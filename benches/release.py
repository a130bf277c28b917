"""The hot paths against a released commit. A ratio under 1 means that the working tree has become slower."""

from functools import partial
from pathlib import Path

import released
import sweep_floor
from suite import Suite

suite = Suite()
run = suite.run

# A follower trusts a file's timestamps only once it has looked again after the clock's tick.
FOLLOWING = "import time; follower = rt.follow(path, 100); time.sleep(2.1); follower.update()"
ASKING = "follower.update(), follower.mean('r')"

# For each title: the workload that `path` stands for, the expression to time, and what to run before it.
CALLS = {
    "tail(monitor-1m, 100)": ("monitor-1m", "rt.tail(path, 100)", ""),
    "tail(monitor-16x, 100)": ("monitor-16x", "rt.tail(path, 100)", ""),
    "update() + mean() on an idle file": ("monitor-1m/0.monitor.csv", ASKING, FOLLOWING),
    "update() + mean() on 16 idle workers": ("monitor-16x", ASKING, FOLLOWING),
    "read_sweep(sweep, last=None)": ("sweep", "rt.read_sweep(path, last=None, progress=False)", ""),
    "read(monitor-1m/0.monitor.csv)": ("monitor-1m/0.monitor.csv", "rt.read(path)", ""),
    "read(long/result.json)": ("long/result.json", "rt.read(path)", ""),
    "read(ragged.jsonl)": ("ragged.jsonl", "rt.read(path)", ""),
}


def race(workload: str, expression: str, setup: str, title: str, data: Path) -> None:
    released.race(title, data, expression, setup=setup, path=data / workload)


for name, call in CALLS.items():
    suite.add(f"{name} against the release")(partial(race, *call))


@suite.add("read_sweep(sweep) against the release and the floor")
def summary(title: str, data: Path) -> None:
    floor = sweep_floor.rival(data / "sweep", reads_logs=True)
    released.race(title, data, "rt.read_sweep(path, progress=False)", rivals=floor, path=data / "sweep")
