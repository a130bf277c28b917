"""`runtail rank`."""

import argparse

import runtail as rt
from runtail._analysis.text import listed
from runtail._cli._arguments import (
    Commands,
    add_command,
    add_mode,
    add_reading,
    add_root,
    add_scope,
    count,
    names,
)
from runtail._cli._output import View, add_output, emit, wants_table
from runtail._cli._parameters import sweep_options
from runtail._cli._terminal import note


def register(commands: Commands) -> None:
    parser = add_command(commands, "rank", "list the runs of a sweep, best first")
    add_root(parser)
    parser.add_argument("metric", metavar="METRIC", help="the column to rank by")
    add_mode(parser, required=True)
    add_scope(parser, default="last")
    parser.add_argument(
        "--over", metavar="NAMES", type=names, help="rank settings by their mean over these parameters, such as seed"
    )
    parser.add_argument("--top", metavar="N", type=count, help="only the best N")
    add_reading(parser, columns="what to show in place of the parameters")
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from runtail._analysis.cells import with_margins
    from runtail._analysis.columns import column, frame_of, short_names, varying, without_addresses
    from runtail._analysis.divergence import DIVERGED
    from runtail._analysis.settings import SUMMARY

    ranking = rt.rank(
        arguments.root,
        arguments.metric,
        mode=arguments.mode,
        scope=arguments.scope,
        over=arguments.over,
        **sweep_options(arguments),
    )
    own = ("run", "score", DIVERGED) if arguments.over is None else SUMMARY
    first = [name for name in own if name in ranking.columns]
    rest = ranking.columns[len(first) :]
    if arguments.columns is None:
        rest = varying(ranking, rest)
    if arguments.over is not None and ranking.height > 1 and ranking["runs"].list.len().max() == 1:
        note(f"warning: every run is a setting of its own, since they differ in {listed(short_names(rest))}")
    ranking = ranking.slice(0, arguments.top)

    shown = {name: without_addresses(column(ranking, name)) for name in [*first, *rest]}
    if arguments.over is not None:
        del shown["runs"]
    if arguments.over is not None and not wants_table(arguments):
        shown["score"] = with_margins(ranking, "score")
        del shown["low"], shown["high"]
    titles = [*shown] if arguments.columns else short_names([*shown])
    view = View(frame_of(dict(zip(titles, shown.values(), strict=True))), ["score"])
    emit(ranking, arguments, arguments.root, views=[view])
