"""Learning curves, averaged over runs."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runtail._analysis.budget import held_to_budget
from runtail._analysis.columns import (
    column,
    described,
    frame_of,
    full_names,
    group_ids,
    is_parameter,
    numbers,
    require_frame,
    required_numbers,
    setting,
    without_addresses,
)
from runtail._analysis.divergence import with_hidden_nans
from runtail._analysis.smoothing import smoothed
from runtail._analysis.student import check_confidence, mean_intervals
from runtail._analysis.text import counted, duration
from runtail._errors import warn

BandKind: TypeAlias = Literal["ci", "se", "range"]
BAND_KINDS: tuple[BandKind, ...] = get_args(BandKind)
STATISTICS = ("mean", "low", "high", "n")
# The seconds that a job may plausibly spend between making its monitor and starting its first episode.
_START_UP = 60


def curves(
    history: pl.DataFrame,
    x: str,
    y: str,
    *,
    by: str | Sequence[str] | None = None,
    points: int = 200,
    confidence: float = 0.95,
    smooth: int | float | None = None,
    band: BandKind = "ci",
) -> pl.DataFrame:
    """Averages a metric over the runs of each group, on one grid of steps.

    Runs are interpolated between their finite values. A run counts only as far as it got, except that when most of a
    group stop at one budget, give or take their unfinished episodes, those keep their last values until the last of
    them ends.

    Args:
        history: Every row of some runs, as from `read_sweep(root, last=None)`.
        x: The column along the curves. For monitors, `"timesteps"` is the running sum of the episode lengths.
        y: The column to average.
        by: The columns whose values make a group; `lr` stands for `config/lr`. By default, all runs are one group.
        points: How many values of `x` the grid has.
        confidence: The level of the interval.
        smooth: Applies to each run first. An integer k takes the mean of its last k values, and a float below 1 an
            exponential average that keeps this much of the past.
        band: What `low` to `high` spans: the Student t interval of the mean, one standard error on either side of it
            (`"se"`), or the `"range"` of the runs.

    Returns:
        The columns of `by`, `x`, then `mean`, its band `low` to `high` (null for a single run) and the number of runs
        `n`. A point that no run of a group reaches has no row.

    Raises:
        TypeError: `history` is not a Polars DataFrame.
        ValueError: A column is missing or holds no numbers, an argument is out of its range, or `"timesteps"` would be
            summed over a tail.

    Examples:
        >>> episodes = rt.read_sweep("examples/logs/sb3-seeds", last=None)
        >>> band = rt.curves(episodes, "timesteps", "r", smooth=20)
        >>> band.columns, band["n"].max()
        (['timesteps', 'mean', 'low', 'high', 'n'], 3)
    """
    require_frame(history)
    keys = full_names(history, by)
    if len({*keys, x, *STATISTICS}) < len(keys) + 1 + len(STATISTICS):
        raise ValueError(f"by and x must differ from each other and from {', '.join(STATISTICS)}")
    if points < 2:
        raise ValueError(f"points must be at least 2, not {points}")
    check_confidence(confidence)

    ids = run_ids(history, keys)
    runs = run_groups(history, ids, keys)
    observed = held_to_budget(run_points(history, x, y, smooth, ids), runs)
    xs = observed["x"].to_numpy()
    grid = np.unique(np.linspace(xs.min(), xs.max(), points)) if len(xs) else xs
    summary = averaged(observed, runs, grid, confidence, band)
    if lost := set(runs["group"]) - set(summary["group"]):
        which = f" for {counted(len(lost), 'group')}, such as {described(history, keys, min(lost))}" if keys else ""
        warn(f"no curve{which}: no finite {y!r} around any point of the grid")
    return frame_of(
        {key: without_addresses(column(history, key).gather(summary["group"])) for key in keys}
        | {x: summary["x"]}
        | {name: summary[name] for name in STATISTICS}
    )


def averaged(
    observed: pl.DataFrame, runs: pl.DataFrame, grid: NDArray[np.float64], confidence: float, band: BandKind
) -> pl.DataFrame:
    """`group`, `x` and the `STATISTICS`, for the `observed` points of `runs` at each place of `grid` that any reach."""
    if band not in BAND_KINDS:
        raise ValueError(f"band must be one of {', '.join(map(repr, BAND_KINDS))}, not {band!r}")
    points = _on_grid(observed, grid).join(runs, on="run", maintain_order="left")
    summary = points.group_by("group", "x").agg("y").sort("group", "x")
    samples, found = summary["y"].list, mean_intervals(summary["y"], confidence)
    if band == "se":
        error = samples.std() / found["n"].sqrt()
        found |= {"low": found["mean"] - error, "high": found["mean"] + error}
    elif band == "range":
        found |= {"low": samples.min().set(found["n"] < 2, None), "high": samples.max().set(found["n"] < 2, None)}
    return frame_of({"group": summary["group"], "x": summary["x"]} | found)


def run_points(
    history: pl.DataFrame, x: str, y: str, smooth: int | float | None, ids: pl.Series | None = None
) -> pl.DataFrame:
    """`run` (its first row in `history`), `x` and `y`, in that order. At a repeated `x`, the latest `y` wins."""
    runs = run_ids(history, ()) if ids is None else ids
    if ids is not None and is_summed(history, x) and not runs.equals(run_ids(history, ())):
        warn("timesteps count on through the groups of one run; different runs need different names")
    ys = with_hidden_nans(required_numbers(history, y), history, y)
    points = (
        frame_of({"x": required_numbers(with_timesteps(history, x), x), "y": ys, "run": runs})
        .filter(pl.col("x").is_finite(), pl.col("y").is_not_null())
        .sort("run", "x", maintain_order=True)
        # Repeats are now neighbours, which is far cheaper to find than by hashing.
        .filter(pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift(-1)) for name in ("run", "x")))
    )
    if smooth is None:
        return points
    ends = points["run"].rle().struct.field("len").cum_sum().to_numpy()
    parts = [smoothed(own, smooth) for own in np.split(points["y"].to_numpy(), ends[:-1])]
    return points.with_columns(y=np.concatenate(parts))


def is_summed(history: pl.DataFrame, x: str) -> bool:
    return x == "timesteps" and x not in history.columns and "l" in history.columns


def with_timesteps(history: pl.DataFrame, x: str) -> pl.DataFrame:
    """Adds `timesteps` to the episodes of monitors, if `x` asks for them."""
    if not is_summed(history, x):
        return history
    runs = run_ids(history, ())
    _refuse_tails(history, runs)
    lengths = frame_of({"run": runs, "l": required_numbers(history, "l")})
    return history.hstack(lengths.select(timesteps=pl.col("l").cum_sum().over("run")))


def _refuse_tails(episodes: pl.DataFrame, runs: pl.Series) -> None:
    """A frame does not say whether it is a tail, but a monitor's clock does: its first episode then ends late."""
    if "t" not in episodes.columns:
        return
    workers = column(episodes, "worker") if "worker" in episodes.columns else runs
    clock, unseen, seen = pl.col("t"), pl.col("unseen"), pl.col("seen")
    late = (
        frame_of({"run": runs, "worker": workers, "t": numbers(episodes, "t")})
        .with_columns(episode=clock.diff().over("run", "worker"))
        .group_by("run")
        .agg(unseen=clock.first() - pl.col("episode").max(), seen=clock.max() - clock.min())
        .filter((unseen > 2 * seen) | ((unseen > _START_UP) & (unseen > seen / 20)))
    )
    if late.height:
        raise ValueError(
            f"timesteps cannot be summed over a tail: {counted(late.height, 'run')} had been going for up to "
            f"{duration(late.select(unseen.max()).item())} before the first row given. Read the whole history, with "
            "read or last=None; if this is all of it, add the running sum of 'l' as a column 'timesteps'"
        )


