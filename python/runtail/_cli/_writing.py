"""Rows as CSV, JSON lines, Parquet, Markdown or LaTeX."""

import argparse
import json
import os
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl

from runtail import _core
from runtail._analysis.columns import column, frame_of, texts
from runtail._cli._arguments import reading_options
from runtail._cli._markup import latex, markdown
from runtail._cli._output import View
from runtail._cli._terminal import print_data
from runtail._files import staged
from runtail._options import Options

# The names that make a file a run's log, as far as an output can have them.
_LOG_NAMES = ("*monitor.csv", "progress.csv", "metrics.csv", "results.csv", "metrics.jsonl")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write(
    rows: pl.DataFrame, views: Sequence[View], to: str, arguments: argparse.Namespace, sources: Sequence[str]
) -> None:
    """Writes the format `to` on standard output, or to a file unless that is a log of one of the `sources`."""
    if to in ("markdown", "latex"):
        pieces: Iterator[str] = (f"{line}\n" for line in _marked_up(views, to))
    else:
        pieces = _csv(rows, arguments.escape_formulas) if to == "csv" else _json_lines(rows)
    if arguments.output is None:
        print_data(pieces)
        return
    for source in sources:
        protect_logs(arguments.output, source, reading_options(arguments))
    with staged(arguments.output) as file:
        if to == "parquet":
            rows.write_parquet(file)
        else:
            file.writelines(piece.encode() for piece in pieces)


def _marked_up(views: Sequence[View], markup: str) -> Iterator[str]:
    for place, (frame, figures, heading) in enumerate(views):
        yield from [""] * bool(place)
        if markup == "latex":
            yield from [f"% {heading}"] * bool(heading)
            yield from latex(frame, figures)
        else:
            yield from [f"{heading}:", ""] * bool(heading)
            yield from markdown(frame, figures)


def protect_logs(output: str, source: str, options: Options) -> None:
    """Refuses an output that is a log of `source` under any name, or would be taken for one by the next read."""

    def is_in_place_of_one(full: Callable[[str], str]) -> bool:
        target = Path(full(output))
        is_usual = any(fnmatchcase(target.name.lower(), name) for name in _LOG_NAMES)
        return (is_usual or fnmatchcase(target.name, options.get("log") or "")) and target.is_relative_to(full(source))

    is_misplaced = is_in_place_of_one(os.path.abspath) or is_in_place_of_one(os.path.realpath)
    if is_misplaced or (os.path.exists(output) and _is_log(output, source, options)):
        raise ValueError(f"{output} is where a log of {source} belongs; choose another name or folder")


def _is_log(file: str, source: str, options: Options) -> bool:
    every_run = {**options, "on_bad_lines": "skip", "where": None}
    logs = _core.Sweep(source, every_run).logs() if os.path.isdir(source) else [source]
    return any(os.path.exists(log) and os.path.samefile(log, file) for log in logs)


class Printer:
    """Prints one frame after another. All but JSON lines keep the columns seen so far, and head each change."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        if arguments.to == "latex":
            raise ValueError("a LaTeX table needs an end, and --follow has none")
        self._to: str = arguments.to
        self._escape_formulas: bool = arguments.escape_formulas
        self._types: dict[str, pl.DataType] = {}

    def print(self, frame: pl.DataFrame) -> None:
        if self._to == "jsonl":
            print_data(_json_lines(frame))
            return
        is_first = not self._types
        has_new_columns = not self._types.keys() >= set(frame.columns)
        self._types |= frame.schema
        absent = {
            name: pl.Series(dtype=dtype).extend_constant(None, frame.height) for name, dtype in self._types.items()
        }
        frame = frame_of(absent | frame.to_dict())
        if self._to == "csv":
            print_data(_csv(frame, self._escape_formulas, header=has_new_columns))
        else:
            gap = [""] * (has_new_columns and not is_first)
            print_data(f"{line}\n" for line in [*gap, *markdown(frame, header=has_new_columns)])


def _json_lines(frame: pl.DataFrame) -> Iterator[str]:
    # Polars would write NaN and the infinities as null.
    return (json.dumps(row) + "\n" for row in frame.iter_rows(named=True))


def _csv(frame: pl.DataFrame, escape_formulas: bool, *, header: bool = True) -> Iterator[str]:
    if not frame.width:
        return
    # The names go out as a row of text, so that they are escaped like one.
    parts = [frame_of({name: pl.Series([name]) for name in frame.columns})] if header else []
    for part in [*parts, *frame.iter_slices(50_000)]:
        cells = {str(index): _cells(column(part, name), escape_formulas) for index, name in enumerate(part.columns)}
        yield frame_of(cells).write_csv(include_header=False)


def _cells(values: pl.Series, escape_formulas: bool) -> pl.Series:
    if values.dtype.is_nested():
        return texts(values)
    if values.dtype == pl.Boolean:
        # Python's spelling, which runtail and pandas read back as Boolean.
        return values.cast(pl.String).str.to_titlecase()
    if values.dtype == pl.String and escape_formulas:
        is_number = values.cast(pl.Float64, strict=False).is_finite().fill_null(False)
        is_formula = values.str.strip_chars_start(" ").str.head(1).is_in(_FORMULA_STARTS) & ~is_number
        return ("'" + values).zip_with(is_formula.fill_null(False), values)
    return values
