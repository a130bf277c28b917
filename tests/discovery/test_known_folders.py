"""Folders that are laid out like real ones, each with its known values."""

import json

import pytest

import runtail as rt
from places import DATA
from reading import refuses, warns

FOLDERS = DATA / "folders"
CASES = {case["case"]: case for case in json.loads((FOLDERS / "expected.json").read_text())}
# A table without a header could be any list of numbers.
OPTIONS = {"table-spaces-no-header": {"has_header": False}}


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case["runs"]])
def test_a_folder_gives_its_runs_values_and_parameters(name):
    case, root, options = CASES[name], FOLDERS / name, OPTIONS.get(name, {})
    runs = rt.read_sweep(root, last=None, **options).partition_by("run", as_dict=True)
    opened = {run: rt.read(root / run, **options) for (run,) in runs}
    assert len(runs) == case["runs"]
    # A folder's only log is called after the folder.
    run = case["run"] if case["run"] in opened else "."
    for frame in (runs[run,], opened[run]):
        assert frame[case["metric"]].drop_nulls().to_list() == case["values"]
    latest = rt.read_sweep(root, **options).filter(run=run)
    assert latest[case["metric"]].to_list() == case["values"][-1:]
    if case["param"]:
        key, value = case["param"]
        assert value in [column[0] for column in runs[run,] if column.name.endswith(f"/{key}")]


@pytest.mark.parametrize(
    "name", ["not-a-run-data-set", "not-a-run-tokenizer", "not-a-run-text", "not-a-run-server-log"]
)
def test_other_folders_are_refused(name):
    for read in (rt.read, rt.read_sweep):
        with refuses("name the file, or pass log="):
            read(FOLDERS / name)


def test_a_pointer_is_named_as_one():
    with warns("Git LFS pointer"):
        assert rt.read_sweep(FOLDERS / "not-a-run-lfs-pointer", last=None).is_empty()
