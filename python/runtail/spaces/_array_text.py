"""Arrays as they are written into logs: JSON, NumPy's `str`, or a printed Python list."""

import json
import re
import reprlib
from contextlib import suppress
from typing import Any

_TOKEN = re.compile(r"[\[\],]|[^\s\[\],]+")
_NUMPY_SCALAR = re.compile(r"np\.(?:float|u?int)\d+\(([^()]*)\)|np\.(True|False)_")
_INTEGER = re.compile(r"[+-]?[0-9]+")
_FLOAT = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|nan|inf)", re.IGNORECASE)
_WORDS = {"True": True, "False": False, "None": None}


def parse_array(text: str) -> Any:
    """Nested lists of numbers, or one number. The text is never evaluated."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    if "..." in text:
        raise ValueError("NumPy left elements out of this text ('...'): read progress.json, which holds them all")

    open_lists: list[list[Any]] = [[]]
    previous = "["
    for token in _TOKEN.findall(_NUMPY_SCALAR.sub(r"\1\2", text)):
        if token == "[":
            open_lists.append([])
        elif token == "]" and len(open_lists) > 1:
            closed = open_lists.pop()
            open_lists[-1].append(closed)
        elif token != "," or previous in "[,":
            open_lists[-1].append(_number(token))
        previous = token
    if len(open_lists) > 1 or len(open_lists[0]) != 1:
        raise ValueError(
            f"{reprlib.repr(text)} is not one whole array. "
            "A line break or comma in an unquoted CSV cell cuts it: read progress.json"
        )
    return open_lists[0][0]


def _number(token: str) -> float | None:
    if _INTEGER.fullmatch(token):
        return int(token)
    if _FLOAT.fullmatch(token):
        return float(token)
    if token in _WORDS:
        return _WORDS[token]
    raise ValueError(f"found {reprlib.repr(token)} where a number belongs")
