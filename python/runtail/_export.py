"""A sweep's whole history as one Parquet file, written in bounded memory."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

import polars as pl
from polars.io.plugins import register_io_source

from runtail import _core, _scan, _storage
from runtail._errors import LogError, held_warnings, warn

if TYPE_CHECKING:
    from runtail._options import Options

History: TypeAlias = tuple[pl.Schema, Iterator[pl.DataFrame]]


def export(root: str, out: str, engine: Literal["local", "ray"], options: Options) -> int:
    """Returns the number of rows. `out` changes in one step, once every row is written."""
    with _staged_upload(out, options) if _storage.is_url(out) else _staged_rename(out) as file:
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


def _write(history: History, file: Path) -> int:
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

    with open(file, "wb") as sink:
        register_io_source(source, schema=schema).sink_parquet(sink, engine="streaming")
        if failure is not None:
            raise failure
        sink.flush()
        os.fsync(sink.fileno())
    return rows


@contextmanager
def _staged_rename(out: str) -> Iterator[Path]:
    """A file beside `out`, under a name that no search for Parquet files finds."""
    target = Path(out).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{out} is a folder")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{out}: no such folder: {target.parent}")
    file = target.with_name(f".runtail-{os.urandom(6).hex()}.partial")
    try:
        yield file
        if target.exists():
            shutil.copymode(target, file)
        file.replace(target)
    finally:
        file.unlink(missing_ok=True)


@contextmanager
def _staged_upload(out: str, options: Options) -> Iterator[Path]:
    base, client = _storage.connect(out, options.get("storage_options"))
    if out == base:
        raise ValueError(f"{out} names a bucket, and no object in it")
    with tempfile.TemporaryDirectory(prefix="runtail-") as folder:
        yield (file := Path(folder, "export.partial"))
        try:
            client.upload(file, out.removeprefix(base).lstrip("/"))
        except OSError as error:
            raise type(error)(f"{out}: {error}") from None
