import math
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import runtail as rt
from places import CASES, LOGS
from runtail._analysis.student import critical_value
from sweeps import ASHA, AWKWARD_NAMES

NAN, INF = math.nan, math.inf


def history(**runs):
    rows = [(run, x, y) for run, points in runs.items() for x, y in points]
    return pl.DataFrame(rows, {"run": pl.String, "x": pl.Float64, "y": pl.Float64}, orient="row")


def test_lightning_rows_merge_and_a_logged_nan_stays():
    merged = rt.merge_steps(rt.read(CASES / "lightning-split-rows/lightning_logs/version_0"))
    expected = {"epoch": [0, 1, 2], "step": [4, 9, 12], "train_loss": [0.9, 0.5, 0.4], "val_loss": [1.0, NAN, None]}
    assert_frame_equal(merged, pl.DataFrame(expected))


def test_iterations_repeated_after_a_restore_give_way():
    merged = rt.merge_steps(rt.read_sweep(CASES / "ray-restore-repeats-iterations", last=None), "training_iteration")
    assert merged["training_iteration", "loss"].rows() == [(1, 0.9), (2, 0.81), (3, 0.71), (4, 0.6)]


def test_merging_keeps_runs_apart_and_in_order_and_loses_no_row_without_a_step():
    rows = [("z", None, [0]), ("z", 2, [1]), ("a", 1, [2]), ("z", 1, [3]), ("z", 2, None), ("z", None, [4])]
    frame = pl.DataFrame(rows, ["run", "step", "v"], orient="row")
    assert rt.merge_steps(frame).rows() == [rows[index] for index in (3, 1, 0, 5, 2)]
    assert_frame_equal(rt.merge_steps(frame.clear()), frame.clear())


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_are_taken_literally(name):
    frame = pl.DataFrame({"run": ["a", "a", "a"], name: [1, 1, 3], "ab": [5, None, 7], "k": [0, 0, 0]})
    assert rt.merge_steps(frame, name).rows() == [("a", 1, 5, 0), ("a", 3, 7, 0)]
    assert rt.merge_steps(frame, "k").to_dicts() == [{"run": "a", name: 3, "ab": 7, "k": 0}]
    assert rt.curves(frame, name, "ab", points=3).get_column(name).to_list() == [1, 2, 3]
    assert rt.curves(frame, "ab", name, points=3)["mean"].to_list() == [1, 2, 3]
    assert rt.curves(frame, "ab", "k", by=name, points=2).get_column(name).to_list() == [1, 3]


def test_an_unknown_column_comes_with_near_names():
    with pytest.raises(ValueError, match="no column 'step'; the nearest names are 'steps'"):
        rt.merge_steps(pl.DataFrame({"loss": [1], "steps": [1]}))


