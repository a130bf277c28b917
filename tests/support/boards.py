"""Boards, asked as the page asks them."""

import base64
import subprocess
import sys
from contextlib import contextmanager

import numpy as np

from runtail._board.board import Board
from runtail._board.panels import Request
from runtail._board.wishes import Wishes


def board_of(root, **wishes):
    board = Board(str(root), Wishes(**wishes), {})
    board.survey()
    return board


def floats(packed):
    return np.frombuffer(base64.b64decode(packed))


def lines_of(answer):
    """By run, the numbers of its line or of its group's band."""
    return {
        line["run"]: {key: floats(own) for key, own in line.items() if key not in ("run", "raw")}
        for line in answer["lines"]
    }


def panel(board, metric, **request):
    """The answer for a line of each run."""
    return board.panel(Request(metric, [[run] for run in board.found.runs], **request))


def points(board, metric, run, **request):
    line = lines_of(panel(board, metric, **request))[run]
    return [*zip(line["x"].tolist(), line["y"].tolist(), strict=True)]


@contextmanager
def serving(root, *flags):
    """Runs `runtail serve`, and gives the process and the link that it has printed."""
    command = [sys.executable, "-m", "runtail", "serve", str(root), "--no-browser", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.kill()
