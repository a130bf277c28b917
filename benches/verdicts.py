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


def frame_of(studies: np.ndarray) -> pl.DataFrame:
    """`studies` has an axis for the algorithms, one for the tasks and one for the seeds."""
    algo, task, _ = np.indices(studies.shape)
    return pl.DataFrame({"algo": algo.ravel(), "task": task.ravel(), "score": studies.ravel()})


def speed() -> None:
    scores = np.random.default_rng(0).lognormal(np.linspace(-2, 1, TASKS)[:, None], 0.5, (TASKS, SEEDS))
    frame = frame_of(scores[None])

    def ours() -> tuple[float, float]:
        return rt.stats.aggregate(frame, "algo", task="task", reps=REPS)["low", "high"].row(0)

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
    print(f"\nThe share of {STUDIES:,} simulated studies whose 95% interval holds the truth")
    print(f"  {'tasks':>5}{'seeds':>7}{'iqm':>8}{'mean':>8}{'median':>8}{'gap':>8}")
    for tasks in (1, 10):
        levels = np.linspace(-1, 0.5, tasks)[:, None]
        population = frame_of(generator.lognormal(levels, 0.5, (1, tasks, 200_000)))
        for seeds in (3, 5, 10, 30):
            # The groups of one call share their resamples, so the studies are spread over many seeds.
            batches = [*map(frame_of, generator.lognormal(levels, 0.5, (STUDIES // 20, 20, tasks, seeds)))]
            shares = []
            for how in ("iqm", "mean", "median", "optimality_gap"):
                truth = rt.stats.aggregate(population, "algo", task="task", how=how, reps=1)["estimate"][0]
                found = pl.concat(
                    rt.stats.aggregate(batch, "algo", task="task", how=how, reps=1_000, seed=seed)
                    for seed, batch in enumerate(batches)
                )
                shares.append(((found["low"] <= truth) & (truth <= found["high"])).mean())
            print(f"  {tasks:>5}{seeds:>7}" + "".join(f"{share:>8.0%}" for share in shares), flush=True)


def run(data: Path) -> None:
    speed()
    coverage()
