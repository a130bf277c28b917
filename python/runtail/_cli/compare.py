"""`runtail compare`."""

import argparse

from runtail._analysis.text import counted
from runtail._cli._arguments import (
    Commands,
    add_command,
    add_mode,
    add_reading,
    add_root,
    add_scope,
    names,
    reading_options,
)
from runtail._cli._output import add_output, emit
from runtail._cli._terminal import note
from runtail._errors import LogError

_TABLES = ("summary", "tasks", "importance", "profile")


def register(commands: Commands) -> None:
    parser = add_command(commands, "compare", "compare algorithms over tasks and seeds, with confidence intervals")
    add_root(parser)
    parser.add_argument("metric", metavar="METRIC", help="the column to score the runs by")
    parser.add_argument(
        "--by",
        metavar="NAMES",
        type=names,
        help="the parameters to compare, as algo (default: all but tasks and seeds)",
    )
    parser.add_argument(
        "--task", metavar="NAMES", type=names, help="the parameters of a task, as env (default: a guess)"
    )
    add_mode(parser, required=False)
    add_scope(parser, default=None)
    parser.add_argument("--baseline", metavar="GROUP", help="the group to beat (default: that with the worst IQM)")
    scales = parser.add_mutually_exclusive_group()
    scales.add_argument(
        "--normalize",
        action=argparse.BooleanOptionalAction,
        help="make each task's worst run 0, and its best 1 (default: if there are several tasks)",
    )
    scales.add_argument(
        "--bounds", metavar="FILE", help="a CSV file with the scores that count as 0 and 1, as in: env,low,high"
    )
    parser.add_argument(
        "--method",
        choices=("adjusted", "percentile"),
        default="adjusted",
        help="percentile gives rliable's intervals, which are too narrow with few seeds (default: adjusted)",
    )
    parser.add_argument("--table", choices=_TABLES, help="only this table (default: all but the profile)")
    add_reading(parser, columns=None)
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from runtail._analysis.rank import rank
    from runtail._analysis.study import Study
    from runtail._cli._comparison import Comparison

    if arguments.by == []:
        raise ValueError("--by needs a parameter's name")
    options = reading_options(arguments)
    scoring = Study(arguments.root, options).scoring(arguments.metric, arguments.mode, arguments.scope)
    runs = rank(arguments.root, scoring.metric, mode=scoring.mode, scope=scoring.scope, **options)
    if not runs["score"].count():
        raise LogError(f"{arguments.root}: no run has a finite {scoring.metric!r} yet")
    comparison = Comparison(runs, arguments.by, arguments.task, scoring.mode, arguments.method)
    if arguments.bounds or (comparison.has_several_tasks if arguments.normalize is None else arguments.normalize):
        comparison.normalize(arguments.bounds)

    chosen = [arguments.table] if arguments.table else _TABLES[:-1]
    tables = comparison.tables(chosen, arguments.baseline)
    # Where no parameter varies there are no importances, which is worth showing only to someone who asked for them.
    tables = [table for table in tables if table.rows.height] or tables
    note(f"{counted(runs.height, 'run')} scored by {scoring}")
    for remark in comparison.remarks:
        note(remark)
    emit(tables[0].rows, arguments, arguments.root, views=[table.view for table in tables])
