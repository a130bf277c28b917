"""Runs the command line on a pseudo-terminal, as a person would."""

import os
import select
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

RUNTAIL = [sys.executable, "-m", "runtail"]


class Terminal:
    def __init__(self, process, keyboard, device):
        self.process, self.keyboard, self.device = process, keyboard, device

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def read_until(self, text):
        """Everything shown since the last call."""
        shown, deadline = b"", time.monotonic() + 60
        while text.encode() not in shown:
            assert time.monotonic() < deadline, f"never saw {text!r} in {shown!r}"
            if select.select([self.keyboard], [], [], 0.1)[0]:
                shown += os.read(self.keyboard, 1 << 16)
        return shown.decode(errors="replace")

    def read_all(self):
        shown = b""
        while True:
            has_ended = self.process.poll() is not None
            if select.select([self.keyboard], [], [], 0.05)[0]:
                shown += os.read(self.keyboard, 1 << 16)
            elif has_ended:
                return shown.decode().replace("\r\n", "\n")


@contextmanager
def terminal(*arguments, columns=100, lines=12):
    keyboard, device = pytest.importorskip("pty").openpty()
    size = {"COLUMNS": str(columns), "LINES": str(lines)}
    environment = os.environ | size | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    command = [*RUNTAIL, *map(str, arguments)]
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device, env=environment) as process:
        try:
            yield Terminal(process, keyboard, device)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(device)
