"""Ranking, judging, watching and reporting on a sweep of 2,000 trials, each beside a plain `read_sweep`."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

import runtail as rt
from runtail._cli import main
from runtail._cli._snapshot import Source
from runtail._cli._standings import Standings
from timing import compare, duration, medians

METRIC = "episode_reward_mean"


def ranking(sweep: Path) -> None:
    last = {
        log.parent.name: json.loads(log.read_bytes().splitlines()[-1])[METRIC] for log in sweep.glob("*/result.json")
    }
    expected = sorted(last.items(), key=lambda pair: -pair[1])
    assert rt.rank(sweep, METRIC, mode="max")["run", "score"].rows() == expected
    assert rt.status(sweep)["run", "diverged"].rows() == [(run, False) for run in sorted(last)]
    compare(
        "read_sweep(sweep), and what analysis costs in multiples of it",
        lambda: rt.read_sweep(sweep),
        {
            'rank(scope="last")': lambda: rt.rank(sweep, METRIC, mode="max"),
            'rank(scope="best")': lambda: rt.rank(sweep, METRIC, mode="max", scope="best"),
            "status": lambda: rt.status(sweep),
            "status(columns=[])": lambda: rt.status(sweep, columns=[]),
        },
    )


def commands(sweep: Path) -> None:
    source, board = Source(str(sweep), 48, 600, METRIC, {}), Standings(str(sweep), METRIC, "max")
    board.show(source.snapshot())
    assert board.page(160, 50)[3].plain.startswith(rt.rank(sweep, METRIC, mode="max")["run"][0])

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        page = Path(folder, "report.html")
        work = {
            "watch: a look at unchanged logs": source.snapshot,
            "watch: laying out a screen": lambda: board.page(160, 50),
            "report": lambda: main(["report", str(sweep), "-o", str(page)]),
        }
        times = medians(work, rounds=3)
        assert f"2,000 runs ranked by {METRIC}" in page.read_text(encoding="utf-8")
        size = page.stat().st_size
    print(f"\nThe command line on the sweep (the report has {size / 1e6:.1f} MB)")
    for name, seconds in times.items():
        print(f"  {name:<44}{duration(seconds):>10}")


def run(data: Path) -> None:
    ranking(data / "sweep")
    commands(data / "sweep")
