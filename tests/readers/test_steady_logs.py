"""Sweeps whose rows keep one shape for long, and whose files start alike: the fast paths, against Python's own JSON."""

import json
import math
import random
from fractions import Fraction

import pytest

import runtail as rt
from plain_readers import assert_rows, json_rows, parameters
from reading import INF, NAN, json_lines, whatever_it_warns, write_tree

# For each column: its usual values, and the odd ones that end a run of rows.
COLUMNS = {
    "loss": (lambda draw: draw.gauss(0, 1), [None, NAN, INF, -INF, -0.0, 3, 2**53 + 1, 1e-30, 1e300, 5e-324]),
    "tokens": (lambda draw: draw.randrange(-(2**62), 2**62), [None, 0]),
    "epoch": (lambda draw: draw.randrange(5), [None, 0.5]),
    "date": (lambda draw: f"2026-01-01_00-00-{draw.randrange(60)}", [None, "", "é", 'a "b"']),
    "is_best": (lambda draw: draw.random() < 0.5, [None]),
}
SETTINGS = [1, 0.5, "relu", "a\nb", True, None, [64, 64], [], {"depth": 2}, {}]


@pytest.fixture(params=range(12))
def sweep(request, tmp_path):
    draw = random.Random(request.param)
    for run in range(5):
        rarity = draw.choice([0, 0.003, 0.03])
        values = (
            {
                name: draw.choice(odd) if draw.random() < rarity else usual(draw)
                for name, (usual, odd) in COLUMNS.items()
            }
            for _ in range(draw.randrange(1, 400))
        )
        rows = [{"step": step, "train": own, "pid": run} for step, own in enumerate(values)]
        settings = {"seed": run, "model": draw.choice(SETTINGS), "lr": draw.random()}
        files = {
            "metrics.jsonl": json_lines(*rows),
            "params.json": json.dumps(settings, indent=request.param % 2 or None),
        }
        write_tree(tmp_path / f"run_{run}", files)
    return tmp_path


@pytest.mark.parametrize("last", [1, None])
def test_rows_and_parameters_are_those_in_the_files(sweep, last):
    rows = [
        {"run": run.name} | parameters(run / "params.json") | row
        for run in sorted(sweep.iterdir())
        for row in json_rows(run / "metrics.jsonl")[-(last or 0) :]
    ]
    with whatever_it_warns():
        frame = rt.read_sweep(sweep, last=last)
    assert {*frame.columns} == {name for row in rows for name in row}
    assert_rows(frame, rows, frame.columns)


def exact_mean(numbers):
    infinities = [number for number in numbers if math.isinf(number)]
    return sum(infinities) if infinities else float(sum(map(Fraction, numbers)) / len(numbers))


def test_statistics_are_exact(sweep):
    statistics = {"min": min, "max": max, "mean": exact_mean}
    for found in rt.summarize(sweep, ["first", "last", "count", *statistics]).iter_rows(named=True):
        rows = json_rows(sweep / found["run"] / "metrics.jsonl")
        for name in ("step", "train/loss", "train/tokens", "train/epoch", "pid"):
            values = [row[name] for row in rows if row[name] is not None]
            numbers = [value for value in values if not math.isnan(value)]
            expected = {"first": values[0], "last": values[-1], "count": len(values)}
            expected |= {title: of(numbers) for title, of in statistics.items()}
            for title, value in expected.items():
                own = found[f"{name}:{title}"]
                assert repr(own + 0) == repr(type(own)(value) + 0), (found["run"], name, title)
