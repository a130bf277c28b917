"""A sweep's history as a Ray Dataset, read by the cluster."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl

from runtail import _core, _scan
from runtail._errors import held_warnings, warn
from runtail._extras import needs_extra
from runtail._storage import is_url

with needs_extra("ray"):
    import pyarrow as pa
    import ray
    from ray.data import Dataset, Datasource, ReadTask, read_datasource
    from ray.data.block import BlockMetadata
    from ray.exceptions import RayError, RayTaskError

from runtail._options import DataType, Options, StrPath, lists_options
from runtail._roots import Roots, one_root
from runtail._typing import Unpack

__all__ = ["read_sweep"]

# What opening a run costs, in bytes of parsing. It keeps many tiny runs from all going to one task.
_RUN_OVERHEAD = 16 << 10
_SURVEY_BYTES = 256 << 20


@lists_options
def read_sweep(
    root: Roots,
    *,
    schema: Mapping[str, DataType] | None = None,
    override_num_blocks: int | None = None,
    **options: Unpack[Options],
) -> Dataset:
    """Opens the whole history of a sweep as a Ray Dataset, which the cluster reads.

    Args:
        root: A folder, its URL in an object store, or a list of either. Every node must be able to reach it.
        schema: The columns to read and their types, as in `rt.scan_sweep`. Without it, the cluster reads the logs once
            now to find them.
        override_num_blocks: The number of read tasks, which Ray otherwise chooses.
        **options: The options that all readers share.

    Returns:
        The rows of `rt.read_sweep(root, last=None)`, in blocks that all have one schema.

    Raises:
        OSError: `root` is missing or may not be read, or Ray could not finish the read.
        LogError: `root` holds no run, or a run or a line cannot be read under `on_bad_lines="error"`.
        ValueError: `schema` has a type other than Boolean, Int64, Float64, String or a List of one.

    Examples:
        >>> history = rt.ray.read_sweep("examples/logs/tune-asha", schema={"reward": pl.Float64})
        >>> history.max("reward") == rt.read_sweep("examples/logs/tune-asha", last=None)["reward"].max()
        True
    """
    root, options = one_root(root, options)
    root = root if is_url(root) else os.path.abspath(root)
    if schema is not None:
        schema, options = _scan.pinned(schema, options)
    sweep = _core.Sweep(root, options)
    options = {**options, "where": None}  # It has been decided, for all workers.
    whole = _Share(
        root, options, [(at, size) for at, (_, size, _) in zip(sweep.addresses(), sweep.runs(), strict=True)]
    )
    if schema is None:
        schema = _scan.find_schema(sweep, _survey_on_cluster(whole))
    dataset: Dataset = read_datasource(_SweepDatasource(whole, schema), override_num_blocks=override_num_blocks)
    return dataset


@dataclass(frozen=True)
class _Share:
    """Consecutive runs of a sweep, and all that a worker needs to read them."""

    root: StrPath
    # Ray logs what it is given, and these may hold credentials.
    options: Options = field(repr=False)
    runs: Sequence[tuple[_core._Address, int]] = field(repr=False)

    @property
    def size(self) -> int:
        return sum(size for _, size in self.runs)

    def split(self, count: int) -> list[_Share]:
        """At most `count` shares of about equal cost, in order. A run is never divided."""
        costs = [size + _RUN_OVERHEAD for _, size in self.runs]
        total = sum(costs)
        shares: dict[int, list[tuple[_core._Address, int]]] = {}
        for run, cost, end in zip(self.runs, costs, itertools.accumulate(costs), strict=True):
            middle = end - cost // 2
            shares.setdefault(middle * count // total, []).append(run)
        return [_Share(self.root, self.options, runs) for runs in shares.values()]

    def survey(self) -> tuple[object, list[str]]:
        """The columns of these runs, and the warnings that reading them gave."""
        with held_warnings() as warnings:
            return self._open().survey(), warnings

    def read(self, schema: Mapping[str, DataType]) -> Iterator[pa.Table]:
        return (frame.to_arrow() for frame in _scan.batches(self._open(), schema))

    def _open(self) -> _core.Sweep:
        # Ray gives a task one CPU.
        options = {**self.options, "n_threads": self.options.get("n_threads") or 1}
        return _core.Sweep(self.root, options, only=[address for address, _ in self.runs])


def _survey_on_cluster(whole: _Share) -> list[object]:
    if not ray.is_initialized():
        ray.init()
    count = max(2 * int(ray.cluster_resources().get("CPU", 1)), whole.size // _SURVEY_BYTES, 1)
    survey = ray.remote(_Share.survey)
    with _plain_errors():
        results = ray.get([survey.remote(share) for share in whole.split(count)])
    if messages := [message for _, warnings in results for message in warnings]:
        warn("\n".join(messages[:3]) + (f"\nand more in {len(messages) - 3} other tasks" if messages[3:] else ""))
    return [columns for columns, _ in results]


def _frames_of(dataset: Dataset) -> Iterator[pl.DataFrame]:
    """Brings the blocks to this process, in order, a few at a time."""
    dataset.context.execution_options.preserve_order = True
    with _plain_errors():
        yield from map(pl.DataFrame, dataset.iter_batches(batch_size=None, batch_format="pyarrow"))


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Raises what a task raised, as a local read would, without the worker's traceback in its message."""
    try:
        yield
    except RayTaskError as error:
        raise error.cause from None
    except RayError as error:
        raise OSError(f"Ray could not finish the read: {error}") from error


class _SweepDatasource(Datasource):
    def __init__(self, whole: _Share, schema: Mapping[str, DataType]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._whole = whole
        self._schema = dict(schema)

    def get_name(self) -> str:
        return "Sweep"

    def estimate_inmemory_data_size(self) -> int:
        return self._whole.size

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ReadTask]:
        schema = pl.DataFrame(schema=self._schema).to_arrow().schema
        return [
            ReadTask(
                partial(share.read, self._schema),
                BlockMetadata(num_rows=None, size_bytes=share.size, input_files=None, exec_stats=None),
                schema,
                per_task_row_limit,
            )
            for share in self._whole.split(parallelism)
        ]
