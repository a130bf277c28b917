"""`runtail tail`."""

import argparse
import os
import time
from collections.abc import Callable

import runtail as rt
from runtail import _core
from runtail._cli._arguments import Commands, add_command, add_interval, add_reading, count, reading_options
from runtail._cli._output import add_output, emit, print_table, wants_table
from runtail._cli._table import Table
from runtail._cli._terminal import note, print_lines, terminal_width
from runtail._frames import to_cells, to_frame


def register(commands: Commands) -> None:
    parser = add_command(commands, "tail", "show the last rows of a run")
    parser.add_argument("path", metavar="PATH", help="a log, or a run's folder; a path or a URL")
    parser.add_argument("-n", type=count, default=10, help="the number of rows (default: 10)")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("-f", "--follow", action="store_true", help="then show each new row, until Ctrl-C")
    which.add_argument("--around", metavar="STEP", type=float, help="show the rows on both sides of this step instead")
    add_interval(parser, 1.0)
    add_reading(parser)
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    if arguments.follow:
        _follow(arguments)
        return
    if arguments.around is not None:
        from runtail._analysis.around import rows_around

        emit(
            rows_around(arguments.path, arguments.around, arguments.n, reading_options(arguments)),
            arguments,
            arguments.path,
        )
        return
    rows = _core.read(arguments.path, arguments.n, reading_options(arguments))
    if wants_table(arguments):
        print_table(to_cells(rows))
    else:
        emit(to_frame(rows), arguments, arguments.path)


def _follow(arguments: argparse.Namespace) -> None:
    if arguments.output is not None:
        raise ValueError("--follow writes to standard output: use --to in place of --output")
    show = _printer(arguments)
    follower = rt.follow(arguments.path, arguments.n, **reading_options(arguments))
    if "://" not in arguments.path and not os.path.exists(arguments.path):
        note(f"waiting for {arguments.path} to appear")
    elif not follower._frame() and arguments.n:
        note(f"waiting for a log with rows at {arguments.path}")
    while True:
        rewrites = follower.rewrites
        rows = follower._poll()
        if follower.rewrites > rewrites:
            note(f"{arguments.path} was rewritten; showing it from its start")
        if rows:
            show(rows)
        time.sleep(arguments.interval)


def _printer(arguments: argparse.Namespace) -> Callable[["_core._Frame"], None]:
    if wants_table(arguments):
        table = Table(terminal_width())
        return lambda rows: print_lines(table.lines(to_cells(rows)))
    from runtail._cli._writing import Printer

    printer = Printer(arguments)
    return lambda rows: printer.print(to_frame(rows))
