import io
import math

import numpy as np
import polars as pl
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import runtail as rt
from runtail.figures._style import PALETTE, label
from sweeps import AWKWARD_NAMES, GRIDWORLDS

LONG = "_WIDE$\\undefined$" + "W" * 90


@pytest.fixture(scope="module")
def history():
    return rt.read_sweep(GRIDWORLDS, last=None)


@pytest.fixture(scope="module")
def scores(history):
    return rt.rank(history, "return", mode="max")


def legend(figure):
    (found,) = figure.legends
    return {text.get_text(): line.get_color() for text, line in zip(found.get_texts(), found.get_lines(), strict=True)}


def band_ends(band):
    heights = np.concatenate([path.vertices[:, 1] for path in band.get_paths()])
    return heights.min(), heights.max()


def test_each_panel_shows_the_curves_of_its_task_at_the_steps_that_it_logged(history):
    figure = rt.figures.curves(history, "episode", "return", by="algo", facet="env")
    assert len(figure.axes) == 3
    for ax in figure.axes:
        task = history.filter(pl.col("config/env") == ax.get_title())
        summary = rt.curves(task, "episode", "return", by="algo", points=25)
        for group, line, band in zip(summary.partition_by("config/algo"), ax.lines, ax.collections, strict=True):
            np.testing.assert_array_equal(line.get_xydata(), group["episode", "mean"].to_numpy())
            assert band_ends(band) == (group["low"].min(), group["high"].max())
            assert line.get_color() == legend(figure)[group["config/algo"][0]]


def test_a_group_has_one_colour_in_every_figure(history, scores):
    colours = legend(rt.figures.curves(history, "episode", "return", by="algo", facet="env"))
    assert legend(rt.figures.profiles(rt.stats.profile(scores, "algo", task="env", reps=20))) == colours
    (ax,) = rt.figures.intervals(rt.stats.aggregate(scores, "algo", task="env", reps=20)).axes
    assert {
        tick.get_text(): dot.get_color() for tick, dot in zip(ax.get_yticklabels(), ax.lines, strict=True)
    } == colours


def test_a_summary_can_be_split_and_every_panel_gets_a_coloured_run(history):
    summary = rt.curves(history, "episode", "return", by=["env", "algo"])
    assert [len(ax.lines) for ax in rt.figures.curves(summary, facet="env").axes] == [3] * 3
    runs = rt.figures.curves(history, "episode", "return", facet="env")
    assert [sum(line.get_color() in PALETTE for line in ax.lines) for ax in runs.axes] == [3, 2, 2]
    assert ([len(ax.lines) for ax in runs.axes], [*legend(runs)][-1]) == ([15] * 3, "38 other runs")


def test_intervals_are_drawn_where_they_are_and_panels_share_their_rows(scores):
    found = {how: rt.stats.aggregate(scores, "algo", task="env", how=how, reps=50) for how in ("iqm", "mean")}
    figure = rt.figures.intervals(found)
    rows = [tick.get_text() for tick in figure.axes[0].get_yticklabels()]
    assert rows == found["iqm"]["config/algo"].to_list() != found["mean"]["config/algo"].to_list()
    for ax in figure.axes:
        drawn = {
            rows[int(dot.get_ydata()[0])]: (dot.get_xdata()[0], *bar.get_segments()[0][:, 0])
            for dot, bar in zip(ax.lines, ax.collections, strict=True)
        }
        assert drawn == {algo: (estimate, low, high) for algo, estimate, low, high, _ in found[ax.get_xlabel()].rows()}


def test_intervals_take_improvements_and_settings(history, scores):
    chances = rt.figures.intervals(rt.stats.improvement(scores, "algo", task="env", baseline="sarsa", reps=20))
    assert [*chances.axes[0].lines[-1].get_xdata()] == [0.5, 0.5]
    settings = rt.figures.intervals(rt.rank(history, "return", mode="max", over="seed"))
    assert settings.axes[0].get_yticklabels()[0].get_text() == "q-learning, Taxi-v4"


@pytest.mark.parametrize(("mode", "side", "steps"), [("max", "above", "steps-post"), ("min", "below", "steps-pre")])
def test_a_profile_steps_on_the_side_that_its_mode_gives(mode, side, steps):
    profile = rt.stats.profile(pl.DataFrame({"a": "x", "score": [1, 2, 4]}), "a", mode=mode, reps=20)
    (ax,) = rt.figures.profiles(profile).axes
    assert (side in ax.get_ylabel(), ax.lines[0].get_drawstyle()) == (True, steps)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), profile["threshold", "fraction"].to_numpy())


