"""The board and the report in headless Chromium."""

import random
import re
import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from boards import serving
from loopback import require_loopback_only
from places import DATA
from reading import write
from runtail._cli import main
from sweeps import ASHA, GRIDWORLDS, write_marked_up, write_run, write_values

SLURM = DATA / "trainer-on-slurm"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    require_loopback_only()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "these tests need Chromium: apt-get install chromium"
    with sync_playwright() as playwright:
        # Parallel coordinates need WebGL, which a machine without a GPU has in software.
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    """The test fails if a script does, if a policy is broken, or if the page asks for anything but its own."""
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    page, errors, places = context.new_page(), [], set()
    page.set_default_timeout(60_000)
    page.on("console", lambda own: own.type == "error" and "Failed to load" not in own.text and errors.append(own.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: places.add(urlsplit(request.url).hostname or request.url))
    yield page
    own = urlsplit(page.url).hostname or page.url.partition("#")[0]
    context.close()
    assert (errors, places) == ([], {own})


@pytest.fixture
def serve(page):
    with ExitStack() as servers:

        def serve(root, *flags):
            server, link = servers.enter_context(serving(root, *flags))
            page.goto(link)
            page.wait_for_selector("body[data-surveyed][data-drawn]")
            return server

        yield serve


@pytest.fixture
def report(page, tmp_path):
    def report(root, *flags):
        assert main(["report", str(root), "-o", str(tmp_path / "report.html"), *flags]) == 0
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]")

    return report


@pytest.fixture(params=["serve", "report"])
def show(request):
    return request.getfixturevalue(request.param)


def column(page, title):
    place = page.locator("#runs th").all_text_contents().index(title) + 1
    return page.locator(f"#runs tr:not(.spacer) td:nth-child({place})").all_text_contents()


def sort_by(page, title):
    page.locator("#runs th").get_by_role("button", name=re.compile(f"^[↑↓]?{title}$")).click()
    return column(page, title)


def panel(page, metric):
    page.wait_for_selector("body[data-drawn]")
    return page.locator(".panel", has=page.get_by_title(metric, exact=True)).first


def drawn(page, metric):
    """By run, the points of its line."""
    return panel(page, metric).evaluate(
        """({ panel: { lines } }) =>
            Object.fromEntries(lines.map(({ run, x, y }) => [run, [...x].map((at, n) => [at, y[n]])]))"""
    )


def pixel(page, metric, x, y):
    """Where on the screen a value is drawn."""
    return panel(page, metric).evaluate(
        """({ panel: { canvas, frame } }, [x, y]) => {
            const { left, top } = canvas.getBoundingClientRect();
            return [left + frame.x(x), top + frame.y(y)];
        }""",
        [x, y],
    )


def is_inked(page, metric, x, y):
    """Whether the canvas has a line's colour next to a value. The grid and the labels are grey."""
    return panel(page, metric).evaluate(
        """({ panel: { canvas, frame } }, [x, y]) => {
            const { data } = canvas.getContext("2d").getImageData(frame.x(x) - 2, frame.y(y) - 2, 5, 5);
            return data.some((red, at) => at % 4 === 0 && data[at + 3] > 0 && Math.abs(red - data[at + 2]) > 60);
        }""",
        [x, y],
    )


def drag(page, metric, start, end, y):
    ends = [pixel(page, metric, x, y) for x in (start, end)]
    page.mouse.move(*ends[0])
    page.mouse.down()
    page.mouse.move(*ends[1], steps=2)
    page.mouse.up()


def wait_until(page, condition):
    page.wait_for_function(f"() => [...panels.inView].some(({{ lines }}) => {condition})")


def test_a_live_writers_rows_runs_and_metrics_appear(page, serve, tmp_path):
    log = write_values(tmp_path, "loss", a=[3, 2]) / "a/result.json"
    serve(tmp_path)
    assert not is_inked(page, "loss", 0, 2)
    with log.open("a") as writer:
        print('{"step": 2, "loss": 1, "acc": 0.5}\n{"step": 3, "lo', end="", file=writer, flush=True)
        wait_until(page, "lines[0]?.y.at(-1) === 1")
        assert is_inked(page, "loss", 2, 1)
        print('ss": 7}', file=writer)
    write_values(tmp_path, "loss", b=[5])
    wait_until(page, "lines.length === 2")
    assert drawn(page, "loss") == {"a": [[0, 3], [1, 2], [2, 1], [3, 7]], "b": [[0, 5]]}
    expect(panel(page, "acc")).to_be_visible()

    shutil.rmtree(tmp_path / "b")
    expect(page.locator("#warnings")).to_contain_text("no longer there")
    assert [*drawn(page, "loss")] == ["a"]


