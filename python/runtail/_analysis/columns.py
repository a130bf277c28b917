"""Columns whose names come from logs.

Polars takes `*` and `^…$` for patterns, in expressions and in most methods of a series too. So a column is fetched by
its exact name and renamed before any work, and gets its name back last.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

import polars as pl

from runtail._analysis.text import exact_text

# A frame does not say which `key_sep` it was read with.
_CONFIG_PREFIX = re.compile(r"config(?:__|::|[./:|])")
_BOOLEANS = {"true": "1", "True": "1", "TRUE": "1", "false": "0", "False": "0", "FALSE": "0"}


def require_frame(frame: object) -> None:
    if not isinstance(frame, pl.DataFrame):
        hint = "collect it first" if isinstance(frame, pl.LazyFrame) else "pl.DataFrame(...) converts most tables"
        raise TypeError(f"this takes a Polars DataFrame, not {type(frame).__module__}.{type(frame).__name__}: {hint}")


def is_count(value: object) -> bool:
    """Whether it is a positive integer, Python's or NumPy's."""
    return not isinstance(value, bool) and isinstance(value, Integral) and int(value) > 0


def column(frame: pl.DataFrame, name: str) -> pl.Series:
    if not isinstance(name, str):
        raise TypeError(f"a column is named by one string, not by {name!r}")
    if name not in frame.columns:
        raise ValueError(f"the frame has no column {name!r}{suggestion(name, frame.columns)}")
    return frame.get_column(name).alias("value")


def frame_of(columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([series.alias(name) for name, series in columns.items()])


def numbers(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column as floats, null where it holds something else. A log that mixes text with numbers gives text."""
    values = column(frame, name)
    if values.dtype.is_nested():
        return pl.Series("value", dtype=pl.Float64).extend_constant(None, len(values))
    if values.dtype == pl.String:
        values = values.replace(_BOOLEANS)
    return values.cast(pl.Float64, strict=False)


def required_numbers(frame: pl.DataFrame, name: str) -> pl.Series:
    """Like `numbers`, but a column with values and no number among them is an error."""
    values, found = column(frame, name).drop_nulls(), numbers(frame, name)
    if len(values) and not found.count():
        raise ValueError(f"{name!r} holds no numbers; its first value is {values.head(1).to_list()[0]!r:.60}")
    return found


def texts(values: pl.Series) -> pl.Series:
    return pl.Series("value", [None if value is None else exact_text(value) for value in values.to_list()], pl.String)


def as_list(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(() if names is None else names)


def matching(names: Sequence[str], patterns: str | Iterable[str]) -> list[str]:
    """The names that `columns=patterns` selects, in its order."""
    regexes = [re.compile(".*".join(map(re.escape, text.split("*"))), re.DOTALL) for text in as_list(patterns)]
    return list(dict.fromkeys(name for regex in regexes for name in names if regex.fullmatch(name)))


def is_parameter(name: str) -> bool:
    return _CONFIG_PREFIX.match(name) is not None


def varies(frame: pl.DataFrame, name: str) -> bool:
    values = column(frame, name)
    return (texts(values) if values.dtype.is_nested() else values).n_unique() > 1


def short_names(names: Sequence[str]) -> list[str]:
    """Parameters lose their `config/`, unless another column has the name that is left."""
    bare = [name[match.end() :] if (match := _CONFIG_PREFIX.match(name)) else name for name in names]
    return [short if short and short not in names else name for name, short in zip(names, bare, strict=True)]


def suggestion(name: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    from difflib import SequenceMatcher

    def likeness(other: str) -> float:
        return SequenceMatcher(None, name.lower(), other.lower()).ratio() + (name.lower() in other.lower()) / 2

    near = sorted(names, key=likeness, reverse=True)[:3]
    return f"; the nearest names are {', '.join(map(repr, near))}" if near else ""
