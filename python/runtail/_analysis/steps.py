"""One row per step."""

import polars as pl

from runtail._analysis.columns import column, frame_of, require_frame


def merge_steps(frame: pl.DataFrame, on: str = "step") -> pl.DataFrame:
    """Merges the rows of each step into one, as for a log that has training and validation on separate rows.

    Args:
        frame: The rows of one run, or of a sweep if it has a `run` column.
        on: The column that holds the step.

    Returns:
        One row for each step of each run, ascending. In each column the latest value that is not null wins; NaN is a
        value. Rows without a step are kept as they are, at the end of their run.

    Raises:
        TypeError: `frame` is not a Polars DataFrame.
        ValueError: It has no column `on`.

    Examples:
        >>> log = pl.DataFrame({"step": [1, 1, 2], "loss": [0.9, None, 0.7], "val_loss": [None, 1.1, None]})
        >>> rt.merge_steps(log).rows()
        [(1, 0.9, 1.1), (2, 0.7, None)]
    """
    require_frame(frame)
    row = pl.col("row")
    values = {str(place): column(frame, name) for place, name in enumerate(frame.columns)}
    keys = {"step": column(frame, on)} | ({"run": frame["run"]} if "run" in frame.columns else {})
    merged = (
        frame_of(values | keys)
        .with_row_index("row")
        .with_columns(
            run=row.min().over("run") if "run" in keys else pl.lit(0),
            stepless_row=pl.when(pl.col("step").is_null()).then(row),
        )
        .group_by("run", "step", "stepless_row")
        .agg(pl.col(list(values)).drop_nulls().last())
        .sort("run", "step", "stepless_row", nulls_last=True)
    )
    return frame_of({name: merged[place] for place, name in zip(values, frame.columns, strict=True)})
