"""Times rivals side by side, and prints medians and ratios."""

import gc
import statistics
import time
from collections.abc import Callable, Mapping

Work = Callable[[], object]


def _seconds_per_call(work: Work, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def medians(rivals: Mapping[str, Work], rounds: int = 7) -> dict[str, float]:
    """Median seconds per call. The rivals take turns, so that a noisy moment hits them all."""
    for work in rivals.values():
        work()  # A first call pays for imports, which would make the count below too small.
    calls = {name: max(1, int(0.05 / _seconds_per_call(work, 1))) for name, work in rivals.items()}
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
        ratio = "" if name == "runtail" else f"{seconds / times['runtail']:12,.2f}x"
        print(f"  {name:<44}{duration(seconds):>10}{ratio}", flush=True)
    return times
