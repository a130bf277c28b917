"""Columns whose names come from logs.

Polars takes `*` and `^…$` for patterns, in expressions and in most methods of a series too. So a column is fetched by
its exact name and renamed before any work, and gets its name back last.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

import polars as pl

from runtail import _core
from runtail._analysis.text import brief_text, exact_text

# A frame does not say which `key_sep` it was read with.
_CONFIG_PREFIX = re.compile(r"config(?:__|::|[./:|])")
# How Python's default `repr` ends, and that of NumPy's generators.
_ADDRESS = r" at 0x[0-9a-fA-F]{6,}"
_SEED = re.compile(r"(^|[^a-z])seed$", re.IGNORECASE)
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
    # `frame.columns` builds a list each time, which would make a loop over a wide frame quadratic.
    values: pl.Series | None = frame.get_column(name, default=None)
    if values is None:
        raise ValueError(f"the frame has no column {name!r}{suggestion(name, frame.columns)}")
    return values.alias("value")


def column_or_nulls(frame: pl.DataFrame, name: str) -> pl.Series:
    values = frame.get_column(name, default=None)
    return pl.Series("value").extend_constant(None, frame.height) if values is None else values.alias("value")


def frame_of(columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([series.alias(name) for name, series in columns.items()])


def numbers(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column as floats, null where it holds something else. Text counts where it is a number, wrapped or not."""
    values = column(frame, name)
    if values.dtype.is_nested():
        return pl.Series("value", dtype=pl.Float64).extend_constant(None, len(values))
    if values.dtype == pl.String:
        values = values.replace(_BOOLEANS)
        if not is_parameter(name):
            distinct = values.drop_nulls().unique()
            meant = pl.Series(_core.numbers(distinct.to_list()), dtype=pl.Float64)
            return values.replace_strict(distinct, meant, default=None, return_dtype=pl.Float64)
    return values.cast(pl.Float64, strict=False)


def has_numbers(frame: pl.DataFrame, name: str) -> bool:
    values = column(frame, name)
    return (values if values.dtype.is_numeric() else numbers(frame, name)).null_count() < frame.height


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


def is_seed(name: str) -> bool:
    return _SEED.search(name) is not None


def bare_name(name: str) -> str:
    """A parameter's name without its `config/`. Any other name stays as it is."""
    return name[match.end() :] if (match := _CONFIG_PREFIX.match(name)) else name


def full_names(frame: pl.DataFrame, names: str | Iterable[str] | None) -> list[str]:
    """The columns that a user means: `lr` is `config/lr`, unless a column is called `lr`."""
    wanted = as_list(names)
    if not wanted:
        return []
    known = {bare_name(name): name for name in frame.columns} | {name: name for name in frame.columns}
    for name in wanted:
        if name not in known:
            column(frame, name)  # Raises, with the nearest names.
    return [known[name] for name in wanted]


def selected(frame: pl.DataFrame, patterns: str | Iterable[str]) -> list[str]:
    """The columns that `patterns` select, where one without a `*` must name a column as `full_names` takes it."""
    return matching(frame.columns, [text if "*" in text else full_names(frame, text)[0] for text in as_list(patterns)])


def without_addresses(values: pl.Series) -> pl.Series:
    """Turns `<function relu at 0x7f3a1c2b4d30>` into `<function relu>`, since each process has other addresses."""
    if values.dtype == pl.String:
        return values.str.replace_all(_ADDRESS, "")
    if values.dtype == pl.List(pl.String):
        return values.list.eval(pl.element().str.replace_all(_ADDRESS, ""))
    return values