@pytest.mark.parametrize("confidence", [0.01, 0.5, 0.95, 0.9999])
@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 5, 8, 29, 100, 1999])
def test_critical_values_agree_with_scipy(confidence, freedom):
    assert critical_value(confidence, freedom) == pytest.approx(stats.t.interval(confidence, freedom)[1], rel=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_curves_agree_with_scipy(seed):
    draw = random.Random(seed)
    runs = {f"r{n}": sorted((draw.uniform(0, 100), draw.gauss(0, 1)) for _ in range(8)) for n in range(6)}
    frame = rt.curves(history(**runs).sample(fraction=1, shuffle=True, seed=seed), "x", "y", points=25, confidence=0.9)
    assert (frame.columns, frame.height) == (["x", "mean", "low", "high", "n"], 25)
    for x, mean, low, high, n in frame.rows():
        values = [np.interp(x, *np.transpose(run)) for run in runs.values() if run[0][0] <= x <= run[-1][0]]
        assert (n, mean) == (len(values), pytest.approx(np.mean(values)))
        interval = stats.t.interval(0.9, n - 1, np.mean(values), stats.sem(values)) if n > 1 else (None, None)
        assert (low, high) == pytest.approx(interval)


def test_nothing_is_extrapolated_and_a_diverged_run_ends():
    frame = history(a=[(0, 0), (1, 2), (2, NAN), (4, INF)], b=[(1, 4), (2, None), (2, 9), (2, 6)], c=[(4, 1)])
    assert rt.curves(frame, "x", "y", points=5)["x", "mean", "n"].rows() == [(0, 0, 1), (1, 3, 2), (2, 6, 1), (4, 1, 1)]


def test_groups_share_a_grid_and_null_and_lists_are_values():
    frame = history(a=[(0, 0), (2, 2)], b=[(0, 4), (1, 4)], c=[(0, 2), (2, 4)])
    frame = frame.with_columns(hidden=pl.Series([[8], [8], None, None, [8], [8]]))
    assert rt.curves(frame, "x", "y", by="hidden", points=3)["hidden", "x", "mean", "n"].rows() == [
        *[([8], x, x + 1, 2) for x in range(3)],
        *[(None, x, 4, 1) for x in range(2)],
    ]


def test_a_group_without_a_curve_is_named():
    with pytest.warns(rt.LogWarning, match="1 group, such as run=b"):
        frame = rt.curves(history(a=[(0, 0), (2, 2)], b=[(1, NAN)]), "x", "y", by="run", points=2)
    assert frame["run"].to_list() == ["a", "a"]


def test_no_rows_give_no_points():
    assert rt.curves(history(), "x", "y", by="run").schema == rt.curves(history(a=[(0, 1)]), "x", "y", by="run").schema


@pytest.mark.parametrize("smooth", [1, 3, 0.0, 0.6])
def test_smoothing_agrees_with_pandas_and_stays_within_a_run(smooth):
    values = pd.Series([1.0, 5.0, 2.0, 8.0, 3.0])
    expected = values.rolling(smooth, min_periods=1) if isinstance(smooth, int) else values.ewm(alpha=1 - smooth)
    frame = history(a=[(0, 1e9), (4, 1e9)], b=[*enumerate(values), (1.5, NAN)])
    smoothed = rt.curves(frame, "x", "y", by="run", points=5, smooth=smooth).filter(run="b")
    assert smoothed["mean"].to_list() == pytest.approx(expected.mean().tolist())


def test_monitors_run_along_cumulative_timesteps():
    episodes = rt.read_sweep(LOGS / "sb3-seeds", last=None)
    totals = episodes.group_by("run").agg(pl.col("l").sum())["l"]
    frame = rt.curves(episodes, "timesteps", "r")
    assert frame["timesteps"].max() == totals.max()
    assert frame["n"][-1] == 3


def test_n_falls_as_trials_stop():
    frame = rt.curves(rt.read_sweep(ASHA, last=None), "training_iteration", "reward", points=12)
    assert (frame["n"][0], frame["n"][-1]) == (8, 4)


@pytest.mark.parametrize(
    "wrong", [{"points": 1}, {"confidence": 95}, {"smooth": 0}, {"smooth": 1.0}, {"smooth": True}, {"by": "x"}]
)
def test_wrong_arguments(wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))} "):
        rt.curves(history(a=[(0, 1)]), "x", "y", **wrong)


def test_text_is_no_axis():
    with pytest.raises(ValueError, match="'run' holds no numbers"):
        rt.curves(history(a=[(0, 1)]), "run", "y")


@pytest.mark.parametrize("run", [{}, {"run": "seed0"}])
def test_a_key_that_is_no_parameter_tells_runs_apart(run):
    rows = pl.DataFrame({**run, "algo": [*"AABB"], "x": [0, 1, 0, 1], "y": [1, 1, 9, 9]})
    assert rt.curves(rows, "x", "y", by="algo", points=2)["algo", "mean"].rows() == [("A", 1)] * 2 + [("B", 9)] * 2


@pytest.mark.parametrize("size", [1, 2, 7, np.int64(10), 60, 10**12])
def test_smoothing_forgets_a_huge_spike(size):
    rng = random.Random(1)
    runs = {name: [rng.random() for _ in range(60)] for name in "ab"}
    runs["a"][5:7] = [1e38, 3e21]
    rows = history(**{name: enumerate(values) for name, values in runs.items()})
    windows = [values[max(0, end - size) : end] for values in runs.values() for end in range(1, 61)]
    means = rt.curves(rows, "x", "y", by="run", points=60, smooth=size)["mean"]
    assert means.to_list() == pytest.approx([math.fsum(window) / len(window) for window in windows], rel=1e-12)


