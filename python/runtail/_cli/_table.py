"""Frames as aligned plain text."""

import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import polars as pl

from runtail._analysis.columns import column
from runtail._analysis.text import brief_text, printable, run_labels, shortened

_GAP = "  "
_WIDEST_CELL = 48


@dataclass
class _Column:
    name: str
    cells: list[str]
    width: int
    is_right_aligned: bool

    def padded(self, text: str) -> str:
        return padded(text, self.width, self.is_right_aligned)


class Table:
    """Lays out one frame after another. Columns only widen, so the heading is repeated only when it changes.

    With a `width`, long cells are cut, and the columns that do not fit continue in a block below.
    """

    def __init__(self, width: int | None, right_aligned: Collection[str] = ()) -> None:
        self._width = width
        self._right_aligned = set(right_aligned)
        self._column_widths: dict[str, int] = {}
        self._heading: str | None = None

    def lines(self, frame: pl.DataFrame) -> Iterator[str]:
        for block in self._blocks([self._column(frame, name) for name in frame.columns]):
            heading = _GAP.join(each.padded(each.name) for each in block).rstrip()
            if heading != self._heading:
                yield from [heading] if self._heading is None else ["", heading]
                self._heading = heading
            for row in range(frame.height):
                yield _GAP.join(each.padded(each.cells[row]) for each in block).rstrip()

    def _column(self, frame: pl.DataFrame, name: str) -> _Column:
        values = column(frame, name)
        cells = [brief_text(value) for value in values.to_list()]
        if self._width is not None:
            cells = [shortened(cell, _WIDEST_CELL) for cell in cells] if name != "run" else run_labels(cells)
        heading = printable(name)
        width = self._column_widths[name] = max(self._column_widths.get(name, 0), *map(width_of, [heading, *cells]))
        return _Column(heading, cells, width, values.dtype.is_numeric() or name in self._right_aligned)

    def _blocks(self, columns: list[_Column]) -> Iterator[list[_Column]]:
        repeated = [each for each in columns[:1] if each.name == "run"]
        block: list[_Column] = []
        used = 0
        for each in columns:
            if self._width is not None and used + each.width > self._width and len(block) > len(repeated):
                yield block
                block, used = [*repeated], sum(other.width + len(_GAP) for other in repeated)
            block.append(each)
            used += each.width + len(_GAP)
        if block:
            yield block


def padded(text: str, width: int, is_right_aligned: bool) -> str:
    padding = " " * (width - width_of(text))
    return padding + text if is_right_aligned else text + padding


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text if not unicodedata.combining(char))
