"""The board in headless Chromium, against TensorBoard. It runs itself again with no network but loopback."""

import json
import random
import shutil
import socket
import statistics
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

import workloads
from data_server import LOOPBACK_ONLY
from memory import MIB, write_long_run
from suite import Suite
from timing import print_row

suite = Suite()
run = suite.run

# Resolves once the browser has painted what the page has drawn.
PAINTED = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"
Scenario = Callable[[Browser, Path], None]
SCENARIOS: dict[str, Scenario] = {}


def scenario(title: str) -> Callable[[Scenario], Scenario]:
    def in_a_namespace(title: str, data: Path) -> None:
        print(f"\n{title}", flush=True)
        subprocess.run([LOOPBACK_ONLY, sys.executable, __file__, title, data], check=True)

    suite.add(title)(in_a_namespace)
    return lambda work: SCENARIOS.setdefault(title, work)


@contextmanager
def started(*command: object, is_quiet: bool = False) -> Iterator[subprocess.Popen[str]]:
    errors = subprocess.DEVNULL if is_quiet else None
    with subprocess.Popen(
        [sys.executable, "-m", *map(str, command)], stdout=subprocess.PIPE, stderr=errors, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def opened(browser: Browser, root: Path) -> Iterator[tuple[Page, psutil.Process, float]]:
    """The page, its server, and the seconds from the command until the first panel was painted."""
    with browser.new_page(viewport={"width": 1500, "height": 900}) as page:
        page.set_default_timeout(300_000)
        start = time.perf_counter()
        with started("runtail", "serve", root, "--no-browser") as server:
            page.goto(server.stdout.readline())
            until(page, "[...panels.inView].some(({ frame }) => frame)")
            yield page, psutil.Process(server.pid), time.perf_counter() - start


def until(page: Page, condition: str) -> None:
    page.wait_for_function(f"() => {condition}", polling=5)
    page.evaluate(PAINTED)


def settled(page: Page) -> None:
    until(page, "'surveyed' in document.body.dataset && 'drawn' in document.body.dataset")


def print_peak(name: str, server: psutil.Process) -> None:
    peak = next(line for line in Path(f"/proc/{server.pid}/status").read_text().splitlines() if "VmHWM" in line)
    print(f"  {name:<44}{int(peak.split()[1]) * 1024 / MIB:6.0f} MiB")


def tensorboard_has(root: Path, runs: int, tag: str, last_step: int) -> float:
    """The seconds until TensorBoard's API gives every run's points of `tag` to their end. It has drawn nothing then."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    request = {"requests": json.dumps([{"plugin": "scalars", "tag": tag}])}
    url = f"http://127.0.0.1:{port}/data/plugin/timeseries/timeSeries?{urllib.parse.urlencode(request)}"
    names = f"http://127.0.0.1:{port}/data/plugin/scalars/tags"
    start = time.perf_counter()
    with started("tensorboard.main", "--logdir", root, "--port", port, "--host", "127.0.0.1", is_quiet=True):
        while True:
            # Asking for the points is dear, so it waits until the last run has begun to load.
            with suppress(OSError):
                if len(json.load(urllib.request.urlopen(names))) == runs:
                    asked = time.perf_counter()
                    series = json.load(urllib.request.urlopen(url))[0]["runToSeries"].values()
                    if [own[-1]["step"] for own in series] == [last_step] * runs:
                        return asked - start
            time.sleep(0.25)


@scenario("from the command until one metric of all 200 runs of events-sweep is drawn")
def start_up(browser: Browser, data: Path) -> None:
    root, ours, theirs = workloads.events(data, "events-sweep"), [], []
    for _ in range(3):
        with opened(browser, root) as (page, _, seconds):
            tag, lines = page.evaluate(
                "[...panels.inView].filter((own) => own.frame).map((own) => [own.metric.name, own.lines.length])[0]"
            )
            assert lines == 200
            ours.append(seconds)
        theirs.append(tensorboard_has(root, 200, tag, 1_999))
    print_row("runtail serve", statistics.median(ours), None)
    print_row("TensorBoard, until it has them", statistics.median(theirs), statistics.median(ours))


@scenario("every metric of events-sweep, viewed in turn")
def every_metric(browser: Browser, data: Path) -> None:
    with opened(browser, workloads.events(data, "events-sweep")) as (page, server, _):
        settled(page)
        for panel in page.locator(".panel").all():
            panel.scroll_into_view_if_needed()
            page.wait_for_function("({ panel }) => panel.lines.length === 200", arg=panel.element_handle())
        assert page.locator(".panel").count() == 30
        print_peak("the server's peak", server)


@scenario("a zoom on a run of 10 million points, until it is drawn")
def zoom(browser: Browser, data: Path) -> None:
    root = workloads.kept(data, "run-of-10000000", partial(write_long_run, rows=10_000_000))
    with opened(browser, root) as (page, server, seconds):
        print_row("the first panel", seconds, None)
        page.get_by_label("Search metrics").fill("reward")
        settled(page)
        for width in (9_000_000, 100_000, 100):
            times = []
            for low in range(1_000, 900_000, 100_000):
                start = time.perf_counter()
                page.evaluate(f"zoomTo('step', {low}, {low + width}, true)")
                until(page, f"[...panels.inView].every(({{ lines }}) => lines[0].x[0] === {low - 1})")
                times.append(time.perf_counter() - start)
            print_row(f"to {width:,} points", statistics.median(times), None)
        print_peak("the server's peak", server)


def delay_of_a_row(page: Page, log: Path, line: Callable[[int], str], first: int) -> float:
    """The median, for rows that come at random moments. A row's value is its step."""
    draw, times = random.Random(0), []
    for step in range(first, first + 9):
        time.sleep(draw.uniform(0.5, 2.5))
        with log.open("a") as writer:
            writer.write(line(step))
        start = time.perf_counter()
        until(page, f"[...panels.inView].some(({{ lines }}) => lines.some(({{ y }}) => y.at(-1) === {step}))")
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@scenario("a new row, until it is on screen")
def new_row(browser: Browser, data: Path) -> None:
    for rows in (1_000, 10_000_000):
        with workloads.scratch(data, 400_000_000) as root:
            write_long_run(root, rows)
            with opened(browser, root) as (page, _, _):
                page.get_by_label("Search metrics").fill("reward")
                settled(page)
                delay = delay_of_a_row(page, root / "metrics.csv", lambda step: f"{step},{step},0,0\n", rows)
                print_row(f"in a run of {rows:,} rows", delay, None)
    with workloads.scratch(data, 400_000_000) as scratch:
        root = shutil.copytree(data / "sweep", scratch / "sweep")
        with opened(browser, root) as (page, _, _):
            settled(page)
            log = min(root.glob("*/result.json"))
            last = json.loads(log.read_text().splitlines()[-1])

            def line(step: int) -> str:
                return json.dumps(last | {"timesteps_total": step, "episode_reward_mean": step}) + "\n"

            print_row("in one of 2,000 runs", delay_of_a_row(page, log, line, 10**9), None)


@scenario("an idle board on 2,000 runs")
def idle(browser: Browser, data: Path) -> None:
    with opened(browser, data / "sweep") as (page, server, _):
        settled(page)
        time.sleep(5)
        before, seconds = sum(server.cpu_times()[:2]), 60
        page.wait_for_timeout(seconds * 1_000)
        assert page.locator("#link").text_content() == "live"
        print(f"  {'the share of a core':<44}{(sum(server.cpu_times()[:2]) - before) / seconds:10.1%}")


def write_many_runs(root: Path) -> None:
    for trial in range(10_000):
        workloads.write_trial(root / f"trial_{trial:05d}", trial, 20)
    workloads.finish(root)


def write_many_metrics(root: Path) -> None:
    draw, header = random.Random(0), ",".join(f"layer{n // 10}/stat{n % 10}" for n in range(5_000))
    for seed in range(4):
        rows = (f"{step}," + ",".join(f"{draw.random():.4f}" for _ in range(5_000)) for step in range(200))
        (root / f"seed{seed}").mkdir()
        (root / f"seed{seed}/metrics.csv").write_text("\n".join([f"step,{header}", *rows, ""]))
    workloads.finish(root)


@scenario("a board of 10,000 runs, and one of 5,000 metrics")
def large(browser: Browser, data: Path) -> None:
    for name, write, field, text in [
        ("10000-runs", write_many_runs, "Filter runs", "trial_099"),
        ("5000-metrics", write_many_metrics, "Search metrics", "layer499/"),
    ]:
        with opened(browser, workloads.kept(data, name, write)) as (page, _, seconds):
            settled(page)
            start = time.perf_counter()
            page.get_by_label(field).fill(text)
            settled(page)
            print_row(f"{name}: the first panel", seconds, None)
            print_row(f"{name}: a search, until all is drawn", time.perf_counter() - start, None)
            assert page.evaluate("[...panels.inView].every(({ lines }) => lines.length > 0)")


if __name__ == "__main__":
    with sync_playwright() as playwright:
        SCENARIOS[sys.argv[1]](playwright.chromium.launch(executable_path=shutil.which("chromium")), Path(sys.argv[2]))
