"""Where a command's rows go: a table, CSV, JSON lines, Markdown or LaTeX, on standard output or in a file."""

from __future__ import annotations

import argparse
import os
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from runtail._cli._arguments import local_file
from runtail._cli._table import Table
from runtail._cli._terminal import print_lines, terminal_width
from runtail._frames import Cells

if TYPE_CHECKING:
    import polars as pl

_FORMATS = {".parquet": "parquet", ".csv": "csv", ".jsonl": "jsonl", ".md": "markdown", ".tex": "latex"}


class View(NamedTuple):
    """Rows as people read them, in a plain table, Markdown or LaTeX."""

    frame: pl.DataFrame
    #: The columns that hold numbers as text, such as `49.4 ± 5.5`.
    figures: Collection[str] = ()
    #: What the table shows. It never holds text from a log.
    heading: str = ""


def add_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output (default: a table)")
    where = group.add_mutually_exclusive_group()
    where.add_argument(
        "-o", "--output", metavar="FILE", type=local_file(*_FORMATS), help=f"write a file: {', '.join(_FORMATS)}"
    )
    where.add_argument(
        "--to", choices=["csv", "jsonl", "markdown", "latex"], help="write this format to standard output"
    )
    group.add_argument(
        "--escape-formulas",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="in CSV, put ' before text that a spreadsheet would run as a formula (default: on)",
    )


def wants_table(arguments: argparse.Namespace) -> bool:
    return arguments.output is None and arguments.to is None


def emit(rows: pl.DataFrame, arguments: argparse.Namespace, *sources: str, views: Sequence[View] = ()) -> None:
    """Sends rows that were read from `sources` where the arguments of `add_output` say. People get the `views`."""
    views = views or [View(rows)]
    if wants_table(arguments):
        for place, (frame, figures, heading) in enumerate(views):
            print_lines([""] * bool(place) + [f"{heading}:"] * bool(heading))
            print_table(frame, figures)
        return
    from runtail._cli._writing import write

    write(rows, views, arguments.to or _FORMATS[os.path.splitext(arguments.output)[1].lower()], arguments, sources)


def print_table(rows: Cells | pl.DataFrame, figures: Collection[str] = ()) -> None:
    print_lines(Table(terminal_width(), figures).lines(rows))
