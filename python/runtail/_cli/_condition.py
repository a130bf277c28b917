"""What `runtail wait` waits for."""

import argparse
import re

import polars as pl

from runtail._analysis.columns import column_or_nulls, frame_of, numbers

# Quoted text, a name such as `eval/reward`, and the digits before the exponent of a number such as `1e6`.
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|(?<![\w.])(?:(?P<path>[^\W\d]\w*(?:[/.]\w+)+)|(?P<digits>\d+)(?=[eE][-+]?\d))"""
)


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
