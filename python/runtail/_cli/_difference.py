"""What `runtail diff` finds."""

import math
import os

import polars as pl

from runtail._analysis import guess
from runtail._analysis.columns import column, frame_of, has_numbers, is_parameter, short_names, without_addresses
from runtail._analysis.logs import is_single_log, read_runs_or_log
from runtail._analysis.text import brief_text, exact_text, listed
from runtail._cli._output import View
from runtail._errors import LogError, held_warnings
from runtail._options import Options
from runtail._summary import summarize


def difference(path_a: str, path_b: str, options: Options) -> tuple[pl.DataFrame, View]:
    """The values in which two runs differ: exact, and as people read them."""
    a, b = (_last_values(path, options) for path in (path_a, path_b))
    names = [name for name in a | b if not _is_same(a.get(name), b.get(name))]
    names.sort(key=lambda name: not is_parameter(name))

    def exact(values: dict[str, object]) -> list[str | None]:
        return [exact_text(values[name]) if name in values else None for name in names]

    rows = pl.DataFrame([names, exact(a), exact(b)], dict.fromkeys(("name", "a", "b"), pl.String), orient="col")
    short = dict(zip(a | b, short_names([*(a | b)]), strict=True))
    pairs = [_told_apart(a.get(name), b.get(name)) for name in names]
    folder = os.path.commonprefix([path_a.rstrip("/"), path_b.rstrip("/")]).rfind("/") + 1  # noqa: RUF071
    shown = {
        "name": [short[name] for name in names],
        f"A: {path_a[folder:]}": [first for first, _ in pairs],
        f"B: {path_b[folder:]}": [second for _, second in pairs],
    }
    return rows, View(frame_of({title: pl.Series(cells, dtype=pl.String) for title, cells in shown.items()}))


def _last_values(path: str, options: Options) -> dict[str, object]:
    """The last value of each parameter and of each metric. Every log is read whole, since a metric may be rare."""
    rows = read_runs_or_log(path, None, options) if is_single_log(path) else summarize(path, progress=False, **options)
    with held_warnings():  # A summary leaves out the Boolean columns.
        last_rows = read_runs_or_log(path, 1, options)
    runs = last_rows["run"].to_list()
    if "." not in runs and len(runs) > 1:
        raise LogError(f"{path} is not one run, but holds {listed(runs, 3)}; name one of them")
    run = "." if "." in runs or not runs else runs[0]

    values: dict[str, object] = {}
    for frame in (last_rows, rows):
        own = frame.filter(frame["run"] == run).drop("run")
        for name in own.columns:
            logged = column(own, name)
            # Dropping nulls is a query, and a wide log has thousands of columns.
            logged = logged.drop_nulls() if logged.null_count() else logged
            if len(logged) and (is_parameter(name) or (has_numbers(own, name) and not guess.is_id(own, name))):
                values[name] = without_addresses(logged.slice(-1)).to_list()[0]
    return values


def _is_same(a: object, b: object) -> bool:
    return a == b or (isinstance(a, float) and isinstance(b, float) and math.isnan(a) and math.isnan(b))


def _told_apart(a: object, b: object) -> tuple[str, str]:
    """Rounded, unless that would make them look alike."""
    texts = brief_text(a), brief_text(b)
    return texts if texts[0] != texts[1] else (repr(a), repr(b))
