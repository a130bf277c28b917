"""Gives every value of any column a place on a numeric axis."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

import polars as pl

from runtail._analysis.columns import texts, without_addresses
from runtail._analysis.marks import linear_marks, log_marks
from runtail._analysis.text import brief_text, shortened

LONGEST_TICK = 24
_MOST_NAMES = 25
_MOST_NUMBERS = 8
_LEAST_LOG_RATIO = 20


@dataclass(frozen=True)
class Axis:
    #: One for each row.
    places: list[float]
    #: Labels by place, as plain text.
    ticks: dict[float, str]
    #: Whether each place is the value itself, so that Plotly may choose the ticks.
    is_plain: bool = False

    @property
    def range(self) -> tuple[float, float]:
        low, high = min(self.places, default=0), max(self.places, default=0)
        return (low, high) if low < high else (low - max(1, abs(low)), high + max(1, abs(high)))


def axis_of(values: pl.Series) -> Axis:
    return (
        _numeric(values.to_list())
        if values.dtype.is_numeric()
        else _categorical(without_addresses(texts(values)).to_list())
    )


def _categorical(values: list[str | None]) -> Axis:
    names = sorted({value for value in values if value is not None}, key=_numbers_first)
    places: dict[str | None, float] = {None: -1} | {name: place for place, name in enumerate(names)}
    labelled = names[:: math.ceil(len(names) / _MOST_NAMES) or 1]
    labels = _told_apart([f'"{name}"' if name in ("", "missing") else name for name in labelled])
    ticks = {places[name]: text for name, text in zip(labelled, labels, strict=True)}
    if None in values:
        places[None] = -max(1, len(names) // _MOST_NAMES)
        ticks[places[None]] = "missing"
    return Axis([places[value] for value in values], ticks)


def _told_apart(names: list[str]) -> list[str]:
    """A long tick loses its middle. Where that is all that differs, as in paths, it loses the common start instead."""
    shorts = [shortened(name, LONGEST_TICK) for name in names]
    alike = [name for name, short in zip(names, shorts, strict=True) if shorts.count(short) > 1]
    start = len(os.path.commonprefix(alike)) - LONGEST_TICK // 4  # noqa: RUF071
    return [f"…{name[start:]}" if name in alike and start > 0 else name for name in names]


def _numbers_first(text: str) -> tuple[float, str]:
    try:
        number = float(text)
    except ValueError:
        number = math.inf
    return math.inf if math.isnan(number) else number, text


def _numeric(values: list[float | None]) -> Axis:
    finite = sorted({value for value in values if value is not None and math.isfinite(value)})
    is_log = _spans_magnitudes(finite)
    scale: Callable[[float], float] = math.log10 if is_log else float
    on_scale = [value for value in finite if value or not is_log]
    places = {value: scale(value) for value in on_scale}
    low, high = (places[on_scale[0]], places[on_scale[-1]]) if on_scale else (0.0, 0.0)
    span = (high - low) or max(1.0, abs(low))

    ticks: dict[float, str] = {}
    # A few round values were chosen by hand, and are their own ticks.
    is_few = len(on_scale) <= 2 or (len(on_scale) <= _MOST_NUMBERS and all(map(_is_round, on_scale)))
    marks = on_scale if is_few else (log_marks if is_log else linear_marks)(on_scale[0], on_scale[-1])
    digits = next((digits for digits in range(3, 17) if len({brief_text(m, digits) for m in marks}) == len(marks)), 17)
    for mark in marks:
        if not ticks or scale(mark) - max(ticks) > span / 12:
            ticks[scale(mark)] = brief_text(mark, digits if is_few else max(digits, 6))

    # What the scale cannot hold gets a tick of its own, a step beyond its ends.
    off_scale = {_off_scale_name(value) for value in values if value not in places}
    below = [name for name in ("0", "-inf", "NaN", "missing") if name in off_scale]
    beyond: dict[str, float] = {name: low - steps * span / 7 for steps, name in enumerate(below, 1)}
    beyond |= {"inf": high + span / 7} if "inf" in off_scale else {}
    return Axis(
        [places[value] if value in places else beyond[_off_scale_name(value)] for value in values],
        ticks | {place: name for name, place in beyond.items()},
        is_plain=not (is_log or is_few or beyond),
    )


def _is_round(value: float) -> bool:
    return isinstance(value, int) or float(f"{value:.3g}") == value


def _off_scale_name(value: float | None) -> str:
    return "missing" if value is None else "0" if value == 0 else brief_text(value)


def _spans_magnitudes(finite: list[float]) -> bool:
    """Learning rates do. Seeds from 1 to 1,000 do not: a log scale would put their median further from the middle."""
    positive = [value for value in finite if value > 0]
    if len(positive) < 2 or finite[0] < 0 or positive[-1] < _LEAST_LOG_RATIO * positive[0]:
        return False
    if len(positive) == 2:
        return finite[0] == 0

    def lopsidedness(places: list[float]) -> float:
        return abs((median(places) - places[0]) / (places[-1] - places[0]) - 0.5)

    return lopsidedness([math.log(value) for value in positive]) < lopsidedness(positive)
