"""The option `where`: a condition on a run's name and parameters. The core asks it about all runs at once."""

import re
from collections.abc import Container

import polars as pl

from runtail import _core
from runtail._analysis.columns import column, frame_of, numbers, suggestion
from runtail._frames import to_frame

# Quoted text, a name such as `optim/lr`, and the digits before the exponent of a number such as `1e-3`.
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|(?<![\w.])(?:(?P<path>[^\W\d]\w*(?:[/.]\w+)+)|(?P<digits>\d+)(?=[eE][-+]?\d))"""
)


class Where:
    def __init__(self, condition: object, config_prefix: str) -> None:
        if not isinstance(condition, str | pl.Expr):
            raise TypeError(f"where must be a Polars expression or SQL text, not {condition!r}")
        self._condition = condition
        self._prefix = config_prefix
        self._expression(())  # A slip in the syntax is found before any folder is walked.

    def __call__(self, runs: "_core._Frame") -> tuple[list[bool], str | None]:
        """Whether each run is kept, and a complaint if the condition names something that no run has."""
        frame = to_frame(runs)
        known = {name.removeprefix(self._prefix): name for name in frame.columns} | {
            name: name for name in frame.columns
        }
        expression = self._expression(known)
        names = dict.fromkeys(expression.meta.root_names())
        if unknown := [name for name in names if name not in known]:
            near = suggestion(unknown[0], frame.columns)
            return [False] * frame.height, f"where names {unknown[0]!r}, which is no parameter of any run{near}"
        values = frame_of(frame.to_dict() | {name: column(frame, known[name]) for name in names})
        return self._verdicts(values, expression), None

    def _expression(self, known: Container[str]) -> pl.Expr:
        if isinstance(self._condition, pl.Expr):
            return self._condition

        def spell(token: re.Match[str]) -> str:
            """SQL would take `optim/lr` for a division, and an older Polars needs a point before an exponent."""
            if token["path"]:
                is_division = token[0] not in known and all(
                    part in known or part.isdigit() for part in token[0].split("/")
                )
                return token[0] if is_division else f'"{token[0]}"'
            return f"{token[0]}.0" if token["digits"] else token[0]

        try:
            return pl.sql_expr(_TOKEN.sub(spell, self._condition))
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"where is not a condition in SQL: {_first_line(error)}") from None

    def _verdicts(self, values: pl.DataFrame, expression: pl.Expr) -> list[bool]:
        try:
            verdicts = values.select(expression)
        except pl.exceptions.PolarsError as error:
            # A parameter that is 32 in one run and "auto" in another is text, which cannot be compared with a number.
            as_numbers = {name: numbers(values, name) for name in expression.meta.root_names()}
            mixed = {name: own for name, own in as_numbers.items() if values[name].dtype == pl.String and own.count()}
            if not mixed:
                raise ValueError(f"where cannot be applied to these parameters: {_first_line(error)}") from None
            return self._verdicts(frame_of(values.to_dict() | mixed), expression)
        if verdicts.dtypes not in ([pl.Boolean()], [pl.Null()]) or verdicts.height not in (1, values.height):
            raise ValueError('where must be true or false for each run; compare the value, as in "lr < 0.01"')
        return [bool(verdict) for verdict in verdicts.to_series().to_list()] * (values.height // verdicts.height)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