def run_ids(history: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    """For each row, the first of its run. A key that is no parameter, such as `worker`, tells runs apart too."""
    return group_ids(history, [name for name in ("run", *keys) if name in history.columns and not is_parameter(name)])


def run_groups(history: pl.DataFrame, ids: pl.Series, keys: Sequence[str]) -> pl.DataFrame:
    """Each `run` and its `group`, which is a row of `history` with the group's values. A run's last row decides."""
    runs = ids.to_frame("run").with_row_index("row").group_by("run").agg(pl.col("row").max()).sort("row")
    for key in filter(is_parameter, keys):
        changes = frame_of({"run": ids, "value": column(history, key)}).unique()
        if frame_of({"run": changes["run"], "value": setting(changes, "value")}).n_unique() > runs.height:
            warn(f"{key!r} changes within a run, which goes by its last value; different runs need different names")
    last_rows = frame_of({key: column(history, key).gather(runs["row"]) for key in keys})
    return runs.select("run", group=runs["row"].gather(group_ids(last_rows, keys)) if keys else pl.lit(0))


def _on_grid(observed: pl.DataFrame, grid: NDArray[np.float64]) -> pl.DataFrame:
    if observed.is_empty():
        return observed
    runs, xs, ys = (observed[name].to_numpy() for name in ("run", "x", "y"))
    ids, starts = np.unique(runs, return_index=True)
    values = [
        np.interp(grid, run_xs, run_ys, left=np.nan, right=np.nan)
        for run_xs, run_ys in zip(np.split(xs, starts[1:]), np.split(ys, starts[1:]), strict=True)
    ]
    resampled = {"run": ids.repeat(len(grid)), "x": np.tile(grid, len(ids)), "y": np.concatenate(values)}
    return pl.DataFrame(resampled).filter(pl.col("y").is_not_nan())
