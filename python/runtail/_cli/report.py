"""`runtail report`."""

import argparse

from runtail._cli._arguments import Commands, add_command, local_file, reading_options
from runtail._cli._terminal import note
from runtail._cli._wishes import add_wishes, wishes_of
from runtail._extras import needs_extra
from runtail._files import staged


def register(commands: Commands) -> None:
    parser = add_command(commands, "report", "write the board of a sweep as one HTML page, which works offline")
    # No log has such a name, so none can be overwritten.
    page = local_file(".html", ".htm")
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=page, default="report.html", help="(default: %(default)s)"
    )
    add_wishes(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from runtail._board.board import Board
    from runtail._board.snapshot import snapshot

    wishes = wishes_of(arguments)
    with needs_extra("plot"):
        page, summary, warnings = snapshot(Board(arguments.root, wishes, reading_options(arguments)), wishes)
    with staged(arguments.output) as file:
        file.write(page.encode())
    for warning in warnings:
        note(f"warning: {warning}")
    note(f"wrote {arguments.output}: {summary}")
