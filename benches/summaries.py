"""Sweeps that are reduced as they are read, and sweeps of which `where` keeps little."""

import os
from functools import partial
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

import memory
import released
import runtail as rt
import sweep_floor
import workloads
from suite import Suite
from timing import compare

suite = Suite()
run = suite.run

METRIC = "episode_reward_mean"
FOUR = ["last", "min", "max", "mean"]
ROUNDS = 21


def by_polars(root: Path) -> pl.DataFrame:
    numbers = pl.selectors.numeric() - pl.selectors.starts_with("config/")
    figures = numbers.drop_nulls().last(), numbers.min(), numbers.max(), numbers.mean()
    named = (figure.name.suffix(f":{name}") for figure, name in zip(figures, FOUR, strict=True))
    return rt.read_sweep(root, last=None).group_by("run", maintain_order=True).agg(*named)


@suite.add("summarize with four statistics")
def four_statistics(title: str, data: Path) -> None:
    for name in ("sweep", "long", "monitor-1m", "monitor-16x"):
        root = data / name
        expected = by_polars(root)
        assert_frame_equal(rt.summarize(root, FOUR).select(expected.columns), expected)
        rivals = {
            "read_sweep(last=None)": partial(rt.read_sweep, root, last=None),
            "the same, then group_by": partial(by_polars, root),
        }
        compare(f"{title}: {name}", partial(rt.summarize, root, FOUR), rivals, ROUNDS)


@suite.add("summarize(sweep, columns=metric), which reads from the end")
def last_of_one(title: str, data: Path) -> None:
    seek, whole = partial(rt.summarize, data / "sweep", columns=METRIC), partial(rt.summarize, data / "sweep")
    assert_frame_equal(seek(), whole().select("run", METRIC))
    compare(title, seek, {"summarize(sweep)": whole}, ROUNDS)


@suite.add("memory of summarize with four statistics, as a log grows tenfold")
def of_growing_logs(title: str, data: Path) -> None:
    print(f"\n{title}")
    for name, log in (("long", "result.json"), ("monitor-16x", "*.csv")):
        with workloads.scratch(data, 30_000_000) as short:
            for path in (data / name).glob(log):
                with open(path, "rb") as whole:
                    (short / path.name).write_bytes(whole.read(os.path.getsize(path) // 10) + whole.readline())
            workloads.finish(short)
            for label, root in ((f"a tenth of {name}", short), (name, data / name)):
                print(f"  {label:<44}{memory.usage(partial(rt.summarize, root, FOUR))}", flush=True)
    for name in ("events-50k", "events-5m"):
        print(f"  {name:<44}{memory.usage(partial(rt.summarize, workloads.events(data, name), FOUR))}", flush=True)


@suite.add("read_sweep(sweep, last=None) where 1% of the trials are kept")
def where(title: str, data: Path) -> None:
    root = data / "sweep"

    def afterwards() -> pl.DataFrame:
        return rt.read_sweep(root, last=None).filter(pl.col("config/seed") < 20)

    kept, _ = released.race(
        title,
        data,
        "rt.read_sweep(root, last=None, where='seed < 20')",
        rivals={"filtered afterwards": afterwards, **sweep_floor.rival(root, reads_logs=False)},
        root=root,
    )
    assert_frame_equal(kept, afterwards())


@suite.add('rank(sweep, scope="best") against the release')
def rank(title: str, data: Path) -> None:
    released.race(
        title, data, f"rt.rank(root, {METRIC!r}, mode='max', scope='best')", rounds=ROUNDS, root=data / "sweep"
    )


@suite.add("status(sweep) against the release")
def status(title: str, data: Path) -> None:
    released.race(
        title, data, "rt.status(root)['run', 'status', 'evidence', 'diverged']", rounds=ROUNDS, root=data / "sweep"
    )
