"""Tails a run and loads a sweep, in an environment that holds only runtail and what it requires."""

import json
import subprocess
import sys
import sysconfig
import typing
from importlib.util import find_spec
from pathlib import Path

import runtail as rt

LOGS = Path(__file__).resolve().parent.parent / "examples" / "logs"

installed = Path(rt.__file__).resolve().parent
assert installed.is_relative_to(Path(sys.prefix).resolve()), f"runtail came from {installed}"
assert (installed / "py.typed").exists()
assert (installed / "_core.pyi").exists()
assert not find_spec("pandas")
assert not find_spec("pyarrow")
assert "options" in typing.get_type_hints(rt.read)

assert round(rt.tail(LOGS / "sb3-resumed", 100)["r"].mean(), 1) == 117.9
assert rt.read_sweep(LOGS / "tune-asha")["reward"].max() == 142.25

command = [Path(sysconfig.get_path("scripts"), "runtail"), "sweep", LOGS / "tune-asha", "--to", "jsonl"]
rows = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
assert [row["config/seed"] for row in rows] == list(range(9))

print(f"runtail {rt.__version__} ran the main job from {installed}")
