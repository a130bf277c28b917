"""The tables of `runtail compare`. Each has exact rows for a program, and a view for people."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from runtail import stats
from runtail._analysis.cells import with_ends, with_margins
from runtail._analysis.columns import (
    bare_name,
    caption,
    column,
    described,
    frame_of,
    full_names,
    group_ids,
    numbers,
    short_names,
    texts,
    varying_parameters,
    without_addresses,
)
from runtail._analysis.design import find_groups, find_tasks
from runtail._analysis.divergence import DIVERGED, has_diverged, worst_for_diverged
from runtail._analysis.one_warning import OneWarning
from runtail._analysis.rank import Mode
from runtail._analysis.settings import mean_scores, warn_of_mixed_settings
from runtail._analysis.text import brief_text, counted, listed
from runtail._cli._output import View
from runtail.stats._bootstrap import Method
from runtail.stats._compare import How

_TITLES: dict[How, str] = {"iqm": "IQM", "mean": "mean", "median": "median", "optimality_gap": "optimality gap"}
# The most scores that are drawn for one statistic, which takes about half a second.
_DRAWS = 40_000_000


class Result(NamedTuple):
    rows: pl.DataFrame
    view: View


class Comparison:
    def __init__(
        self, runs: pl.DataFrame, by: list[str] | None, tasks: list[str] | None, mode: Mode, method: Method
    ) -> None:
        """`None` leaves the groups or the tasks to be found among the parameters."""
        self._by = _parameters(runs, by or [])
        self._tasks = find_tasks(runs, self._by) if tasks is None else _parameters(runs, tasks)
        self._by = self._by or _found_groups(runs, self._tasks)
        self._mode, self._method = mode, method
        self._diverged = has_diverged(runs)
        scores = worst_for_diverged(runs, self._tasks, "score", mode)
        #: The runs, in which those that diverged have their task's worst score and are no longer marked.
        self._runs = frame_of(runs.drop(DIVERGED, strict=False).to_dict() | {"score": scores})
        #: The runs with the scores that are pooled over tasks, and the direction of those.
        self._pooled, self._pooled_mode = self._runs, mode
        self._is_normalized = False
        # With thousands of runs an interval is narrow, and few resamples place its ends well enough.
        self._reps = min(max(_DRAWS // max(runs.height, 1), 400), 10_000)
        self.has_several_tasks = group_ids(runs, self._tasks).n_unique() > 1

        #: What was decided for the user, in sentences.
        self.remarks: list[str] = []
        if by is None:
            self.remarks.append(f"compared by {listed(short_names(self._by))}; --by names other parameters")
        if tasks is None and self._tasks:
            self.remarks.append(f"found the tasks by {listed(short_names(self._tasks))}; --task names other parameters")
        if diverged := int((self._diverged & scores.is_not_null()).sum()):
            self.remarks.append(f"gave {counted(diverged, 'run')} that diverged the task's worst score")

    def normalize(self, bounds_file: str | None) -> None:
        """Scales each task so that 1 is its `high` in the file, or else its best run, and 0 its `low` or its worst."""
        runs = frame_of({"task": group_ids(self._runs, self._tasks), "score": self._runs["score"]})
        score, low, high = pl.col("score"), pl.col("low"), pl.col("high")
        if bounds_file is None:
            worst, best = (score.min(), score.max()) if self._mode == "max" else (score.max(), score.min())
            runs = runs.with_columns(low=worst.over("task"), high=best.over("task"))
            self.remarks.append("normalised each task from its worst run, 0, to its best, 1; --no-normalize pools them")
        else:
            runs = runs.with_columns(**self._bounds(bounds_file))
        # Where all runs of a task tie, each is its best.
        scaled = pl.when(low != high).then((score - low) / (high - low)).when(score.is_not_null()).then(1.0)
        self._pooled = frame_of(self._runs.to_dict() | {"score": runs.select(scaled).to_series()})
        self._pooled_mode, self._is_normalized = "max", True

    def tables(self, names: Sequence[str], baseline: str | None) -> list[Result]:
        makers = {
            "summary": lambda: self._summary(baseline),
            "tasks": self._by_task,
            "importance": self._importance,
            "profile": self._profile,
        }
        with OneWarning():
            warn_of_mixed_settings(self._runs, [*self._by, *self._tasks], "--by or --task")
            return [makers[name]() for name in names]

    def _summary(self, baseline: str | None) -> Result:
        hows = [how for how in _TITLES if how != "optimality_gap" or self._is_normalized]
        found = {
            how: stats.aggregate(
                self._pooled,
                self._by,
                task=self._tasks,
                how=how,
                mode=self._pooled_mode,
                method=self._method,
                reps=self._reps,
            )
            for how in hows
        }
        groups = found["iqm"]
        place = self._baseline(groups, baseline)
        values = groups.row(place)[: len(self._by)]
        chances = stats.improvement(
            self._runs,
            self._by,
            baseline=values if len(values) > 1 else values[0],
            task=self._tasks,
            mode=self._mode,
            method=self._method,
            reps=self._reps,
        )
        results = {str(how): self._in_order_of(groups, frame) for how, frame in found.items()}
        results["improvement"] = self._in_order_of(groups, chances.rename({"probability": "estimate"}))

        keys = {key: column(groups, key) for key in self._by}
        diverged = self._diverged_in(groups)
        rows = pl.concat(
            frame_of(
                keys | {"statistic": pl.Series([name] * groups.height), **frame.to_dict(), "n": groups["n"]} | diverged
            )
            for name, frame in results.items()
        )
        titles = [*(_TITLES[how] for how in hows), f"P(beats {caption(groups, self._by, place)})"]
        cells = {title: with_ends(frame, "estimate") for title, frame in zip(titles, results.values(), strict=True)}
        if groups.height == 1:  # There is nobody to beat.
            del cells[titles[-1]]
        heading = f"{'Normalised scores' if self._is_normalized else 'Scores'} with 95% intervals"
        return Result(rows.drop_nulls("estimate"), _view(keys | {"runs": groups["n"]} | diverged, cells, heading))

    def _diverged_in(self, groups: pl.DataFrame) -> dict[str, pl.Series]:
        """A column that counts the diverged runs of each row of `groups`, unless there are none."""
        counts = Counter(self._places_in(groups, self._runs).filter(self._diverged))
        return {DIVERGED: pl.Series([counts[place] for place in range(groups.height)])} if counts else {}

    def _places_in(self, groups: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
        """For each of the `rows`, the row of `groups` that has its values."""
        both = frame_of(
            {key: pl.concat([column(groups, key), without_addresses(column(rows, key))]) for key in self._by}
        )
        return group_ids(both, self._by).slice(groups.height)

    def _baseline(self, groups: pl.DataFrame, wanted: str | None) -> int:
        """Its row among the groups, which come best first."""
        if wanted is None:
            return groups["estimate"].count() - 1
        spellings = [",".join(map(brief_text, row[: len(self._by)])) for row in groups.rows()]
        for place, spelling in enumerate(spellings):
            if wanted in (spelling, caption(groups, self._by, place), described(groups, self._by, place)):
                return place
        raise ValueError(f"--baseline {wanted!r} is none of the groups: {listed(spellings, 10)}")

    def _in_order_of(self, groups: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
        """`estimate`, `low` and `high` for each row of `groups`, null where `results` lacks the group."""
        placed = results["estimate", "low", "high"].with_columns(place=self._places_in(groups, results))
        places = groups["n"].to_frame().with_row_index("place").drop("n")
        return places.join(placed, on="place", how="left", maintain_order="left").drop("place")

    def _by_task(self) -> Result:
        keys = [*self._tasks, *self._by]
        runs = frame_of(self._runs.to_dict() | {DIVERGED: self._diverged})[self._runs["run"].arg_sort()]
        means = mean_scores(runs, keys, keys)
        tasks, groups = group_ids(means, self._tasks), group_ids(means, self._by)
        cells = dict(zip(zip(tasks, groups, strict=True), with_margins(means, "score"), strict=True))
        counts = dict(zip(cells, means["n"], strict=True))
        is_even = means["n"].n_unique() == 1

        def cell(task: int, group: int) -> str:
            text: str = cells.get((task, group), "")
            return text if is_even or not text else f"{text} ({counts[task, group]})"

        task_rows = tasks.unique(maintain_order=True)
        columns: dict[str, pl.Series] = {}
        for group in groups.unique(maintain_order=True):
            title = caption(means, self._by, group)
            while title in columns:  # Rounding may make two captions alike.
                title += "'"
            columns[title] = pl.Series([cell(task, group) for task in task_rows], dtype=pl.String)
        count = f"of {counted(means['n'][0], 'run')}" if is_even else "(and number of runs)"
        heading = f"Mean score {count} with its 95% Student t interval"
        return Result(
            means, _view({key: column(means, key).gather(task_rows) for key in self._tasks}, columns, heading)
        )

    def _importance(self) -> Result:
        found = stats.importance(self._runs, task=self._tasks, reps=min(self._reps // 2, 2_000))
        shown = found.with_columns(pl.col("importance").round(2), pl.col("p_value").round_sig_figs(2))
        shown = shown.with_columns(parameter=pl.Series(short_names(found["parameter"].to_list()), dtype=pl.String))
        heading = f"Share of the variance{' within tasks' if self._tasks else ''} that each parameter explains"
        return Result(found, View(shown, heading=heading))

    def _profile(self) -> Result:
        found = stats.profile(self._pooled, self._by, task=self._tasks, mode=self._pooled_mode, method=self._method)
        keys = {name: column(found, name) for name in (*self._by, "threshold")}
        heading = "Fraction of runs that beat each threshold, with 95% intervals"
        return Result(found, _view(keys, {"fraction": with_ends(found, "fraction")}, heading))

    def _bounds(self, file: str) -> dict[str, pl.Series]:
        """Each run's `low` and `high`, from a table that names the tasks as the logs do."""
        with open(file, "rb") as source:
            table = pl.read_csv(source.read(), infer_schema=False)
        names = [bare_name(task) for task in self._tasks]
        if missing := [name for name in (*names, "low", "high") if name not in table.columns]:
            raise ValueError(f"{file} has no column {missing[0]!r}; it needs {', '.join([*names, 'low', 'high'])}")
        rows = table.rows(named=True)
        ends = zip(numbers(table, "low"), numbers(table, "high"), strict=True)
        bounds = {tuple(row[name] for name in names): pair for row, pair in zip(rows, ends, strict=True)}
        if len(bounds) < len(rows):
            raise ValueError(f"{file} has several rows for one task")

        tasks = [texts(without_addresses(column(self._runs, task))) for task in self._tasks]
        pairs = [bounds.get(tuple(task[run] for task in tasks), (None, None)) for run in range(self._runs.height)]
        for run, (low, high) in enumerate(pairs):
            if self._runs["score"][run] is not None and (
                low is None or high is None or not 0 < abs(high - low) < 1e308
            ):
                task = described(self._runs, self._tasks, run) or "the task"
                raise ValueError(f"{file} needs two different numbers as low and high for {task}")
        return pl.DataFrame(pairs, {"low": pl.Float64, "high": pl.Float64}, orient="row").to_dict()


