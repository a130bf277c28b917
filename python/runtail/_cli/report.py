"""`runtail report`."""

import argparse

from runtail._cli._arguments import (
    Commands,
    add_command,
    add_curves,
    add_mode,
    add_reading,
    add_root,
    add_scope,
    add_stalled_after,
    local_file,
    names,
    reading_options,
)
from runtail._cli._terminal import note
from runtail._extras import needs_extra
from runtail._files import staged


def register(commands: Commands) -> None:
    parser = add_command(commands, "report", "write one HTML page about a sweep, which works offline")
    add_root(parser)
    parser.add_argument("metric", metavar="METRIC", nargs="?", help="the column to rank by (default: a guess)")
    # No log has such a name, so none can be overwritten.
    page = local_file(".html", ".htm")
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=page, default="report.html", help="(default: %(default)s)"
    )
    add_mode(parser, required=False)
    add_scope(parser, default=None)
    parser.add_argument(
        "--over", metavar="NAMES", type=names, help="the parameters to average settings over (default: the seed)"
    )
    parser.add_argument(
        "--task", metavar="NAMES", type=names, help="the parameters to judge importance within (default: a guess)"
    )
    add_curves(parser)
    add_stalled_after(parser)
    add_reading(parser, columns="more metrics to draw")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    with needs_extra("plot"):
        from runtail._report.content import Wishes, gather
        from runtail._report.page import render

    wishes = Wishes(**{name: getattr(arguments, name) for name in Wishes._fields})
    content = gather(arguments.root, wishes, reading_options(arguments))
    page = render(content)
    with staged(arguments.output) as file:
        file.write(page.encode())
    for warning in content.warnings:
        note(f"warning: {warning}")
    note(f"wrote {arguments.output}: {content.summary}")
