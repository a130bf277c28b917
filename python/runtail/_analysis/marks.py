"""The ends of an axis, and round numbers for its ticks."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# So many values of each line are enough to tell its outliers. Steps of the golden ratio fall in with no line's period.
_SAMPLE = np.arange(2_000) * (math.sqrt(5) - 1) / 2 % 1


def usual_range(lines: Sequence[NDArray[np.float64]]) -> tuple[float, float] | None:
    """The range of the finite values, less those beyond the middle nine tenths by over half of what these span."""
    samples = (line if len(line) <= len(_SAMPLE) else line[(_SAMPLE * len(line)).astype(np.intp)] for line in lines)
    sample = np.concatenate([np.empty(0), *samples])
    sample = np.sort(sample[np.isfinite(sample)])
    cut = min(math.ceil(len(sample) / 20), max(len(sample) - 3, 0) // 2)
    if not len(sample) or (low := float(sample[cut])) == (high := float(sample[-1 - cut])):
        return None
    margin = high / 2 - low / 2
    usual = sample[(low - margin <= sample) & (sample <= high + margin)]
    return float(usual[0]), float(usual[-1])


def log_marks(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    factors = (1, 2, 5) if high / low < 100 else (1, 3) if high / low < 300 else (1,)
    marks = [float(f"{factor}e{power}") for power in powers[:: len(powers) // 10 + 1] for factor in factors]
    return [mark for mark in marks if low <= mark <= high]


def linear_marks(low: float, high: float, most_steps: int = 7) -> list[float]:
    least = max(high / most_steps - low / most_steps, math.ulp(high), math.ulp(low))
    power = math.floor(math.log10(least))
    factor = next((factor for factor in (1, 2, 5) if factor * 10.0**power >= least), 10)
    step = factor * 10.0**power
    # By way of text, since 3 * 0.1 is not 0.3.
    return [float(f"{index * factor}e{power}") for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
