"""What it costs to find logs by content: data sets beside the runs, and many runs in one folder."""

import os
from pathlib import Path

import runtail as rt
from suite import Suite
from timing import compare

suite = Suite()
run = suite.run

TABLE = "epoch,loss\n" + "".join(f"{epoch},{1 / epoch}\n" for epoch in range(1, 101))


def written(folder: Path, files: dict[str, str]) -> Path:
    """Writes `files` under `folder`, unless an earlier call has got to the last of them."""
    if not (folder / next(reversed(files))).exists():
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
    return folder


def beside_a_data_set(title: str, folder: Path, items: dict[str, str]) -> None:
    root = written(folder, {"run/history.csv": TABLE, **items})
    assert rt.read_sweep(root)["run"].to_list() == ["run"]
    compare(title, lambda: rt.read_sweep(root, progress=False), {"os.walk alone": lambda: list(os.walk(root))})


@suite.add("A run beside 100,000 images")
def images(title: str, data: Path) -> None:
    beside_a_data_set(title, data / "images", {f"data/{index}.jpg": "" for index in range(100_000)})


@suite.add("A run beside 10,000 small JSON files")
def annotations(title: str, data: Path) -> None:
    beside_a_data_set(title, data / "annotations", {f"data/{index}.json": '{"label": 1}' for index in range(10_000)})


@suite.add("2,000 logs in one folder")
def side_by_side(title: str, data: Path) -> None:
    flat = written(data / "logs-flat", {f"seed{seed}.csv": TABLE for seed in range(2_000)})
    named = written(data / "logs-named", {f"seed{seed}/metrics.csv": TABLE for seed in range(2_000)})
    assert rt.read_sweep(flat).drop("run").equals(rt.read_sweep(named).drop("run"))
    by_name = {"runtail, a metrics.csv in a folder each": lambda: rt.read_sweep(named, progress=False)}
    compare(title, lambda: rt.read_sweep(flat, progress=False), by_name)
