"""Runs a released commit side by side with the working tree. RUNTAIL_RELEASE names another commit than the default."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from polars.testing import assert_frame_equal

import runtail as rt
import workloads
from timing import Work, compare
from worker import Worker

ROOT = Path(__file__).resolve().parent.parent
COMMIT = os.environ.get("RUNTAIL_RELEASE", "dcb6d87")


def build(data: Path) -> Path:
    """The folder from which the release can be imported. It is built on first use, and appears whole or not at all."""
    commit = _git("rev-parse", "--verify", f"{COMMIT}^{{commit}}").decode().strip()
    folder = data / "released" / commit
    if not folder.exists():
        print(f"building {COMMIT} into {folder}", flush=True)
        with workloads.scratch(data, 1_000_000_000) as scratch:
            subprocess.run(["tar", "-x", "-C", scratch], input=_git("archive", commit), check=True)
            # Cargo would take this build and the working tree's for one another, if they shared a folder.
            environment = os.environ | {"CARGO_TARGET_DIR": str(scratch / "target")}
            install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", scratch / "built"]
            subprocess.run([*install, scratch], env=environment, check=True)
            folder.parent.mkdir(exist_ok=True)
            (scratch / "built").rename(folder)
    return folder


@contextmanager
def workers(data: Path, expression: str, *, setup: str = "", **names: object) -> Iterator[tuple[Worker, Worker]]:
    """A worker for the working tree, and one for the release. Both are processes, so that they are timed alike."""
    with (
        Worker(Path(rt.__file__).parent.parent, expression, setup, names) as ours,
        Worker(build(data), expression, setup, names) as theirs,
    ):
        yield ours, theirs


def race(
    title: str, data: Path, expression: str, *, rivals: Mapping[str, Work] | None = None, rounds: int = 21, **how: Any
) -> tuple[Any, float]:
    """Holds the two builds' answers equal, then times them in turn with any `rivals`. `how` goes to `workers`.

    Returns the answer, and the working tree's median in seconds.
    """
    with workers(data, expression, **how) as (ours, theirs):
        answer, expected = ours.answer(), theirs.answer()
        if isinstance(answer, pl.DataFrame):
            assert not answer.is_empty()
            assert_frame_equal(answer, expected, check_exact=True)
        else:
            assert answer == expected, f"{answer!r} is not the release's {expected!r}"
        times = compare(title, ours, {f"runtail at {COMMIT}": theirs, **(rivals or {})}, rounds)
    return answer, times["runtail"]


def _git(*arguments: str) -> bytes:
    return subprocess.check_output(["git", "-C", ROOT, *arguments])
