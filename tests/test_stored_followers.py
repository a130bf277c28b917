"""Followers that a release pickled go on from the same row. tests/data/stored/write.py says how they were made."""

import pickle
import shutil
from pathlib import PurePosixPath

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from live_logs import grow, numbers
from places import DATA

STORED = DATA / "stored"
WRITTEN_UNDER = "/tmp/runs"

KINDS = ["monitors", "csv", "jsonl", "events", "trainer_state"]
VERSIONS = {"v1": KINDS, "v2": [*KINDS, "ranks"]}

pytestmark = pytest.mark.parametrize(("version", "kind"), [(own, kind) for own in VERSIONS for kind in VERSIONS[own]])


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


@pytest.fixture
def run(version, kind, tmp_path):
    return Run(STORED / version / kind, tmp_path)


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
