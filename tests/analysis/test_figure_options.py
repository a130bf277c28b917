"""Several metrics, scales, labels and bands, in Plotly, Matplotlib and the terminal."""

import numpy as np
import polars as pl
import pytest

import runtail as rt
from commands import exit_status, failure
from sweeps import ASHA, GRIDWORLDS, write_values

SEEDS = pl.DataFrame({"run": [*"aabbcc"], "step": [0, 1] * 3, "loss": [1.0, 2, 2, 4, 6, 9], "acc": [0.5] * 6})
SPIKY = pl.DataFrame({"step": range(100), "loss": [1e6 if step == 50 else 1 + step / 100 for step in range(100)]})


def test_each_metric_has_a_panel_on_one_x_axis():
    figure = rt.figures.curves(SEEDS, "step", ["loss", "acc"], xlabel="updates", ylabel=["Loss", "Accuracy"])
    upper, lower = figure.axes
    assert [(ax.get_xlabel(), ax.get_ylabel()) for ax in figure.axes] == [("", "Loss"), ("updates", "Accuracy")]
    assert upper.get_shared_x_axes().joined(upper, lower)
    assert [line.get_color() for line in upper.lines] == [line.get_color() for line in lower.lines]
    assert upper.lines[2].get_ydata().tolist() == [6, 9]

    page = rt.plot.curves(SEEDS, "step", ["loss", "acc"], xlabel="updates")
    layout = page.layout
    assert (layout.xaxis.matches, layout.xaxis.title.text, layout.xaxis2.title.text) == ("x2", None, "updates")
    assert (layout.yaxis.title.text, layout.yaxis2.title.text) == ("loss", "acc")
    assert sorted(trace.name for trace in page.data if trace.showlegend) == ["a", "b", "c"]


def test_metrics_are_rows_and_facets_are_columns_even_where_one_lacks_the_other():
    history = SEEDS.with_columns(pl.Series("config/env", [*"xxxxyy"]), acc=pl.when(pl.col("run") == "c").then("acc"))
    figure = rt.figures.curves(history, "step", ["loss", "acc"], facet="env")
    assert [(ax.get_title(), len(ax.lines)) for ax in figure.axes] == [("x", 2), ("y", 1), ("", 0), ("", 1)]


def test_one_run_has_no_legend_for_its_metrics():
    assert rt.figures.curves(SEEDS.drop("run").head(2), "step", ["loss", "acc"]).legends == []


@pytest.mark.parametrize(
    ("band", "low", "high"),
    [
        ("range", [1, 2], [6, 9]),
        ("se", [3 - (7 / 3) ** 0.5, 5 - (13 / 3) ** 0.5], [3 + (7 / 3) ** 0.5, 5 + (13 / 3) ** 0.5]),
    ],
)
def test_bands_of_standard_error_and_of_range(band, low, high):
    found = rt.curves(SEEDS, "step", "loss", points=2, band=band)
    np.testing.assert_allclose(found["mean", "low", "high"].to_numpy().T, [[3, 5], low, high])
    outline, _ = rt.plot.curves(SEEDS, "step", "loss", by=[], band=band).data
    np.testing.assert_allclose([outline.y[0], outline.y[-1]], [high[0], low[0]])
    assert rt.curves(SEEDS.head(2), "step", "loss", band=band)["low"].is_null().all()


@pytest.mark.parametrize("log_y", [False, True])
def test_clipping_leaves_a_spike_beyond_the_axis(log_y):
    (ax,) = rt.figures.curves(SPIKY, "step", "loss", log_y=log_y, clip=True).axes
    low, high = ax.get_ylim()
    assert (ax.get_yscale(), 0.9 < low < 1, 1.99 < high < 2.1) == ("log" if log_y else "linear", True, True)
    axis = rt.plot.curves(SPIKY, "step", "loss", log_y=log_y, clip=True).layout.yaxis
    np.testing.assert_allclose(10 ** np.array(axis.range) if log_y else axis.range, (low, high))
    assert rt.figures.curves(SPIKY, "step", "loss", log_y=log_y).axes[0].get_ylim()[1] > 1e6


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"band": "se"}, "needs by"), ({"by": [], "band": "sd"}, "one of"), ({"ylabel": "one"}, "each of 2 metrics")],
)
def test_options_that_make_no_sense_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        rt.plot.curves(SEEDS, "step", ["loss", "acc"], **options)


@pytest.mark.parametrize("ending", ["svg", "html"])
def test_the_command_writes_several_metrics(tmp_path, ending):
    flags = ["--by", "", "--band", "range", "--log-y", "--clip", "--xlabel", "frames", "-o", tmp_path / f"a.{ending}"]
    assert exit_status("plot", ASHA, "reward,learner/grad_norm", *flags) == 0
    assert all(text in (tmp_path / f"a.{ending}").read_text(encoding="utf-8") for text in ("frames", "grad_norm"))


def test_the_terminal_keeps_a_spike_unless_it_is_clipped(tmp_path, capsys):
    root = write_values(tmp_path, "loss", a=[1e6 if step == 5_000 else 1 + step % 2 for step in range(10_000)])

    def top_label(*flags):
        assert exit_status("plot", root, "loss", *flags) == 0
        labels = (line.partition("┤")[0] for line in capsys.readouterr().out.splitlines() if "┤" in line)
        return float(next(labels))

    assert (top_label(), top_label("--log-y"), top_label("--clip")) == (1e6, 1e6, 2)


def test_a_name_with_a_comma_is_one_metric_and_a_band_needs_groups(tmp_path, capsys):
    assert exit_status("plot", write_values(tmp_path, "a,b", run=[1, 2]), "a,b") == 0
    assert capsys.readouterr().out.startswith("a,b by step")
    assert "--by" in failure(capsys, "plot", GRIDWORLDS, "return", "--band", "se")
