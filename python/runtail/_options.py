"""The options that every reader takes. docs/reading.md explains each."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import polars as pl

StrPath: TypeAlias = str | os.PathLike[str]
DataType: TypeAlias = pl.DataType | type[pl.DataType]


class Options(TypedDict, total=False):
    columns: str | Sequence[str] | None
    having: str | None
    log: str | None
    format: Literal["monitor", "csv", "jsonl", "tensorboard", "trainer_state"] | None
    key_sep: str
    delimiter: Literal[",", ";", "\t", "|"] | None
    schema_overrides: Mapping[str, DataType] | None
    on_bad_lines: Literal["warn", "error", "skip"]
    memory_map: bool | Literal["auto"]
    n_threads: int | None
    storage_options: Mapping[str, Any] | None


def anchored(path: StrPath) -> StrPath:
    """A path for later reads, which means the same after a change of the working directory."""
    return path if os.path.isabs(path) or "://" in os.fspath(path) else os.path.join(os.getcwd(), path)
