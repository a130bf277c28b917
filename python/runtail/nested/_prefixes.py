"""A frame's columns, grouped by prefix."""

from collections.abc import Sequence
from typing import TypeVar

import polars as pl

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


def group_columns(names: Sequence[str], prefixes: Sequence[str]) -> dict[str, list[str]]:
    """Put each name under the longest prefix that it starts with."""
    groups: dict[str, list[str]] = {prefix: [] for prefix in prefixes}
    for name in names:
        groups[max(filter(name.startswith, prefixes), key=len)].append(name)
    return groups


def select_part(frame: Frame, kept: Sequence[str], names: Sequence[str], prefix: str) -> Frame:
    """The kept columns as they are, then `names` without their prefix."""
    renames = {name: name for name in kept} | {name: name.removeprefix(prefix) for name in names}
    for name in names:
        if renames[name] in kept:
            raise ValueError(f"without its prefix, {name!r} has the name of the kept column {renames[name]!r}")
    # By position, since Polars reads some names as patterns.
    position = {name: index for index, name in enumerate(frame.collect_schema())}
    return frame.select(pl.nth(position[old]).alias(new) for old, new in renames.items())


def shared_columns(parts: Sequence[pl.DataFrame]) -> list[str]:
    """The leading columns that all parts agree on. One part, or a column without values, is no evidence."""
    shared = []
    for first, *others in zip(*(part.get_columns() for part in parts), strict=False):
        if not (others and first.count() and all(first.equals(other, check_names=True) for other in others)):
            break
        shared.append(first.name)
    return shared


def join_parts(parts: Sequence[pl.DataFrame], prefixes: Sequence[str], kept: Sequence[str]) -> pl.DataFrame:
    """The kept columns once, then each part's others under its prefix."""
    heights = [part.height for part in parts if part.width]
    if len(set(heights)) > 1:
        raise ValueError(f"the parts differ in their number of rows: {heights}")

    columns: dict[str, pl.Series] = {}
    for name in kept:
        if not all(name in part.columns for part in parts):
            raise KeyError(f"the kept column {name!r} is not in every part")
        columns[name] = parts[0].get_column(name)
        if not all(columns[name].equals(part.get_column(name)) for part in parts[1:]):
            raise ValueError(f"the parts differ in the kept column {name!r}")
    for prefix, part in zip(prefixes, parts, strict=True):
        for column in part.get_columns():
            if column.name in kept:
                continue
            if (name := prefix + column.name) in columns:
                raise ValueError(f"two parts give the column {name!r}")
            columns[name] = column
    return pl.DataFrame(columns)
