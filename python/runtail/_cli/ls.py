"""`runtail ls`."""

import argparse
import posixpath

import polars as pl

import runtail as rt
from runtail._analysis.text import printable
from runtail._cli._arguments import Commands, add_command, add_reading, reading_options
from runtail._cli._output import View, add_output, emit, wants_table
from runtail._cli._terminal import print_lines


def register(commands: Commands) -> None:
    parser = add_command(commands, "ls", "show what is taken for a run, and why other files are not")
    parser.add_argument("root", metavar="ROOT", nargs="?", default=".", help="a folder or URL (default: this folder)")
    add_reading(parser, columns=None)
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    listing = rt.list_runs(arguments.root, **reading_options(arguments))
    runs = [
        (run, format, _in_short(files, run), _in_short(parameters, run))
        for run, format, files, parameters, _ in listing.iter_rows()
        if files or parameters
    ]
    shown = pl.DataFrame(runs, schema=dict.fromkeys(listing.columns[:4], pl.String), orient="row")
    emit(listing, arguments, arguments.root, views=[View(shown)])
    # A table would cut the reasons short.
    reasons = [f"  {printable(reason)}" for own in listing["passed_over"].to_list() for reason in own]
    if reasons and wants_table(arguments):
        print_lines(["", "Passed over:", *reasons])


def _in_short(paths: list[str], run: str) -> str:
    """The first path as seen from the run, and the number of the others."""
    if not paths:
        return ""
    first = posixpath.basename(run) if paths[0] == run else paths[0].removeprefix(f"{run}/")
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1} more"
