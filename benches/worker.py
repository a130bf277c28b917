"""Times an expression in another process, which can have another build of runtail.

Two builds cannot share a process: the extension finds its exceptions by importing `runtail`.
"""

import gc
import os
import pickle
import subprocess
import sys
import timeit
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from timing import SelfTimed


class Worker(SelfTimed):
    """A process that imports runtail from the folder `build`, runs `setup`, and then evaluates `expression` on request.

    Both see `rt`, `pl` and `names`, whose values must be picklable. Use it in a `with` block, which ends the process.
    """

    def __init__(self, build: Path, expression: str, setup: str, names: Mapping[str, object]) -> None:
        environment = os.environ | {"PYTHONPATH": str(build)}
        command = [sys.executable, __file__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        imported = self._ask((expression, setup, dict(names)))
        assert imported.is_relative_to(build.resolve()), f"runtail came from {imported}, not from {build}"

    def answer(self) -> Any:
        """The value of the expression."""
        return self._ask(None)

    def seconds_per_call(self, calls: int) -> float:
        return self._ask(calls) / calls

    def _ask(self, request: object) -> Any:
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        try:
            return pickle.load(self._process.stdout)
        except EOFError:
            raise SystemExit("a benchmark's worker failed, with the error above") from None

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()


def serve() -> None:
    """Answers a `Worker`'s requests until it closes standard input."""
    import polars as pl

    import runtail as rt

    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # What the expression prints must stay out of the replies.

    def reply(value: object) -> None:
        pickle.dump(value, replies)
        replies.flush()

    expression, setup, names = pickle.load(requests)
    namespace = {"rt": rt, "pl": pl, **names}
    exec(setup, namespace)
    timer = timeit.Timer(expression, globals=namespace)
    reply(Path(rt.__file__).resolve())
    while requests.peek():
        calls = pickle.load(requests)
        gc.collect()
        reply(eval(expression, namespace) if calls is None else timer.timeit(calls))


if __name__ == "__main__":
    serve()
