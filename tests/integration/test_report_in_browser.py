"""The report in headless Chromium."""

import random
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from loopback import require_loopback_only
from places import LOGS
from runtail._cli import main
from sweeps import ASHA, write_marked_up, write_run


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
