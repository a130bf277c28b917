"""A full terminal screen that sends only the lines that changed, which keeps a slow link quiet."""

import os
import re
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.control import Control
from rich.text import Text

_KEY = re.compile(r"\x1b[\[O]([\d;]*[A-Z~])|(.)", re.DOTALL)
_NAMES = {"A": "up", "B": "down", "C": "right", "D": "left", "5~": "page up", "6~": "page down"}
_NAMES |= {"H": "home", "1~": "home", "F": "end", "4~": "end"}


class Screen:
    def __init__(self, console: Console, has_keys: bool) -> None:
        self._console = console
        self._has_keys = has_keys
        self._size = console.size
        self._shown: dict[int, Text] = {}

    def draw(self, lines: list[Text]) -> None:
        with self._console:  # One write.
            if self._console.size != self._size:
                self._size, self._shown = self._console.size, {}
                self._console.clear()
            for row, line in enumerate(lines):
                # Writing to the last column would make some terminals scroll.
                line.truncate(self._size.width - 1, overflow="ellipsis", pad=True)
                if self._shown.get(row) != line:
                    self._console.control(Control.move_to(0, row))
                    self._console.print(line, end="", soft_wrap=True)
                    self._shown[row] = line

    def keys(self, timeout: float) -> list[str]:
        """Waits for keys, and returns each as its character or its name."""
        if not self._has_keys:
            time.sleep(timeout)
            return []
        if not select.select([sys.stdin], [], [], timeout)[0]:
            return []
        typed = os.read(sys.stdin.fileno(), 1024).decode(errors="ignore")
        self._has_keys = bool(typed)
        return [character or _NAMES.get(sequence, "") for sequence, character in _KEY.findall(typed)]


@contextmanager
def screen_of(console: Console) -> Iterator[Screen]:
    """Gives the terminal back as it was, after SIGTERM too."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with _unbuffered_keys() as has_keys, console.screen():
            yield Screen(console, has_keys)
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _unbuffered_keys() -> Iterator[bool]:
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield False
        return
    import termios
    import tty

    settings = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield True
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, settings)
