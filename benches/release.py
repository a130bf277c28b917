"""The hot paths against a released commit. A ratio under 1 means that the working tree has become slower."""

import shutil
from functools import partial
from pathlib import Path

import polars.selectors as cs
from polars.testing import assert_frame_equal

import released
import runtail as rt
import sweep_floor
import workloads
from suite import Suite
from timing import AfterPause, compare

suite = Suite()
run = suite.run

# A follower trusts a file's timestamps only once it has looked again after the clock's tick.
FOLLOWING = "import time; follower = rt.follow(path, 100); time.sleep(2.1); follower.update()"
SUMMARY = "rt.read_sweep(path, progress=False)"
EVENTS = min((released.ROOT / "examples/logs").rglob("*tfevents*"))
ASKING = "follower.update(), follower.mean('r')"

# For each title: the workload that `path` stands for, the expression to time, and what to run before it.
CALLS = {
    "tail(monitor-1m, 100)": ("monitor-1m", "rt.tail(path, 100)", ""),
    "tail(monitor-16x, 100)": ("monitor-16x", "rt.tail(path, 100)", ""),
    "update() + mean() on an idle file": ("monitor-1m/0.monitor.csv", ASKING, FOLLOWING),
    "update() + mean() on 16 idle workers": ("monitor-16x", ASKING, FOLLOWING),
    "read_sweep(sweep)": ("sweep", SUMMARY, ""),
    "read_sweep(sweep, last=1)": ("sweep", "rt.read_sweep(path, last=1, progress=False)", ""),
    "rank(sweep)": ("sweep", "rt.rank(path, 'episode_reward_mean', mode='max', scope='best', progress=False)", ""),
    "read_sweep(sweep, last=None)": ("sweep", "rt.read_sweep(path, last=None, progress=False)", ""),
    "read(monitor-1m/0.monitor.csv)": ("monitor-1m/0.monitor.csv", "rt.read(path)", ""),
    "read(long/result.json)": ("long/result.json", "rt.read(path)", ""),
    "read(ragged.jsonl)": ("ragged.jsonl", "rt.read(path)", ""),
}


def race(workload: str, expression: str, setup: str, title: str, data: Path) -> None:
    released.race(title, data, expression, setup=setup, path=data / workload)


for name, call in CALLS.items():
    suite.add(f"{name} against the release")(partial(race, *call))


def write_whole_trials(root: Path) -> None:
    """Beside its results, Tune gives each trial the same rows as a table and as an event file."""
    for trial in range(2_000):
        folder = root / f"trial_{trial:05d}"
        workloads.write_trial(folder, trial, 20)
        rt.read(folder).select(cs.numeric()).write_csv(folder / "progress.csv")
        shutil.copy(EVENTS, folder)
    workloads.finish(root)


@suite.add("read_sweep of trials with three logs each, against the release")
def whole_trials(title: str, data: Path) -> None:
    root = workloads.kept(data, "whole-trials", write_whole_trials)
    released.race(title, data, "rt.read_sweep(path, last=1, progress=False)", path=root)


@suite.add("read_sweep(sweep) after a pause, against the release")
def after_a_pause(title: str, data: Path) -> None:
    with released.workers(data, SUMMARY, path=data / "sweep") as (ours, theirs):
        assert_frame_equal(ours.answer(), theirs.answer(), check_exact=True)
        compare(title, AfterPause(ours), {f"runtail at {released.COMMIT}": AfterPause(theirs)}, rounds=21)


@suite.add("read_sweep(sweep) against the floor")
def against_the_floor(title: str, data: Path) -> None:
    root = data / "sweep"
    compare(title, partial(rt.read_sweep, root, progress=False), sweep_floor.rival(root, reads_logs=True), rounds=21)
