"""The curves of a report, which are read a batch at a time and thinned on the way."""

from collections.abc import Iterator, Sequence

import polars as pl

from runtail._analysis import guess
from runtail._analysis.columns import column, column_or_nulls, frame_of
from runtail._analysis.curves import run_ids, run_points
from runtail._analysis.study import Axis, Study
from runtail._report.thinning import as_logged, line_ids, thinned

# All lines together may have this many blocks, and each gets its share of them within these bounds.
_BLOCKS = 5_000_000
_LEAST_BLOCKS, _MOST_BLOCKS = 500, 20_000
# Working on a batch takes several times its size.
_ROWS_AT_ONCE = 250_000


class Curve:
    """One metric of every run. Its points have `run` (a place in the ranking), the `keys`, `x` and `y`."""

    def __init__(self, axis: Axis, keys: list[str], most: int) -> None:
        self.axis = axis
        self._keys = keys
        self._most = most
        #: The points of the runs that have ended, and those of the run that the next rows may continue.
        self._ended: list[pl.DataFrame] = []
        self._open: pl.DataFrame | None = None
        #: That run, and how far an axis that counts its rows has got.
        self._run, self._counted = -1, 0.0
        #: The runs that have a value with no place on the axis.
        self.misplaced: set[int] = set()

    def add(self, rows: pl.DataFrame, labels: pl.DataFrame, metric: str) -> None:
        """Takes the next rows of the history, and their `run` and `keys`."""
        xs, ys = self.axis.positions(rows, metric)
        points = labels.with_columns(x=xs, y=ys)
        if self.axis.counts is not None:
            earlier = pl.when(pl.col("run") == self._run).then(self._counted).otherwise(0.0)
            points = points.with_columns(pl.col("x") + earlier)
        run = labels["run"][-1]
        reached = points.filter(pl.col("run") == run).select(pl.col("x").max()).item()
        self._counted = reached or (self._counted if run == self._run else 0.0)
        self._run = run

        points = points.drop_nulls("y")
        is_placed = points["x"].is_finite().fill_null(False)
        self.misplaced.update(points["run"].filter(~is_placed).unique())
        points = points.filter(is_placed)
        # At a repeated step the latest value wins, as in every curve.
        ids = line_ids(points, self._keys)
        points = as_logged(points.filter(ids.ne_missing(ids.shift(-1)) | points["x"].ne_missing(points["x"].shift(-1))))
        points = thinned(points if self._open is None else pl.concat([self._open, points]), self._keys, self._most)
        self._ended.append(points.filter(pl.col("run") != run))
        self._open = points.filter(pl.col("run") == run)

    def points(self) -> pl.DataFrame:
        """Every point that is left, with `stride`: for how many values a block of its line stands."""
        assert self._open is not None
        points = pl.concat([*self._ended, self._open])
        line, x = ["run", *self._keys], pl.col("x")
        points = points.with_columns(stride=pl.col("count").max().over(line).clip(lower_bound=1))
        if not guess.steps([self.axis.name]) or points["stride"].max() == 1:
            return points
        # A resumed run logs some steps again, and thinning has kept other ones of those than of the first attempt.
        lowest, highest = (later.shift(-1).over(line) for later in (x.cum_min(reverse=True), x.cum_max(reverse=True)))
        return points.filter((pl.col("stride") == 1) | ~x.is_between(lowest, highest).fill_null(False))


