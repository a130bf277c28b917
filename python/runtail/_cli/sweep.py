"""`runtail sweep`."""

import argparse

import runtail as rt
from runtail._cli._arguments import Commands, add_command, add_reading, add_root, count
from runtail._cli._output import add_output, emit
from runtail._cli._parameters import sweep_options, varying_first
from runtail._options import Last


def register(commands: Commands) -> None:
    parser = add_command(commands, "sweep", "show the latest values of every run, with its parameters")
    add_root(parser)
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument("--last", metavar="N", type=count, help="the last N rows of each run")
    rows.add_argument("--all", action="store_true", help="every row of each run")
    add_reading(parser)
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    last: Last = "values" if arguments.last is None else arguments.last
    frame = rt.read_sweep(arguments.root, last=None if arguments.all else last, **sweep_options(arguments))
    emit(frame, arguments, arguments.root, views=[varying_first(frame, arguments)])
