"""`rt.summarize` against its plain twin: Polars over the whole history."""

import json
import math
import random
import statistics

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from commands import failure
from event_records import FIRST, SECOND, record, restart, scalars
from places import LOGS
from reading import INF, NAN, assert_is, json_lines, monitor, refuses, warns, whatever_it_warns, write, write_tree
from sweeps import ASHA, AWKWARD_NAMES, CLEANRL, GRIDWORLDS, write_run, write_values

STATISTICS = ["last", "first", "min", "max", "mean", "count"]


def twin(root, **options):
    """The runs that have rows, with every statistic of every numeric column."""
    history = rt.read_sweep(root, last=None, **options)
    names = [name for name, dtype in history.schema.items() if dtype.is_numeric() and not name.startswith("config/")]

    def of(name):
        values = pl.col(name).drop_nulls()
        real = values.drop_nans() if history.schema[name].is_float() else values
        figures = values.last(), values.first(), real.min(), real.max(), real.mean(), values.len().cast(pl.Int64)
        return [figure.alias(f"{name}:{title}") for figure, title in zip(figures, STATISTICS, strict=True)]

    parameters = [pl.col(name).last() for name in history.columns if name.startswith(("config/", "run_"))]
    return history.group_by("run", maintain_order=True).agg(*parameters, *(part for name in names for part in of(name)))


def assert_is_its_twin(root, **options):
    expected, summary = twin(root, **options), rt.summarize(root, STATISTICS, **options)
    summary = summary.filter(pl.col("run").is_in(expected["run"].to_list()))
    # A history comes from the main log alone, whereas a summary has the metrics of the other logs too.
    has_others = "log" not in options and rt.list_runs(root)["other_logs"].list.len().sum() > 0
    assert_frame_equal(summary.select(expected.columns) if has_others else summary, expected, check_column_order=False)
    # Named metrics are looked for from the end.
    last = rt.summarize(root, **options)
    for name in [name for name in last.columns[1:] if not name.startswith(("config/", "run_"))][:6]:
        sought = rt.summarize(root, **options, columns=["config/*", name])
        assert_frame_equal(sought, last.select(sought.columns), check_dtypes=False, check_exact=True)


@pytest.mark.parametrize(
    ("root", "options"),
    [
        (ASHA, {}),
        (ASHA, {"having": "eval/reward"}),
        (GRIDWORLDS, {}),
        (CLEANRL, {}),
        (CLEANRL, {"order": "written"}),
        (LOGS / "sb3-resumed", {}),
        (LOGS / "wandb-offline", {}),
        (LOGS / "sb3-seeds", {}),
        (LOGS / "sb3-seeds", {"log": "progress.csv"}),
    ],
)
def test_real_sweeps(root, options):
    assert_is_its_twin(root, **options)


def drawn_rows(draw, count):
    """Values stay for a while, as those of real logs do, and come and go."""
    pools = {"a": [0.1, -2.5, 1e3, NAN, INF, -INF, 3], "b": [1, 2, -7, 2**60], "c": [0.25, NAN, None], "d": [1.5, 2]}
    row = {}
    for step in range(count):
        for name, pool in pools.items():
            if draw.random() < 0.2:
                row = {own: value for own, value in row.items() if own != name}
                row |= {name: draw.choice(pool)} if draw.random() < 0.7 else {}
        yield {"step": step} | dict(sorted(row.items()))


def as_table(rows):
    names = ["step", *"abcd"]
    lines = [",".join("" if row.get(name) is None else str(row[name]) for name in names) for row in rows]
    return "\n".join([",".join(names), *lines]) + "\n"


@pytest.mark.parametrize("seed", range(8))
def test_drawn_sweeps(tmp_path, seed):
    draw = random.Random(seed)
    writers = {
        "metrics.jsonl": lambda rows: json_lines(*rows),
        "metrics.csv": as_table,
        "trainer_state.json": lambda rows: json.dumps({"log_history": rows}),
    }
    for run in range(6):
        name = draw.choice([*writers])
        rows = [*drawn_rows(draw, draw.randrange(1, 60))]
        write_tree(tmp_path / f"run_{run}", {name: writers[name](rows), "params.json": json.dumps({"seed": run})})
    assert_is_its_twin(tmp_path)
    assert_is_its_twin(tmp_path, having="a")


