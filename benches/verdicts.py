"""The bootstrap's speed and memory beside SciPy's, and how often its intervals hold the truth."""

import time
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

import runtail as rt
from timing import compare

TASKS, SEEDS, REPS = 26, 100, 10_000
STUDIES = 1_000
STATISTICS = ("iqm", "mean", "median", "optimality_gap", "improvement", "profile")
METHODS = ("adjusted", "percentile")
# The spread of the scores' logarithm, how far the baseline's lags behind, and the score at which a profile is taken.
SIGMA, LAG, THRESHOLD = 0.5, 0.4, 0.75


def frame_of(studies: np.ndarray) -> pl.DataFrame:
    """`studies` has an axis for the algorithms, one for the tasks and one for the seeds."""
    algo, task, _ = np.indices(studies.shape)
    return pl.DataFrame({"algo": algo.ravel(), "task": task.ravel(), "score": studies.ravel()})


def speed() -> None:
    scores = np.random.default_rng(0).lognormal(np.linspace(-2, 1, TASKS)[:, None], 0.5, (TASKS, SEEDS))
    frame = frame_of(scores[None])

    def ours() -> tuple[float, float]:
        return rt.stats.aggregate(frame, "algo", task="task", method="percentile", reps=REPS)["low", "high"].row(0)

    def scipy() -> tuple[float, float]:
        def iqm(*tasks: np.ndarray) -> float:
            return stats.trim_mean(np.concatenate(tasks), 0.25)

        options = {"n_resamples": REPS, "vectorized": False, "method": "percentile", "random_state": 0}
        return stats.bootstrap(tuple(scores), iqm, **options).confidence_interval

    seconds, answers = {}, {}
    for work in (ours, scipy):
        start = time.process_time()
        answers[work] = work()
        seconds[work] = time.process_time() - start
    low, high = answers[scipy]
    assert np.allclose(answers[ours], (low, high), rtol=0, atol=(high - low) / 20)
    title = f"The interval of an IQM over {TASKS} tasks of {SEEDS} seeds, from {REPS:,} resamples"
    compare(title, ours, {"scipy.stats.bootstrap with trim_mean": scipy}, rounds=3)
    print(f"  by CPU time: {seconds[ours]:.2f} s and {seconds[scipy]:.2f} s, {seconds[scipy] / seconds[ours]:.1f}x")

    tracemalloc.start()  # NumPy reports its arrays to it.
    ours()
    print(f"  runtail's arrays peak at {tracemalloc.get_traced_memory()[1] / (1 << 20):.1f} MiB")
    tracemalloc.stop()


def coverage() -> None:
    """Each task's scores are log-normal around a level of its own. The truth is the statistic of very many seeds."""
    generator = np.random.default_rng(0)
    print(f"\nThe share of {STUDIES:,} simulated studies whose 95% interval holds the truth (percentile in brackets)")
    print(f"  {'tasks':>5}{'seeds':>7}" + "".join(f"{name:>16}" for name in STATISTICS))
    for tasks in (1, 10):
        levels = np.linspace(-1, 0.5, tasks)[:, None] if tasks > 1 else np.zeros((1, 1))
        population, rivals = (generator.lognormal(levels - lag, SIGMA, (1, tasks, 200_000)) for lag in (0, LAG))
        truths = {name: estimates(name, population, rivals, reps=1)["estimate"][0] for name in STATISTICS}
        for seeds in (3, 5, 10):
            studies, baselines = (generator.lognormal(levels - lag, SIGMA, (STUDIES, tasks, seeds)) for lag in (0, LAG))
            cells = []
            for name, truth in truths.items():
                adjusted, percentile = (share_held(name, truth, studies, baselines, method) for method in METHODS)
                assert name not in ("iqm", "mean") or 0.9 <= adjusted <= 0.99, (name, tasks, seeds, adjusted)
                cells.append(f"{adjusted:.1%} ({percentile:.0%})")
            print(f"  {tasks:>5}{seeds:>7}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def share_held(name: str, truth: float, studies: np.ndarray, rivals: np.ndarray, method: str) -> float:
    # The groups of one call share their resamples and their baseline, so the studies are spread over many calls.
    size = 2 if name == "improvement" else 20
    found = pl.concat(
        estimates(name, studies[start : start + size], rivals[start:], method=method, reps=1_000, seed=start)
        for start in range(0, STUDIES, size)
    )
    return ((found["low"] <= truth) & (truth <= found["high"])).mean()


def estimates(name: str, studies: np.ndarray, rivals: np.ndarray, **options: object) -> pl.DataFrame:
    """`estimate`, `low` and `high` for each study. An improvement is over the first of the `rivals`."""
    if name == "improvement":
        frame = frame_of(np.concatenate([rivals[:1], studies]))
        found = rt.stats.improvement(frame, "algo", task="task", baseline=0, **options)
        return found.rename({"probability": "estimate"})
    if name == "profile":
        found = rt.stats.profile(frame_of(studies), "algo", task="task", thresholds=[THRESHOLD], **options)
        return found.rename({"fraction": "estimate"})
    return rt.stats.aggregate(frame_of(studies), "algo", task="task", how=name, **options)


def run(data: Path) -> None:
    speed()
    coverage()
