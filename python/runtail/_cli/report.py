"""`runtail report`."""

import argparse

from runtail._cli._arguments import (
    Commands,
    add_command,
    add_mode,
    add_reading,
    add_root,
    add_scope,
    add_stalled_after,
    names,
    reading_options,
    require_local,
)
from runtail._cli._output import note
from runtail._extras import needs_extra


def register(commands: Commands) -> None:
    parser = add_command(commands, "report", "write one HTML page about a sweep, which works offline")
    add_root(parser)
    parser.add_argument("metric", metavar="METRIC", nargs="?", help="the column to rank by (default: a guess)")
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=_page, default="report.html", help="(default: %(default)s)"
    )
    add_mode(parser, required=False)
    add_scope(parser)
    group = parser.add_argument_group("curves")
    group.add_argument("-x", metavar="NAME", help="the column along the curves (default: the log's steps)")
    group.add_argument("--by", metavar="NAMES", type=names, help="a band for each group of runs with these parameters")
    group.add_argument("--smooth", type=smoothing, help="a number of values to average, or a weight below 1")
    add_stalled_after(parser)
    add_reading(parser, columns="more metrics to draw")
    parser.set_defaults(run=_run, scope=None)


def smoothing(text: str) -> int | float:
    return int(text) if text.isdigit() and int(text) else float(text)


def _page(name: str) -> str:
    require_local(name)
    # No log has such a name, so none can be overwritten.
    if not name.lower().endswith((".html", ".htm")):
        raise argparse.ArgumentTypeError(f"{name} must end in .html")
    return name


def _run(arguments: argparse.Namespace) -> None:
    with needs_extra("plot"):
        from runtail._report.content import Wishes, gather
        from runtail._report.page import render

    wishes = Wishes(**{name: getattr(arguments, name) for name in Wishes._fields})
    content = gather(arguments.root, wishes, reading_options(arguments))
    page = render(content)
    with open(arguments.output, "w", encoding="utf-8") as file:
        file.write(page)
    for warning in content.warnings:
        note(f"warning: {warning}")
    note(f"wrote {arguments.output}: {content.summary}")