def test_one_spike_among_a_million_points_shows_and_has_its_exact_step(page, serve, tmp_path):
    step, spike = pl.int_range(1_000_000), 654_321
    loss = pl.when(step == spike).then(9.0).otherwise(step.hash() % 1_000 / 1_000)
    pl.select(step=step, loss=loss, other=step).write_csv(tmp_path / "metrics.csv")
    serve(tmp_path)
    assert [is_inked(page, "loss", x, 8) for x in (spike, spike - 100_000)] == [True, False]
    for reach in (20_000, 1_000, 40):
        drag(page, "loss", spike - reach, spike + reach, 4)
    page.mouse.move(*pixel(page, "loss", spike, 9))
    expect(page.locator("#tip")).to_have_text(re.compile(r"9\s*at 654,321"))
    steps = [x for x, _ in drawn(page, "loss")["."]]
    assert steps == [*range(steps[0], steps[-1] + 1)]
    assert [x for x, _ in drawn(page, "other")["."]] == steps
    assert panel(page, "other").evaluate("({ panel }) => panel.hasCursor")

    page.go_back()
    wait_until(page, "lines[0].x.at(-1) - lines[0].x[0] > 1000")
    page.mouse.dblclick(*pixel(page, "loss", spike, 4))
    wait_until(page, "lines[0].x[0] === 0")


def test_text_from_logs_stays_text(page, show, tmp_path):
    show(write_marked_up(tmp_path / "<b>sweep"))
    spelled_out = "<b>[red]\\x"
    page.mouse.move(*pixel(page, "loss", 1, 1.1))
    for place in ("td.run", "#tip"):
        expect(page.locator(place).first).to_contain_text("href=x>%{x}$x$")
    for place in ("th.parameter", "td.parameter", ".panel:last-child h3"):
        expect(page.locator(place).first).to_contain_text(spelled_out)
    page.locator("td.run button").last.click()
    expect(page.locator("#parameters")).to_contain_text("</script><script>seen=1</script><img src=x onerror=seen=1>")
    page.get_by_role("tab", name="Overview").click()
    page.wait_for_selector("body[data-drawn]")
    page.locator(".js-plotly-plot").last.locator(".point").first.hover(force=True)
    for place in ("#trouble .long", ".axis-title", ".hovertext"):
        expect(page.locator(place).first).to_contain_text(spelled_out)
    expect(page.locator("h1")).to_have_text("<b>sweep")
    assert page.locator("header, #sides, #tip").locator("b, img, script, svg a, tspan[style*=bold]").count() == 0
    assert page.evaluate("window.seen") is None


def test_the_table_sorts_with_gaps_last(page, report):
    report(ASHA)
    descending = ["142.25", "64.625", "34.875", "33.875", "24.875", "20.75", "17.75"]
    assert column(page, "reward") == [*descending, "", ""]
    assert sort_by(page, "reward") == [*reversed(descending), "", ""]
    assert sort_by(page, "reward") == [*descending, "", ""]
    assert sort_by(page, "ent_coef") == ["0", *["0.01"] * 3, *["auto"] * 5]
    assert sort_by(page, "run") == [f"train_11fea_0000{n}…" for n in range(9)]
    page.get_by_label("Filter runs").fill("ent_coef > 1e-3")
    assert column(page, "ent_coef") == ["0.01"] * 3


def test_the_table_decides_what_is_drawn_and_the_address_holds_the_view(page, show):
    show(SLURM)

    def shown():
        return sorted(run.removeprefix("outputs/") for run in drawn(page, "loss"))

    page.get_by_role("button", name="2 failed").click()
    assert shown() == ["lr1e-1_seed1", "lr3e-3_seed1"]
    page.get_by_role("button", name="2 failed").click()
    page.get_by_label("Filter runs").fill("learning_rate < 0.01 finished")
    page.get_by_label("Draw lr3e-4_seed1").uncheck()
    page.get_by_role("button", name="Log", exact=True).click()
    page.get_by_label("Search metrics").fill("loss")
    page.wait_for_url(re.compile("search="))
    page.reload()
    assert shown() == ["lr3e-3_seed0", "lr3e-4_seed0"]
    assert page.locator(".panel h3").all_text_contents() == ["eval_loss", "loss", "train_loss"]
    frame = panel(page, "loss").evaluate(
        "({ panel: { frame } }) => [frame.y.isLog, frame.marks.map((own) => own.incident.kind)]"
    )
    assert (frame[0], sorted(frame[1])) == (True, ["resumed", "resumed", "spike"])


