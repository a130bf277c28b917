"""Metrics that were finite, and ended as NaN or infinite."""

from collections.abc import Iterable

import polars as pl

from runtail._analysis.columns import frame_of, numbers


def diverged_metrics(batches: Iterable[pl.DataFrame], metrics: list[str]) -> dict[str, dict[str, float]]:
    """For each run that has any, those metrics and their last values. `batches` hold a history, in order."""
    places = [str(place) for place in range(len(metrics))]
    values = pl.exclude("run")
    # Each batch shrinks to a row per run before the next is read.
    ends = [
        frame_of({"run": batch["run"]} | {place: numbers(batch, metrics[int(place)]) for place in places})
        .group_by("run")
        .agg(
            values.is_finite().any().name.prefix("was_finite_"),
            values.drop_nulls().last(),
        )
        for batch in batches
    ]
    if not ends:
        return {}
    runs = pl.concat(ends).group_by("run").agg(pl.col(pl.Boolean).any(), pl.col(pl.Float64).drop_nulls().last())
    found: dict[str, dict[str, float]] = {}
    for place, metric in zip(places, metrics, strict=True):
        has_diverged = runs[f"was_finite_{place}"] & ~runs[place].is_finite()
        for run, value in zip(runs["run"].filter(has_diverged), runs[place].filter(has_diverged), strict=True):
            found.setdefault(run, {})[metric] = value
    return found
