"""Student's t distribution, without SciPy."""

import math
from functools import lru_cache

import polars as pl


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, not {confidence}")


def mean_intervals(samples: pl.Series, confidence: float) -> dict[str, pl.Series]:
    """For each list of numbers: its `mean`, the Student t interval `low` to `high` of that mean, and its length `n`.

    A list adds up in its own order, whereas a grouped mean adds in whatever order the threads finish.
    """
    mean, counts = samples.list.mean(), samples.list.len().cast(pl.Int64)
    factors = {n: critical_value(confidence, n - 1) / n**0.5 for n in counts.unique() if n > 1}
    margin = samples.list.std() * pl.Series([factors.get(n) for n in counts], dtype=pl.Float64)
    return {"mean": mean, "low": mean - margin, "high": mean + margin, "n": counts}


def fractional_critical_value(confidence: float, freedom: float) -> float:
    """As `critical_value`, for any `freedom` from 1 up. The logarithm of t is close to linear in 1 / freedom."""
    whole = max(math.floor(freedom), 1)
    share = (1 / whole - 1 / freedom) * whole * (whole + 1)
    below, above = critical_value(confidence, whole), critical_value(confidence, whole + 1)
    return below * math.pow(above / below, share)


@lru_cache(maxsize=4096)
def critical_value(confidence: float, freedom: int) -> float:
    """The t for which P(|T| < t) is `confidence`.

    For whole degrees of freedom that probability is a finite series in the angle atan(t / √freedom) (Abramowitz and
    Stegun, 26.7.3 and 26.7.4). It rises with the angle, so bisection inverts it.
    """
    import numpy as np

    powers = np.arange(freedom % 2, freedom - 1, 2)
    weights = np.cumprod(np.where(powers < 2, 1.0, (powers - 1) / np.maximum(powers, 1)))
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        series = math.sin(angle) * float(weights @ math.cos(angle) ** powers)
        probability = (angle + series) / (math.pi / 2) if freedom % 2 else series
        low, high = (angle, high) if probability < confidence else (low, angle)
    return math.sqrt(freedom) * math.tan(angle)