@pytest.mark.parametrize("seed", range(8))
def test_monitors_count_in_the_order_of_their_merge(tmp_path, seed):
    draw = random.Random(seed)
    for worker in range(draw.randrange(1, 5)):
        time, rows = 20.0, []
        for _ in range(draw.randrange(1, 30)):
            # The clock is now and then corrected, or starts again.
            time = draw.choice([time + draw.randrange(4)] * 8 + [time - 0.75, 2.0])
            rows.append(f"{draw.random()},{draw.randrange(9)},{time},{draw.choice(['', '', draw.random()])}")
        text = f'#{{"t_start": {1000 + draw.randrange(5)}}}\nr,l,t,extra\n' + "".join(f"{row}\n" for row in rows)
        write(tmp_path / f"{worker}.monitor.csv", text)
    assert_is_its_twin(tmp_path)
    assert_is_its_twin(tmp_path, having="extra")
    history = rt.read_sweep(tmp_path, last=None)
    for metric, scope in [("l", "best"), ("extra", "mean"), ("extra", 3), ("t", "best")]:
        how = {"mode": "max", "scope": scope, "columns": ["r", "t", "worker"]}
        assert_frame_equal(rt.rank(tmp_path, metric, **how), rt.rank(history, metric, **how))


@pytest.mark.parametrize("seed", range(8))
def test_long_plain_monitors_count_in_the_order_of_their_merge(tmp_path, seed):
    draw = random.Random(seed)
    for worker in range(3):
        time, rows = 20.0, []
        for _ in range(draw.randrange(100, 300)):
            time = draw.choice([time + draw.random() / 100] * 100 + [time - 0.75] * 4 + [2.0] * (seed % 2))
            rows.append(f"{draw.random():.6f},{draw.randrange(9)},{time:.6f}\n")
        write(tmp_path / f"{worker}.monitor.csv", '#{"t_start": 1000}\nr,l,t\n' + "".join(rows))
    assert_is_its_twin(tmp_path)


@pytest.mark.parametrize("seed", range(12))
def test_event_files_count_every_point_that_is_not_void(tmp_path, seed):
    draw, time = random.Random(seed), 1.0
    for name in [FIRST, SECOND][: draw.randrange(1, 3)]:
        step, events, time = draw.randrange(5), [], draw.choice([1.0, time])
        for _ in range(draw.randrange(1, 25)):
            step, time = step + draw.randrange(2), time + draw.randrange(2)
            if seed % 2 and draw.random() < 0.1:
                events.append(restart(step := max(step - 3, 0)))
            events.append(scalars(step, {draw.choice("ab"): draw.randrange(99)}, time))
        write(tmp_path / name, b"".join(events))
    with whatever_it_warns():
        assert_is_its_twin(tmp_path)
        assert_is_its_twin(tmp_path, having="a")


def test_last_is_last_written_and_every_point_of_a_step_counts(tmp_path):
    points = [(5, 1.0), (5, 3.0), (2, 8.0)]
    write(tmp_path / FIRST, record(file_version="brain.Event:2") + b"".join(scalars(at, {"m": m}) for at, m in points))
    assert rt.summarize(tmp_path, ["last", "mean", "count"], columns="m").rows() == [(".", 8.0, 4.0, 3)]


@pytest.mark.parametrize("name", ["metrics.jsonl", "metrics.csv"])
def test_a_mean_is_exact_on_any_number_of_threads(tmp_path, name):
    draw = random.Random(0)
    values = [draw.uniform(-1, 1) * 10.0 ** draw.randrange(-30, 30) for _ in range(30_000)]
    values += [-value for value in values[:29_990]]
    lines = json_lines(*({"m": m} for m in values)) if name.endswith("l") else "m\n" + "".join(f"{m}\n" for m in values)
    write(tmp_path / name, lines)
    expected = (".", values[-1], values[0], min(values), max(values), statistics.mean(values), len(values))
    assert {rt.summarize(tmp_path, STATISTICS, n_threads=threads).row(0) for threads in (1, 2, 7)} == {expected}


def test_a_mean_is_the_float_nearest_to_the_true_one(tmp_path):
    draw = random.Random(1)
    runs = [
        [0.7] * 3,
        [1.7e308] * 3,
        [5e-324] * 2,
        [1e100, 1.0, -1e100],
        [0.0],
        [-0.1, 0.1],
        [2.0**53, 1.0, 1e-200, 0.0],
    ]
    runs += [
        [draw.gauss(0, 1) * 10.0 ** draw.randrange(-9, 9) for _ in range(draw.randrange(1, 9))] for _ in range(100)
    ]
    write_values(tmp_path, **{f"run_{n}": values for n, values in enumerate(runs)})
    assert rt.summarize(tmp_path, "mean")["m"].to_list() == [*map(statistics.mean, runs)]


