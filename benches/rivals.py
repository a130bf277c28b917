"""The other ways to read a log: what people write with pandas, and what an expert would write for speed."""

import json
import os
from collections import deque
from collections.abc import Callable, Sequence
from io import StringIO
from pathlib import Path

import chdb
import duckdb
import orjson
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.json
import simdjson

Frame = pl.DataFrame | pd.DataFrame | pa.Table
Rivals = dict[str, Callable[[], Frame]]

BLOCK = 4096
# Rows from which the tuned DuckDB infers types. Its default of 20,480 is safer, and much of its time.
SAMPLE = 500
PARSED_AT_ONCE = 1 << 18


def flatten(record: dict, prefix: str, into: dict) -> dict:
    for key, value in record.items():
        if type(value) is dict:
            flatten(value, f"{prefix}{key}/", into)
        else:
            into[prefix + key] = value
    return into


def pandas_monitors(folder: Path, n: int) -> pd.DataFrame:
    """Stable-Baselines3's way: read every file, sort by time, take the end."""
    frames, starts = [], []
    for path in folder.glob("*monitor.csv"):
        with open(path) as file:
            starts.append(json.loads(file.readline()[1:])["t_start"])
            frame = pd.read_csv(file)
        frame["t"] += starts[-1]
        frames.append(frame)
    episodes = pd.concat(frames).sort_values("t")
    episodes["t"] -= min(starts)
    return episodes.tail(n)


def pandas_deque(path: Path, n: int) -> pd.DataFrame:
    with open(path) as file:
        file.readline()
        header = file.readline()
        return pd.read_csv(StringIO(header + "".join(deque(file, n))))


def pandas_sweep(root: Path) -> pd.DataFrame:
    rows = []
    for log in sorted(root.rglob("result.json")):
        with open(log) as file:
            (last,) = deque(file, 1)
        params = json.loads(log.with_name("params.json").read_text())
        rows.append(flatten(json.loads(last), "", flatten(params, "config/", {"run": log.parent.name})))
    return pd.DataFrame(rows)


def pandas_normalize(path: Path) -> pd.DataFrame:
    with open(path) as file:
        return pd.json_normalize([json.loads(line) for line in file], sep="/")


def last_block(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.pread(descriptor, BLOCK, max(0, os.lseek(descriptor, 0, os.SEEK_END) - BLOCK))
    finally:
        os.close(descriptor)


def tuned_tail(path: str, n: int) -> pl.DataFrame:
    """Knows the columns, and trusts that the rows are sound and fit one block."""
    cells = b",".join(last_block(path).split()[-n:]).split(b",")
    return pl.DataFrame(
        [
            pl.Series("r", list(map(float, cells[0::3])), pl.Float64),
            pl.Series("l", list(map(int, cells[1::3])), pl.Int64),
            pl.Series("t", list(map(float, cells[2::3])), pl.Float64),
        ]
    )


def tuned_sweep(root: Path) -> pl.DataFrame:
    """Knows the layout, and trusts that each last line and each params.json fits one block."""
    rows = []
    for name in sorted(os.listdir(root)):
        row = flatten(orjson.loads(last_block(f"{root}/{name}/params.json")), "config/", {"run": name})
        block = last_block(f"{root}/{name}/result.json")
        rows.append(flatten(orjson.loads(block[block.rfind(b"\n", 0, -1) + 1 :]), "", row))
    return pl.DataFrame({name: [row[name] for row in rows] for name in rows[0]})


def json_engines(path: Path, columns: Sequence[str] = ()) -> Rivals:
    """Readers of a file or a glob of JSON lines. They leave objects as structs, and DuckDB's result stays Arrow."""
    connection = duckdb.connect()
    selection = ", ".join(columns) or "*"
    many = path.parent.name == "*"

    def polars() -> pl.DataFrame:
        return pl.scan_ndjson(path, include_file_paths="filename" if many else None).select(columns or "*").collect()

    def duck(options: str) -> pa.Table:
        query = f"select {selection} from read_ndjson({duckdb.ConstantExpression(str(path))}, filename={many}{options})"
        return connection.sql(query).to_arrow_table()

    engines: Rivals = {
        "Polars": polars,
        "DuckDB": lambda: duck(""),
        f"DuckDB, sample_size={SAMPLE}": lambda: duck(f", sample_size={SAMPLE}"),
    }
    if not many and not columns:
        engines["pyarrow"] = lambda: pyarrow.json.read_json(path)
    return engines


def clickhouse(path: Path, columns: Sequence[str] = ()) -> Rivals:
    """For one file only: the files of a glob come in no fixed order."""
    query = f"select {', '.join(columns) or '*'} from file({duckdb.ConstantExpression(str(path))}, JSONEachRow)"
    return {"chdb (ClickHouse)": lambda: chdb.query(query, "ArrowTable")}


def parse_alone(path: Path) -> Callable[[], int]:
    """simdjson on one thread, with the bytes in memory, and no column built. It returns the number of records.

    Its Python binding parses one document at a time, so the lines are joined beforehand into arrays that fit a cache.
    """
    with open(path, "rb") as file:
        arrays = [b"[" + b",".join(lines) + b"]" for lines in iter(lambda: file.readlines(PARSED_AT_ONCE), [])]
    parser = simdjson.Parser()
    return lambda: sum(len(parser.parse(array)) for array in arrays)
