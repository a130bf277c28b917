"""`runtail status`."""

import argparse
from collections import Counter

import polars as pl

import runtail as rt
from runtail._analysis.status import STATUSES
from runtail._analysis.text import counted, duration, run_labels
from runtail._cli._arguments import Commands, add_command, add_reading, add_root, add_stalled_after, reading_options
from runtail._cli._output import add_output, emit, print_lines, terminal_width, wants_table
from runtail._cli._table import Table


def register(commands: Commands) -> None:
    parser = add_command(commands, "status", "tell which runs finished, failed, stalled or diverged")
    add_root(parser)
    add_stalled_after(parser)
    add_reading(parser, columns="the metrics to check for divergence")
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    frame = rt.status(arguments.root, stalled_after=arguments.stalled_after, **reading_options(arguments))
    if not wants_table(arguments):
        emit(frame, arguments, arguments.root)
        return
    runs = frame["run"].to_list()
    table = {
        "run": runs if terminal_width() is None else run_labels(runs),
        "status": [
            state + (", diverged" if diverged else "") for state, diverged in frame["status", "diverged"].rows()
        ],
        "age": [duration(age) for age in frame["age"]],
        "evidence": frame["evidence"],
    }
    tally = Counter(frame["status"]) + Counter(diverged=frame["diverged"].to_list().count(True))
    summary = ", ".join(f"{tally[name]:,} {name}" for name in (*STATUSES, "diverged") if tally[name])
    # No width: evidence is prose, and reads better wrapped by the terminal than cut.
    lines = Table(None, right_aligned=["age"]).lines(pl.DataFrame(table))
    print_lines([*lines, "", f"{counted(frame.height, 'run')}: {summary}"])
