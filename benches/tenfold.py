"""Every public reader and command at ten times the rows, the columns and the runs."""

import contextlib
import gc
import io
import json
import random
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

import runtail as rt
import workloads
from memory import usage
from runtail._cli import main
from suite import Suite
from timing import duration

suite = Suite()

BOUND = 13
MOST_SAMPLES = 10
# Once the calls have had this many seconds, another round would tell little more.
ENOUGH = 3.0


class Shape(NamedTuple):
    runs: int
    rows: int
    columns: int


# Each is large enough in its own dimension that a quadratic cost would show beside the fixed ones.
SHAPES = {"rows": Shape(4, 10_000, 4), "columns": Shape(4, 10, 1_000), "runs": Shape(500, 10, 4)}


def write_sweep(root: Path, shape: Shape) -> None:
    """A run has a tenth as many parameters as columns, beside `algo` and `seed`."""
    draw = random.Random(0).random
    for run in range(shape.runs):
        folder = root / f"run_{run}"
        folder.mkdir(parents=True)
        parameters = {"algo": "ab"[run % 2], "seed": run // 2} | {f"p{n}": run % 2 for n in range(shape.columns // 10)}
        (folder / "params.json").write_text(json.dumps(parameters))
        names = ["reward", *(f"metric_{n}" for n in range(1, shape.columns))]
        with open(folder / "result.json", "w") as log:
            for step in range(shape.rows):
                print(json.dumps({"step": step} | {name: round(draw(), 4) for name in names}), file=log)


def sweep(data: Path, shape: Shape) -> Path:
    return workloads.kept(data, "tenfold-{}-{}-{}".format(*shape), partial(write_sweep, shape=shape))


def command(*arguments: object) -> None:
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()) as error:
        status = main([*map(str, arguments)])
    assert status == 0, error.getvalue()


def calls(root: Path, out: Path) -> dict[str, Callable[[], object]]:
    run, other = root / "run_0", root / "run_1"
    history = rt.read_sweep(root, last=None)
    return {
        "read": lambda: rt.read(run),
        "tail": lambda: rt.tail(run),
        "follow": lambda: rt.follow(run).poll(),
        "list_runs": lambda: rt.list_runs(root),
        "read_sweep": lambda: rt.read_sweep(root),
        "read_sweep(last=None)": lambda: rt.read_sweep(root, last=None),
        "scan_sweep": lambda: rt.scan_sweep(root).collect(),
        "follow_sweep": lambda: rt.follow_sweep(root).frame(),
        "summarize": lambda: rt.summarize(root, ["last", "mean"]),
        "rank": lambda: rt.rank(root, "reward", mode="max"),
        'rank(scope="best", over="seed")': lambda: rt.rank(root, "reward", mode="max", scope="best", over="seed"),
        "status": lambda: rt.status(root),
        "curves": lambda: rt.curves(history, "step", "reward", by="algo"),
        "merge_steps": lambda: rt.merge_steps(history),
        "runtail ls": lambda: command("ls", root),
        "runtail tail": lambda: command("tail", run),
        "runtail sweep": lambda: command("sweep", root),
        "runtail sweep --all --to csv": lambda: command("sweep", root, "--all", "--to", "csv"),
        "runtail sweep --to markdown": lambda: command("sweep", root, "--to", "markdown"),
        "runtail summary": lambda: command("summary", root),
        "runtail rank": lambda: command("rank", root, "reward", "--max"),
        "runtail compare": lambda: command("compare", root, "reward", "--by", "algo"),
        "runtail diff": lambda: command("diff", run, other),
        "runtail status": lambda: command("status", root),
        "runtail wait": lambda: command("wait", run, "--until", "step >= 0"),
        "runtail watch --once": lambda: command("watch", root, "--once"),
        "runtail plot": lambda: command("plot", root, "reward"),
        "runtail report": lambda: command("report", root, "-o", out / "report.html"),
        "runtail export": lambda: command("export", root, out / "history.parquet"),
    }


def seconds(*calls: Callable[[], object]) -> list[float]:
    """The least time of each call. They take turns, so that a noisy moment hits them all."""
    samples: list[list[float]] = [[] for _ in calls]
    while len(samples[0]) < MOST_SAMPLES and sum(map(sum, samples)) < ENOUGH:
        for call, own in zip(calls, samples, strict=True):
            gc.collect()
            # Twice, since the first also clears up what the other call has left in the allocator and the caches.
            own.extend(timeit.repeat(call, gc.enable, repeat=2, number=1))
    return [min(own) for own in samples]


def grow(dimension: str, title: str, data: Path) -> None:
    shape = SHAPES[dimension]
    small, large = sweep(data, shape), sweep(data, shape._replace(**{dimension: 10 * getattr(shape, dimension)}))
    print(f"\n{title}, from {shape.runs:,} runs of {shape.rows:,} rows and {shape.columns:,} columns")
    with workloads.scratch(data, 100_000_000) as out:
        for (name, few), many in zip(calls(small, out).items(), calls(large, out).values(), strict=True):
            before, after = seconds(few, many)
            verdict = f"   over {BOUND}x" * (after > BOUND * before)
            print(f"  {name:<36}{duration(before):>10} ->{duration(after):>10}{after / before:8.1f}x{verdict}")


for name in SHAPES:
    suite.add(f"tenfold {name}")(partial(grow, name))


@suite.add("watch --once against status, on 20,000 runs")
def watch_against_status(title: str, data: Path) -> None:
    root = sweep(data, Shape(20_000, 50, 4))
    print(f"\n{title}")
    for arguments in (["status"], ["watch", "--once"]):
        command(*arguments, sweep(data, SHAPES["runs"]))
    status, watch = seconds(partial(command, "status", root), partial(command, "watch", "--once", root))
    print(f"  {'runtail status':<36}{duration(status):>10}")
    print(f"  {'runtail watch --once':<36}{duration(watch):>10}{watch / status:8.2f}x")


def write_trials(root: Path) -> None:
    for trial in range(100_000):
        workloads.write_trial(root / f"trial_{trial:06}", trial, 5)
    workloads.finish(root)


def followed(root: Path, memory_map: bool) -> pl.DataFrame:
    return rt.follow_sweep(root, memory_map=memory_map).frame()


@suite.add("compare and follow_sweep, on 100,000 runs")
def at_scale(title: str, data: Path) -> None:
    root, metric = workloads.kept(data, "trials-100k", write_trials), "episode_reward_mean"
    print(f"\n{title}")
    rank, compare = seconds(
        partial(command, "rank", root, metric, "--max"), partial(command, "compare", root, metric, "--by", "batch")
    )
    print(f"  {'runtail rank':<36}{duration(rank):>10}")
    print(f"  {'runtail compare':<36}{duration(compare):>10}{compare / rank:8.2f}x")
    print(f"  {'follow_sweep, with its frame':<36}{usage(partial(followed, root))}")
