"""live_writer.py PATH: changes a file by the steps on standard input, pausing briefly after each."""

import os
import pickle
import sys
import time

MODES = {"append": "ab", "truncate": "wb", "overwrite": "r+b", "replace": "wb"}


def play(path, steps):
    for action, data in steps:
        target = os.path.join(os.path.dirname(path), ".draft") if action == "replace" else path
        with open(target, MODES[action], buffering=0) as file:
            file.write(data)
        if action == "replace":
            os.replace(target, path)
        time.sleep(0.0005)


if __name__ == "__main__":
    play(sys.argv[1], pickle.load(sys.stdin.buffer))
