"""A condition on named values: a run's parameters for `where`, and a log's rows for `runtail wait`."""

import re
from collections.abc import Container, Mapping

import polars as pl

from runtail._analysis.columns import frame_of, numbers

# Quoted text, which stays as it is, or a name that SQL would take apart, such as `optim/lr`.
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.])(?P<path>[^\W\d]\w*(?:[/.]\w+)+)""")
# A name that is divided by a number, such as `lr/2`.
_DIVISION = re.compile(r"(?P<name>.+)/(?P<divisor>\d+(?:\.\d+)?(?:[eE]\d+)?)")
# The methods by which a Polars expression can ask about NaN itself.
_NAN_TESTS = ("is_nan", "is_not_nan", "is_finite", "is_infinite")


class Condition:
    """SQL text or a Polars expression. NaN counts as a missing value, so it meets no comparison."""

    def __init__(self, condition: str | pl.Expr) -> None:
        """Raises `ValueError` for a slip in the syntax."""
        self.source = condition
        self._expression(())

    def names(self, known: Container[str] = ()) -> list[str]:
        """The columns that the condition reads. `top/5` is one of them if it is `known`, and else a division."""
        return [*dict.fromkeys(self._expression(known).meta.root_names())]

    def possible_names(self) -> list[str]:
        """Every column that the condition could read, whichever turn out to exist."""
        paths = [token["path"] for token in _TOKEN.finditer(self.source)] if isinstance(self.source, str) else []
        return [*dict.fromkeys([*self.names(), *self.names(paths)])]

    def is_met(self, columns: Mapping[str, pl.Series], *, may_lack_numbers: bool = False) -> pl.Series:
        """Tests each row of `columns`, which has all the `names` and at least one column.

        Text that is compared with a number counts where it is one. Comparing a column of text without any number is a
        `ValueError`, unless it `may_lack_numbers`, as a few rows of a log may.
        """
        expression, values = self._expression(columns), frame_of(columns)
        texts = {name: numbers(values, name) for name in self.names(columns) if columns[name].dtype == pl.String}
        mixed = {name: converted for name, converted in texts.items() if converted.count()}
        for conversions in ({}, mixed, texts if may_lack_numbers else mixed):
            try:
                verdicts = _without_nan({**columns, **conversions}, expression).select(expression)
                break
            except pl.exceptions.PolarsError as error:
                cause = _first_line(error)
        else:
            raise ValueError(f"{self} cannot be applied to these values: {cause}")
        if verdicts.dtypes not in ([pl.Boolean()], [pl.Null()]) or verdicts.height not in (1, values.height):
            raise ValueError(f'{self} is a value, not true or false; compare it, as in "lr < 0.01"')
        is_met = verdicts.to_series().cast(pl.Boolean).fill_null(False)
        return is_met if len(is_met) == values.height else is_met.new_from_index(0, values.height)

    def __str__(self) -> str:
        return repr(self.source) if isinstance(self.source, str) else str(self.source)

    def _expression(self, known: Container[str]) -> pl.Expr:
        if isinstance(self.source, pl.Expr):
            return self.source

        def quoted(token: re.Match[str]) -> str:
            if not token["path"]:
                return token[0]
            division = None if token[0] in known else _DIVISION.fullmatch(token[0])
            return f'"{division["name"]}"/{division["divisor"]}' if division else f'"{token[0]}"'

        try:
            return pl.sql_expr(_TOKEN.sub(quoted, self.source))
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"{self} is not a condition in SQL: {_first_line(error)}") from None


def _without_nan(columns: Mapping[str, pl.Series], expression: pl.Expr) -> pl.DataFrame:
    """Polars puts NaN above every number, so a diverged run would meet `reward > 100`.

    A column keeps its NaN only if `expression` tests it for them, as `pl.col("loss").is_nan()` does.
    """
    text = str(expression)

    def is_cleared(name: str) -> bool:
        return columns[name].dtype.is_float() and not any(f'col("{name}").{test}()' in text for test in _NAN_TESTS)

    return frame_of(
        {name: own.alias("value").fill_nan(None) if is_cleared(name) else own for name, own in columns.items()}
    )


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
