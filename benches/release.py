"""The hot paths against a released commit. A ratio under 1 means that the working tree has become slower."""

from pathlib import Path

from released import race
from suite import Suite

suite = Suite()
run = suite.run


@suite.add("tail(monitor-1m, 100) against the release")
def tail(title: str, data: Path) -> None:
    race(title, data, "rt.tail(path, 100)", path=data / "monitor-1m")


@suite.add("tail(monitor-16x, 100) against the release")
def tail_of_workers(title: str, data: Path) -> None:
    race(title, data, "rt.tail(path, 100)", path=data / "monitor-16x")


@suite.add("an idle follower's update() and mean() against the release")
def idle_follower(title: str, data: Path) -> None:
    # A follower trusts a file's timestamps only once it has looked again after the clock's tick.
    setup = "import time; follower = rt.follow(path, 100); time.sleep(2.1); follower.update()"
    for path in ("monitor-1m/0.monitor.csv", "monitor-16x"):
        race(f"{title}: {path}", data, "follower.update(), follower.mean('r')", setup=setup, path=data / path)


@suite.add("read_sweep(sweep), the summary, against the release")
def sweep_summary(title: str, data: Path) -> None:
    race(title, data, "rt.read_sweep(root, progress=False)", root=data / "sweep")


@suite.add("read(monitor-1m/0.monitor.csv), a whole CSV, against the release")
def whole_csv(title: str, data: Path) -> None:
    race(title, data, "rt.read(path)", path=data / "monitor-1m/0.monitor.csv")


@suite.add("read(long/result.json) against the release")
def long(title: str, data: Path) -> None:
    race(title, data, "rt.read(path)", path=data / "long/result.json")


@suite.add("read(ragged.jsonl) against the release")
def ragged(title: str, data: Path) -> None:
    race(title, data, "rt.read(path)", path=data / "ragged.jsonl")
