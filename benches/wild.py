"""Logs as their writers leave them, each against the few lines of Polars or Python that are fastest on it."""

import re
from functools import partial
from pathlib import Path

import orjson
import polars as pl
import pyarrow.csv

import runtail as rt
import wild_logs
from answers import race
from suite import Suite

suite = Suite()
run = suite.run


def table(name: str, title: str, data: Path) -> None:
    [path] = wild_logs.folder(data, name).iterdir()
    schema = rt.read(path).schema
    types = pyarrow.csv.ConvertOptions(
        column_types=pl.DataFrame(schema=schema).to_arrow(compat_level=pl.CompatLevel.oldest()).schema
    )
    rivals = {
        "polars.read_csv, given the schema": lambda: pl.read_csv(path, schema=schema),
        "pyarrow, given the schema": lambda: pyarrow.csv.read_csv(path, convert_options=types),
    }
    race(title, lambda: rt.read(path), rivals)


suite.add("sparse-csv: Lightning's metrics.csv")(partial(table, "sparse-csv"))
suite.add("wide-csv: Tune's progress.csv")(partial(table, "wide-csv"))


@suite.add("gzipped: JSON lines")
def gzipped(title: str, data: Path) -> None:
    [path] = wild_logs.folder(data, "gzipped").iterdir()
    race(title, lambda: rt.read(path), {"polars.read_ndjson": lambda: pl.read_ndjson(path)})


@suite.add("console: dicts among the redraws of a bar")
def console(title: str, data: Path) -> None:
    [path] = wild_logs.folder(data, "console").iterdir()

    def theirs() -> pl.DataFrame:
        dicts = re.findall(rb"\{'[^\n]*\}", path.read_bytes())
        return pl.DataFrame(orjson.loads(b"[" + b",".join(dicts).replace(b"'", b'"') + b"]"))

    columns = theirs().columns
    race(title, lambda: rt.read(path).select(columns), {"re.findall, orjson and a frame": theirs})


@suite.add("trainer-state: a document of 300,000 entries")
def trainer_state(title: str, data: Path) -> None:
    [path] = wild_logs.folder(data, "trainer-state").iterdir()
    rivals = {"orjson and a frame": lambda: pl.DataFrame(orjson.loads(path.read_bytes())["log_history"])}
    race(title, lambda: rt.read(path), rivals)


@suite.add("ranks: eight files, interleaved by step")
def ranks(title: str, data: Path) -> None:
    folder = wild_logs.folder(data, "ranks")

    def theirs() -> pl.DataFrame:
        return pl.scan_csv(sorted(folder.iterdir())).sort("step", maintain_order=True).collect()

    race(title, lambda: rt.read(folder), {"polars.scan_csv, sorted": theirs}, ignore=["worker"])


@suite.add("splits: train.csv and val.csv, joined on the step")
def splits(title: str, data: Path) -> None:
    folder = wild_logs.folder(data, "splits")

    def split(name: str) -> pl.DataFrame:
        return pl.read_csv(folder / f"{name}.csv").rename(
            lambda column: column if column == "step" else f"{name}/{column}"
        )

    def theirs() -> pl.DataFrame:
        return split("train").join(split("val"), on="step", how="left", maintain_order="left")

    race(title, lambda: rt.read(folder), {"polars.read_csv twice, and a join": theirs})
