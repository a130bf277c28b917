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
from runtail._errors import LogError
from runtail._extras import needs_extra
from runtail._files import staged

if TYPE_CHECKING:
    from runtail._analysis.chart import Chart
    from runtail._analysis.study import Study


def register(commands: Commands) -> None:
    parser = add_command(commands, "plot", "draw the curves of some metrics in the terminal, or to a file")
    add_root(parser, ", or one log")
    parser.add_argument("metric", metavar="METRIC", help="the column to draw, or several separated by commas")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=local_file(".pdf", ".svg", ".png", ".html"),
        help="write a .pdf, .svg, .png or .html file (default: draw in the terminal)",
    )
    group = add_curves(parser)
    group.add_argument("--facet", metavar="NAMES", type=names, default=[], help="a panel for each value of these")
    group.add_argument(
        "--band",
        choices=["ci", "se", "range"],
        default="ci",
        help="with --by: the 95%% interval of the mean (default), its standard error, or the range of the runs",
    )
    group.add_argument("--log-y", action="store_true", help="draw values on a logarithmic axis")
    group.add_argument("--clip", action="store_true", help="leave outliers beyond the axis")
    group.add_argument("--xlabel", metavar="TEXT", help="(default: the column's name)")
    group.add_argument("--ylabel", metavar="TEXT", action="append", help="once for each metric (default: its name)")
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
    from runtail._analysis.chart import stacked
    from runtail._analysis.one_warning import OneWarning
    from runtail._analysis.study import Study

    if arguments.band != "ci" and arguments.by is None:
        raise ValueError('--band needs --by, which says what runs to average; --by "" takes all')
    root, options = arguments.root, reading_options(arguments)
    whole = Study(root, options, arguments.metric)
    # A column's own name may have a comma in it.
    is_one = arguments.metric in whole.sample.columns or "," not in arguments.metric
    studies = (
        {arguments.metric: whole} if is_one else {own: Study(root, options, own) for own in names(arguments.metric)}
    )
    if not studies:
        raise ValueError("METRIC names no column")
    with OneWarning():
        charts = [_of_metric(study, metric, arguments) for metric, study in studies.items()]
    return stacked(charts).shown(arguments.log_y, arguments.clip, arguments.xlabel, arguments.ylabel)


def _of_metric(study: Study, metric: str, arguments: argparse.Namespace) -> Chart:
    from runtail._analysis.chart import chart
    from runtail._analysis.columns import column_or_nulls, is_parameter
    from runtail._analysis.settings import warn_of_mixed_settings

    by, facets = study.full_names(arguments.by or []), study.full_names(arguments.facet)
    history = study.history([metric], arguments.x, [*by, *facets])
    study.require(history, [metric, arguments.x, *by, *facets])

    if arguments.by is not None and all(map(is_parameter, [*by, *facets])):
        drawn = history["run"].filter(column_or_nulls(history, metric).is_not_null()).unique().to_list()
        runs = study.sample.filter(study.sample["run"].is_last_distinct() & study.sample["run"].is_in(drawn))
        warn_of_mixed_settings(runs, [key for key in (*by, *facets) if key in runs.columns], "--by or --facet")

    history, x = study.along(history, metric, arguments.x)
    smooth = study.smoothing(metric, arguments.smooth)
    if smooth != arguments.smooth:
        note(f"smoothed over {smooth} values, since each is one episode's; --smooth 1 shows them all")
    found = chart(history, x, metric, None if arguments.by is None else by, facets, smooth, arguments.band)
    if found.is_empty():
        raise LogError(f"{arguments.root}: no row has a finite {metric!r} together with {x!r}")
    return found
