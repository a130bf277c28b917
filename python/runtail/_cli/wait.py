"""`runtail wait`."""

import argparse
import math
import re
import time
from contextlib import suppress

import polars as pl

import runtail as rt
from runtail._analysis.columns import as_list, column_or_nulls, frame_of, numbers, suggestion
from runtail._cli._arguments import Commands, add_command, add_interval, add_reading, reading_options, seconds
from runtail._cli._output import add_output, emit
from runtail._cli._terminal import note
from runtail._options import Options

_TIMED_OUT = 4
# Quoted text, a name such as `eval/reward`, and the digits before the exponent of a number such as `1e6`.
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|(?<![\w.])(?:(?P<path>[^\W\d]\w*(?:[/.]\w+)+)|(?P<digits>\d+)(?=[eE][-+]?\d))"""
)


def register(commands: Commands) -> None:
    parser = add_command(commands, "wait", "wait until a row of a run meets a condition, and show that row")
    parser.add_argument("path", metavar="RUN", help="a log, or a run's folder; it need not exist yet")
    parser.add_argument(
        "--until",
        metavar="CONDITION",
        type=Condition,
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


class Condition:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._expression = pl.sql_expr(_TOKEN.sub(_as_sql, text))
        except pl.exceptions.PolarsError as error:
            raise argparse.ArgumentTypeError(f"{text!r} is not a condition: {str(error).splitlines()[0]}") from None
        self.names = [*dict.fromkeys(self._expression.meta.root_names())]
        if not self.names:
            raise argparse.ArgumentTypeError(f"{text!r} names no column")

    def rows_that_meet_it(self, rows: pl.DataFrame) -> pl.DataFrame:
        values = frame_of({name: self._values(rows, name) for name in self.names})
        if all(series.null_count() == rows.height for series in values):
            return rows.clear()
        is_met = values.select(self._expression).to_series()
        if is_met.dtype not in (pl.Boolean, pl.Null):
            raise ValueError(f'{self.text!r} is a value, not a condition; compare it, as in "loss < 0.1"')
        return rows.filter(is_met.cast(pl.Boolean))

    def _values(self, rows: pl.DataFrame, name: str) -> pl.Series:
        values = column_or_nulls(rows, name)
        # A log that mixes text with numbers gives text. Only a condition with quoted text can have meant that.
        if values.dtype == pl.String and "'" not in self.text:
            values = numbers(rows, name)
        # Polars takes NaN to be greater than any number, so a diverged run would meet `reward > 100`.
        return values.fill_nan(None) if values.dtype.is_float() else values


def _as_sql(token: re.Match[str]) -> str:
    """SQL would take `eval/reward` for a division, and older versions of Polars need a point before an exponent."""
    return f'"{token[0]}"' if token["path"] else f"{token[0]}.0" if token["digits"] else token[0]


def _run(arguments: argparse.Namespace) -> int:
    condition: Condition = arguments.until
    deadline = time.monotonic() + (math.inf if arguments.timeout is None else arguments.timeout)
    # By step, an event file would hide all but the last of the points that share one.
    options: Options = {"order": "written", **reading_options(arguments)}
    if "columns" in options:
        options["columns"] = [*as_list(options["columns"]), *condition.names]
    follower = rt.follow(arguments.path, 1, **options)
    has_rows = False
    while True:
        rows = follower.poll()
        if rows.height and (met := condition.rows_that_meet_it(rows)).height:
            with suppress(BrokenPipeError):
                emit(met.head(1), arguments, arguments.path)
            return 0
        if rows.height and not has_rows:
            has_rows = True
            for name in condition.names:
                if name not in rows.columns:
                    note(f"waiting for a row with {name!r}{suggestion(name, rows.columns)}")
        if (left := deadline - time.monotonic()) <= 0:
            outcome = f"no row met {condition.text!r}" if has_rows else f"{arguments.path} had no row"
            note(f"{outcome} within {arguments.timeout:g} s")
            return _TIMED_OUT
        time.sleep(min(arguments.interval, left))


def _timeout(text: str) -> float:
    """Zero looks once."""
    try:
        return float(text) and seconds(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds") from None
