"""`where` and several roots, in every reader of sweeps."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from commands import failure
from opened import opened
from reading import refuses, warns, write
from sweeps import ASHA, GRIDWORLDS, write_run

READERS = {
    "read_sweep": rt.read_sweep,
    "scan_sweep": lambda root, **options: rt.scan_sweep(root, **options).collect(),
    "follow_sweep": lambda root, **options: rt.follow_sweep(root, **options).frame(),
    "summarize": rt.summarize,
    "rank": lambda root, **options: rt.rank(root, "m", mode="min", **options),
    "status": rt.status,
    "list_runs": rt.list_runs,
}
readers = pytest.mark.parametrize("read", READERS.values(), ids=READERS)


@pytest.fixture
def sweep(tmp_path):
    settings = {
        "x/a": {"lr": 0.1, "optim": {"name": "sgd"}, "batch": 32},
        "x/b": {"lr": 0.001, "optim": {"name": "adam"}, "batch": "auto"},
        "y/c": {"optim": {"name": "adam"}, "batch": 8},
        "z/d": {"lr": 0.01, "optim": {"name": "adam"}, "batch": 64},
    }
    for place, (run, parameters) in enumerate(settings.items()):
        write_run(tmp_path, run, [{"m": place, "config": {"lr": 5}}], parameters)
    return tmp_path


def runs(frame):
    return frame["run"].to_list()


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("lr < 0.05", ["x/b", "z/d"]),
        ("lr != 1e-1", ["x/b", "z/d"]),
        ("config/lr > 0.05", ["x/a"]),
        ("optim/name = 'adam' and run like 'x%'", ["x/b"]),
        ("\"optim/name\" in ('sgd')", ["x/a"]),
        ("lr/2 > 0.01", ["x/a"]),
        ("batch > 16", ["x/a", "z/d"]),
        ("batch = 'auto'", ["x/b"]),
        ("lr is null", ["y/c"]),
        (pl.col("lr") == pl.col("config/lr").min(), ["x/b"]),
        (pl.col("run").str.ends_with("c"), ["y/c"]),
        (pl.lit(True), ["x/a", "x/b", "y/c", "z/d"]),
    ],
    ids=str,
)
def test_where_goes_by_the_starting_parameters(sweep, where, expected):
    assert runs(rt.read_sweep(sweep, where=where, columns="m")) == expected


@readers
def test_where_opens_no_other_log(sweep, read):
    with opened(sweep) as files:
        assert runs(read(sweep, where="lr = 0.01")) == ["z/d"]
    assert {file for file in files if not file.endswith("params.json")} == {"z/d/result.json"}


@readers
def test_where_may_keep_nothing(sweep, read):
    assert runs(read(sweep, where="lr > 1")) == []


@readers
def test_a_name_that_no_run_has_is_an_error_with_near_names(sweep, read):
    with refuses("'optim/nmae'", "nearest names are 'config/optim/name'"):
        read(sweep, where="optim/nmae = 'adam'")


@pytest.mark.parametrize(
    ("where", "error", "cause"),
    [
        ("lr <", ValueError, "not a condition"),
        ("lr", ValueError, "true or false"),
        (pl.col("optim/name") > 3, ValueError, "cannot be applied"),
        (0.1, TypeError, "expression or SQL"),
    ],
    ids=str,
)
def test_wrong_conditions(sweep, where, error, cause):
    with pytest.raises(error, match=cause):
        rt.read_sweep(sweep, where=where)


def test_where_is_the_history_filtered_afterwards():
    history = rt.read_sweep(GRIDWORLDS, last=None).filter(pl.col("config/seed") == 1)
    assert_frame_equal(rt.read_sweep(GRIDWORLDS, last=None, where="seed = 1"), history)


def test_where_takes_the_other_options_into_account(sweep):
    assert runs(rt.read_sweep(sweep, names="{group}/*", where="\"group\" = 'y'")) == ["y/c"]
    assert runs(rt.read_sweep(sweep, key_sep=".", where="optim.name = 'sgd'")) == ["x/a"]
    assert rt.read(sweep / "x/a", where="lr = 7").height == 1


def test_a_run_that_is_left_out_for_its_damaged_parameters_is_named(sweep):
    write(sweep / "x/a/params.json", '{"lr": 0.')
    with warns("could not read 1 path", "params.json"):
        assert runs(rt.read_sweep(sweep, where="lr > 0")) == ["x/b", "z/d"]


def test_a_follower_decides_about_each_run_as_it_comes(tmp_path):
    follower = rt.follow_sweep(tmp_path / "later", where="lr < 1")
    write_run(tmp_path / "later", "a", [{"m": 1}], {"seed": 1})
    with warns("'lr'"):
        assert follower.update() == 0
    write_run(tmp_path / "later", "b", [{"m": 2}], {"lr": 0.5})
    write_run(tmp_path / "later", "c", [{"m": 3}], {"lr": 5})
    assert (follower.update(), runs(follower.frame())) == (1, ["b"])
    (tmp_path / "later/c/params.json").write_text(json.dumps({"lr": 0.25}))
    shutil.rmtree(tmp_path / "later/b")
    assert (follower.update(), runs(follower.frame())) == (2, ["c"])
    assert follower.update() == 0


@readers
def test_several_roots_are_named_from_their_common_parent(sweep, read, monkeypatch):
    with opened(sweep) as files:
        assert runs(read([sweep / "z", str(sweep / "x")])) == ["x/a", "x/b", "z/d"]
    assert not any(file.startswith("y") for file in files)
    assert runs(read((sweep / "x/b", sweep / "x", sweep / "x"))) == ["a", "b"]
    assert runs(read([sweep / "y"])) == ["c"]
    monkeypatch.chdir(sweep / "x")
    assert runs(read(["a", Path("../z")], where="lr < 1")) == ["x/a", "z/d"]


def test_trials_as_roots_keep_the_state_of_their_experiment():
    trials = sorted(path for path in ASHA.iterdir() if path.is_dir())[:2]
    assert_frame_equal(rt.status(trials).drop("age"), rt.status(ASHA).head(2).drop("age"))


def test_wrong_roots(sweep):
    with pytest.raises(FileNotFoundError, match="absent"):
        rt.read_sweep([sweep / "x", sweep / "absent"])
    for roots in ([], [sweep, "s3://bucket/a"], ["s3://one/a", "s3://other/a"]):
        with pytest.raises(ValueError, match="roots"):
            rt.read_sweep(roots)
    (sweep / "empty").mkdir()
    with warns("empty", "holds no run"):
        assert runs(rt.read_sweep([sweep / "y", sweep / "empty"])) == ["y/c"]


@pytest.mark.parametrize("command", ["sweep", "summary", "status", "ls", "rank m --min"])
def test_commands(runtail, sweep, command):
    name, *rest = command.split()
    lines = runtail(name, sweep / "x", sweep / "z", *rest, "--where", "lr < 0.05", "--to", "jsonl").splitlines()
    assert [json.loads(line)["run"] for line in lines] == ["x/b", "z/d"]


def test_other_commands(runtail, capsys, sweep, tmp_path_factory):
    out, roots = tmp_path_factory.mktemp("out"), [sweep / "x", sweep / "y"]
    runtail("export", *roots, out / "all.parquet", "--names", "{side}/*", "--where", "side = 'y'")
    assert runs(pl.read_parquet(out / "all.parquet")) == ["y/c"]
    assert runtail("watch", *roots, "--where", "lr > 0").startswith("2 runs")
    for metric in ([], ["m"]):
        runtail("report", *roots, *metric, "-o", out / "report.html")
        assert "3 runs ranked by m" in (out / "report.html").read_text(encoding="utf-8")
    assert "nearest names" in failure(capsys, "sweep", sweep, "--where", "rl < 1")
