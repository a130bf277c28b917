"""`runtail summary`."""

import argparse

import runtail as rt
from runtail._cli._arguments import Commands, add_command, add_reading, add_root, names
from runtail._cli._output import add_output, emit
from runtail._cli._parameters import sweep_options, varying_first


def register(commands: Commands) -> None:
    parser = add_command(commands, "summary", "show each run's last value of every metric, or other statistics")
    add_root(parser)
    parser.add_argument(
        "--stats",
        metavar="NAMES",
        type=names,
        action="extend",
        help="last (default), first, min, max, mean or count; several, separated by commas, give columns as loss:min",
    )
    add_reading(parser, columns="the parameters and metrics to show")
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    stats = arguments.stats or ["last"]
    summary = rt.summarize(arguments.root, stats[0] if len(stats) == 1 else stats, **sweep_options(arguments))
    emit(summary, arguments, arguments.root, views=[varying_first(summary, arguments)])
