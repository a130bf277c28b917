"""The options that every reader takes, each with the text that `help` and the API reference show for it."""

import os
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, TypedDict, TypeVar, Union, cast, get_args

from runtail import _core
from runtail._lazy import LazyModule

if TYPE_CHECKING:
    import polars as pl
else:
    pl = LazyModule("polars")

StrPath: TypeAlias = str | os.PathLike[str]
# Polars' types are in quotes throughout this module, so that it can be imported without Polars.
DataType: TypeAlias = Union["pl.DataType", "type[pl.DataType]"]
FORMATS = tuple(_core.format_names())
if TYPE_CHECKING:  # A type checker cannot ask the core's registry.
    Format: TypeAlias = str
else:
    Format = Literal[FORMATS]

#: What a sweep takes from each run: so many last rows, all rows, or each column's latest value.
Last: TypeAlias = int | Literal["values"] | None

_Function = TypeVar("_Function", bound=Callable[..., object])

_FORMAT_NAMES = ", ".join(f'`"{name}"`' for name in FORMATS)
# The `**options` entry of an Args section, with its continuation lines.
_OPTIONS_ENTRY = re.compile(r"^    \*\*options:.*(\n {8}.*)*", re.MULTILINE)


class Options(TypedDict, total=False):
    """The keyword options of every reader. Each entry is `Annotated[type, text]`."""

    columns: Annotated[
        str | Sequence[str] | None,
        """The columns to return, in that order: a name or a list of names, in which `*` matches any text. By default,
        all. A name that no row has is a null column, with a warning.""",
    ]
    having: Annotated[
        str | None,
        "Keeps only the rows where this column is not null. A tail reads back until it has enough of them.",
    ]
    log: Annotated[
        str | None,
        "The file to read in a run's folder, in which `*` matches any text. By default, runtail chooses.",
    ]
    merge_subfolders: Annotated[
        bool,
        """Whether a run takes in the subfolders that are parts of it, such as `train` and `validation`, as it does by
        default. If not, a sweep lists them apart.""",
    ]
    format: Annotated[
        Format | None,
        f"One of {_FORMAT_NAMES}. By default, the file's name decides, or else its first bytes.",
    ]
    pattern: Annotated[
        str | None,
        """Reads console output by a regular expression: each line that matches is a row, and the named groups are its
        columns. It implies `format="text"`.""",
    ]
    order: Annotated[
        Literal["current", "written", "step"],
        """`"current"`, the default, gives every point as it was logged, less those that a resumed run logged again.
        `"written"` keeps every attempt. `"step"` gives event files one row for each step, and reads all of them.""",
    ]
    names: Annotated[
        str | None,
        """For sweeps: takes parameters from `run`, by a template such as `"{env}__{algo}__{seed}__*"`, or from every
        `"key=value"` in it. A parameter file wins.""",
    ]
    where: Annotated[
        "str | pl.Expr | None",
        """For sweeps: keeps the runs whose `run` and starting parameters meet a Polars expression, or SQL such as
        `"lr < 0.01"`. No other run's rows are read.""",
    ]
    unwrap_numbers: Annotated[
        bool | None,
        """Whether text such as `tensor(0.5)`, `[0.5]`, `76.4%` or `"0.5"` is read as its number in all columns but the
        parameters, or in none. By default a tensor always is, and the rest in a column named like a metric or a
        counter.""",
    ]
    key_sep: Annotated[
        str,
        """What joins nested keys, and `config` to a parameter's name. By default, `"/"`.""",
    ]
    delimiter: Annotated[
        Literal[",", ";", "\t", "|"] | None,
        "What separates a table's cells: a comma, a semicolon, a tab or a bar. By default, the header decides.",
    ]
    has_header: Annotated[
        bool,
        "Whether a table's first line names its columns, as it does by default. If not, they are `column_1` and so on.",
    ]
    new_columns: Annotated[
        Sequence[str] | None,
        "Names for a table's first columns, in place of their own.",
    ]
    schema_overrides: Annotated[
        Mapping[str, DataType] | None,
        """Pins columns to `pl.Boolean`, `pl.Int64`, `pl.Float64` or `pl.String`. A value that does not fit makes its
        line bad.""",
    ]
    on_bad_lines: Annotated[
        Literal["warn", "error", "skip"],
        """`"warn"`, the default, skips bad lines with one `LogWarning`. `"skip"` skips them silently, and `"error"`
        raises `LogError` at the first.""",
    ]
    memory_map: Annotated[
        bool | Literal["auto"],
        """`"auto"`, the default, maps only large files that have been idle for five minutes. A mapped file that changes
        during the read is read again without a map. Followers never map.""",
    ]
    n_threads: Annotated[
        int | None,
        "The most threads to use. By default, the cores that the process may use.",
    ]
    storage_options: Annotated[
        Mapping[str, Any] | None,
        "Settings for an object store, such as its endpoint and credentials.",
    ]


def lists_options(function: _Function) -> _Function:
    """Lists every option in a function's docstring, after the `**options` entry of its Args section.

    An option that the section already has an entry for, because it means something else there, keeps that entry. The
    function itself is returned, so a call costs nothing more.
    """
    if function.__doc__ is not None:  # Python drops docstrings under -OO.
        function.__doc__ = with_options(function.__doc__)
    return function


def with_options(docstring: str) -> str:
    """The docstring as `lists_options` leaves it."""
    summary, _, details = docstring.partition("\n")
    docstring = f"{summary}\n{textwrap.dedent(details)}".strip()
    anchor = _OPTIONS_ENTRY.search(docstring)
    if anchor is None:
        raise ValueError(f"this docstring has no `**options:` entry: {docstring}")
    before, after = docstring[: anchor.end()], docstring[anchor.end() :]
    arguments = before + after.partition("\n\n")[0]
    entries = [_entry(name) for name in Options.__annotations__ if f"\n    {name}:" not in arguments]
    return "\n".join([before, *entries]) + after


@cache
def _entry(name: str) -> str:
    _, text = get_args(Options.__annotations__[name])
    return textwrap.fill(" ".join([f"{name}:", *text.split()]), 112, initial_indent=" " * 4, subsequent_indent=" " * 8)


def with_private(options: Options, **private: object) -> Options:
    """Adds options that the core takes from runtail's own code only. Their names start with `_`."""
    return cast("Options", {**options, **private})


def anchored(path: StrPath) -> StrPath:
    """A path for later reads, which means the same after a change of the working directory."""
    return path if os.path.isabs(path) or "://" in os.fspath(path) else os.path.join(os.getcwd(), path)
