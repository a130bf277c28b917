import math
import random

import numpy as np
import polars as pl
import pytest

import runtail as rt
from sweeps import ASHA, AWKWARD_NAMES, GRIDWORLDS

NAN, INF = math.nan, math.inf


def axis(values):
    (dimension,) = rt.plot.parallel_coordinates(pl.DataFrame({"p": values}), columns="p").data[0].dimensions
    assert all(dimension.range[0] <= place <= dimension.range[1] for place in dimension.values)
    return dimension


def labels(values):
    """The tick that each row's line passes through."""
    dimension = axis(values)
    ticks = dict(zip(dimension.tickvals, dimension.ticktext, strict=True))
    return [ticks[place] for place in dimension.values]


def test_every_varying_parameter_of_a_real_sweep_has_an_axis_and_a_panel():
    ranking = rt.rank(ASHA, "reward", mode="max")
    varying = [name for name in ranking.columns[3:] if len({*map(repr, ranking[name].to_list())}) > 1]
    titles = [name.removeprefix("config/") for name in varying]
    assert {"ent_coef", "clip", "model/hidden", "normalize", "optim/lr", "sched/warmup"} <= {*titles}

    dimensions = rt.plot.parallel_coordinates(ranking).data[0].dimensions
    assert [dimension.label for dimension in dimensions] == [*titles, "score"]
    assert all(np.isfinite(dimension.values).sum() == 9 for dimension in dimensions)
    panels = rt.plot.scatter(ranking)
    assert [panels.layout[trace.xaxis.replace("x", "xaxis")].title.text for trace in panels.data] == titles
    assert all(np.isfinite(trace.x + trace.y).sum() == 9 for trace in panels.data)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["relu", None, "missing", ""], ["relu", "missing", '"missing"', '""']),
        ([True, False, None], ["true", "false", "missing"]),
        ([[64, 64], [], None], ["[64, 64]", "[]", "missing"]),
        ([0.5, None, NAN, INF, -INF, 1.0], ["0.5", "missing", "NaN", "inf", "-inf", "1"]),
        ([0.0, 1e-5, 1e-4, 1e-3], ["0", "1e-05", "0.0001", "0.001"]),
        ([0.99991, 0.99992], ["0.99991", "0.99992"]),
        ([None, None], ["missing", "missing"]),
        ([7, 7], ["7", "7"]),
    ],
)
def test_each_value_has_a_tick(values, expected):
    assert labels(values) == expected


def test_long_values_that_look_alike_keep_their_own_ticks():
    shown = labels([f"{start * 20}{n}{'z' * 20}" for start in "ab" for n in range(2)])
    assert (len(set(shown)), len({text.strip() for text in shown})) == (4, 2)


def test_mixed_values_put_their_numbers_in_order():
    assert axis(["128", "auto", "32", None]).ticktext == ("missing", "32", "128", "auto")


def test_learning_rates_get_a_log_axis_and_seeds_do_not():
    draw = random.Random(0)
    rates = [10 ** draw.uniform(-5, -2) for _ in range(50)]
    dimension = axis(rates)
    np.testing.assert_allclose(10**dimension.values, rates)
    np.testing.assert_allclose(10 ** np.array(dimension.tickvals[1:-1]), [*map(float, dimension.ticktext[1:-1])])
    assert axis(range(1, 1000)).values.tolist() == list(range(1, 1000))


@pytest.mark.parametrize("seed", range(20))
def test_any_numbers_keep_their_order_and_their_ticks_are_true(seed):
    draw = random.Random(seed)
    offset, size = draw.choice([0, -1, 1e9]), 10.0 ** draw.choice([-300, -3, 0, 8, 300])
    values = sorted({(offset * min(size, 1) + draw.random() ** 4 * size) for _ in range(30)})
    dimension = axis([None, *values])
    assert (np.diff(dimension.values) > 0).all()
    ticks = [tick for tick in zip(dimension.tickvals[1:], dimension.ticktext[1:], strict=True) if tick[1].strip()]
    assert len({text for _, text in ticks}) == len(ticks) > 1
    for place, text in ticks:
        assert np.searchsorted(dimension.values[1:], place) == np.searchsorted(values, float(text))