def test_columns_that_never_share_a_row_give_a_warning():
    with pytest.warns(rt.LogWarning, match="no curve: no finite 'y'"):
        assert rt.curves(history(a=[(0, None), (None, 1)]), "x", "y").is_empty()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: rt.curves(history().lazy(), "x", "y"), "collect"),
        (lambda: rt.merge_steps(pd.DataFrame({"step": [1]})), "not pandas"),
        (lambda: rt.merge_steps(history(), ["x", "y"]), "one string"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(attempt, message):
    with pytest.raises(TypeError, match=message):
        attempt()


def test_a_parameter_that_changes_within_a_run_gives_a_warning():
    rows = pl.DataFrame({"run": "a", "config/lr": [1, 2], "x": [0, 1], "y": [5, 6]})
    with pytest.warns(rt.LogWarning, match="'config/lr' changes within a run"):
        assert rt.curves(rows, "x", "y", by="config/lr", points=2)["config/lr", "mean"].rows() == [(2, 5), (2, 6)]


def test_timesteps_count_on_through_the_stages_of_a_run():
    episodes = pl.DataFrame({"l": 100, "r": [1, 1, 2, 2], "level": ["easy", "easy", "hard", "hard"]})
    with pytest.warns(rt.LogWarning, match="timesteps count on"):
        summary = rt.curves(episodes, "timesteps", "r", by="level", points=4)
    assert summary["level", "timesteps"].rows() == [("easy", 100), ("easy", 200), ("hard", 300), ("hard", 400)]


def flat_seeds(ends):
    return history(**{f"s{level}": [(0, level), (end, level)] for level, end in enumerate(ends)})


@pytest.mark.parametrize("ends", [(991, 995, 1000), (991, 1000, 1009)])
def test_seeds_that_share_a_budget_all_count_to_its_end(ends):
    band = rt.curves(flat_seeds(ends), "x", "y", points=1000)
    assert (band["mean", "low", "high", "n"].n_unique(), band["n"][-1], band["x"][-1]) == (1, 3, max(ends))


def test_only_the_seeds_near_the_budget_are_held():
    assert rt.curves(flat_seeds([200, 995, 998, 1000]), "x", "y")["mean", "n"].row(-1) == (2, 3)
    assert rt.curves(flat_seeds([900, 950, 1000]), "x", "y")["n"][-1] == 1
    diverged = pl.concat([flat_seeds([995, 998, 1000]), history(s0=[(996, NAN)])])
    assert rt.curves(diverged, "x", "y")["mean", "n"].row(-1) == (1.5, 2)


def episodes_until(budget, seed, environments=4):
    """The episodes that some environments finish within a budget of steps, in the order in which they end."""
    draw, episodes = random.Random(seed), []
    for _ in range(environments):
        step = 0
        while (step := step + (length := draw.randint(50, 500))) <= budget / environments:
            episodes.append((step, length))
    return pl.DataFrame({"run": f"s{seed}", "l": [length for _, length in sorted(episodes)], "r": float(seed)})


@pytest.mark.parametrize("environments", [1, 4, 8])
@pytest.mark.parametrize("first", range(0, 25, 5))
def test_unfinished_episodes_cost_no_seed_its_place_but_an_early_end_does(environments, first):
    seeds = [episodes_until(20_000, seed, environments) for seed in range(first, first + 4)]
    killed = episodes_until(16_000, first + 4, environments)
    assert rt.curves(pl.concat([*seeds, killed]), "timesteps", "r")["mean", "n"].row(-1) == (first + 1.5, 4)


def test_a_trial_that_stops_one_regular_step_early_is_not_held():
    trials = history(**{f"t{place}": [(step, 1) for step in range(end)] for place, end in enumerate([19, 20, 20])})
    assert rt.curves(trials, "x", "y")["n"][-1] == 2


def test_each_group_has_a_budget_of_its_own():
    seeds = flat_seeds([497, 500, 995, 1000]).with_columns(long=pl.col("y") > 1)
    assert rt.curves(seeds, "x", "y", by="long", points=1001)["n"].unique().to_list() == [2]


@pytest.mark.parametrize("run", ["seed0", "seed1", "seed2"])
def test_timesteps_over_a_tail_are_refused(run):
    tail = rt.tail(LOGS / "sb3-seeds" / run, 20)
    for draw in (rt.curves, rt.plot.curves, rt.figures.curves):
        with pytest.raises(ValueError, match="cannot be summed over a tail"):
            draw(tail, "timesteps", "r")
    assert (
        rt.curves(tail.with_columns(timesteps=pl.col("l").cum_sum()), "timesteps", "r")["timesteps"][-1]
        == tail["l"].sum()
    )


def test_a_long_run_shows_even_a_long_tail_and_a_slow_start_is_none():
    episodes = pl.DataFrame({"r": 1.0, "l": 10, "t": np.arange(45.0, 3600)})
    assert rt.curves(episodes, "timesteps", "r")["timesteps"].max() == 10 * episodes.height
    with pytest.raises(ValueError, match="up to 10 min"):
        rt.curves(episodes.tail(2990), "timesteps", "r")


def test_a_parameter_goes_by_its_shown_name_unless_a_column_has_that():
    rows = pl.DataFrame({"run": ["a", "b"], "config/lr": [1, 2], "x": 0, "y": [5, 6]})
    assert_frame_equal(rt.curves(rows, "x", "y", by="lr"), rt.curves(rows, "x", "y", by="config/lr"))
    assert rt.curves(rows.with_columns(lr=0), "x", "y", by="lr")["lr", "n"].rows() == [(0, 2)]
