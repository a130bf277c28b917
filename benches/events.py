"""TensorBoard event files: against the release, TensorBoard's data server, tbparse and the floor."""

import random
from functools import partial
from pathlib import Path

import polars as pl
from crc32c import crc32c

import data_server
import event_files
import released
import runtail as rt
import workloads
from answers import check
from suite import Suite
from timing import compare, print_row

suite = Suite()
run = suite.run

STEPS, TAGS = 20_000, 10
ROUNDS = 9


def written_by_tensorboardx(data: Path) -> Path:
    folder = data / "events"
    if not folder.exists():
        from tensorboardX import SummaryWriter

        draw = random.Random(0).random
        with workloads.scratch(data, 20_000_000) as scratch:
            with SummaryWriter(str(scratch / "events"), max_queue=10_000) as writer:
                for step in range(STEPS):
                    for tag in range(TAGS):
                        writer.add_scalar(f"train/metric_{tag}", draw(), step)
            workloads.finish(scratch)
            (scratch / "events").rename(folder)
    return folder


@suite.add(f"read(events), {STEPS * TAGS:,} points, against tbparse")
def whole(title: str, data: Path) -> None:
    from tbparse import SummaryReader

    folder = written_by_tensorboardx(data)

    # Left in long form, which is tbparse's fastest.
    def tbparse() -> object:
        return SummaryReader(str(folder)).scalars

    pivoted = pl.from_pandas(tbparse()).pivot("tag", index="step").sort("step")
    check(rt.read(folder), pivoted, ignore=["wall_time"])
    compare(title, lambda: rt.read(folder), {"tbparse": tbparse}, rounds=3)


def checksum_files(folder: Path) -> int:
    """The floor: reads every byte and takes its CRC-32C, on one thread. Returns how many there were."""
    buffer, total = memoryview(bytearray(256 << 10)), 0
    for path in folder.rglob("*tfevents*"):
        with open(path, "rb", buffering=0) as file:
            while size := file.readinto(buffer):
                crc32c(buffer[:size])
                total += size
    return total


def check_sample(ours: pl.DataFrame, sample: pl.DataFrame) -> None:
    """Holds that the server found every tag of every run up to its last step, and that each point it kept is ours."""
    runs = ours if "run" in ours.columns else ours.with_columns(run=pl.lit("."))
    points = runs.drop("wall_time").unpivot(index=["run", "step"], variable_name="tag").drop_nulls()
    assert sample.join(points, on=["run", "tag", "step", "value"], how="anti").is_empty()
    last_steps = [frame.group_by("run", "tag").agg(pl.max("step")).sort("run", "tag") for frame in (points, sample)]
    check(*last_steps)


def race_whole(title: str, data: Path, expression: str, path: Path) -> None:
    """Times a read of every point against the release, the floor and the data server, which is too slow to repeat."""
    assert checksum_files(path) == sum(file.stat().st_size for file in path.rglob("*tfevents*"))
    floor = {"the floor: the bytes and their CRC-32C": lambda: checksum_files(path)}
    answer, ours = released.race(title, data, expression, rivals=floor, rounds=ROUNDS, path=path)
    loaded = data_server.load(path)
    check_sample(answer, loaded.points)
    print_row("TensorBoard's data server, once", loaded.seconds, ours)


@suite.add("read(events-5m)")
def long_run(title: str, data: Path) -> None:
    race_whole(title, data, "rt.read(path)", workloads.events(data, "events-5m"))


@suite.add("read(events-media)")
def run_with_images(title: str, data: Path) -> None:
    race_whole(title, data, "rt.read(path)", workloads.events(data, "events-media"))


@suite.add("read_sweep(events-sweep, last=None), the history")
def sweep_history(title: str, data: Path) -> None:
    race_whole(title, data, "rt.read_sweep(path, last=None, progress=False)", workloads.events(data, "events-sweep"))


@suite.add("rank(events-sweep, tag)")
def rank(title: str, data: Path) -> None:
    root, tag = workloads.events(data, "events-sweep"), event_files.tag(0)
    released.race(title, data, "rt.rank(root, tag, mode='max')", rounds=ROUNDS, root=root, tag=tag)


@suite.add("read_sweep(events-sweep), the summary")
def sweep_summary(title: str, data: Path) -> None:
    root = workloads.events(data, "events-sweep")
    released.race(title, data, "rt.read_sweep(root, progress=False)", rounds=ROUNDS, root=root)


@suite.add("tail(events-5m, 100) against reading it all, and against a hundredth of the size")
def tail(title: str, data: Path) -> None:
    small, large = (workloads.events(data, name) for name in ("events-50k", "events-5m"))
    for folder in (small, large):
        check(rt.tail(folder, 100), rt.read(folder).tail(100))
    rivals = {"runtail, read": partial(rt.read, large), "runtail on events-50k": partial(rt.tail, small, 100)}
    compare(title, partial(rt.tail, large, 100), rivals)
