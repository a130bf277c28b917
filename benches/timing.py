"""Times rivals side by side, and prints medians and ratios."""

import gc
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

# A sample repeats its work for about this many seconds.
_SAMPLE = 0.05
# A first call that takes this many seconds is slow in itself, and not just for being the first.
_SLOW = 3.0
# In this many seconds the host of a virtual machine puts its idle cores to sleep.
_PAUSE = 0.2


class SelfTimed(ABC):
    """Work that holds its own clock, because it is done in another process."""

    @abstractmethod
    def seconds_per_call(self, calls: int) -> float: ...


Work = Callable[[], object] | SelfTimed


def _seconds_per_call(work: Work, calls: int) -> float:
    if isinstance(work, SelfTimed):
        return work.seconds_per_call(calls)
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def _calls_per_sample(work: Work) -> int:
    """Raises the count until the time can be trusted: a first call pays for imports, and a lone one for cold caches."""
    if _seconds_per_call(work, 1) > _SLOW:
        return 1
    calls = 1
    while (seconds := _seconds_per_call(work, calls)) * calls < _SAMPLE / 10:
        calls *= 10
    return max(1, int(_SAMPLE / seconds))


class AfterPause(SelfTimed):
    """Work that starts on idle cores, as a call from a script or a notebook does."""

    def __init__(self, work: Work) -> None:
        self._work = work

    def seconds_per_call(self, calls: int) -> float:
        total = 0.0
        for _ in range(calls):
            time.sleep(_PAUSE)
            total += _seconds_per_call(self._work, 1)
        return total / calls


def medians(rivals: Mapping[str, Work], rounds: int = 7) -> dict[str, float]:
    """Median seconds per call. The rivals take turns, so that a noisy moment hits them all."""
    calls = {name: _calls_per_sample(work) for name, work in rivals.items()}
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, work in rivals.items():
            gc.collect()
            samples[name].append(_seconds_per_call(work, calls[name]))
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def compare(title: str, ours: Work, rivals: Mapping[str, Work], rounds: int = 7) -> dict[str, float]:
    """Print runtail's median, then each rival's with its ratio to runtail's."""
    times = medians({"runtail": ours, **rivals}, rounds)
    print(f"\n{title}")
    for name, seconds in times.items():
        print_row(name, seconds, None if name == "runtail" else times["runtail"])
    return times


def print_row(name: str, seconds: float, ours: float | None) -> None:
    """Prints one time, with its ratio to runtail's if that is given."""
    ratio = "" if ours is None else f"{seconds / ours:12,.2f}x"
    print(f"  {name:<44}{duration(seconds):>10}{ratio}", flush=True)
