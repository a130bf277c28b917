"""A lazy scan gives what the same query gives on read_sweep(root, last=None)."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from places import LOGS
from reading import assert_has, assert_is, assert_same, json_lines, refuses, warns, write, write_tree

QUERIES = {
    "everything": lambda rows: rows,
    "a projection": lambda rows: rows.select("late", "config/lr", "step"),
    "a column of one run": lambda rows: rows.select("hist"),
    "only run": lambda rows: rows.select("run"),
    "a count": lambda rows: rows.select(pl.len()),
    "a limit": lambda rows: rows.head(7),
    "a limit of zero": lambda rows: rows.head(0),
    "a limit past the end": lambda rows: rows.head(1000),
    "a slice": lambda rows: rows.slice(4, 4),
    "a tail": lambda rows: rows.tail(3),
    "a filter": lambda rows: rows.filter(pl.col("step") > 2),
    "a filter on a column left out": lambda rows: rows.filter(pl.col("config/lr") > 0.1).select("loss"),
    "a filter that nothing passes": lambda rows: rows.filter(pl.col("run") == "none"),
    "a filter against an aggregate": lambda rows: rows.filter(pl.col("loss") > pl.col("loss").mean()),
    "a filter, then a count": lambda rows: rows.filter(pl.col("step") > 2).select(pl.len()),
    "a filter, then a limit": lambda rows: rows.filter(pl.col("step") > 2).head(3),
    "a limit, then a filter": lambda rows: rows.head(7).filter(pl.col("step") > 0),
    "the top rows": lambda rows: rows.sort("loss", "run", "step").head(2),
    "the top rows of a filter": lambda rows: rows.filter(pl.col("step") > 0, pl.col("loss") < 9).sort("loss").head(3),
    "the top rows of a filter that looks like a hint": lambda rows: (
        rows.filter(pl.col("run") != "dynamic_pred: ", (pl.col("step") == 1) | (pl.col("step") == 3))
        .top_k(3, by="loss")
        .sort("loss")
    ),
    "only a row index": lambda rows: rows.with_row_index().select("index"),
    "no column of a cross join": lambda rows: rows.join(pl.LazyFrame({"k": [1]}), how="cross").select("k"),
    "no column of a filter": lambda rows: rows.filter(pl.col("step") > 2).with_row_index().select("index"),
    "a row index": lambda rows: rows.with_row_index().filter(pl.col("step") == 1),
    "an aggregate": lambda rows: rows.group_by("run").agg(pl.col("loss").max()).sort("run"),
    "a join with itself": lambda rows: rows.join(rows.select("run", "step"), on=["run", "step"]).sort("run", "step"),
}


@pytest.fixture
def sweep(tmp_path):
    """Types that widen from run to run, a key in the last row only, and a run that has logged nothing."""
    files = {
        "t1/params.json": '{"lr": 0.1, "ent": 0.50}',
        "t1/result.json": json_lines(*({"step": step, "loss": step} for step in range(5))),
        "t2/params.json": '{"lr": 1, "ent": "auto"}',
        "t2/progress.csv": "step,loss\n" + "".join(f"{step},{step}.5\n" for step in range(5)),
        "t3/params.json": '{"lr": 2}',
        "t10/result.json": json_lines({"step": 0, "loss": 9, "hist": [1]}, {"step": 1, "loss": 8, "late": True}),
    }
    return write_tree(tmp_path, files)


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("name", QUERIES)
def test_a_query(sweep, name, engine):
    query = QUERIES[name]
    assert_same(
        query(rt.scan_sweep(sweep)).collect(engine=engine), query(rt.read_sweep(sweep, last=None).lazy()).collect()
    )


@pytest.mark.parametrize(
    "options",
    [
        {"columns": ["loss", "config/*"]},
        {"having": "late"},
        {"log": "progress.csv"},
        {"key_sep": "."},
        {"schema_overrides": {"step": pl.Float64, "loss": pl.String}},
    ],
    ids=str,
)
def test_options_mean_the_same(sweep, options):
    assert_same(rt.scan_sweep(sweep, **options).collect(), rt.read_sweep(sweep, last=None, **options))


@pytest.mark.parametrize("log", [None, "*tfevents*", "progress.csv"])
@pytest.mark.parametrize("root", ["sb3-seeds", "sb3-resumed", "tune-asha"])
def test_real_sweeps(root, log):
    assert_same(rt.scan_sweep(LOGS / root, log=log).collect(), rt.read_sweep(LOGS / root, last=None, log=log))


def test_a_log_of_many_batches(tmp_path):
    rows = 400_000
    text = "".join(f'{{"step": {step}, "x": 1, "pad": "{"." * 80}"}}\n' for step in range(rows))
    write(tmp_path / "result.json", text + json_lines({"step": rows, "x": 0.5, "late": "a"}))
    scan = rt.scan_sweep(tmp_path, n_threads=1)
    assert_frame_equal(scan.collect(), rt.read_sweep(tmp_path, last=None), check_exact=True)
    assert scan.head(rows - 1).select("step").collect()["step"].to_list() == list(range(rows - 1))


def test_a_scan_can_be_collected_again_and_sunk(sweep, tmp_path_factory):
    scan, path = rt.scan_sweep(sweep), tmp_path_factory.mktemp("out") / "history.parquet"
    first = scan.collect()
    scan.sink_parquet(path)
    assert first.height == 12
    assert_same(pl.read_parquet(path), first)


def test_a_schema_gives_the_columns_and_their_types(sweep):
    schema = {"loss": pl.Float64, "step": pl.String, "hist": pl.List(pl.Float64), "absent": pl.Boolean}
    frame = rt.scan_sweep(sweep, schema=schema).collect()
    assert frame.schema == pl.Schema({"run": pl.String, **schema})
    assert frame.row(10) == ("t10", 9.0, "0", [1.0], None)


@pytest.mark.parametrize("dtype", [pl.Float64, pl.String, pl.List(pl.Int64)], ids=str)
def test_a_misspelt_name_in_a_schema_is_null_with_a_warning(dtype, tmp_path):
    write(tmp_path / "progress.csv", "reward\n1\n")
    with warns('"rewrad"', '"reward"'):
        assert_has(rt.scan_sweep(tmp_path, schema={"rewrad": dtype}).collect(), {"rewrad": [None]})


def test_a_scans_own_schema_can_be_given_back(sweep):
    write(sweep / "t4/progress.csv", "step,note\n0,None\n1,text\n")
    scan = rt.scan_sweep(sweep)
    assert_same(rt.scan_sweep(sweep, schema=scan.collect_schema()).collect(), scan.collect())


def test_with_a_schema_nothing_is_read_until_needed_and_a_limit_stops_early(sweep):
    write(sweep / "t10/result.json", '{"step": 0}\nbroken\n')
    scan = rt.scan_sweep(sweep, schema={"step": pl.Int64}, on_bad_lines="error")
    assert_is(scan.head(2).collect(), {"run": ["t1", "t1"], "step": [0, 1]})
    # Some versions of Polars wrap what a source raises.
    with pytest.raises((rt.LogError, pl.exceptions.ComputeError), match="line 2"):
        scan.collect()


def test_a_value_that_does_not_fit_the_schema_makes_a_bad_line(sweep):
    with warns("5 bad lines", '"loss"'):
        frame = rt.scan_sweep(sweep, schema={"loss": pl.Int64}).collect()
    assert_has(frame, {"loss": [0, 1, 2, 3, 4, 9, 8]})


@pytest.mark.parametrize("schema", [{"step": pl.Int32}, {"run": pl.Int64}, {"step": pl.List(pl.List(pl.Int64))}])
def test_a_schema_holds_only_types_that_logs_have(sweep, schema):
    with pytest.raises(ValueError, match=next(iter(schema))):
        rt.scan_sweep(sweep, schema=schema)


def test_rows_logged_after_the_schema_was_found_keep_to_it(sweep):
    scan = rt.scan_sweep(sweep)
    with open(sweep / "t10/result.json", "a") as log:
        log.write(json_lines({"step": 2, "new": 1}))
    frame = scan.collect()
    assert (frame.schema, frame["step"][-1]) == (scan.collect_schema(), 2)


def test_a_root_without_runs_is_refused(tmp_path):
    with refuses(tmp_path):
        rt.scan_sweep(tmp_path)
