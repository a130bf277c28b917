"""`runtail wait`."""

from __future__ import annotations

import argparse
import math
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import runtail as rt
from runtail._cli._arguments import Commands, add_command, add_interval, add_reading, reading_options, seconds
from runtail._cli._output import add_output, emit
from runtail._cli._terminal import note
from runtail._errors import LogError, held_warnings
from runtail._options import Options

if TYPE_CHECKING:
    import polars as pl

    from runtail._condition import Condition

_TIMED_OUT = 4
_RECENT_ROWS = 100


def register(commands: Commands) -> None:
    parser = add_command(commands, "wait", "wait until a row of a run meets a condition, and show that row")
    parser.add_argument("path", metavar="RUN", help="a log, or a run's folder; it need not exist yet")
    parser.add_argument(
        "--until",
        metavar="CONDITION",
        type=_condition,
        required=True,
        help='in SQL, such as "loss < 0.1" or "eval/reward > 200 or step >= 1e6"',
    )
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=_timeout, help=f"then give up, with exit status {_TIMED_OUT}"
    )
    add_interval(parser, 1.0)
    add_reading(parser, columns="the columns to show beside those of the condition")
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from runtail._analysis.columns import as_list
    from runtail._analysis.divergence import gradient_norms

    condition: Condition = arguments.until
    deadline = time.monotonic() + (math.inf if arguments.timeout is None else arguments.timeout)
    options = reading_options(arguments)
    if "columns" in options:
        names = condition.possible_names()
        # As a pattern, a gradient norm that the log lacks gives no warning.
        options["columns"] = [*as_list(options["columns"]), *names, *(f"*{norm}" for norm in gradient_norms(names))]
    follower = rt.follow(arguments.path, 1, **options)
    if follower.frame().is_empty() and arguments.timeout != 0:
        note(f"waiting for a log with rows at {arguments.path}")
    has_rows = False
    while True:
        rows = follower.poll()
        if rows.height and (met := _rows_that_meet(condition, rows)).height:
            with suppress(BrokenPipeError):
                emit(met.head(1), arguments, arguments.path)
            return 0
        if rows.height and not has_rows:
            has_rows = True
            if lacking := [name for name in condition.names(rows.columns) if name not in rows.columns]:
                _explain(lacking, arguments.path, options)
        if (left := deadline - time.monotonic()) <= 0:
            outcome = f"no row met {condition}" if has_rows else f"{arguments.path} had no row"
            note(f"{outcome} within {arguments.timeout:g} s")
            return _TIMED_OUT
        time.sleep(min(arguments.interval, left))


def _rows_that_meet(condition: Condition, rows: pl.DataFrame) -> pl.DataFrame:
    from runtail._analysis.columns import column_or_nulls, numbers
    from runtail._analysis.divergence import gradient_norms, with_hidden_nans

    # A name that `--columns` asks for is a column even if no row has it.
    logged = [values.name for values in rows if values.count()]
    columns = {name: column_or_nulls(rows, name) for name in condition.names(logged)}
    if not any(values.count() for values in columns.values()):
        return rows.clear()
    losses = [name for name in columns if name in logged and gradient_norms([name])]
    columns |= {name: with_hidden_nans(numbers(rows, name), rows, name) for name in losses}
    return rows.filter(condition.is_met(columns, may_lack_numbers=True))


def _explain(lacking: list[str], path: str, options: Options) -> None:
    """Tells a metric that is only logged now and then from a misspelt one, by the rows before the last."""
    from runtail._analysis.columns import suggestion

    recent: list[str] = []
    # Whatever is wrong with the log is for the follower to report.
    with held_warnings(), suppress(OSError, LogError):
        everything: Options = {**options, "columns": None, "having": None}
        recent = rt.tail(path, _RECENT_ROWS, **everything).columns
    for name in lacking:
        if name in recent:
            note(f"the last row lacks {name!r}; --having starts at the last that has it")
        else:
            note(f"waiting for a row with {name!r}{suggestion(name, recent)}")


def _condition(text: str) -> Condition:
    from runtail._condition import Condition

    try:
        condition = Condition(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if not condition.names():
        raise argparse.ArgumentTypeError(f"{condition} names no column")
    return condition


def _timeout(text: str) -> float:
    """Zero looks once."""
    try:
        return float(text) and seconds(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds") from None
