"""`runtail plot`."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING

from runtail._cli._arguments import (
    Commands,
    add_command,
    add_curves,
    add_reading,
    add_root,
    local_file,
    names,
    reading_options,
)
from runtail._cli._terminal import note, print_lines
from runtail._errors import LogError, held_warnings, warn
from runtail._extras import needs_extra
from runtail._files import staged

if TYPE_CHECKING:
    from runtail._analysis.chart import Chart


def register(commands: Commands) -> None:
    parser = add_command(commands, "plot", "draw a metric's curves in the terminal, or to a file")
    add_root(parser, ", or one log")
    parser.add_argument("metric", metavar="METRIC", help="the column to draw")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=local_file(".pdf", ".svg", ".png", ".html"),
        help="write a .pdf, .svg, .png or .html file (default: draw in the terminal)",
    )
    group = add_curves(parser)
    group.add_argument("--facet", metavar="NAMES", type=names, default=[], help="a panel for each value of these")
    add_reading(parser, columns=None)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    ending = os.path.splitext(arguments.output or "")[1].lower().removeprefix(".")
    if not ending:
        with needs_extra("terminal"):
            from runtail._cli._sketch import sketch
        print_lines(sketch(_chart(arguments)))
        return
    if ending == "html":
        _write_page(arguments)
    else:
        _write_figure(arguments, ending)
    note(f"wrote {arguments.output}")


def _write_page(arguments: argparse.Namespace) -> None:
    from runtail.plot._curves import draw

    page = draw(_chart(arguments)).to_html(config={"displaylogo": False})
    with staged(arguments.output) as file:
        file.write(page.encode())


def _write_figure(arguments: argparse.Namespace, ending: str) -> None:
    with needs_extra("figures"):
        from matplotlib import rc_context

        from runtail.figures._curves import draw

    figure = draw(_chart(arguments), None)
    # Publishers refuse the Type 3 fonts that Matplotlib embeds by default.
    with rc_context({"pdf.fonttype": 42}), staged(arguments.output) as file:
        figure.savefig(file, format=ending, dpi=200)


def _chart(arguments: argparse.Namespace) -> Chart:
    from runtail._analysis.chart import chart
    from runtail._analysis.columns import column_or_nulls, is_parameter
    from runtail._analysis.settings import warn_of_mixed_settings
    from runtail._analysis.study import Study

    study, metric = Study(arguments.root, reading_options(arguments), arguments.metric), arguments.metric
    by, facets = study.full_names(arguments.by or []), study.full_names(arguments.facet)
    with held_warnings() as messages:
        history = study.history([metric], arguments.x, [*by, *facets])
    study.require(history, [metric, arguments.x, *by, *facets])
    for message in messages:
        warn(message)

    if arguments.by is not None and all(map(is_parameter, [*by, *facets])):
        drawn = history["run"].filter(column_or_nulls(history, metric).is_not_null()).unique().to_list()
        runs = study.sample.filter(study.sample["run"].is_last_distinct() & study.sample["run"].is_in(drawn))
        warn_of_mixed_settings(runs, [key for key in (*by, *facets) if key in runs.columns], "--by or --facet")

    history, x = study.along(history, metric, arguments.x)
    smooth = study.smoothing(metric, arguments.smooth)
    if smooth != arguments.smooth:
        note(f"smoothed over {smooth} values, since each is one episode's; --smooth 1 shows them all")
    found = chart(history, x, metric, None if arguments.by is None else by, facets, smooth)
    if found.is_empty():
        raise LogError(f"{arguments.root}: no row has a finite {metric!r} together with {x!r}")
    return found
