"""live_writer.py PATH: changes a file by the steps on standard input, resting briefly after each."""

import pickle
import sys
import time
from pathlib import Path

MODES = {"append": "ab", "truncate": "wb", "overwrite": "r+b", "replace": "wb"}
REST = 0.0005


def write(path, action, data):
    target = path.with_name(".draft") if action == "replace" else path
    with open(target, MODES[action], buffering=0) as file:
        file.write(data)
    if action == "replace":
        target.replace(path)


def pause_until_removed(marker):
    marker.write_bytes(b"")
    while marker.exists():
        time.sleep(REST)


def play(path, steps):
    for action, data in steps:
        if action == "pause":
            pause_until_removed(path.with_name(".paused"))
        else:
            write(path, action, data)
        time.sleep(REST)


if __name__ == "__main__":
    play(Path(sys.argv[1]), pickle.load(sys.stdin.buffer))
