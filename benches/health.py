"""How many spikes `incidents` finds and how many it invents, beside a rolling z-score; and what it costs."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

import runtail as rt
import wild_logs
import workloads
from memory import usage
from suite import Suite
from timing import compare

suite = Suite()
run = suite.run

RUNS, STEPS, SPIKES = 100, 20_000, 10
# The z-score's window, and the deviations beyond which it raises an alarm.
WINDOW, LIMIT = 128, 6

Floats = NDArray[np.float64]
Noise = Callable[[np.random.Generator], Floats]

#: Each is a factor on the curve, and has a mean near 1.
NOISES: dict[str, Noise] = {
    "normal, 2%": lambda rng: 1 + 0.02 * rng.normal(size=STEPS),
    "normal, 20%": lambda rng: 1 + 0.2 * rng.normal(size=STEPS),
    "log-normal, sigma 0.2": lambda rng: rng.lognormal(0, 0.2, STEPS),
    "log-normal, sigma 0.5": lambda rng: rng.lognormal(0, 0.5, STEPS),
    "heavy tails: Student's t, 3 degrees": lambda rng: 1 + 0.02 * rng.standard_t(3, STEPS),
}


def shape(rng: np.random.Generator) -> Floats:
    """A curve that warms up, and then falls by a power of the step."""
    steps = np.arange(1, STEPS + 1)
    return np.minimum(0.2 + steps / rng.integers(50, 1000), 1) * (1 + 8 * (steps + 20) ** -rng.uniform(0.2, 0.6))


def z_alarms(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    before = pl.col(name).shift()
    score = (pl.col(name) - before.rolling_mean(WINDOW, min_samples=16)) / before.rolling_std(WINDOW, min_samples=16)
    return rows.filter((score.fill_nan(0) > LIMIT).over("run"))


def rates(noise: Noise, size: int, data: Path) -> list[tuple[float, float]]:
    """For `incidents` and the z-score: the share of the spikes found, and the false alarms in 100,000 values."""
    rng, planted = np.random.default_rng(size), set()
    with workloads.scratch(data, 100_000_000) as root:
        for number in range(RUNS):
            curve, factors = shape(rng), noise(rng)
            places = rng.choice(np.arange(200, STEPS, 400), SPIKES, replace=False)
            factors[places] += size * factors.std()
            planted |= {(f"run{number}", int(step)) for step in places}
            (root / f"run{number}").mkdir()
            pl.DataFrame({"step": range(STEPS), "loss": curve * factors}).write_csv(root / f"run{number}/metrics.csv")
        alarms = rt.incidents(root), z_alarms(rt.read_sweep(root, last=None, progress=False), "loss")
    found = [set(own["run", "step"].rows()) for own in alarms]
    return [(len(own & planted) / len(planted), len(own - planted) / (RUNS * STEPS) * 1e5) for own in found]


@suite.add("spikes found, and false alarms in 100,000 values: incidents | a rolling z-score")
def on_seeded_curves(title: str, data: Path) -> None:
    print(f"\n{title}")
    for name, noise in NOISES.items():
        for size in (20, 10):
            cells = [f"{hits:7.1%} {false:7.2f}" for hits, false in rates(noise, size, data)]
            print(f"  {f'{name}; {size} deviations':<52}{' | '.join(cells)}", flush=True)


@suite.add("alarms on real losses, and spikes that were planted in them")
def on_real_logs(title: str, data: Path) -> None:
    print(f"\n{title}")
    if not os.environ.get("RUNTAIL_CORPUS"):
        print("  skipped: RUNTAIL_CORPUS names no folder of real logs")
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        history = rt.read_sweep(
            os.environ["RUNTAIL_CORPUS"], last=None, columns=["*loss", "*grad_norm"], progress=False
        )
    parts = [part.drop("run").select(pl.col(pl.Float64)) for part in history.partition_by("run")]
    curves = [
        own.drop_nulls().drop_nans().to_numpy() for part in parts for own in part if not own.name.startswith("config")
    ]
    curves = [curve for curve in curves if len(curve) >= 64 and np.isfinite(curve).all() and curve[:-1].std()]
    for size in (0, 20, 10):
        with workloads.scratch(data, 10_000_000) as root:
            for number, curve in enumerate(curves):
                values, middle = curve.copy(), len(curve) // 2
                values[middle] += size * np.diff(curve[max(middle - WINDOW, 0) : middle]).std() / np.sqrt(2)
                (root / str(number)).mkdir()
                pl.DataFrame({"step": range(len(curve)), "loss": values}).write_csv(root / str(number) / "metrics.csv")
            alarms = rt.incidents(root), z_alarms(rt.read_sweep(root, last=None, progress=False), "loss")
        planted = {(str(number), len(curve) // 2) for number, curve in enumerate(curves)}
        counts = [len(planted & set(own["run", "step"].rows())) if size else own.height for own in alarms]
        what = f"of {len(curves)} spikes of {size} deviations" if size else f"in {sum(map(len, curves)):,} values"
        print(f"  {what:<52}{counts[0]:7} | {counts[1]:7}")


@suite.add("incidents against summarize of the same columns")
def cost(title: str, data: Path) -> None:
    cases = {
        "sweep": (data / "sweep", "*loss"),
        "long": (data / "long", "*loss"),
        "sparse-csv": (wild_logs.folder(data, "sparse-csv"), "train/*"),
        "events-5m": (workloads.events(data, "events-5m"), "*1"),
    }
    for name, (root, columns) in cases.items():
        summary = partial(rt.summarize, root, ["min", "max", "mean"], columns=columns, progress=False)
        compare(f"{title}: {name}", partial(rt.incidents, root, columns=columns), {"summarize": summary})
        print(f"  {usage(partial(rt.incidents, root, columns=columns))}")
