"""The curves of long runs, with the limits lowered so that a few thousand rows are long."""

import base64
import json
import math
import re

import numpy as np
import polars as pl
import pytest

from runtail._cli import main
from runtail._report import history
from runtail._report.thinning import as_logged, thinned
from sweeps import write_run

MOST = 50


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_MOST_BLOCKS", MOST)
    monkeypatch.setattr(history, "_ROWS_AT_ONCE", 700)

    def build(*flags):
        assert main(["report", str(tmp_path), *flags, "-o", str(tmp_path / "out.html")]) == 0
        page = (tmp_path / "out.html").read_text(encoding="utf-8")
        return json.loads(re.search('type="application/json">(.*?)</script>', page)[1])

    return build


def floats(encoded):
    if isinstance(encoded, list):
        return np.array(encoded, float)
    return np.frombuffer(base64.b64decode(encoded if isinstance(encoded, str) else encoded["bdata"]))


def line(data, run, figure=0):
    (trace,) = (trace for trace in data["sections"][0]["figures"][figure]["data"] if trace["name"] == run)
    return floats(trace["x"]), floats(trace["y"])


@pytest.mark.parametrize("seed", range(10))
def test_thinning_in_pieces_keeps_the_mean_and_the_extremes_of_each_block(seed):
    random = np.random.default_rng(seed)
    size = int(random.integers(200, 2_000))
    values = np.where(random.random(size) < 0.02, math.nan, random.normal(size=size))
    points = as_logged(pl.DataFrame({"run": 0, "key": random.integers(2, size=size), "x": range(size), "y": values}))
    kept = points.clear()
    for piece in points.iter_slices(int(random.integers(50, 500))):
        kept = thinned(pl.concat([kept, piece]), ["key"], 16)

    assert kept["x"].is_sorted()
    for key in (0, 1):
        own, logged = (frame.filter(key=key) for frame in (kept, points))
        finite = logged["y"].drop_nans().to_numpy()
        blocks = own.filter(pl.col("count") > 0)
        assert (own["x"][0], own["x"][-1]) == (logged["x"][0], logged["x"][-1])
        assert 8 <= blocks.height <= 16
        assert own["y"].is_nan().any() == logged["y"].is_nan().any()
        stretches = np.split(finite, blocks["count"].cum_sum()[:-1])
        assert blocks["mean"].to_list() == pytest.approx([stretch.mean() for stretch in stretches])
        assert {extreme(stretch) for stretch in stretches for extreme in (min, max)} <= set(own["y"])


def test_a_long_run_keeps_its_spikes_and_its_rare_metric_and_a_short_one_every_point(report, tmp_path):
    rows = [{"step": step, "loss": 99.0 if step == 1234 else step % 2} for step in range(3_000)]
    for row in rows[499::500]:
        row["val_acc"] = row["step"] / 10
    write_run(tmp_path, "long", rows)
    write_run(tmp_path, "short", rows[:30])
    data = report("loss")
    xs, ys = line(data, "long")
    assert (len(xs) <= 3 * MOST, xs[0], xs[-1], xs[ys.argmax()], ys.max()) == (True, 0, 2_999, 1_234, 99)
    assert line(data, "short")[0].tolist() == [*range(30)]
    assert line(data, "long", figure=1)[0].tolist() == [*range(499, 3_000, 500)]

    loss = data["series"]["metrics"][0]
    assert (loss["strides"], loss["lengths"]) == ([64, 1], [47, 30])
    means = [np.mean([row["loss"] for row in rows[start : start + 64]]) for start in range(0, 3_000, 64)]
    assert floats(loss["y"])[:47] == pytest.approx(means)


def test_smoothing_goes_by_the_values_that_were_logged(report, tmp_path):
    write_run(tmp_path, "long", [{"step": step, "loss": float(step)} for step in range(2_560)])
    xs, ys = line(report("loss", "--smooth", "256"), "long")
    assert (xs - ys)[4:] == pytest.approx(255 / 2)


def test_rows_and_episodes_are_counted_across_batches(report, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        episodes = "".join(f"1.0,3,{episode}\n" for episode in range(2_000))
        (tmp_path / name / "monitor.csv").write_text('#{"t_start": 0}\nr,l,t\n' + episodes)
        write_run(tmp_path, f"rows-{name}", [{"loss": 1.0}] * 1_000)
    assert [line(report("r"), name)[0][-1] for name in "ab"] == [6_000, 6_000]
    assert line(report("loss"), "rows-b")[0][-1] == 1_000


def test_the_steps_that_a_resumed_run_logged_again_show_the_later_attempt(report, tmp_path):
    attempts = [(range(2_000), 5.0), (range(1_000, 3_000), 1.0)]
    write_run(tmp_path, "resumed", [{"step": step, "loss": loss} for steps, loss in attempts for step in steps])
    xs, ys = line(report("loss"), "resumed")
    assert (set(ys[xs < 1_000]), set(ys[xs > 1_100])) == ({5.0}, {1.0})