def setting(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column in the form in which runs are compared: lists as text, and objects without their addresses."""
    values = column(frame, name)
    return without_addresses(texts(values) if values.dtype.is_nested() else values)


def varies(frame: pl.DataFrame, name: str) -> bool:
    """Whether a column has two different values. Null is none."""
    return setting(frame, name).drop_nulls().n_unique() > 1


def varying(runs: pl.DataFrame, names: Sequence[str]) -> list[str]:
    """Those of `names` in which `runs` differ. To be absent from a run is not to vary.

    A frame has null both for a parameter that is absent and for one that was set to `None`. So where a column has one
    value and nulls, these count as a setting if nothing else tells some runs apart, or if several runs have them and
    several do not, and no other column has the same nulls, as those of a missing file would.
    """
    found = {name for name in names if varies(runs, name)}
    gaps = {name: column(runs, name).is_null() for name in names if name not in found}
    gaps = {name: nulls for name, nulls in gaps.items() if nulls.any() and not nulls.all()}
    if gaps:
        # A run that died before it saved any parameter differs from the others in none.
        is_known = frame_of({name: column(runs, name).is_not_null() for name in names}).max_horizontal()
        has_seeds = any(map(is_seed, found))
        groups = group_ids(runs, [name for name in found if not (has_seeds and is_label(runs, name))]).filter(is_known)
        alike: dict[bytes, list[str]] = {}
        for name, nulls in gaps.items():
            alike.setdefault(nulls.to_numpy().tobytes(), []).append(name)
        for first, *others in alike.values():
            nulls = gaps[first].filter(is_known)
            tells_apart = frame_of({"group": groups, "null": nulls}).n_unique() > groups.n_unique()
            if tells_apart or (not others and 1 < nulls.sum() < len(nulls) - 1):
                found.update([first, *others])
    return [name for name in names if name in found]


def varying_parameters(frame: pl.DataFrame) -> list[str]:
    return varying(frame, [*filter(is_parameter, frame.columns)])


def is_label(frame: pl.DataFrame, name: str) -> bool:
    """Whether a column is text that differs in every row, as paths, ids and timestamps do."""
    if frame.height < 2 or column(frame, name).dtype != pl.String:
        return False
    return setting(frame, name).drop_nulls().n_unique() == frame.height


def group_ids(frame: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    """For each row, the first row that agrees with it in all of `names`. Null agrees with null."""
    if not names:
        return pl.zeros(frame.height, pl.get_index_type(), eager=True)
    values = frame_of({str(place): setting(frame, name) for place, name in enumerate(names)})
    return values.with_row_index().select(pl.col("index").min().over(values.columns)).to_series()


def described(frame: pl.DataFrame, names: Sequence[str], row: int) -> str:
    """A row's values, as in `algo=ppo, lr=0.001`."""
    pairs = zip(short_names(names), _values(frame, names, row), strict=True)
    return ", ".join(f"{name}={_shown(value)}" for name, value in pairs)


def caption(frame: pl.DataFrame, names: Sequence[str], row: int) -> str:
    """Like `described`, but a word speaks for itself, as in `ppo, lr=0.001`."""
    pairs = zip(short_names(names), _values(frame, names, row), strict=True)
    return ", ".join(
        _shown(value) if isinstance(value, str) and value[:1].isalpha() else f"{name}={_shown(value)}"
        for name, value in pairs
    )


def _values(frame: pl.DataFrame, names: Sequence[str], row: int) -> list[object]:
    return [without_addresses(column(frame, name).slice(row, 1)).to_list()[0] for name in names]


def _shown(value: object) -> str:
    return "missing" if value is None else brief_text(value)


def short_names(names: Sequence[str]) -> list[str]:
    """Parameters lose their `config/`, unless another column has the name that is left."""
    taken = {"", *names}
    return [name if bare_name(name) in taken else bare_name(name) for name in names]


def suggestion(name: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    from difflib import SequenceMatcher

    def likeness(other: str) -> float:
        whole, bare = (SequenceMatcher(None, name.lower(), each.lower()).ratio() for each in (other, bare_name(other)))
        return max(whole, 0.9 * bare) + (name.lower() in other.lower()) / 2

    near = sorted(names, key=likeness, reverse=True)[:3]
    return f"; the nearest names are {', '.join(map(repr, near))}" if near else ""
