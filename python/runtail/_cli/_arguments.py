"""The arguments that several commands take."""

from __future__ import annotations

import argparse
import math
import os
import sys
from collections.abc import Callable
from typing import Literal, TypeAlias, cast

from runtail._options import FORMATS, Options
from runtail._roots import one_root

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_command(commands: Commands, name: str, summary: str) -> argparse.ArgumentParser:
    return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")


def add_root(parser: argparse.ArgumentParser, summary: str = "", *, default: str | None = None) -> None:
    """`join_roots` makes one `root` of these."""
    parser.add_argument(
        "roots",
        metavar="ROOT",
        nargs="+" if default is None else "*",
        default=[default],
        help=f"folders or URLs with runs anywhere below them, or trackers' files{summary}",
    )
    group = parser.add_argument_group("runs")
    group.add_argument("--where", metavar="CONDITION", help='only runs whose parameters meet this, as in "lr < 0.01"')
    group.add_argument(
        "--names", metavar="TEMPLATE", help='parameters in the names of runs: "{env}__{seed}__*", or "key=value"'
    )


def join_roots(arguments: argparse.Namespace) -> None:
    """Sets `root` to the common parent of the roots, if the command has any, with the options that lead to them."""
    roots = getattr(arguments, "roots", None)
    if roots is None:
        return
    # Where the metric is optional, argparse has taken it for one more root.
    if getattr(arguments, "metric", "") is None and roots[1:] and not _is_root(roots[-1]):
        arguments.metric = roots.pop()
    arguments.root, arguments.root_options = one_root(roots, {})


def _is_root(text: str) -> bool:
    """A store's file has a suffix or a folder in its path, unlike a stray file that is called `loss`."""
    return "://" in text or os.path.isdir(text) or (os.path.isfile(text) and not text.isidentifier())


def add_reading(parser: argparse.ArgumentParser, columns: str | None = "the columns to show") -> None:
    group = parser.add_argument_group("reading")
    if columns is None:
        parser.set_defaults(columns=None)
    else:
        summary = f"{columns}: names or patterns with *, separated by commas"
        group.add_argument("-c", "--columns", metavar="NAMES", type=names, action="extend", help=summary)
    group.add_argument("--having", metavar="NAME", help="only rows with a value in this column")
    group.add_argument("--log", metavar="PATTERN", help="the log to read in a run's folder, such as progress.csv")
    group.add_argument(
        "--format",
        metavar="FORMAT",
        choices=FORMATS,
        help="%(choices)s (default: from the file's name or first line)",
    )
    group.add_argument("--pattern", metavar="REGEX", help="for console output: its named groups are the columns")
    group.add_argument(
        "--order",
        choices=["current", "written", "step"],
        help="every point less those that a resume replaced (default), every attempt, or a row for each event step",
    )
    group.add_argument(
        "--merge-subfolders",
        action=argparse.BooleanOptionalAction,
        help="whether train/, val/ and the like are parts of their run (default: they are)",
    )
    group.add_argument(
        "--has-header",
        action=argparse.BooleanOptionalAction,
        help="whether a table's first line names its columns (default: it does)",
    )
    group.add_argument("--new-columns", metavar="NAMES", type=names, help="names for a table's first columns")
    group.add_argument(
        "--unwrap-numbers",
        action=argparse.BooleanOptionalAction,
        help="read text such as 76.4%% as its number in every column, or in none",
    )
    group.add_argument("--on-bad-lines", choices=["warn", "error", "skip"], help="(default: warn)")


def reading_options(arguments: argparse.Namespace) -> Options:
    given = {name: getattr(arguments, name, None) for name in Options.__annotations__}
    given |= getattr(arguments, "root_options", {})
    return cast("Options", {name: value for name, value in given.items() if value is not None})


def add_mode(parser: argparse.ArgumentParser, *, required: bool) -> None:
    group = parser.add_mutually_exclusive_group(required=required)
    group.add_argument("--max", dest="mode", action="store_const", const="max", help="higher is better")
    group.add_argument("--min", dest="mode", action="store_const", const="min", help="lower is better")


def add_scope(parser: argparse.ArgumentParser, default: Literal["last"] | None) -> None:
    """Without a `default`, the command guesses."""
    parser.add_argument(
        "--scope",
        type=scope,
        default=default,
        help="a run's score: its last value, best, mean, or a number K for the mean of the last K "
        f"(default: {default or 'last, or 100 for a value per episode'})",
    )


def add_curves(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("curves")
    group.add_argument("-x", metavar="NAME", help="the column along the curves (default: the log's steps)")
    group.add_argument("--by", metavar="NAMES", type=names, help="a band for each group of runs with these parameters")
    group.add_argument("--smooth", type=smoothing, help="a number of values to average, or a weight below 1")
    return group


def add_stalled_after(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stalled-after",
        metavar="SECONDS",
        type=seconds,
        default=600.0,
        help="how long a running run may stay silent (default: 600)",
    )


def add_interval(parser: argparse.ArgumentParser, default: float) -> None:
    parser.add_argument(
        "--interval",
        metavar="SECONDS",
        type=seconds,
        default=default,
        help="the time between looks at the logs (default: %(default)g)",
    )


def local_file(*endings: str) -> Callable[[str], str]:
    """The type of an output's name."""

    def file(name: str) -> str:
        if "://" in name:
            raise argparse.ArgumentTypeError(f"{name} must be a local file; only `runtail export` writes to a URL")
        if os.path.splitext(name)[1].lower() not in endings:
            raise argparse.ArgumentTypeError(f"{name} must end in one of {', '.join(endings)}")
        return name

    return file


# argparse names these functions in its messages: "invalid count value".


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def count(text: str) -> int:
    if not 0 <= int(text) <= sys.maxsize:
        raise ValueError(text)
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def smoothing(text: str) -> int | float:
    return int(text) if text.isdigit() and int(text) else float(text)


def scope(text: str) -> Literal["last", "best", "mean"] | int:
    return cast('Literal["last", "best", "mean"]', text) if text in ("last", "best", "mean") else int(text)
