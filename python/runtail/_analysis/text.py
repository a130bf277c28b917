"""Values from logs as text for people."""

import json
import re
from collections.abc import Sequence
from itertools import takewhile

from runtail import _core

# Control characters, line separators, surrogates, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Tune names a folder `<trainable>_<trial id>_<number>_<parameters>_<date>`.
_TUNE_FOLDER = re.compile(r"(.*_(?:[0-9a-f]{5}_\d{5}|[0-9a-f]{8}))_\d+_[^/]*")
# A start that is worth an ellipsis. It ends between two words, so that no number is cut.
_LONG_START = re.compile(r".{23,}[_,/ ]", re.DOTALL)


def printable(text: str) -> str:
    """Spells out whatever could steer a terminal or break a line, as Python would in a literal."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def exact_text(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def brief_text(value: object, digits: int = 6) -> str:
    """Nothing for null, and floats rounded to `digits`, though never within their whole part."""
    if value is None:
        return ""
    if type(value) is int:
        return str(value)
    if isinstance(value, float) and value == value:
        return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return printable(exact_text(value))


def shortened(text: str, length: int) -> str:
    """Keeps both ends, since paths and names tend to differ at one of them."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"


def two_lines(text: str, width: int) -> list[str]:
    """One or two lines of at most `width` characters. Text that is too long for them loses its middle."""
    text = shortened(text, 2 * width)
    # A line ends at a space if it can, else between the words of a name such as `eval/mean_reward`, else anywhere.
    for ending in (r"(?: |$)", r"(?:(?<=[ /_,-])|$)"):
        lines = re.findall(rf".{{1,{width}}}{ending}", text)
        if len(lines) <= 2 and "".join(lines) == text:
            return [line.strip() for line in lines]
    return [text[:width], text[width:]]


def duration(seconds: float | None) -> str:
    return "" if seconds is None else _core.duration(seconds)


def percent(share: float | None) -> str:
    """Rounded down, so that only what is done is 100%."""
    return "" if share is None else f"{int(100 * share + 1e-9)}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few names in quotes, and a count of the rest."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def run_labels(runs: Sequence[str], tracked: Sequence[object] = ()) -> list[str]:
    """What runs are shown as: by the names that they have in a tracker, or else by the part of theirs that differs.

    Labels under which two runs would look alike are not used.
    """
    own = _differing_parts(runs)
    named = [str(name or label) for name, label in zip(tracked, own, strict=False)]
    return next((labels for labels in (named, own) if len(set(labels)) == len(set(runs))), list(runs))


def _differing_parts(runs: Sequence[str]) -> list[str]:
    """Drops the folders that all `runs` start or end with, Tune's words after the trial id, and a long common start."""
    paths = [run.split("/") for run in runs]
    if len(set(runs)) > 1:
        most = min(map(len, paths)) - 1
        start = min(_shared(paths), most)
        end = min(_shared([path[::-1] for path in paths]), most - start)
        paths = [path[start : len(path) - end] for path in paths]
    labels = [f"{match[1]}…" if (match := _TUNE_FOLDER.fullmatch(run)) else run for run in map("/".join, paths)]
    shared = _LONG_START.match(labels[0][: _shared([label[:-1] for label in labels])]) if len(set(labels)) > 1 else None
    return [f"…{label[shared.end() :]}" for label in labels] if shared else labels


def _shared(sequences: Sequence[Sequence[str]]) -> int:
    """How many items all `sequences` start with."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))