def _parameters(runs: pl.DataFrame, names: list[str]) -> list[str]:
    """The columns that `--by` or `--task` means. An unknown name is refused with the parameters that vary."""
    known = {*runs.columns, *map(bare_name, runs.columns)}
    if unknown := [name for name in names if name not in known]:
        varying = [*map(bare_name, varying_parameters(runs))]
        hint = f"those that vary are {listed(varying, 20)}" if varying else "--names takes parameters from runs' names"
        raise ValueError(f"no run has a parameter {unknown[0]!r}; {hint}")
    return full_names(runs, names)


def _found_groups(runs: pl.DataFrame, tasks: list[str]) -> list[str]:
    """What to compare without `--by`. A random search is refused, since its settings have no seeds to compare."""
    by = find_groups(runs, tasks)
    if not by:
        raise ValueError("no parameter but tasks and seeds varies; --names takes parameters from runs' names")
    if len(by) > 1 and group_ids(runs, by).n_unique() == runs.height:
        varying = listed(short_names(varying_parameters(runs)), 20)
        raise ValueError(f"every run is a setting of its own; --by chooses what to compare, among {varying}")
    return by


def _view(keys: dict[str, pl.Series], cells: dict[str, pl.Series], heading: str) -> View:
    names = short_names([*keys, *cells])[: len(keys)]
    return View(frame_of(dict(zip(names, keys.values(), strict=True)) | cells), [*cells], heading)
