"""The look that the figures share, and the one way that text from a log enters them."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import EngFormatter, MaxNLocator

from runtail._analysis.text import printable, two_lines

# Okabe and Ito's colours, which survive the common kinds of colour blindness. Their yellow is too pale for a line.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("solid", "dashed", "dotted")
GREY = "#9a9a9a"
#: Matplotlib would read `$…$` as mathematics, and hand everything to TeX if the user's settings say so.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

FONT_SIZE, SMALL_FONT_SIZE = 9, 8
# The inches that ticks and labels may take beside a panel.
_BESIDE_PANEL = 0.8


def label(text: str, width: int) -> str:
    """Text from a log in at most two lines of `width` characters."""
    return "\n".join(two_lines(printable(text), width))


def panels(count: int, ax: Axes | None, across: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """`count` axes of `size` inches each in a new figure, or the caller's own `ax`."""
    if ax is not None:
        if count > 1:
            raise ValueError(f"ax holds one panel, and this figure has {count}")
        figure: Figure = ax.figure.figure  # Axes may lie in a subfigure.
        return figure, [ax]
    down = math.ceil(count / across)
    figure = Figure((size[0] * across, size[1] * down), dpi=150, layout="constrained")
    axes = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(color="#e6e6e6", linewidth=0.6)
        each.set_axisbelow(True)
        each.tick_params(labelsize=SMALL_FONT_SIZE)
        each.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    return figure, axes


def style_places(captions: Sequence[str]) -> list[int]:
    """Each group's place among the styles. It goes by name, so a group looks the same in all figures of a paper."""
    in_order = sorted(range(len(captions)), key=captions.__getitem__)
    return sorted(range(len(captions)), key=in_order.__getitem__)


def fit_labels(figure: Figure, across: int) -> None:
    """Enlarges a figure until each panel is longer than its labels. The layout makes room only for their thickness."""
    wide = max(text.get_window_extent().width for ax in figure.axes for text in (ax.title, ax.xaxis.label))
    tall = max(ax.yaxis.label.get_window_extent().height for ax in figure.axes)
    down, (width, height) = math.ceil(len(figure.axes) / across), figure.get_size_inches()
    figure.set_size_inches(
        max(width, across * (wide / figure.dpi + _BESIDE_PANEL)),
        max(height, down * (tall / figure.dpi + _BESIDE_PANEL)),
    )


def shorten_steps(ax: Axes) -> None:
    """Writes 2000000 as 2M, unless the axis is too narrow a window for that, as one of wall times is."""
    low, high = ax.get_xlim()
    if 10_000 <= high < 1e15 and low < high / 2:
        ax.xaxis.set_major_formatter(EngFormatter(sep="", usetex=False, useMathText=False))


def add_legend(figure: Figure, ax: Axes | None, entries: Sequence[tuple[Artist, str]]) -> None:
    """A legend inside the caller's `ax`, or else below the panels, where the figure grows to make room for it."""
    if not entries:
        return
    handles = [handle for handle, _ in entries]
    texts = [label(text, 48) for _, text in entries]

    def legend(owner: Figure | Axes, **placing: Any) -> Legend:
        # The texts come later, since Matplotlib drops an entry that starts with an underscore.
        made = owner.legend(handles, ["-"] * len(handles), frameon=False, fontsize=SMALL_FONT_SIZE, **placing)
        for shown, text in zip(made.get_texts(), texts, strict=True):
            shown.set(text=text, **AS_TEXT)
        return made

    if ax is not None:
        legend(ax)
        return
    width, height = figure.get_size_inches()
    for columns in range(min(len(entries), 7), 0, -1):
        below = legend(figure, loc="outside lower center", ncols=columns)
        extent = below.get_window_extent()
        if columns == 1 or extent.width / figure.dpi < width - 0.2:
            break
        below.remove()
    figure.set_size_inches(max(width, extent.width / figure.dpi + 0.2), height + extent.height / figure.dpi)
