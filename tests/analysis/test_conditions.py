"""`where` and `runtail wait` read a condition alike."""

import math

import polars as pl
import pytest

import runtail as rt
from commands import exit_status
from sweeps import write_run

RUNS = {
    "high": {"clip": 5.0, "hits": 9, "hits/5": 1, "size": 32},
    "low": {"clip": 0.5, "hits": 9, "hits/5": 3, "size": "auto"},
    "nan": {"clip": math.nan, "hits": 9, "hits/5": 3, "size": 8},
}


@pytest.fixture
def sweep(tmp_path):
    """Each run has the same values as its parameters and as its one row."""
    for run, values in RUNS.items():
        write_run(tmp_path, run, [values], values)
    return tmp_path


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("clip > 1", ["high"]),
        ("clip != 5", ["low"]),
        ("not clip < 1e0", ["high"]),
        ("clip not between 0 and 1", ["high"]),
        ("clip is null", ["nan"]),
        ("clip/2.5 > 1", ["high"]),
        ("hits / clip > 2", ["low"]),
        ("hits/5 < 2", ["high"]),
        ("size > 16", ["high"]),
    ],
)
@pytest.mark.parametrize("flags", [[], ["-c", "size"]])
def test_where_and_wait_agree(sweep, condition, expected, flags):
    assert rt.read_sweep(sweep, where=condition, columns="clip")["run"].to_list() == expected
    statuses = [exit_status("wait", sweep / run, "--until", condition, "--timeout", 0, *flags) for run in RUNS]
    assert statuses == [0 if run in expected else 4 for run in RUNS]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (pl.col("clip") > 1, ["high"]),
        (~(pl.col("config/clip") < 1), ["high"]),
        (pl.col("clip").is_nan(), ["nan"]),
        (~pl.col("clip").is_finite(), ["nan"]),
        (pl.col("clip").fill_nan(0) < 1, ["low", "nan"]),
    ],
    ids=str,
)
def test_an_expression_meets_nan_only_by_asking_for_it(sweep, where, expected):
    assert rt.read_sweep(sweep, where=where, columns="clip")["run"].to_list() == expected


def test_a_division_of_two_names_needs_spaces(sweep):
    with pytest.raises(rt.LogError, match="put spaces around the /"):
        rt.read_sweep(sweep, where="hits/clip > 2")
