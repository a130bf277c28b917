"""Learning curves, averaged over runs."""

from collections.abc import Sequence

import polars as pl

from runtail._analysis.columns import as_list, column, frame_of, is_count, is_parameter, require_frame, required_numbers
from runtail._analysis.student import critical_value
from runtail._analysis.text import brief_text, counted
from runtail._errors import warn

STATISTICS = ("mean", "low", "high", "n")


def curves(
    history: pl.DataFrame,
    x: str,
    y: str,
    *,
    by: str | Sequence[str] | None = None,
    points: int = 200,
    confidence: float = 0.95,
    smooth: int | float | None = None,
) -> pl.DataFrame:
    """The mean of `y` over the runs of each group, on one grid of `points` values of `x`.

    The columns are those of `by`, `x`, then `mean`, the Student t interval `low` to `high` (null for a single run) and
    the number of runs `n`. Runs are interpolated between their finite values, and never beyond them; a point that no
    run of a group reaches has no row. For monitors, `x="timesteps"` is the running sum of episode lengths.

    `smooth` applies to each run first: an integer k takes the mean of its last k values, and a float below 1 an
    exponential average that keeps this much of the past.
    """
    require_frame(history)
    keys = as_list(by)
    if len({*keys, x, *STATISTICS}) < len(keys) + 1 + len(STATISTICS):
        raise ValueError(f"by and x must differ from each other and from {', '.join(STATISTICS)}")
    if points < 2:
        raise ValueError(f"points must be at least 2, not {points}")
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, not {confidence}")

    ids = _run_ids(history, keys)
    runs = _groups(history, ids, keys)
    observed = run_points(history, x, y, smooth, ids).filter(pl.col("y").is_finite())
    ys = pl.col("y").list
    summary = (
        _on_grid(observed, points)
        .join(runs, on="run", maintain_order="left")
        .group_by("group", "x")
        .agg("y")  # Lists add up in one order, whatever the threads do.
        .with_columns(mean=ys.mean(), deviation=ys.std(), n=ys.len().cast(pl.Int64))
        .sort("group", "x")
    )
    factors = {n: critical_value(confidence, n - 1) / n**0.5 for n in summary["n"].unique() if n > 1}
    margin = summary["deviation"] * pl.Series([factors.get(n) for n in summary["n"]], dtype=pl.Float64)

    if lost := set(runs["group"]) - set(summary["group"]):
        row = history.row(min(lost), named=True)
        first = ", ".join(f"{key}={brief_text(row[key])}" for key in keys)
        which = f" for {counted(len(lost), 'group')}, such as {first}" if keys else ""
        warn(f"no curve{which}: no finite {y!r} around any point of the grid")
    return frame_of(
        {key: column(history, key).gather(summary["group"]) for key in keys}
        | {x: summary["x"], "mean": summary["mean"]}
        | {"low": summary["mean"] - margin, "high": summary["mean"] + margin, "n": summary["n"]}
    )


def run_points(
    history: pl.DataFrame, x: str, y: str, smooth: int | float | None, ids: pl.Series | None = None
) -> pl.DataFrame:
    """`run` (its first row in `history`), `x` and `y`, in that order. At a repeated `x`, the latest `y` wins."""
    is_summed = x == "timesteps" and x not in history.columns and "l" in history.columns
    runs = _run_ids(history, ()) if ids is None else ids
    whole_runs = _run_ids(history, ()) if is_summed and ids is not None else runs
    if not runs.equals(whole_runs):
        warn("timesteps count on through the groups of one run; different runs need different names")
    points = (
        frame_of({"x": required_numbers(history, "l" if is_summed else x), "y": required_numbers(history, y)})
        .with_columns(run=whole_runs)
        .with_columns(pl.col("x").cum_sum().over("run") if is_summed else pl.col("x"), run=runs)
        .filter(pl.col("x").is_finite(), pl.col("y").is_not_null())
        .unique(["run", "x"], keep="last")
        .sort("run", "x")
    )
    if smooth is None:
        return points
    is_finite = pl.col("y").is_finite()
    smoothed = _smoothed(points.filter(is_finite), smooth)
    return pl.concat([smoothed, points.filter(~is_finite)]).sort("run", "x")


def _smoothed(points: pl.DataFrame, smooth: int | float) -> pl.DataFrame:
    if isinstance(smooth, float) and 0 <= smooth < 1:
        return points.with_columns(pl.col("y").ewm_mean(alpha=1 - smooth).over("run"))
    if is_count(smooth):
        return _trailing_means(points, min(int(smooth), points.height + 1))
    raise ValueError(f"smooth must be a number of values, or a weight from 0 to below 1, not {smooth!r}")


def _trailing_means(points: pl.DataFrame, size: int) -> pl.DataFrame:
    """A sliding sum never recovers from a huge spike, so a window is summed as one block's end and the next's start."""
    y, place = pl.col("y"), pl.col("place")
    earlier = pl.when((place + 1) % size != 0).then(pl.col("ending").shift(size - 1).over("run")).fill_null(0)
    return (
        points.with_columns(place=pl.int_range(pl.len()).over("run"))
        .with_columns(block=(place % size == 0).cum_sum())
        .with_columns(start=y.cum_sum().over("block"), ending=y.cum_sum(reverse=True).over("block"))
        .with_columns(y=(earlier + pl.col("start")) / (place + 1).clip(upper_bound=size))
        .select(points.columns)
    )


def _run_ids(history: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    """For each row, the first of its run. A key that is no parameter, such as `worker`, tells runs apart too."""
    names = [name for name in ("run", *keys) if name in history.columns and not is_parameter(name)]
    if not names:
        return pl.zeros(history.height, pl.get_index_type(), eager=True)
    values = frame_of({str(place): column(history, name) for place, name in enumerate(names)})
    return values.with_row_index().select(pl.col("index").min().over(values.columns)).to_series()


def _groups(history: pl.DataFrame, ids: pl.Series, keys: list[str]) -> pl.DataFrame:
    """Each `run` and its `group`, which is a row of `history` with the group's values. A run's last row decides."""
    runs = ids.to_frame("run").with_row_index("row").group_by("run").agg(pl.col("row").max())
    if not keys:
        return runs.select("run", group=pl.lit(0))
    for key in filter(is_parameter, keys):
        if frame_of({"run": ids, "value": column(history, key)}).n_unique() > runs.height:
            warn(f"{key!r} changes within a run, which goes by its last value; different runs need different names")
    values = {str(place): column(history, key).gather(runs["row"]) for place, key in enumerate(keys)}
    return runs.with_columns(**values).select("run", group=pl.col("row").min().over(list(values)))


def _on_grid(observed: pl.DataFrame, points: int) -> pl.DataFrame:
    import numpy as np

    if observed.is_empty():
        return observed
    runs, xs, ys = (observed[name].to_numpy() for name in ("run", "x", "y"))
    grid = np.unique(np.linspace(xs.min(), xs.max(), points))
    ids, starts = np.unique(runs, return_index=True)
    values = [
        np.interp(grid, run_xs, run_ys, left=np.nan, right=np.nan)
        for run_xs, run_ys in zip(np.split(xs, starts[1:]), np.split(ys, starts[1:]), strict=True)
    ]
    resampled = {"run": ids.repeat(len(grid)), "x": np.tile(grid, len(ids)), "y": np.concatenate(values)}
    return pl.DataFrame(resampled).filter(pl.col("y").is_not_nan())
