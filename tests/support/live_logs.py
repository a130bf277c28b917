"""One series of rows in every format, and a second process that writes them.

Row `n` has `l = n` and `r = n / 2`, so a row that was pieced together or cut shows at once.
"""

import functools
import io
import json
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


def monitor(rows, t_start=1000.0):
    return (f'#{{"t_start": {t_start}}}\nr,l,t\r\n' + "".join(f"{n / 2},{n},{n}.0\r\n" for n in rows)).encode()


def json_monitor(rows):
    records = [{"t_start": 1000.0}, *({"r": n / 2, "l": n, "t": float(n)} for n in rows)]
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def table(rows, names=("r", "l", "note")):
    """The note comes last, since the readers accept a last cell that may be cut."""
    cells = ({"r": n / 2, "l": n, "note": '"a, b"'} for n in rows)
    lines = [names, *([str(row.get(name, "")) for name in names] for row in cells)]
    return "".join(",".join(line) + "\n" for line in lines).encode()


def half_overwritten(rows):
    """Each state that progress.csv can pass through while SB3 adds a column, writing from byte 0 in pieces.

    Left out is a splice within the last old line: with no short line after it, nothing tells it from a row.
    """
    old, new = table(rows, ["l", "r"]), table(rows, ["l", "r", "new"])
    return [new[:cut] + old[cut:] for cut in range(len(b"l,r,new\n"), len(new)) if old[cut:].count(b"\n") != 1]


def json_lines(rows):
    return "".join(json.dumps({"r": n / 2, "l": n, "a": {"é": [n]}}, ensure_ascii=False) + "\n" for n in rows).encode()


def record(**fields):
    out = io.BytesIO()
    RecordWriter(out).write(Event(wall_time=1000.0, **fields).SerializeToString())
    return out.getvalue()


@functools.cache
def scalars(step, **values):
    return record(step=step, summary={"value": [{"tag": tag, "simple_value": value} for tag, value in values.items()]})


def events(rows):
    return record(file_version="brain.Event:2") + b"".join(scalars(n, r=n / 2, l=n) for n in rows)


def trainer_state(rows):
    return json.dumps({"log_history": [{"r": n / 2, "l": n} for n in rows], "max_steps": 9}, indent=2).encode()


class Format(NamedTuple):
    file_name: str
    content: Callable[..., bytes]

    def __str__(self):
        return self.file_name


APPENDED = [
    Format("0.monitor.csv", monitor),
    Format("0.monitor.json", json_monitor),
    Format("progress.csv", table),
    Format("metrics.jsonl", json_lines),
    Format("events.out.tfevents.1000.host", events),
]
FORMATS = [*APPENDED, Format("trainer_state.json", trainer_state)]


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def grow(path, content):
    """Appends what is missing, or rewrites a format that cannot be appended to."""
    old = path.read_bytes() if path.exists() else b""
    if content.startswith(old):
        append(path, content[len(old) :])
    else:
        path.write_bytes(content)


def numbers(frame):
    """Which rows a frame holds, once each has proved to be one that was written."""
    if not frame.height:
        return []
    assert [2 * r for r in frame["r"]] == frame["l"].to_list(), frame
    return [int(n) for n in frame["l"]]


def with_a_pause(steps):
    """Adds a pause about halfway, where the file holds rows and is not in the middle of a rewrite."""
    half = len(steps) // 2
    at = next((index for index in range(half, len(steps)) if steps[index][0] != "append"), half)
    return [*steps[:at], ("pause", b""), *steps[at:]]


@contextmanager
def writing(path, steps):
    """Plays `steps` in live_writer.py, and gives the turns of a loop that reads for as long as that takes.

    The writer pauses once until a whole turn has passed, so that even a starved reader sees the log at work.
    """
    paused = path.with_name(".paused")

    def turns():
        while writer.poll() is None:
            was_paused = paused.exists()
            yield
            if was_paused:
                paused.unlink()

    command = [sys.executable, Path(__file__).with_name("live_writer.py"), path]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as writer:
        try:
            writer.stdin.write(pickle.dumps(with_a_pause(steps)))
            writer.stdin.close()
            yield turns()
            assert writer.wait(timeout=60) == 0
        finally:
            writer.kill()