@pytest.mark.parametrize(("mode", "darkest"), [("max", 2), ("min", 0)])
def test_the_best_line_is_darkest_and_one_without_a_score_is_grey(mode, darkest):
    frame = pl.DataFrame({"score": [1.0, 2.0, 1e9, None, NAN], "config/a": range(5)})
    shades = rt.plot.parallel_coordinates(frame, mode=mode).data[0].line.color
    assert (shades.argmax(), shades[1], *shades[3:]) == (darkest, pytest.approx(0.55), 0, 0)


def test_a_crowd_is_spread_but_stays_by_its_values():
    batches = [32, 64, 128] * 100
    (points,) = rt.plot.scatter(pl.DataFrame({"score": range(300), "config/batch": batches})).data
    assert len(set(points.x)) == 300
    assert np.abs(points.x - batches).max() < 16


def test_a_parameter_named_like_the_metric_keeps_its_prefix():
    frame = pl.DataFrame({"config/reward": ["a", "b"], "config/lr": [1, 2], "reward": [1, 2]})
    dimensions = rt.plot.parallel_coordinates(frame, color="reward").data[0].dimensions
    assert [dimension.label for dimension in dimensions] == ["config/reward", "lr", "reward"]


def test_axes_beyond_what_plotly_draws_are_named():
    frame = pl.DataFrame({"score": [1, 2]} | {f"config/p{n}": [0, 1] for n in range(61)})
    with pytest.warns(rt.LogWarning, match="'config/p59', 'config/p60'$"):
        dimensions = rt.plot.parallel_coordinates(frame).data[0].dimensions
    assert (len(dimensions), dimensions[-1].label) == (60, "score")


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_are_taken_literally(name):
    frame = pl.DataFrame({name: [1, 2], "ab": [5, 3]})
    assert rt.plot.parallel_coordinates(frame, name).data[0].dimensions[-1].values.tolist() == [1, 2]
    assert rt.plot.scatter(frame, name).data[0].y.tolist() == [1, 2]
    assert rt.plot.curves(frame, name, "ab").data[0].y.tolist() == [5, 3]
    assert rt.plot.curves(rt.curves(frame, name, "ab", points=2)).data[0].y.tolist() == [5, 3]


def test_wrong_names_are_errors():
    frame = pl.DataFrame({"score": [1, 2], "config/lr": [1, 2]})
    for wrong in ({"color": "scor"}, {"columns": ["config/lr", "config/rl"]}):
        with pytest.raises(ValueError, match="nearest names"):
            rt.plot.parallel_coordinates(frame, **wrong)
    with pytest.raises(ValueError, match="give x and y"):
        rt.plot.curves(frame)


def test_a_long_line_is_thinned_and_keeps_its_spikes_and_gaps():
    y = np.random.default_rng(0).random(100_000)
    y[[12_345, 77_777, 50_000]] = 50, -50, INF
    (line,) = rt.plot.curves(pl.DataFrame({"x": range(len(y)), "y": y}), "x", "y").data
    assert len(line.x) < 2_110
    assert (line.x[np.nanargmax(line.y)], line.x[np.nanargmin(line.y)]) == (12_345, 77_777)
    assert (line.x[0], line.x[-1], *line.x[np.isnan(line.y)]) == (0, 99_999, 50_000)


def test_runs_beyond_the_palette_are_grey_and_all_there():
    frame = pl.DataFrame({"run": [f"r{n // 2}" for n in range(40)], "x": [0, 1] * 20, "y": range(40)})
    grey, *coloured = rt.plot.curves(frame, "x", "y").data
    assert [line.name for line in reversed(coloured)] == [f"r{n}" for n in range(8)]
    assert (grey.name, grey.y[np.isfinite(grey.y)].tolist()) == ("12 other runs", list(range(16, 40)))


