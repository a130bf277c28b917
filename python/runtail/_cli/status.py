"""`runtail status`."""

from __future__ import annotations

import argparse
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

import runtail as rt
from runtail._analysis.text import brief_text, counted, duration, percent, run_labels
from runtail._cli._arguments import Commands, add_command, add_reading, add_root, add_stalled_after, reading_options
from runtail._cli._output import View, add_output, emit, wants_table
from runtail._cli._table import Table
from runtail._cli._terminal import print_lines, terminal_width

if TYPE_CHECKING:
    import polars as pl

TROUBLE = 3


def register(commands: Commands) -> None:
    parser = add_command(commands, "status", "tell how far each run is, and which failed, stalled or diverged")
    add_root(parser)
    parser.add_argument(
        "--check", action="store_true", help=f"exit with status {TROUBLE} if a run failed, stalled or diverged"
    )
    add_stalled_after(parser)
    add_reading(parser, columns="the metrics to check for divergence")
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    frame = rt.status(arguments.root, stalled_after=arguments.stalled_after, **reading_options(arguments))
    # A scheduler needs the exit status even if nobody reads the table.
    with suppress(BrokenPipeError):
        _show(frame, arguments)
    is_troubled = frame["status"].is_in(["failed", "stalled"]).any() or frame["diverged"].any()
    return TROUBLE if arguments.check and is_troubled else 0


def _show(frame: pl.DataFrame, arguments: argparse.Namespace) -> None:
    import polars as pl

    from runtail._analysis.health import STATUSES

    runs = frame["run"].to_list()
    table = {
        "run": run_labels(runs) if wants_table(arguments) and terminal_width() else runs,
        "status": [
            state + (", diverged" if diverged else "") for state, diverged in frame["status", "diverged"].rows()
        ],
    }
    figures = {
        "step": [*map(brief_text, frame["step"])],
        "done": [*map(percent, frame["progress"])],
        "left": [*map(duration, frame["eta"])],
        "attempts": [*map(brief_text, frame["attempts"])] if (frame["attempts"] > 1).any() else [],
    }
    figures = {name: cells for name, cells in figures.items() if any(cells)} | {"age": [*map(duration, frame["age"])]}
    table |= {**figures, "evidence": frame["evidence"].to_list()}
    if not wants_table(arguments):
        emit(frame, arguments, arguments.root, views=[View(pl.DataFrame(table), figures)])
        return
    tally = Counter(frame["status"]) + Counter(diverged=frame["diverged"].to_list().count(True))
    summary = ", ".join(f"{tally[name]:,} {name}" for name in (*STATUSES, "diverged") if tally[name])
    # No width: evidence is prose, and reads better wrapped by the terminal than cut.
    lines = Table(None, right_aligned=figures).lines(pl.DataFrame(table))
    print_lines([*lines, "", f"{counted(frame.height, 'run')}: {summary}"])
