"""Round numbers for the ticks of an axis."""

import math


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