def test_ax_takes_one_panel_and_the_rest_of_its_figure_stays(history, scores):
    figure = Figure((9, 3))
    first, second, third = figure.subplots(1, 3)
    assert rt.figures.curves(history, "episode", "return", by="algo", ax=first) is figure
    assert rt.figures.intervals(rt.stats.aggregate(scores, "algo", reps=5), ax=second) is figure
    assert rt.figures.profiles(rt.stats.profile(scores, "algo", reps=5), ax=third) is figure
    assert ([len(ax.lines) for ax in figure.axes], [*figure.get_size_inches()]) == ([3] * 3, [9, 3])
    assert (figure.legends, len(first.get_legend().get_texts())) == ([], 3)
    with pytest.raises(ValueError, match="ax holds one panel, and this figure has 3"):
        rt.figures.curves(history, "episode", "return", facet="env", ax=first)


def long_named(runs):
    rows = [
        (f"{LONG}{run}", f"{LONG}{run % 25}", f"{LONG}{run % 2}", step * 1e6, run + step * math.sin(run))
        for run in range(runs)
        for step in range(3)
    ]
    return pl.DataFrame(rows, ["run", "config/algo", "config/env", f"{LONG}x", LONG], orient="row")


@pytest.mark.parametrize("runs", [1, 12, 200])
@pytest.mark.parametrize("kind", ["runs", "groups", "intervals", "profiles"])
def test_no_label_is_clipped_or_read_as_mathematics(runs, kind):
    history = long_named(runs)
    scores = rt.rank(history, LONG, mode="max")
    figure = {
        "runs": lambda: rt.figures.curves(history, f"{LONG}x", LONG),
        "groups": lambda: rt.figures.curves(history, f"{LONG}x", LONG, by="algo", facet="env"),
        "intervals": lambda: rt.figures.intervals({LONG: rt.stats.aggregate(scores, "algo", reps=5)}),
        "profiles": lambda: rt.figures.profiles(rt.stats.profile(scores, "algo", reps=5)),
    }[kind]()
    figure.savefig(io.BytesIO(), format="raw")
    texts = [text for ax in figure.axes for text in (ax.title, ax.xaxis.label, ax.yaxis.label) if text.get_text()]
    texts += figure.axes[0].get_yticklabels() if kind == "intervals" else []
    for artist in [*texts, *figure.legends]:
        box = artist.get_window_extent()
        assert all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()), artist
        assert not any(box.overlaps(ax.bbox) for ax in figure.axes), artist
    assert all(min(ax.bbox.size) / figure.dpi > 0.25 for ax in figure.axes)


def test_text_from_logs_stays_text():
    figure = rt.figures.curves(long_named(2), f"{LONG}x", LONG)
    texts = [figure.axes[0].xaxis.label, figure.axes[0].yaxis.label, *figure.legends[0].get_texts()]
    assert [(text.get_text()[:7], text.get_parse_math()) for text in texts] == [("_WIDE$\\", False)] * 4


# How linear RGB looks without long- or medium-wave cones (Machado, Oliveira and Fernandes 2009).
@pytest.mark.parametrize(
    "blindness",
    [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ],
)
def test_the_colours_survive_red_green_blindness(blindness):
    def least_distance(colours):
        seen = np.clip(np.array([*map(to_rgb, colours)]) ** 2.2 @ np.transpose(blindness), 0, 1) ** (1 / 2.2)
        return np.linalg.norm(seen[:, None] - seen, axis=-1)[np.triu_indices(len(seen), 1)].min()

    assert least_distance(PALETTE) > 0.15 > least_distance(colormaps["tab10"].colors[:7])


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_are_taken_literally(name):
    frame = pl.DataFrame({"run": [*"aabb"], name: [1, 1, 2, 2], "ab": [0, 1, 0, 1], "y": [1, 2, 3, 4]})
    figure = rt.figures.curves(frame, "ab", "y", by=[], facet=name)
    assert [(ax.get_title(), ax.lines[0].get_ydata()[-1]) for ax in figure.axes] == [(f"{name}=1", 2), (f"{name}=2", 4)]


def test_a_single_point_is_seen_and_other_frames_are_refused(scores):
    assert rt.figures.curves(pl.DataFrame({"x": [1], "y": [2]}), "x", "y").axes[0].lines[0].get_marker() == "o"
    for draw in (rt.figures.intervals, rt.figures.profiles):
        with pytest.raises(ValueError, match="this takes"):
            draw(scores)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("eval/return", ["eval/return"]),
        ("ppo, learning_rate=1", ["ppo,", "learning_rate=1"]),
        ("evaluation/mean_episode_return", ["evaluation/mean_", "episode_return"]),
        ("HalfCheetahBulletEnvironment", ["HalfCheetahBulle", "tEnvironment"]),
        ("", [""]),
    ],
)
def test_a_long_label_breaks_between_its_words(text, lines):
    assert label(text, 16).split("\n") == lines
