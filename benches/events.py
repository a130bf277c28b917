"""TensorBoard event files: a whole read against tbparse, and what a tail costs."""

import random
from pathlib import Path

import polars as pl

import runtail as rt
import workloads
from answers import check
from suite import Suite
from timing import compare

suite = Suite()
run = suite.run

STEPS, TAGS = 20_000, 10


def written_by_pytorch(data: Path) -> Path:
    folder = data / "events"
    if not folder.exists():
        from torch.utils.tensorboard import SummaryWriter

        draw = random.Random(0).random
        with workloads.scratch(data, 20_000_000) as scratch:
            with SummaryWriter(scratch / "events", max_queue=10_000) as writer:
                for step in range(STEPS):
                    for tag in range(TAGS):
                        writer.add_scalar(f"train/metric_{tag}", draw(), step)
            workloads.finish(scratch)
            (scratch / "events").rename(folder)
    return folder


@suite.add(f"read(events), {STEPS * TAGS:,} points, against tbparse")
def whole(title: str, data: Path) -> None:
    from tbparse import SummaryReader

    folder = written_by_pytorch(data)

    # Left in long form, which is tbparse's fastest.
    def tbparse() -> object:
        return SummaryReader(str(folder)).scalars

    pivoted = pl.from_pandas(tbparse()).pivot("tag", index="step").sort("step")
    check(rt.read(folder), pivoted, ignore=["wall_time"])
    compare(title, lambda: rt.read(folder), {"tbparse": tbparse}, rounds=3)


@suite.add("tail(events, 100) against reading it all")
def tail(title: str, data: Path) -> None:
    folder = written_by_pytorch(data)
    check(rt.tail(folder, 100), rt.read(folder).tail(100))
    compare(title, lambda: rt.tail(folder, 100), {"runtail, read": lambda: rt.read(folder)})
