"""Rows as aligned plain text."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from runtail._analysis.text import brief_text, printable, run_labels, shortened
from runtail._frames import Cells

if TYPE_CHECKING:
    import polars as pl

_GAP = "  "
_WIDEST_CELL = 48


class _Column:
    """A heading and cells, all padded to `width`."""

    def __init__(self, heading: str, cells: list[str], width: int, is_right_aligned: bool) -> None:
        self.is_run = heading == "run"
        self.width = width
        self.heading, *self.cells = (padded(text, width, is_right_aligned) for text in (heading, *cells))


class Table:
    """Lays out one batch of rows after another. Columns stay and only widen, so the heading is repeated seldom.

    With a `width`, long cells are cut, and the columns that do not fit continue in a block below.
    """

    def __init__(self, width: int | None, right_aligned: Collection[str] = ()) -> None:
        self._width = width
        self._right_aligned = set(right_aligned)
        self._column_widths: dict[str, int] = {}
        self._holds_numbers: dict[str, bool] = {}
        self._heading: str | None = None

    def lines(self, rows: Cells | pl.DataFrame) -> Iterator[str]:
        cells = rows if isinstance(rows, dict) else rows.to_dict(as_series=False)
        nulls = [None for _ in next(iter(cells.values()), ())]
        cells = dict.fromkeys(self._column_widths, nulls) | cells
        for block in self._blocks([self._column(name, values) for name, values in cells.items()]):
            heading = _GAP.join(each.heading for each in block).rstrip()
            if heading != self._heading:
                yield from [heading] if self._heading is None else ["", heading]
                self._heading = heading
            yield from (_GAP.join(row).rstrip() for row in zip(*(each.cells for each in block), strict=True))

    def _column(self, name: str, values: list[object]) -> _Column:
        cells = [brief_text(value) for value in values]
        if self._width is not None:
            cells = [shortened(cell, _WIDEST_CELL) for cell in cells] if name != "run" else run_labels(cells)
        heading = printable(name)
        width = self._column_widths[name] = max(self._column_widths.get(name, 0), *map(width_of, [heading, *cells]))
        # A column's values are of one type. Without any, it stays on the side where it was.
        if (first := next((value for value in values if value is not None), None)) is not None:
            self._holds_numbers[name] = type(first) in (int, float)
        return _Column(heading, cells, width, self._holds_numbers.get(name, False) or name in self._right_aligned)

    def _blocks(self, columns: list[_Column]) -> Iterator[list[_Column]]:
        repeated = [each for each in columns[:1] if each.is_run]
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