def test_bands_over_seeds_in_a_panel_for_each_task(page, show):
    show(GRIDWORLDS)
    page.get_by_label("Group by").select_option(label="algo")
    expect(page.locator("#legend span")).to_have_text(
        [f"{algo} (15 runs)" for algo in ("double-q", "q-learning", "sarsa")]
    )
    expect(page.locator(".panel h3 span")).to_contain_text(["CliffWalking-v1", "FrozenLake-v1", "Taxi-v4"])
    sizes = "({ panel }) => panel.lines.map(({ n }) => Math.max(...n))"
    assert panel(page, "return").evaluate(sizes) == [5, 5, 5]
    before = drawn(page, "return")
    page.get_by_label("Smoothing").press("End")
    assert drawn(page, "return") != before
    page.get_by_label("Split by").select_option(label="nothing")
    assert panel(page, "return").evaluate(sizes) == [15, 15, 15]


def test_a_run_shows_its_console_and_how_it_differs(page, serve):
    serve(SLURM)
    page.get_by_role("button", name="lr1e-1_seed1").click()
    expect(page.locator("#run pre").first).to_contain_text("CUDA out of memory")
    page.get_by_label("Compare with").select_option(label="lr3e-4_seed1")
    expect(page.locator("#parameters tr", has_text="learning_rate").locator("td")).to_have_text(
        ["learning_rate", "0.1", "0.0003"]
    )
    expect(page.locator("#parameters")).not_to_contain_text("max_steps")


def test_the_overview_has_the_troubles_the_verdicts_and_every_figure(page, show):
    show(ASHA)
    parameters = page.locator("th.parameter").all_text_contents()
    page.get_by_role("tab", name="Overview").click()
    expect(page.locator("#trouble")).to_contain_text("simulated CUDA out of memory")
    expect(page.locator("#importance")).to_contain_text("None stands out from chance")
    expect(page.locator(".js-plotly-plot").last.locator(".point")).to_have_count(9 * len(parameters))
    assert sorted(page.locator(".parcoords .axis-title").all_text_contents()) == sorted([*parameters, "reward"])
    expect(page.locator(".no-webgl")).to_have_count(0)


def test_the_verdicts_mark_the_best_of_each_task_and_what_mattered(page, report):
    report(GRIDWORLDS)
    page.get_by_role("tab", name="Overview").click()
    expect(page.locator("#settings .marked td:last-child")).to_have_text(["q-learning", "q-learning", "sarsa"])
    assert page.locator("#importance .marked meter").evaluate("meter => meter.value") == 0.53


def test_a_page_that_loses_its_server_says_so_and_recovers(page, serve, tmp_path):
    server = serve(write_values(tmp_path, "loss", a=[3, 2]))
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    write_values(tmp_path, "loss", a=[3, 2, 1])
    page.context.set_offline(False)
    wait_until(page, "lines[0].y.length === 3")
    expect(page.get_by_role("alert")).to_be_hidden()

    server.kill()
    server.wait()
    write_values(tmp_path, "loss", a=[3, 2, 1, 0])
    with serving(tmp_path, "--port", str(urlsplit(page.url).port)) as (_, link):
        expect(page.get_by_role("alert")).to_contain_text("started anew")
        page.context.new_page().goto(link)
        page.bring_to_front()
        wait_until(page, "lines[0].y.length === 4")


def test_only_what_is_in_view_is_in_the_page(page, serve, tmp_path):
    draw = random.Random(0)
    for n in range(1_000):
        write_run(tmp_path, f"trial_{n}", [{"step": step, "loss": draw.random()} for step in range(3)], {"seed": n})
    metrics = [f"m{n:04}" for n in range(1_000)]
    write(
        tmp_path / "a/metrics.csv",
        "\n".join([",".join(["step", *metrics]), *(f"{n}" + ",1" * 1_000 for n in "12"), ""]),
    )
    serve(tmp_path)
    assert (page.locator("#runs tr").count() < 100, page.locator("canvas").count() < 40) == (True, True)
    expect(page.locator("#count")).to_have_text("first 300 of 1,001 drawn")
    page.locator("#scroller").evaluate("scroller => scroller.scrollTo(0, 1e6)")
    expect(page.locator("td.run").last).to_have_text("trial_999")
    panel(page, "m0999").scroll_into_view_if_needed()
    page.wait_for_function("() => [...panels.inView].some((own) => own.metric.name === 'm0999' && own.lines.length)")


def test_the_theme_follows_the_system_until_one_is_chosen(page, serve):
    page.emulate_media(color_scheme="dark")
    serve(ASHA)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_label("Light or dark").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