def test_a_run_without_values_still_has_its_row(tmp_path):
    write_values(tmp_path, a=[2, None], b=[], c=[NAN])
    (write_run(tmp_path, "d", [], {"lr": 1}) / "result.json").unlink()
    expected = {"run": [*"abcd"], "config/lr": [None, None, None, 1], "m:last": [2.0, None, NAN, None]}
    expected |= {"m:min": [2.0, None, None, None], "m:count": [1, 0, 1, 0]}
    assert_is(rt.summarize(tmp_path, ["last", "min", "count"], columns=["config/*", "m"]), expected)


def test_a_list_of_one_statistic_still_names_it(tmp_path):
    write_values(tmp_path, a=[1])
    assert rt.summarize(tmp_path, "max").columns == ["run", "step", "m"]
    assert rt.summarize(tmp_path, ["max", "max"]).columns == ["run", "step:max", "m:max"]


def test_booleans_come_when_named_and_text_never(tmp_path):
    write_run(tmp_path, "a", [{"won": won, "note": "x", "trial_id": "12", "m": 1} for won in (True, False, True, True)])
    assert rt.summarize(tmp_path).columns == ["run", "m"]
    assert_is(
        rt.summarize(tmp_path, ["min", "mean"], columns="won"), {"run": ["a"], "won:min": [False], "won:mean": [0.75]}
    )
    with warns('"note" holds no numbers', "read_sweep"):
        assert rt.summarize(tmp_path, columns="note").rows() == [("a", None)]


def test_text_among_the_numbers_is_passed_over_with_a_warning(tmp_path):
    write_values(tmp_path, a=[1, "oom", "tensor(3.5)", "oom"])
    with warns('"m"', "oom", "line 2"):
        assert rt.summarize(tmp_path, ["last", "count"], columns="m").rows() == [("a", 3.5, 2)]


def test_the_last_values_of_named_metrics_need_only_the_end_of_a_log(tmp_path):
    rows = [{"loss": step} | ({"score": step / 2} if step % 100 == 0 else {}) for step in range(1050)]
    write(tmp_path / "metrics.jsonl", '{"loss": 0}\nnot a row\n' + json_lines(*rows))
    assert rt.summarize(tmp_path, columns=["score", "loss"], on_bad_lines="error").rows() == [(".", 500.0, 1049)]
    with refuses("line 2"):
        rt.summarize(tmp_path, columns="s*", on_bad_lines="error")


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_are_taken_literally(tmp_path, name):
    write_run(tmp_path, "a", [{name: 1, "run": 2}], {name: "x"})
    assert rt.summarize(tmp_path).to_dicts() == [{"run": "a", f"config/{name}": "x", name: 1, "log/run": 2}]


def test_an_unreadable_run_costs_only_itself(tmp_path):
    write_values(tmp_path, a=[1])
    write_tree(tmp_path / "b", {"params.json": '{"lr": 1}', "result.json": "no log\n"})
    with warns("could not read 1 path"):
        assert rt.summarize(tmp_path, columns=["config/lr", "m"]).rows() == [("a", None, 1), ("b", 1, None)]


def test_a_metric_is_found_in_another_log_of_the_run(tmp_path):
    write_tree(tmp_path, {"0.monitor.csv": monitor("1.0,2,3.0"), "progress.csv": "step,loss\n1,0.5\n"})
    assert rt.summarize(tmp_path, columns="loss").rows() == [(".", 0.5)]


def test_a_misspelt_metric_gets_near_names():
    with warns('"rewrad"', '"reward"'):
        assert rt.summarize(ASHA, columns="rewrad")["rewrad"].count() == 0


@pytest.mark.parametrize("stats", ["median", [], ["last", math.pi]])
def test_wrong_statistics(stats):
    with pytest.raises(ValueError, match=r'stats must be among .*"last"'):
        rt.summarize(ASHA, stats)


def test_the_command(runtail, capsys, tmp_path):
    write_values(tmp_path, a=[1, 4, None])
    assert runtail("summary", tmp_path, "--to", "csv") == "run,step,m\na,2,4\n"
    assert (
        runtail("summary", tmp_path, "--stats", "min,mean", "-c", "m", "--to", "csv") == "run,m:min,m:mean\na,1,2.5\n"
    )
    assert "median" in failure(capsys, "summary", tmp_path, "--stats", "median")
