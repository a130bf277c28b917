"""Followers that a release pickled go on from the same row. tests/data/stored/write.py says how they were made."""

import pickle
import shutil
from pathlib import PurePosixPath

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
import stored_runs
from live_logs import grow, numbers
from places import DATA

STORED = DATA / "stored"
WRITTEN_UNDER = "/tmp/runs"

KINDS = ["monitors", "csv", "jsonl", "events", "trainer_state"]
VERSIONS = {"v1": KINDS, "v2": [*KINDS, "ranks"], "v3": [*KINDS, "ranks"]}


class Relocating(pickle.Unpickler):
    """Loads a pickle as `pickle.load` would, but for the folder that its absolute paths lead into."""

    def __init__(self, file, folder):
        super().__init__(file)
        self.folder = folder

    def find_class(self, module, name):
        if name == "PosixPath":  # Windows cannot make one.
            return PurePosixPath
        found = super().find_class(module, name)
        return (lambda *arguments: found(*self.moved(arguments))) if module.startswith("runtail") else found

    def moved(self, value):
        if isinstance(value, tuple | list):
            return type(value)(map(self.moved, value))
        if isinstance(value, str | PurePosixPath) and str(value).startswith(WRITTEN_UNDER):
            path = self.folder / PurePosixPath(value).relative_to(WRITTEN_UNDER)
            return str(path) if isinstance(value, str) else path
        return value


class Run:
    """A copy of a stored run. It holds rows 0 to 5, as when its followers were pickled, until it grows to row 10."""

    def __init__(self, stored, folder):
        self.stored = stored
        self.path = shutil.copytree(stored / "then", folder / stored.name)

    def grow(self):
        for file in (self.stored / "later").iterdir():
            grow(self.path / file.name, file.read_bytes())

    def follower(self, name):
        with open(self.stored / f"{name}.pickle", "rb") as file:
            return Relocating(file, self.path.parent).load()


@pytest.fixture(params=[f"{version}/{kind}" for version, kinds in VERSIONS.items() for kind in kinds])
def run(request, tmp_path):
    return Run(STORED / request.param, tmp_path)


@pytest.mark.parametrize(
    ("name", "owed", "rewrites"), [("owing", [3, 4, 5], 0), ("polled", [], 0), ("options", [], 0), ("restarted", [], 1)]
)
class TestGoingOn:
    def test_loaded_before_the_log_grows(self, run, name, owed, rewrites):
        follower = run.follower(name)
        assert numbers(follower.frame()) == [3, 4, 5]
        assert numbers(follower.poll()) == owed
        run.grow()
        assert (numbers(follower.poll()), follower.rewrites) == ([6, 7, 8, 9, 10], rewrites)

    def test_loaded_after_the_log_grew(self, run, name, owed, rewrites):
        run.grow()
        follower = run.follower(name)
        assert (numbers(follower.poll()), follower.rewrites) == ([*owed, 6, 7, 8, 9, 10], rewrites)
        assert numbers(follower.frame()) == [8, 9, 10]

    def test_pickled_again(self, run, name, owed, rewrites):
        pickled = pickle.dumps(run.follower(name))
        run.grow()
        follower = pickle.loads(pickled)
        assert (numbers(follower.poll()), follower.rewrites) == ([*owed, 6, 7, 8, 9, 10], rewrites)


def test_the_options_still_apply(run):
    run.grow()
    expected = rt.tail(run.path, 5, columns=["l", "r"]).cast({"l": pl.Float64})
    assert_frame_equal(run.follower("options").poll(), expected)


@pytest.mark.parametrize("has_grown", [False, True])
@pytest.mark.parametrize("name", stored_runs.RUNS)
@pytest.mark.parametrize("version", ["v2", "v3"])
def test_followers_of_every_layout_and_order_go_on(version, name, has_grown, tmp_path):
    run, folder = stored_runs.RUNS[name], tmp_path / name
    folder.mkdir()
    run.write(folder, 11 if has_grown else stored_runs.THEN)
    with open(STORED / version / "followers" / f"{name}.pickle", "rb") as file:
        follower = Relocating(file, tmp_path).load()
    losses = follower.poll()[run.column].to_list()
    if not has_grown:
        run.write(folder, 11)
        losses += follower.poll()[run.column].to_list()
    assert (losses, follower.rewrites) == ([n / 2 for n in range(3, 11)], 0)
