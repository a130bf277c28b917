"""`runtail watch`."""

from __future__ import annotations

import argparse
import sys
import time
from typing import TYPE_CHECKING

from runtail._cli._arguments import (
    Commands,
    add_command,
    add_interval,
    add_mode,
    add_reading,
    add_root,
    add_stalled_after,
    count,
    reading_options,
)
from runtail._cli._terminal import note, print_lines
from runtail._extras import needs_extra

if TYPE_CHECKING:
    from rich.console import Console

    from runtail._cli._snapshot import Source
    from runtail._cli._standings import Standings


def register(commands: Commands) -> None:
    parser = add_command(commands, "watch", "keep a live table of a sweep's runs on the screen")
    add_root(parser)
    parser.add_argument("--sort", metavar="METRIC", help="start with the best latest value on top")
    add_mode(parser, required=False)
    parser.add_argument("--last", metavar="N", type=count, default=48, help="the rows behind a sparkline (default: 48)")
    parser.add_argument("--once", action="store_true", help="print every run once and end, as in a pipe")
    add_interval(parser, 2.0)
    add_stalled_after(parser)
    add_reading(parser, columns="the metrics to show")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from runtail._cli._snapshot import Source

    with needs_extra("watch"):
        from rich.console import Console

        from runtail._cli._standings import Standings

    if arguments.mode and not arguments.sort:
        raise ValueError(f"--{arguments.mode} needs --sort METRIC")
    console, options = Console(highlight=False), reading_options(arguments)
    is_live = sys.stdout.isatty() and not console.is_dumb_terminal and not arguments.once
    source = Source(arguments.root, arguments.last, arguments.stalled_after, arguments.sort, options, is_live=is_live)
    standings = Standings(arguments.root, arguments.sort, arguments.mode)
    if is_live:
        _watch(source, standings, console, arguments.interval)
        return
    snapshot = source.snapshot()
    standings.show(snapshot)
    may_overflow = not sys.stdout.isatty()
    if console.is_terminal:
        for line in standings.everything(console.width, may_overflow):
            console.print(line, soft_wrap=True)
    else:
        print_lines(standings.plain(console.width, may_overflow))
    for warning in snapshot.warnings:
        note(f"warning: {warning}")


def _watch(source: Source, standings: Standings, console: Console, interval: float) -> None:
    from runtail._cli._screen import screen_of

    with screen_of(console) as screen:
        screen.draw(standings.page(*console.size))
        due = 0.0
        while True:
            if (start := time.monotonic()) >= due:
                standings.show(source.snapshot_or_error())
                # However large the sweep, leave most of the time to the keys, and to the training.
                due = time.monotonic() + max(interval, 4 * (time.monotonic() - start))
            screen.draw(standings.page(*console.size))
            for key in screen.keys(timeout=min(max(due - time.monotonic(), 0), 0.25)):
                if key == "q":
                    return
                standings.press(key)
