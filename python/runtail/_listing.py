"""What runtail takes for a run."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from runtail import _core
from runtail._options import Options, lists_options
from runtail._roots import Roots, one_root
from runtail._typing import Unpack

_TEXTS = pl.List(pl.String)
_LISTS = ["files", "parameters", "passed_over", "other_logs", "consoles"]
_SCHEMA = pl.Schema({"run": pl.String(), "format": pl.String(), **dict.fromkeys(_LISTS, _TEXTS)})


@lists_options
def list_runs(root: Roots, **options: Unpack[Options]) -> pl.DataFrame:
    """Says what a sweep takes for a run, from which files, and why it passes over the others.

    Args:
        root: A folder, its URL in an object store, or a list of either.
        **options: The options that all readers share.

    Returns:
        A row for each run, with its main log's `format` and `files`, the files of its `parameters`, its `other_logs`
        and `consoles`, and each other candidate with the reason in `passed_over`. Paths are spelled from `root`.
        Candidates in a folder that is no run come in a row whose `format` is null, as it is for a run that has only
        parameters.

    Raises:
        OSError: `root` is missing, or may not be read.
        LogError: `root` is a file, or a folder cannot be read under `on_bad_lines="error"`.

    Examples:
        >>> rt.list_runs("examples/logs/sb3-seeds").select("run", "format").row(0)
        ('seed0', 'monitor')
    """
    root, options = one_root(root, options)
    return listing_frame(_core.list_runs(root, options))


def listing_frame(rows: Sequence[Sequence[object]]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")
