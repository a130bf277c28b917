"""Folders that are laid out like real ones, each with its known values."""

import json
import warnings

import pytest

import runtail as rt
from places import DATA
from reading import refuses, warns

FOLDERS = DATA / "folders"
CASES = {case["case"]: case for case in json.loads((FOLDERS / "expected.json").read_text())}
# What a case needs besides `merge_subfolders`.
OPTIONS = {
    "tb-step-restarts": {"order": "written"},
    "summary-json-hides-history": {"having": "val_loss"},
    "table-spaces-no-header": {"has_header": False},
    "text-log-with-bars": {"log": "train.log"},
    "text-log-with-json": {"log": "train.log", "unwrap_numbers": True},
    "numbers-wrapped": {"unwrap_numbers": True},
    "numbers-as-json-strings": {"unwrap_numbers": True},
}


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case["runs"]])
def test_a_folder_gives_its_runs_values_and_parameters(name):
    case, root, options = CASES[name], FOLDERS / name, {"merge_subfolders": True, **OPTIONS.get(name, {})}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", '.*read "history.csv" instead')
        runs = rt.read_sweep(root, last=None, **options).partition_by("run", as_dict=True)
        opened = {run: rt.read(root / run, **options) for (run,) in runs}
    assert len(runs) == case["runs"]
    # A folder's only log is called after the folder.
    run = case["run"] if case["run"] in opened else "."
    for frame in (runs[run,], opened[run]):
        assert frame[case["metric"]].drop_nulls().to_list() == case["values"]
    if case["param"]:
        key, value = case["param"]
        assert value in [column[0] for column in runs[run,] if column.name.endswith(f"/{key}")]


@pytest.mark.parametrize("name", ["not-a-run-data-set", "not-a-run-tokenizer", "not-a-run-text"])
def test_other_folders_are_refused(name):
    for read in (rt.read, rt.read_sweep):
        with refuses("name the file, or pass log="):
            read(FOLDERS / name)


def test_a_pointer_is_named_as_one():
    with warns("Git LFS pointer"):
        assert rt.read_sweep(FOLDERS / "not-a-run-lfs-pointer", last=None).is_empty()
