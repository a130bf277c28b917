"""Where a command's rows go: a table, CSV or JSON lines on standard output, or a file."""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl

from runtail import _core
from runtail._analysis.columns import column, frame_of, texts
from runtail._analysis.text import printable
from runtail._cli._arguments import reading_options, require_local
from runtail._cli._table import Table
from runtail._options import Options

_SUFFIXES = (".parquet", ".csv", ".jsonl")
# The names that make a file a run's log, as far as an output can have them.
_LOG_NAMES = ("*monitor.csv", "progress.csv", "metrics.csv", "results.csv", "metrics.jsonl")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def add_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output (default: a table)")
    where = group.add_mutually_exclusive_group()
    where.add_argument(
        "-o", "--output", metavar="FILE", type=_output_file, help="write a .parquet, .csv or .jsonl file"
    )
    where.add_argument("--to", choices=["csv", "jsonl"], help="write this format to standard output")
    group.add_argument(
        "--escape-formulas",
        action="store_true",
        help="in CSV, put ' before text that a spreadsheet would run as a formula",
    )


def wants_table(arguments: argparse.Namespace) -> bool:
    return arguments.output is None and arguments.to is None


def emit(frame: pl.DataFrame, arguments: argparse.Namespace, source: str) -> None:
    """Sends a frame that was read from `source` where the arguments of `add_output` say."""
    if arguments.output is None:
        Printer(arguments).print(frame)
        return
    protect_logs(arguments.output, source, reading_options(arguments))
    suffix = os.path.splitext(arguments.output)[1].lower()
    with open(arguments.output, "wb") as file:
        if suffix == ".parquet":
            frame.write_parquet(file)
        else:
            pieces = _csv(frame, arguments.escape_formulas) if suffix == ".csv" else _json_lines(frame)
            file.writelines(piece.encode() for piece in pieces)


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
    logs = _core.Sweep(source, {**options, "on_bad_lines": "skip"}).logs() if os.path.isdir(source) else [source]
    return any(os.path.exists(log) and os.path.samefile(log, file) for log in logs)


class Printer:
    """Prints one frame after another. A table and CSV keep the columns seen so far, and head each change."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._to: str | None = arguments.to
        self._escape_formulas: bool = arguments.escape_formulas
        self._table = Table(terminal_width())
        self._types: dict[str, pl.DataType] = {}

    def print(self, frame: pl.DataFrame) -> None:
        if self._to == "jsonl":
            _print_data(_json_lines(frame))
            return
        has_new_columns = not self._types.keys() >= set(frame.columns)
        self._types |= frame.schema
        absent = {
            name: pl.Series(dtype=dtype).extend_constant(None, frame.height) for name, dtype in self._types.items()
        }
        frame = frame_of(absent | frame.to_dict())
        if self._to == "csv":
            _print_data(_csv(frame, self._escape_formulas, header=has_new_columns))
        else:
            print_lines(self._table.lines(frame))


def terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def print_lines(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding
    sys.stdout.writelines(line.encode(encoding, "replace").decode(encoding) + "\n" for line in lines)
    sys.stdout.flush()


def note(message: str) -> None:
    print(f"runtail: {printable(message)}", file=sys.stderr)


def _print_data(pieces: Iterable[str]) -> None:
    """Exact UTF-8 for a program, and printable text for a terminal."""
    if sys.stdout.isatty():
        print_lines(printable(line) for piece in pieces for line in piece.split("\n")[:-1])
    else:
        sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
        sys.stdout.buffer.flush()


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


def _output_file(name: str) -> str:
    require_local(name)
    if os.path.splitext(name)[1].lower() not in _SUFFIXES:
        raise argparse.ArgumentTypeError(f"{name} must end in one of {', '.join(_SUFFIXES)}")
    return name
