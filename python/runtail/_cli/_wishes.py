"""The arguments that `serve` and `report` share."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from runtail._cli._arguments import add_curves, add_mode, add_reading, add_root, add_scope, add_stalled_after, names

if TYPE_CHECKING:
    from runtail._board.wishes import Wishes


def add_wishes(parser: argparse.ArgumentParser) -> None:
    add_root(parser)
    parser.add_argument("metric", metavar="METRIC", nargs="?", help="the column to rank by (default: a guess)")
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
    add_reading(parser, columns="the metrics to draw first")


def wishes_of(arguments: argparse.Namespace) -> Wishes:
    from runtail._board.wishes import Wishes

    return Wishes(**{name: getattr(arguments, name) for name in Wishes._fields})
