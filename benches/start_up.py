"""Whole processes, each against one that only imports Polars."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import released
import runtail as rt
import workloads
from suite import Suite
from timing import compare

suite = Suite()
run = suite.run

# What the installed `runtail` script does.
COMMAND = "import sys; from runtail._cli import main; sys.exit(main())"
FOLLOWER = "import sys, runtail as rt; f = rt.follow(sys.argv[1]); f.update(); f.mean('r')"


def python(bytecode: Path, build: Path, *arguments: object) -> bytes:
    """Every process has its bytecode cached, as after an install."""
    environment = os.environ | {"PYTHONPATH": str(build), "PYTHONPYCACHEPREFIX": str(bytecode)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.check_output([sys.executable, "-c", *map(str, arguments)], env=environment)


@suite.add("runtail tail, a whole process")
def whole_process(title: str, data: Path) -> None:
    log = data / "monitor-1m"
    with workloads.scratch(data, 100_000_000) as bytecode:
        ours = partial(python, bytecode, Path(rt.__file__).parent.parent)
        theirs = partial(python, bytecode, released.build(data))
        assert ours(COMMAND, "tail", log) == theirs(COMMAND, "tail", log) != b""
        others = {
            'python -c "import polars"': partial(ours, "import polars"),
            f"runtail at {released.COMMIT}": partial(theirs, COMMAND, "tail", log),
            "the floor: python, doing nothing": partial(ours, ""),
            "runtail ls": partial(ours, COMMAND, "ls", log),
            "runtail --help": partial(ours, COMMAND, "--help"),
            "a follower's update() and mean()": partial(ours, FOLLOWER, log),
        }
        compare(title, partial(ours, COMMAND, "tail", log), others, rounds=15)
