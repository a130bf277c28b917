"""How often a live board looks at the logs. The trainings matter more, so each kind of look has a share of a core."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from runtail._board.board import Board
from runtail._board.runs import Json


class _Chore:
    """Work that is due again after a multiple of what it took, but no sooner than `least` seconds."""

    def __init__(self, factor: float, least: float, most: float = float("inf")) -> None:
        self._factor, self._least, self._most = factor, least, most
        self._due = 0.0

    @property
    def wait(self) -> float:
        return max(self._due - time.monotonic(), 0)

    @contextmanager
    def done(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            took = time.monotonic() - start
            # Work that is slow even for `most` still leaves three quarters of the time.
            self._due = time.monotonic() + max(min(self._factor * took, self._most), 3 * took, self._least)


class Pacer:
    """Shares the looks among all open pages. Each answer says how long to `wait`, and with no page nothing is read."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._update = _Chore(factor=100, least=0.4, most=2)
        # Ages and verdicts change without any log changing.
        self._judge = _Chore(factor=400, least=3, most=60)
        self._redraw = _Chore(factor=3, least=0)
        self._survey = _Chore(factor=20, least=2.5)
        self._lock, self._surveying = threading.Lock(), threading.Lock()
        self._state: Json = {}
        self._is_stale = True
        # A page may outlive its server, and must not take the next one's versions for its own.
        self._version = time.time_ns() // 1_000_000

    def state(self, known: int | None) -> Json:
        """The board's state, unless the page has that version."""
        with self._lock:
            if not self._update.wait:
                with self._update.done():
                    self._is_stale |= self._board.update()
            if (self._is_stale and not self._redraw.wait) or not self._judge.wait:
                self._is_stale = False
                with self._redraw.done(), self._judge.done():
                    self._state, self._version = self._board.state(), self._version + 1
            wait = min(self._update.wait, self._redraw.wait) if self._is_stale else self._update.wait
            return {"version": self._version, "wait": wait, "state": None if known == self._version else self._state}

    def survey(self) -> Json:
        with self._surveying:
            has_news = False
            if not self._survey.wait:
                with self._survey.done():
                    has_news = self._board.survey()
            with self._lock:
                self._is_stale |= has_news
                news_in = self._redraw.wait if has_news else None
            return {"wait": self._survey.wait, "newsIn": news_in}
