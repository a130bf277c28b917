"""Watches which files the core opens and how much it reads, which no hook in Python can see."""

import ctypes
import os
import re
import struct
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

_OPEN, _CLOSE, _IS_FOLDER = 0x20, 0x10, 0x40000000
_EVENT = struct.Struct("iIII")

counts_bytes = pytest.mark.skipif(sys.platform != "linux", reason="counts bytes through /proc")


def bytes_read():
    """By this process so far."""
    return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])


@contextmanager
def opened(root):
    """Gives a list that, after the block, has a path from `root` for each time that a file below it was opened."""
    if sys.platform != "linux":
        pytest.skip("needs inotify")
    libc, files = ctypes.CDLL(None), []
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        folders = [root, *(path for path in root.rglob("*") if path.is_dir())]
        # Without the closings between them, the kernel would report two openings in a row as one.
        watched = {libc.inotify_add_watch(events.fileno(), bytes(path), _OPEN | _CLOSE): path for path in folders}
        yield files
        with suppress(BlockingIOError):
            while data := os.read(events.fileno(), 1 << 16):
                while data:
                    watch, mask, _, size = _EVENT.unpack_from(data)
                    name, data = data[_EVENT.size : _EVENT.size + size].rstrip(b"\0"), data[_EVENT.size + size :]
                    if mask & _OPEN and not mask & _IS_FOLDER:
                        files.append((watched[watch] / os.fsdecode(name)).relative_to(root).as_posix())
