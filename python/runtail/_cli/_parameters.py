"""Parameters on the command line: their short names in `--columns`, and their place in a table."""

from __future__ import annotations

import argparse
from contextlib import suppress
from typing import TYPE_CHECKING

from runtail._cli._arguments import reading_options
from runtail._cli._output import View
from runtail._errors import LogError, held_warnings
from runtail._options import Options

if TYPE_CHECKING:
    import polars as pl


def sweep_options(arguments: argparse.Namespace, root: str | None = None) -> Options:
    """The options of a command that reads `root`, in whose `--columns` `lr` is `config/lr` unless a log has an `lr`."""
    from runtail._analysis.columns import as_list, is_parameter
    from runtail._readers import read_sweep

    options = reading_options(arguments)
    chosen = as_list(options.get("columns"))
    bare = [name for name in chosen if "*" not in name and name != "run" and not is_parameter(name)]
    if not bare:
        return options
    # Unlike a name, a pattern is not sought through all of a log.
    look: Options = {**options, "columns": [f"{start}{name}*" for name in bare for start in ("", "config/")]}
    known: set[str] = set()
    # The command's own read reports whatever is wrong.
    with held_warnings(), suppress(OSError, LogError):
        known = set(read_sweep(root or arguments.root, progress=False, **look).columns)
    meant = {name: f"config/{name}" for name in bare if name not in known and f"config/{name}" in known}
    return {**options, "columns": [meant.get(name, name) for name in chosen]}


def varying_first(rows: pl.DataFrame, arguments: argparse.Namespace) -> View:
    """The parameters that vary follow `run`, and the others come last. Columns that were chosen keep their order."""
    from runtail._analysis.columns import column, frame_of, is_label, is_parameter, varying_parameters

    if arguments.columns is not None or "run" not in rows.columns:
        return View(rows)
    runs = rows.filter(rows["run"].is_last_distinct())
    varying = sorted(varying_parameters(runs), key=lambda name: is_label(runs, name))
    first = [name for name in ("run", "run_id", "run_name") if name in rows.columns]
    order = dict.fromkeys([*first, *varying, *sorted(rows.columns, key=is_parameter)])
    return View(frame_of({name: column(rows, name) for name in order}))
