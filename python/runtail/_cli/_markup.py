"""Tables as Markdown and as LaTeX. Text from logs stays text in both."""

import re
from collections.abc import Callable, Collection, Iterator

import polars as pl

from runtail._analysis.columns import column
from runtail._analysis.text import brief_text, printable
from runtail._cli._table import padded, width_of

# Every dialect knows entities, but each has its own list of what a backslash escapes.
_MARKDOWN = {character: f"\\{character}" for character in "\\`*_[]|"}
_MARKDOWN |= {"&": "&amp;", "<": "&lt;", ">": "&gt;", "~": "&#126;", "$": "&#36;", "{": "&#123;", ":": "&#58;"}
# Underscores inside a word emphasise nothing, so `ep_rew_mean` stays legible. A colon matters only in a URL.
_MARKDOWN_SYNTAX = re.compile(r"(?P<plain>(?<=[^\W_])_+(?=[^\W_]))|[\\`*_\[\]|&<>~${]|:(?=//)")

_LATEX = {character: f"\\{character}" for character in "#$%&_{}"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
# In TeX's default font encoding these print as other characters.
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
# At the start of a row, these would be taken for arguments of the `\\` or the rule before it.
_LATEX |= {"[": "{[}", "*": "{*}", "(": "{(}"}
_LATEX_SYNTAX = re.compile(r"[#$%&_{}\\~^<>|`]|^[\[*(]")
_LIGATURE = re.compile(r"([-',])(?=\1)")
_NUMBERS = re.compile(r"[-+\d.e ±\[\],]+")


def markdown(frame: pl.DataFrame, figures: Collection[str] = (), *, header: bool = True) -> Iterator[str]:
    """A pipe table. The `figures` are columns of numbers that were already made text."""
    is_right = _are_numbers(frame, figures)
    heading, *rows = _aligned(frame, is_right, _markdown_text, lambda text: text)
    rule = ["-" * (width_of(cell) - 1) + ("-", ":")[right] for cell, right in zip(heading, is_right, strict=True)]
    if frame.width:
        yield from (f"| {' | '.join(cells)} |" for cells in ([heading, rule, *rows] if header else rows))


def latex(frame: pl.DataFrame, figures: Collection[str] = ()) -> Iterator[str]:
    """A `tabular` with the rules of the booktabs package."""
    is_right = _are_numbers(frame, figures)
    heading, *rows = (rf"{' & '.join(cells)} \\" for cells in _aligned(frame, is_right, _latex_text, _latex_numbers))
    if frame.width:
        yield rf"\begin{{tabular}}{{{''.join('lr'[right] for right in is_right)}}}"
        yield from [r"\toprule", heading, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]


def _are_numbers(frame: pl.DataFrame, figures: Collection[str]) -> list[bool]:
    return [dtype.is_numeric() or name in figures for name, dtype in frame.schema.items()]


def _aligned(
    frame: pl.DataFrame, is_right: list[bool], as_text: Callable[[str], str], as_numbers: Callable[[str], str]
) -> list[tuple[str, ...]]:
    """The heading and the rows, escaped, and padded so that the source is legible too."""
    columns = []
    for name, right in zip(frame.columns, is_right, strict=True):
        texts = map(brief_text, column(frame, name).to_list())
        cells = [as_numbers(text) if right and _NUMBERS.fullmatch(text) else as_text(text) for text in texts]
        cells.insert(0, as_text(printable(name)))
        width = max(3, *map(width_of, cells))
        columns.append([padded(cell, width, right) for cell in cells])
    return [*zip(*columns, strict=True)] or [()]


def _markdown_text(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(lambda match: match["plain"] or _MARKDOWN[match[0]], text)


def _latex_text(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", _LATEX_SYNTAX.sub(lambda match: _LATEX[match[0]], text.strip()))


def _latex_numbers(text: str) -> str:
    text = re.sub(r"e([-+]\d+)", lambda match: rf"\times10^{{{int(match[1])}}}", text)
    return "$" + text.replace("±", r"\pm").replace(" [", r"\ [") + "$"
