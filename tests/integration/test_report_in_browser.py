"""The report in headless Chromium."""

import random
import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import runtail as rt
from loopback import require_loopback_only
from places import LOGS
from runtail._cli import main
from sweeps import ASHA, CLEANRL, GRIDWORLDS, MARKUP, write_marked_up, write_run


@pytest.fixture(scope="module")
def browser():
    require_loopback_only()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "these tests need Chromium: apt-get install chromium"
    with sync_playwright() as playwright:
        # Parallel coordinates need WebGL, which a machine without a GPU has in software.
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the report on a sweep. The test fails if the page complains, or asks for anything but itself."""
    page, file = browser.new_page(viewport={"width": 1280, "height": 900}), tmp_path / "report.html"
    errors, requests = [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(root, *flags):
        assert main(["report", str(root), "-o", str(file), *flags]) == 0
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        return page

    yield open_report
    page.close()
    assert (errors, requests) == ([], [file.as_uri()])


def column(page, title):
    place = page.locator("th").all_text_contents().index(title) + 1
    return page.locator(f"#leaderboard td:nth-child({place})").all_text_contents()


def sort_by(page, title):
    page.locator("th").get_by_role("button", name=title).first.click()
    return column(page, title)


def test_the_leaderboard_sorts_with_gaps_last(open_report):
    page = open_report(ASHA)
    descending = ["142.25", "64.625", "34.875", "33.875", "24.875", "20.75", "17.75"]
    assert column(page, "reward") == [*descending, "", ""]
    assert sort_by(page, "reward") == [*reversed(descending), "", ""]
    assert sort_by(page, "reward") == [*descending, "", ""]
    assert sort_by(page, "ent_coef") == ["0", *["0.01"] * 3, *["auto"] * 5]
    assert sort_by(page, "run") == [f"train_11fea_0000{n}…" for n in range(9)]
    assert column(page, "seed") == [*map(str, range(9))]


def test_runs_are_found_by_status_and_by_text(open_report):
    page = open_report(ASHA)
    expect(page.locator("#trouble")).to_contain_text("simulated CUDA out of memory")
    for _ in range(2):
        page.get_by_role("button", name="2 failed").click()
        assert column(page, "seed") == ["1", "8"]
        page.get_by_role("button", name="1 diverged").click()
        assert column(page, "seed") == ["0"]
    page.get_by_role("button", name="1 diverged").click()
    page.get_by_label("Filter runs").fill("00004")
    assert column(page, "seed") == ["4"]


def test_every_figure_is_drawn_with_an_axis_for_each_parameter(open_report):
    page = open_report(ASHA)
    parameters = page.locator("th.parameter").all_text_contents()
    assert page.locator(".parcoords .axis-title").all_text_contents() == [*parameters, "reward"]
    assert page.locator(".js-plotly-plot").count() == 5
    assert page.locator(".js-plotly-plot").last.locator(".point").count() == 9 * len(parameters)
    expect(page.locator(".no-webgl")).to_have_count(0)


def test_the_legend_hides_a_run_in_every_curve(open_report):
    page = open_report(ASHA)
    lines = page.locator("section", has_text="Curves").locator(".scatterlayer .trace")
    before = lines.count()
    page.get_by_role("button", name="train_11fea_00005").click()
    expect(lines).to_have_count(before - 3)


def test_monitors_with_a_band(open_report):
    page = open_report(LOGS / "sb3-seeds", "--by", "")
    expect(page.locator(".js-fill").first).to_be_visible()


@pytest.mark.parametrize("flags", [[], ["--by", "config/shared"]])
def test_text_from_logs_stays_text(open_report, tmp_path, flags):
    page = open_report(write_marked_up(tmp_path / "<b>sweep"), *flags)
    page.locator(".js-plotly-plot").last.locator(".point").first.hover(force=True)
    spelled_out = "<b>[red]\\x"
    for place in ("td.run", "th.parameter", "td.parameter", "dd", ".evidence", ".axis-title", ".hovertext", ".legend"):
        expect(page.locator(place).first).to_contain_text(spelled_out)
    assert any(spelled_out in tick for tick in page.locator(".parcoords .tick").all_text_contents())
    expect(page.locator("h1")).to_have_text("<b>sweep")
    assert page.locator("main").locator("b, img, script, svg a, tspan[style*=bold]").count() == 0
    assert page.evaluate("window.seen") is None


def test_a_large_sweep_sorts_all_its_runs_and_shows_the_first(open_report, tmp_path):
    draw = random.Random(0)
    for n in range(2000):
        rows = [{"step": step, "loss": draw.random()} for step in range(5)]
        write_run(tmp_path / "sweep", f"trial_{n}", rows, {"seed": n, "lr": 10 ** draw.uniform(-5, -2)})
    page = open_report(tmp_path / "sweep")
    assert sort_by(page, "run") == [f"trial_{n}" for n in range(200)]
    page.get_by_role("button", name="Show all").click()
    assert column(page, "seed") == [*map(str, range(2000))]


def curves(page):
    """Each panel of curves as its title, its metric, and its traces."""
    page.wait_for_selector("body[data-drawn]")
    return page.locator("section:has(.controls) .js-plotly-plot").evaluate_all(
        "plots => plots.map(({ layout, data }) => [layout.title?.text, layout.yaxis.title.text, data])"
    )


def slide_to(page, amount):
    page.get_by_label("Smoothing").press("Home")
    for _ in range(15):
        if page.locator(".fields output").text_content() != amount:
            page.get_by_label("Smoothing").press("ArrowRight")
    expect(page.locator(".fields output")).to_have_text(amount)


def assert_band(traces, expected, x):
    outline, line = traces
    np.testing.assert_allclose(
        [line["x"], line["y"], line["customdata"]], expected[x, "mean", "n"].to_numpy().T, atol=1e-9
    )
    ends = [*expected["high"].drop_nulls(), *expected["low"].drop_nulls().reverse(), np.nan]
    np.testing.assert_allclose(outline["y"], ends, atol=1e-9)


@pytest.mark.parametrize(("flags", "amount", "smooth"), [([], "5 values", 5), (["--smooth", "0.6"], "weight 0.6", 0.6)])
def test_grouping_and_smoothing_give_the_bands_of_the_library(open_report, flags, amount, smooth):
    page, history = open_report(GRIDWORLDS, *flags), rt.read_sweep(GRIDWORLDS, last=None)
    page.get_by_label("Group by").select_option(label="algo")
    slide_to(page, amount)
    panels = curves(page)
    assert sorted(title for title, *_ in panels) == ["CliffWalking-v1", "FrozenLake-v1", "Taxi-v4"]
    for env, _, traces in panels:
        for algo in ("double-q", "q-learning", "sarsa"):
            runs = history.filter(pl.col("config/env") == env, pl.col("config/algo") == algo)
            expected = rt.curves(runs, "episode", "return", points=300, smooth=smooth)
            assert_band([trace for trace in traces if trace["legendgroup"] == f"algo={algo}"], expected, "episode")
    page.get_by_label("Split by").select_option(label="nothing")
    assert len(curves(page)) == 1


def test_seeds_that_start_and_end_apart_give_the_band_of_the_library(open_report):
    page = open_report(LOGS / "sb3-seeds")
    page.get_by_label("Group by").select_option(label="all runs")
    expected = rt.curves(rt.read_sweep(LOGS / "sb3-seeds", last=None), "timesteps", "r", points=300, smooth=25)
    assert_band(curves(page)[0][2], expected, "timesteps")


def test_seeds_are_held_to_their_budget_as_in_the_library_unless_they_diverged(open_report, tmp_path):
    steps = np.cumsum(np.random.default_rng(0).integers(10, 100, 100)).tolist()
    for seed, (count, last) in enumerate([(100, 0.0), (96, 1.0), (95, 2.0), (99, np.nan), (60, 4.0)]):
        rows = [{"step": step, "reward": float(seed)} for step in steps[: count - 1]]
        write_run(tmp_path, f"sweep/{seed}", [*rows, {"step": steps[count - 1], "reward": last}])
    page = open_report(tmp_path / "sweep")
    page.get_by_label("Group by").select_option(label="all runs")
    expected = rt.curves(rt.read_sweep(tmp_path / "sweep", last=None), "step", "reward", points=300)
    assert expected["mean", "n"].row(-1) == (1, 3)
    assert_band(curves(page)[0][2], expected, "step")


def test_a_metric_that_only_the_worst_runs_have_is_drawn_in_colour(open_report, tmp_path):
    for run in range(12):
        write_run(tmp_path, f"sweep/{run}", [{"step": 0, "loss": run} | ({"rare": 1} if run > 9 else {})])
    page = open_report(tmp_path / "sweep")
    page.get_by_role("checkbox", name="loss").uncheck()
    page.get_by_label("Smoothing").press("End")
    assert {trace.get("name") for trace in curves(page)[0][2]} == {"10", "11"}


def test_only_episodes_are_smoothed_until_the_slider_moves(open_report):
    page = open_report(CLEANRL)

    def last_losses():
        return [traces[-1]["y"][-1] for _, metric, traces in curves(page) if metric == "losses/value_loss"]

    logged = rt.read_sweep(CLEANRL, having="losses/value_loss")["losses/value_loss"].to_list()
    assert [loss in logged for loss in last_losses()] == [True, True]
    slide_to(page, "25 values")
    assert [loss in logged for loss in last_losses()] == [False, False]


def test_the_picker_offers_more_metrics_and_a_long_run_is_smoothed_as_logged(open_report, tmp_path):
    draw = random.Random(0)
    rows = [{"step": step, "loss": draw.random()} | dict.fromkeys("abcd", step) for step in range(5000)]
    page = open_report(write_run(tmp_path, "run", rows))
    assert [metric for _, metric, _ in curves(page)] == ["loss", "a", "b", "c"]
    for name in "abcd":
        page.get_by_role("checkbox", name=name, exact=True).click()
    slide_to(page, "50 values")
    (_, first, (line,)), (_, second, _) = curves(page)
    means = pl.DataFrame(rows)["loss"].rolling_mean(50, min_samples=1)
    assert (first, second, line["x"][-1]) == ("loss", "d", 4999)
    np.testing.assert_allclose(line["y"], means.gather([*map(int, line["x"])]))
    expect(page.locator("section:has(.controls) p")).to_contain_text("the mean of up to 5 values")
    for name in ("loss", "d"):
        page.get_by_role("checkbox", name=name, exact=True).uncheck()
    assert curves(page) == []


def test_the_verdicts_mark_the_best_of_each_task_and_what_mattered(open_report):
    page = open_report(GRIDWORLDS)
    assert page.locator("#settings .marked td:last-child").all_text_contents() == ["q-learning", "q-learning", "sarsa"]
    assert page.locator("#importance .marked meter").evaluate("meter => meter.value") == 0.53


def test_text_from_logs_stays_text_in_the_controls_and_the_verdicts(open_report, tmp_path):
    for n in range(4):
        rows = [{"step": step, MARKUP: n + step} for step in range(3)]
        write_run(tmp_path / "sweep", f"r{n}", rows, {f"{MARKUP}p": f"{MARKUP}{n // 2}", "seed": n % 2})
    page = open_report(tmp_path / "sweep", "--max")
    for control in ("Group by", "Split by"):
        page.get_by_label(control).select_option("0")
    assert len(curves(page)) == 2
    for place in ("#metrics", "#group-by", "#settings tbody", "#importance tbody", ".legend", ".gtitle", ".ytitle"):
        expect(page.locator(place).first).to_contain_text("<b>[red]\\x")
    assert page.locator("main").locator("b, img, script, svg a, tspan[style*=bold]").count() == 0
    assert page.evaluate("window.seen") is None
