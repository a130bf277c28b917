"""A sweep's whole history as one Parquet file, written in bounded memory."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal, TypeAlias

import polars as pl
from polars.io.plugins import register_io_source

from runtail import _core, _scan, _storage
from runtail._errors import LogError, held_warnings, warn
from runtail._files import staged

if TYPE_CHECKING:
    from runtail._options import Options

History: TypeAlias = tuple[pl.Schema, Iterator[pl.DataFrame]]


def export(root: str, out: str, engine: Literal["local", "ray"], options: Options) -> int:
    """Returns the number of rows. `out` changes in one step, once every row is written."""
    with _staged_upload(out, options) if _storage.is_url(out) else staged(out) as file:
        with held_warnings() as messages:
            history = _read_on_ray(root, options) if engine == "ray" else _read_here(root, options)
        for message in messages:
            warn(message)
        rows = _write(history, file)
        if messages and not rows:
            raise LogError(f"{root}: no row could be read, so {out} was not written")
        return rows


def _read_here(root: str, options: Options) -> History:
    sweep = _core.Sweep(root, options)
    schema = _scan.find_schema(sweep)
    return schema, _scan.batches(sweep, schema)


def _read_on_ray(root: str, options: Options) -> History:
    from runtail.ray import _frames_of, read_sweep

    dataset = read_sweep(root, **options)
    return pl.DataFrame(dataset.schema().base_schema.empty_table()).schema, _frames_of(dataset)


def _write(history: History, file: BinaryIO) -> int:
    schema, frames = history
    rows = 0
    failure: BaseException | None = None

    def source(*_: object) -> Iterator[pl.DataFrame]:
        nonlocal rows, failure
        try:
            for frame in frames:
                rows += frame.height
                yield frame
        except BaseException as error:
            # Polars would bury it in an error of its own.
            failure = error

    register_io_source(source, schema=schema).sink_parquet(file, engine="streaming")
    if failure is not None:
        raise failure
    return rows


@contextmanager
def _staged_upload(out: str, options: Options) -> Iterator[BinaryIO]:
    base, client = _storage.connect(out, options.get("storage_options"))
    if out == base:
        raise ValueError(f"{out} names a bucket, and no object in it")
    with tempfile.TemporaryDirectory(prefix="runtail-") as folder:
        with staged(file := Path(folder, "export.partial")) as sink:
            yield sink
        try:
            client.upload(file, out.removeprefix(base).lstrip("/"))
        except OSError as error:
            raise type(error)(f"{out}: {error}") from None
