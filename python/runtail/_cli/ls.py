"""`runtail ls`."""

import argparse
import posixpath

from runtail import _core
from runtail._analysis.text import printable
from runtail._cli._arguments import Commands, add_command, add_reading, add_root, reading_options
from runtail._cli._output import View, add_output, emit, print_table, wants_table
from runtail._cli._terminal import print_lines


def register(commands: Commands) -> None:
    parser = add_command(commands, "ls", "show what is taken for a run, and why other files are not")
    add_root(parser, " (default: this folder)", default=".")
    add_reading(parser, columns=None)
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    listing = _core.list_runs(arguments.root, reading_options(arguments))
    runs = [
        (run, format, *(_in_short(paths, run) for paths in (files, parameters, other_logs, consoles)))
        for run, format, files, parameters, _, other_logs, consoles in listing
        if files or parameters
    ]
    columns = enumerate(["run", "format", "files", "parameters", "other logs", "console"])
    shown = {
        name: [run[place] for run in runs] for place, name in columns if place < 4 or any(run[place] for run in runs)
    }
    if not wants_table(arguments):
        import polars as pl

        from runtail._listing import listing_frame

        view = View(pl.DataFrame(shown, dict.fromkeys(shown, pl.String)))
        emit(listing_frame(listing), arguments, arguments.root, views=[view])
        return
    print_table(shown)
    # A table would cut the reasons short.
    if reasons := [f"  {printable(reason)}" for *_, passed_over, _, _ in listing for reason in passed_over]:
        print_lines(["", "Passed over:", *reasons])


def _in_short(paths: list[str], run: str) -> str:
    """The first path as seen from the run, and the number of the others."""
    if not paths:
        return ""
    first = posixpath.basename(run) if paths[0] == run else paths[0].removeprefix(f"{run}/")
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1} more"
