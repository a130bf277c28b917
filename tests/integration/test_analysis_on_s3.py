"""Analysis and the command line give the same answers on a bucket as on a disk."""

import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from places import CASES, DATA, LOGS
from runtail._cli import main
from s3_server import storage_options
from sweeps import ASHA

URL = "s3://sweeps/tune-asha"


@pytest.mark.parametrize("scope", ["last", "best"])
def test_rank(bucket, scope):
    remote = rt.rank(URL, "reward", mode="max", scope=scope, storage_options=storage_options())
    assert_frame_equal(remote, rt.rank(ASHA, "reward", mode="max", scope=scope))


def test_status(bucket):
    assert_frame_equal(rt.status(URL, storage_options=storage_options()).drop("age"), rt.status(ASHA).drop("age"))
    bucket.upload(CASES / "ray-trial-never-reported", "never-reported")
    frame = rt.status("s3://sweeps/never-reported", storage_options=storage_options())
    assert frame["status"].to_list() == ["running", "failed"]


@pytest.mark.parametrize("command", ["tail sb3-resumed", "sweep tune-asha", "rank tune-asha reward --max"])
def test_commands(s3_environment, capsys, command):
    name, folder, *rest = command.split()
    assert main([name, f"s3://sweeps/{folder}", *rest]) == 0
    remote = capsys.readouterr()
    assert main([name, str(LOGS / folder), *rest]) == 0
    assert remote == capsys.readouterr()


def test_watch_and_report(s3_environment, capsys, tmp_path):
    assert main(["watch", URL]) == main(["report", URL, "-o", str(tmp_path / "report.html")]) == 0
    assert capsys.readouterr().out.startswith("9 runs  2 failed  7 finished")
    assert '"title":"tune-asha"' in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_summaries_of_chosen_runs(bucket):
    folders, how = ["tune-asha", "sb3-seeds/seed1"], {"stats": ["last", "mean"], "where": "seed < 3 or seed is null"}
    remote = rt.summarize([f"s3://sweeps/{folder}" for folder in folders], storage_options=storage_options(), **how)
    assert remote.height == 4
    assert_frame_equal(remote, rt.summarize([LOGS / folder for folder in folders], **how))
    lazy = rt.scan_sweep([f"s3://sweeps/{folder}" for folder in folders], storage_options=storage_options())
    assert_frame_equal(lazy.collect(), rt.read_sweep([LOGS / folder for folder in folders], last=None))


@pytest.mark.parametrize("store", ["mlflow-sqlite", "optuna-sqlite", "optuna-journal", "trackio"])
def test_files_that_hold_many_runs(bucket, s3_environment, store):
    folder = DATA / "trackers" / store
    url, history = bucket.upload(folder, store), rt.read_sweep(folder, last=None, columns=["config/*", "step"])
    assert_frame_equal(rt.read_sweep(url, last=None, columns=["config/*", "step"]), history)
    run = history["run"][0]
    assert_frame_equal(rt.read(f"{url}/{run}"), rt.read(folder / run))
    assert_frame_equal(rt.follow(f"{url}/{run}").frame(), rt.read(folder / run))