def test_colours_go_to_the_runs_that_are_drawn():
    # Two runs in three lack the metric, or never have a finite value of it.
    frame = pl.DataFrame({"run": [f"r{n}" for n in range(21)], "x": 0, "y": [None, np.nan, 1.0] * 7})
    drawn = {f"r{n}" for n in range(2, 21, 3)}
    colours = {line.name: line.line.color for line in rt.plot.curves(frame, "x", "y").data}
    assert len({colours[run] for run in drawn}) == 7
    assert drawn < {text.get_text() for text in rt.figures.curves(frame, "x", "y").legends[0].get_texts()}


def test_a_run_keeps_its_colour_across_metrics():
    history = rt.read_sweep(ASHA, last=None)
    dense, sparse = (
        {(line.name, line.line.color) for line in rt.plot.curves(history, "timesteps", metric).data}
        for metric in ("reward", "eval/reward")
    )
    assert sparse < dense


def test_a_band_covers_the_interval_and_only_where_there_is_one():
    history = rt.read_sweep(ASHA, last=None)
    summary = rt.curves(history, "timesteps", "reward", by="config/optim/name", points=500)
    figure, direct = rt.plot.curves(summary), rt.plot.curves(history, "timesteps", "reward", by="config/optim/name")
    assert figure.update_yaxes(title_text="reward").to_json() == direct.to_json()
    band, mean, *_ = figure.data
    first = summary.filter(pl.col("config/optim/name") == "sgd")
    assert (mean.name, mean.y.tolist()) == ("optim/name=sgd", first["mean"].to_list())
    assert sorted(band.y) == sorted([*first["low"].drop_nulls(), *first["high"].drop_nulls()])
    assert band.x.max() < mean.x.max()


def test_text_among_scores_is_grey():
    frame = pl.DataFrame({"config/lr": [1, 2, 3, 4], "score": ["1.0", "2.0", "NaN", "n/a"]})
    assert list(rt.plot.parallel_coordinates(frame).data[0].line.color) == [0.1, 1, 0, 0]


def test_long_values_that_differ_in_the_middle_get_different_ticks():
    paths = [f"/data/experiments/imagenet/{version}/train/shard.tar" for version in ("v1", "v2")]
    ticks = rt.plot.scatter(pl.DataFrame({"config/data": paths, "score": [1, 2]})).layout.xaxis.ticktext
    assert ["v1" in ticks[0], "v2" in ticks[1]] == [True, True]


def test_each_facet_is_a_panel_and_a_group_has_one_colour_and_one_entry():
    history = rt.read_sweep(GRIDWORLDS, last=None)
    figure = rt.plot.curves(history, "episode", "return", by="algo", facet="env")
    lines = [trace for trace in figure.data if trace.name]
    assert [title.text for title in figure.layout.annotations] == ["CliffWalking-v1", "FrozenLake-v1", "Taxi-v4"]
    assert {(line.xaxis, len(line.x), line.x[-1]) for line in lines} == {
        ("x", 500, 250),
        ("x2", 500, 2500),
        ("x3", 500, 750),
    }
    assert len({(line.name, line.line.color) for line in lines}) == sum(line.showlegend for line in lines) == 3


def test_too_many_panels_are_refused():
    with pytest.raises(ValueError, match="facet has 101 values"):
        rt.plot.curves(pl.DataFrame({"run": [*map(str, range(101))], "x": 0, "y": 0}), "x", "y", facet="run")


def test_an_address_is_no_part_of_a_value():
    functions = [f"<function {name} at 0x7f3a1c2b4d{n}0>" for n, name in enumerate(["relu", "tanh", "tanh"])]
    frame = pl.DataFrame({"config/f": functions, "config/g": functions[1:] + functions[1:2], "score": [1, 2, 3]})
    dimension, _ = rt.plot.parallel_coordinates(frame).data[0].dimensions
    assert (dimension.label, dimension.ticktext) == ("f", ("<function relu>", "<function tanh>"))
