"""`runtail rank`."""

import argparse

import runtail as rt
from runtail._analysis.columns import frame_of, short_names, varies
from runtail._cli._arguments import (
    Commands,
    add_command,
    add_mode,
    add_reading,
    add_root,
    add_scope,
    count,
    reading_options,
)
from runtail._cli._output import add_output, emit, wants_table


def register(commands: Commands) -> None:
    parser = add_command(commands, "rank", "list the runs of a sweep, best first")
    add_root(parser)
    parser.add_argument("metric", metavar="METRIC", help="the column to rank by")
    add_mode(parser, required=True)
    add_scope(parser)
    parser.add_argument("--top", metavar="N", type=count, help="only the best N runs")
    add_reading(parser, columns="what to show in place of the parameters")
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    options = reading_options(arguments)
    ranking = rt.rank(arguments.root, arguments.metric, mode=arguments.mode, scope=arguments.scope, **options)
    if wants_table(arguments) and arguments.columns is None:
        names = ["run", "score", *(name for name in ranking.columns[2:] if varies(ranking, name))]
        ranking = frame_of(dict(zip(short_names(names), map(ranking.get_column, names), strict=True)))
    emit(ranking.slice(0, arguments.top), arguments, arguments.root)
