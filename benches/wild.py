"""Logs as their writers leave them, each against the few lines of Polars or Python that are fastest on it."""

import os
import re
from functools import partial
from pathlib import Path

import duckdb
import orjson
import polars as pl
import pyarrow.csv

import runtail as rt
import wild_logs
import workloads
from answers import race
from suite import Suite

suite = Suite()
run = suite.run

# Folders of the corpus, each with the number of lines above the header of its largest table.
REAL_TABLES = {"lightning": 0, "ray/pong-2018": 0, "ray/sac-2020": 0, "monitor/two-runs-one-folder": 1}
REAL_BYTES = 60_000_000


def race_table(title: str, path: Path, skipped: int = 0) -> None:
    """The rivals are told the schema, and how many lines stand above the header."""
    schema = rt.read(path).schema
    types = pl.DataFrame(schema=schema).to_arrow(compat_level=pl.CompatLevel.oldest()).schema
    options = {
        "read_options": pyarrow.csv.ReadOptions(skip_rows=skipped),
        "convert_options": pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
    }
    rivals = {
        "polars.read_csv, given the schema": lambda: pl.read_csv(path, schema=schema, skip_lines=skipped),
        "pyarrow, given the schema": lambda: pyarrow.csv.read_csv(path, **options),
    }
    race(title, lambda: rt.read(path), rivals)


def table(name: str, title: str, data: Path) -> None:
    race_table(title, *wild_logs.folder(data, name).iterdir())


suite.add("sparse-csv: Lightning's metrics.csv")(partial(table, "sparse-csv"))
suite.add("wide-csv: Tune's progress.csv")(partial(table, "wide-csv"))


@suite.add("the monitor-1m file")
def monitor(title: str, data: Path) -> None:
    race_table(title, data / "monitor-1m/0.monitor.csv", skipped=1)


@suite.add("real CSV logs, repeated")
def real_tables(title: str, data: Path) -> None:
    if not os.environ.get("RUNTAIL_CORPUS"):
        print(f"\n{title}\n  skipped: RUNTAIL_CORPUS names no folder of real logs")
        return
    for sample, skipped in REAL_TABLES.items():
        source = max((Path(os.environ["RUNTAIL_CORPUS"]) / sample).rglob("*.csv"), key=lambda own: own.stat().st_size)
        *head, rows = source.read_bytes().split(b"\n", skipped + 1)
        with workloads.scratch(data, REAL_BYTES) as folder:
            path = folder / source.name
            path.write_bytes(b"\n".join([*head, rows * (REAL_BYTES // len(rows))]))
            workloads.finish(folder)
            race_table(f"{title}: {sample}", path, skipped)


@suite.add("gzipped: JSON lines")
def gzipped(title: str, data: Path) -> None:
    [path] = wild_logs.folder(data, "gzipped").iterdir()
    rivals = {"polars.read_ndjson": lambda: pl.read_ndjson(path), "DuckDB": lambda: duckdb.read_json(str(path)).pl()}
    race(title, lambda: rt.read(path), rivals)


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
