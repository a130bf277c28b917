"""`runtail diff`."""

import argparse

from runtail._cli._arguments import Commands, add_command, add_reading
from runtail._cli._output import add_output, emit
from runtail._cli._parameters import sweep_options
from runtail._cli._terminal import note


def register(commands: Commands) -> None:
    parser = add_command(commands, "diff", "show the parameters and last metrics in which two runs differ")
    parser.add_argument("a", metavar="A", help="a run's folder or URL, or a log")
    parser.add_argument("b", metavar="B", help="another")
    add_reading(parser, columns="the parameters and metrics to compare")
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from runtail._cli._difference import difference

    rows, view = difference(arguments.a, arguments.b, sweep_options(arguments, arguments.a))
    if rows.is_empty():
        note("the runs have the same parameters and last metrics")
    emit(rows, arguments, arguments.a, arguments.b, views=[view])
