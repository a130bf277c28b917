"""The rows of a run on both sides of a step."""

import polars as pl

import runtail as rt
from runtail._analysis import guess
from runtail._analysis.columns import as_list, has_numbers, numbers
from runtail._analysis.text import brief_text
from runtail._errors import held_warnings
from runtail._options import Options

_RECENT_ROWS = 128


def rows_around(path: str, step: float, count: int, options: Options) -> pl.DataFrame:
    """About `count` rows, in the middle of which are all those of `step`. It is counted as `incidents` counts it."""
    with held_warnings():
        everything: Options = {**options, "columns": None}
        recent = rt.tail(path, _RECENT_ROWS, **everything)
    counter = next((name for name in guess.steps(recent.columns) if has_numbers(recent, name)), None)
    if counter and options.get("columns") is not None:
        options = {**options, "columns": [counter, *as_list(options["columns"])]}
    rows = rt.read(path, **options)
    # Without a counter, a row's number is its step.
    steps = numbers(rows, counter) if counter else pl.Series(range(rows.height))
    reached = (steps >= step).arg_true()
    if reached.is_empty():
        raise ValueError(f"{path} has not reached step {brief_text(step)}; its highest is {brief_text(steps.max())}")
    first = reached[0]
    own = (steps.slice(first) == step).fill_null(False).cum_min().sum()
    side = max(count - int(own) + 1, 0) // 2
    return rows[max(first - side, 0) : first + int(own) + side]