class History:
    """Some metrics of the runs in a ranking, from whichever of their logs has each."""

    def __init__(self, study: Study, ranked: pl.Series, metrics: Sequence[str], x: str | None, by: list[str]) -> None:
        self._ranked = ranked
        self._run_labels = pl.Series(study.labels(ranked.to_list()), dtype=pl.String)
        self._keys = {name: f"key {place}" for place, name in enumerate(by) if name != "run"}
        #: The names that the logs were asked for, and those of them in which some row has a value.
        self.names: set[str] = set()
        self.logged: set[str] = set()
        self._curves: dict[str, Curve] = {}
        most = min(max(_BLOCKS // (max(len(ranked), 1) * len(metrics)), _LEAST_BLOCKS), _MOST_BLOCKS)
        seen = [labels for log, own in study.by_log(metrics) for labels in self._read(log, own, x, by, most)]

        #: A row for each run and each value that `by` has in it, best first.
        self._labels = (
            pl.concat(seen, how="vertical_relaxed").sort("run", maintain_order=True) if seen else pl.DataFrame()
        )
        found = {name: self._curves[name].points() for name in metrics if name in self._curves}
        self._points = {
            name: points for name, points in found.items() if name != self.x(name) and points["y"].is_finite().any()
        }

    def _read(
        self, study: Study, metrics: list[str], x: str | None, by: list[str], most: int
    ) -> Iterator[pl.DataFrame]:
        """Makes the curves of `metrics`, which are in one log, and yields the labels that each batch has."""
        for batch in study.batches(metrics, x, by):
            self.names.update(batch.columns)
            self.logged.update(series.name for series in batch if series.count())
            for rows in batch.iter_slices(_ROWS_AT_ONCE):
                rows, labels = self._labelled(rows)
                yield labels.unique(keep="last", maintain_order=True)
                for metric in metrics if rows.height else []:
                    if metric not in self._curves and column_or_nulls(rows, metric).count():
                        self._curves[metric] = Curve(study.axis(rows, metric, x), [*self._keys.values()], most)
                    if metric in self._curves:
                        self._curves[metric].add(rows, labels, metric)

    @property
    def metrics(self) -> list[str]:
        """Those that have a point to draw."""
        return [*self._points]

    def x(self, metric: str) -> str:
        return self._curves[metric].axis.name

    def labels(self) -> pl.DataFrame:
        """`run` and the columns of `by`, best first."""
        return frame_of(self._named(self._labels))

    def runs_with(self, metric: str) -> tuple[list[int], int]:
        """The places of the runs that have the metric, and how many of them have none of it on the axis."""
        placed, misplaced = set(self._points[metric]["run"].unique()), self._curves[metric].misplaced
        return sorted(placed | misplaced), len(misplaced - placed)

    def to_draw(self, metric: str, smooth: int | float | None, *, is_averaged: bool, runs: int | None) -> pl.DataFrame:
        """The history of the best `runs`, or all, already smoothed. Unless smoothed or averaged, it has its spikes."""
        is_drawn = pl.col("run") < (len(self._ranked) if runs is None else runs)
        points = self._points[metric].filter(is_drawn)
        if smooth is not None or is_averaged:
            points = _means(points)
        if smooth is not None and points.height:
            points = pl.concat(self._smoothed(part, smooth) for part in points.partition_by("stride"))
        # With all the labels, runs and groups have the same names and order in every figure.
        rows = pl.concat([points, self._labels.filter(is_drawn)], how="diagonal")
        rows = rows.sort("run", maintain_order=True)
        shown_as = {"run_name": self._run_labels.gather(rows["run"])}
        return frame_of(shown_as | self._named(rows) | {self.x(metric): rows["x"], metric: rows["y"]})

    def means(self, metric: str) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The `labels`, followed by the mean of each block: their labels, and their `x`, `y` and `stride`."""
        rows = pl.concat([self._labels, _means(self._points[metric])], how="diagonal")
        return frame_of(self._named(rows)), rows.select("x", "y", "stride")

    def _labelled(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows of the ranked runs, which a run that has appeared since is not among, and their labels."""
        stretches = rows["run"].rle_id()
        names = rows["run"].filter(stretches.ne_missing(stretches.shift())).to_frame()
        places = names.join(self._ranked.to_frame().with_row_index(), on="run", how="left", maintain_order="left")
        runs = places["index"].gather(stretches)
        labels = frame_of({"run": runs} | {key: column(rows, name) for name, key in self._keys.items()})
        return rows.filter(runs.is_not_null()), labels.drop_nulls("run")

    def _named(self, rows: pl.DataFrame) -> dict[str, pl.Series]:
        return {"run": self._ranked.gather(rows["run"])} | {name: rows[key] for name, key in self._keys.items()}

    def _smoothed(self, points: pl.DataFrame, smooth: int | float) -> pl.DataFrame:
        """The points share a stride, and each has that many values behind it already."""
        stride = points["stride"][0]
        if stride > 1:
            smooth = smooth**stride if isinstance(smooth, float) else max(round(smooth / stride), 1)
        keys = ["run", *self._keys.values()]
        smoothed = run_points(points, "x", "y", smooth, run_ids(frame_of(self._named(points)), [*self._keys]))
        return points.select(keys)[smoothed["run"]].hstack(smoothed.select("x", "y"))


def _means(points: pl.DataFrame) -> pl.DataFrame:
    """A point for each block, and those that are not finite."""
    is_carrier = pl.col("count") > 0
    kept = points.filter(is_carrier | ~pl.col("y").is_finite())
    return kept.with_columns(y=pl.when(is_carrier).then("mean").otherwise("y"))
