"""Writes logs that are shaped as their writers leave them."""

import gzip
import json
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import workloads

rng = random.Random(0)
draw = rng.random


def write(path: Path, lines: Iterable[str]) -> None:
    with open(path, "w", newline="") as file:
        file.writelines(lines)


def lightning_lines() -> Iterator[str]:
    """Most cells are empty, and floats have all their digits."""
    train, val = [f"train/m{n}" for n in range(12)], [f"val/m{n}" for n in range(10)]
    yield ",".join(["epoch", "lr-AdamW", "step", *train, *val]) + "\r\n"
    for step in range(300_000):
        yield f",{draw() * 1e-4},{step}" + "," * 22 + "\r\n"
        yield f"{step // 500},,{step}," + ",".join(str(draw()) for _ in train) + "," * 10 + "\r\n"
        if step % 500 == 499:
            yield f"{step // 500},,{step}" + "," * 13 + ",".join(str(draw()) for _ in val) + "\r\n"


def tune_lines() -> Iterator[str]:
    """Numbers among text, and a quoted list."""
    yield "trial_id,date,done,training_iteration,sizes," + ",".join(f"learner/s{n}" for n in range(80)) + "\n"
    for step in range(60_000):
        numbers = ",".join(str(rng.lognormvariate(0, 4) * rng.choice((1, -1))) for _ in range(80))
        date = f"2026-03-01_12-{step // 60 % 60:02}-{step % 60:02}"
        yield f'ab12f_00003,{date},False,{step},"[{step % 7}, 64]",{numbers}\n'


def history(rows: int) -> Iterator[dict[str, float]]:
    for step in range(rows):
        loss = round(draw(), 4)
        yield {"epoch": step / 1e5, "grad_norm": draw(), "learning_rate": draw() * 1e-4, "loss": loss, "step": step}


def console_lines() -> Iterator[str]:
    """A bar that is drawn again at each step, and a dict at every tenth."""
    for step, row in enumerate(history(1_000_000)):
        bar = f"{'#' * (step // 100_000):<10}"
        yield f"\r {step // 10_000:2}%|{bar}| {step}/1000000 [01:02<03:04,  {rng.uniform(2, 3):.2f}it/s]"
        if step % 10 == 9:
            del row["step"]
            yield f"\r{' ' * 60}\r{row}\n"


def write_gzipped(folder: Path) -> None:
    with gzip.open(folder / "metrics.jsonl.gz", "wt", 6) as file:
        file.writelines(json.dumps(row) + "\n" for row in history(600_000))


def write_state(folder: Path) -> None:
    state = {"global_step": 300_000, "log_history": list(history(300_000))}
    (folder / "trainer_state.json").write_text(json.dumps(state, indent=2))


def write_ranks(folder: Path) -> None:
    for rank in range(8):
        lines = (f"{step},{draw():.5f},{rng.randrange(900)}\n" for step in range(200_000))
        write(folder / f"log_rank{rank}.csv", ["step,loss,time\n", *lines])


def write_splits(folder: Path) -> None:
    write(folder / "train.csv", ["step,loss,lr\n", *(f"{n},{draw()},{draw() * 1e-4}\n" for n in range(1_000_000))])
    write(folder / "val.csv", ["step,loss,acc\n", *(f"{n},{draw()},{draw()}\n" for n in range(999, 1_000_000, 1000))])


WRITERS: dict[str, Callable[[Path], None]] = {
    "sparse-csv": lambda folder: write(folder / "metrics.csv", lightning_lines()),
    "wide-csv": lambda folder: write(folder / "progress.csv", tune_lines()),
    "console": lambda folder: write(folder / "slurm-1.out", console_lines()),
    "gzipped": write_gzipped,
    "trainer-state": write_state,
    "ranks": write_ranks,
    "splits": write_splits,
}


def folder(data: Path, name: str) -> Path:
    """The folder of one of `WRITERS`, which is written on first use."""

    def write_finished(folder: Path) -> None:
        WRITERS[name](folder)
        workloads.finish(folder)

    return workloads.kept(data, name, write_finished)
