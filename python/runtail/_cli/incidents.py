"""`runtail incidents`."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import runtail as rt
from runtail import _core
from runtail._cli._arguments import (
    Commands,
    add_command,
    add_interval,
    add_reading,
    add_root,
    add_stalled_after,
    reading_options,
)
from runtail._cli._output import add_output, emit, wants_table
from runtail._cli._table import Table
from runtail._cli._terminal import note, print_lines
from runtail._cli.status import TROUBLE
from runtail._errors import LogError

if TYPE_CHECKING:
    import polars as pl


def register(commands: Commands) -> None:
    parser = add_command(commands, "incidents", "list the spikes, divergences, slowdowns, resumes and deaths of runs")
    add_root(parser)
    parser.add_argument("-f", "--follow", action="store_true", help="then show each new one, until Ctrl-C")
    parser.add_argument(
        "--check", action="store_true", help=f"exit with status {TROUBLE} at a spike, a divergence or a death"
    )
    add_interval(parser, 10.0)
    add_stalled_after(parser)
    add_reading(parser, columns="the metrics to watch (default: losses and gradient norms)")
    add_output(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from runtail._analysis.health import ALARMS

    show = _printer(arguments)
    for found in _news(arguments) if arguments.follow else [_all(arguments)]:
        is_troubled = arguments.check and found["kind"].is_in(ALARMS).any()
        # A scheduler needs the exit status even if nobody reads the table.
        with suppress(*[BrokenPipeError] * is_troubled):
            show(found)
        if is_troubled:
            return TROUBLE
    return 0


def _all(arguments: argparse.Namespace) -> pl.DataFrame:
    return rt.incidents(arguments.root, stalled_after=arguments.stalled_after, **reading_options(arguments))


def _news(arguments: argparse.Namespace) -> Iterator[pl.DataFrame]:
    """The incidents so far, and then for ever those that are new."""
    from runtail._analysis.health import incident_frame

    options, memory, last_fault = reading_options(arguments), _core.Memory(), ""
    told: set[tuple[object, ...]] = set()
    while True:
        start = time.monotonic()
        try:
            found = _core.Sweep(arguments.root, options).incidents(arguments.stalled_after, memory)
        except (OSError, LogError) as error:
            # A job may still be in the queue, and a mount may be away for a moment.
            found, fault = [], f"waiting: {error}"
            if fault != last_fault:
                note(last_fault := fault)
        # An incident is known by its run, its kind and its step. Its evidence may still grow.
        if new := [own for own in found if own[:3] not in told]:
            told.update(own[:3] for own in new)
            yield incident_frame(new)
        # A log that has changed is read whole, so long ones are looked at less often.
        time.sleep(max(arguments.interval, 20 * (time.monotonic() - start)))


def _printer(arguments: argparse.Namespace) -> Callable[[pl.DataFrame], None]:
    if wants_table(arguments):
        # No width: evidence is prose, and reads better wrapped by the terminal than cut.
        table = Table(None)
        return lambda found: print_lines(table.lines(found) if found.height else ["no incidents"])
    if not arguments.follow:
        return lambda found: emit(found, arguments, arguments.root)
    if arguments.output is not None:
        raise ValueError("--follow writes to standard output: use --to in place of --output")
    from runtail._cli._writing import Printer

    return Printer(arguments).print
