"""`rt.ray.read_sweep` and `runtail export --engine ray` on a real local Ray."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from places import LOGS
from runtail._export import export
from s3_proxy import refusal
from sweeps import write_run
from uneven_sweep import write_uneven_sweep

pytestmark = pytest.mark.usefixtures("ray_cluster")


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    return write_uneven_sweep(tmp_path_factory.mktemp("uneven"))


def blocks_of(dataset):
    dataset.context.execution_options.preserve_order = True
    return [pl.DataFrame(block) for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow")]


def assert_holds(dataset, expected):
    blocks = blocks_of(dataset)
    assert dataset.schema().names == expected.columns
    assert all(block.schema == expected.schema for block in blocks)
    assert_frame_equal(pl.concat(blocks), expected, check_exact=True)


@pytest.mark.parametrize("name", ["tune-asha", "sb3-seeds"])
def test_real_sweeps(name, monkeypatch):
    monkeypatch.chdir(LOGS)
    assert_holds(rt.ray.read_sweep(name), rt.read_sweep(name, last=None))


@pytest.mark.parametrize(
    "options",
    [{}, {"columns": ["eval/*", "null_then_int", "config/only_2"]}, {"having": "eval.score_1", "key_sep": "."}],
    ids=["all", "columns", "having"],
)
def test_every_block_has_the_schema_of_the_whole_sweep(uneven, options):
    dataset = rt.ray.read_sweep(uneven, override_num_blocks=6, **options)
    assert_holds(dataset, rt.read_sweep(uneven, last=None, **options))


def test_a_given_schema_picks_columns_and_types(uneven):
    schema = {"step": pl.Float64, "null_then_bool": pl.Boolean}
    assert_holds(rt.ray.read_sweep(uneven, schema=schema), rt.scan_sweep(uneven, schema=schema).collect())


def test_several_roots_and_where():
    roots, where = [LOGS / "tune-asha", LOGS / "gridworlds"], pl.col("seed") == 1
    assert_holds(rt.ray.read_sweep(roots, where=where), rt.read_sweep(roots, last=None, where=where))


def test_runs_are_spread_by_size(tmp_path):
    for run, rows in enumerate([90_000, 30_000, 30_000, 30_000]):
        (tmp_path / str(run)).mkdir()
        (tmp_path / str(run) / "result.json").write_text('{"step": 1}\n' * rows)
    blocks = blocks_of(rt.ray.read_sweep(tmp_path, override_num_blocks=2))
    assert [block["run"].unique().sort().to_list() for block in blocks] == [["0"], ["1", "2", "3"]]


def test_runs_without_rows_give_an_empty_dataset(tmp_path):
    (tmp_path / "params.json").write_text('{"lr": 0.1}')
    dataset = rt.ray.read_sweep(tmp_path)
    assert dataset.schema().names == rt.read_sweep(tmp_path, last=None).columns
    assert dataset.count() == 0


def test_problems_reach_the_caller(tmp_path):
    with pytest.raises(FileNotFoundError):
        rt.ray.read_sweep(tmp_path / "absent")
    (tmp_path / "result.json").write_text('{"step": 1}\nbroken\n{"step": 3}\n')
    with pytest.raises(rt.LogError, match=r"result\.json"):
        rt.ray.read_sweep(tmp_path, on_bad_lines="error")
    with pytest.warns(rt.LogWarning, match=r"result\.json"):
        assert rt.ray.read_sweep(tmp_path).count() == 2
    with pytest.warns(rt.LogWarning, match="stpe"):
        rt.ray.read_sweep(tmp_path, columns=["stpe"], on_bad_lines="skip")


def test_numbers_that_another_task_turns_to_text_give_a_warning(tmp_path):
    write_run(tmp_path, "a", [{"x": 1}])
    write_run(tmp_path, "b", [{"x": "oops"}])
    with pytest.warns(rt.LogWarning, match='"x" is a String column'):
        assert rt.ray.read_sweep(tmp_path).count() == 2


def test_a_worker_killed_mid_read_loses_and_repeats_nothing(uneven, bucket, proxy):
    killed = []

    def kill_the_reader_of_trial_4(request):
        if not killed and "/trial_4_" in request.target and request.target.endswith("result.json"):
            killed.append(descendant_on_port(request.client_port))
            killed[0].kill()

    dataset = rt.ray.read_sweep(bucket.upload(uneven, "uneven"), override_num_blocks=2, storage_options=proxy.options)
    proxy.requests.clear()
    proxy.intercept = kill_the_reader_of_trial_4
    assert_holds(dataset, rt.read_sweep(uneven, last=None))
    assert len(killed) == 1
    assert not any(request.target.endswith("prefix=uneven%2F") for request in proxy.requests), "a task listed it all"


def descendant_on_port(port):
    (pid,) = {socket.pid for socket in psutil.net_connections() if socket.laddr.port == port and socket.pid}
    (process,) = (child for child in psutil.Process().children(recursive=True) if child.pid == pid)
    return process


def test_export(uneven, ray_cluster, tmp_path):
    def run(root, *flags):
        command = [sys.executable, "-m", "runtail", "export", root, out, "--engine", "ray", *flags]
        return subprocess.run(command, env=os.environ | {"RAY_ADDRESS": ray_cluster}, capture_output=True, text=True)

    out = tmp_path / "history.parquet"
    done = run(uneven)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, f"runtail: wrote 220 rows to {out}")

    (tmp_path / "result.json").write_text('{"step": 1}\nbroken\n{"step": 3}\n')
    failed = run(tmp_path, "--on-bad-lines", "error")
    assert failed.returncode == 1
    assert "Traceback" not in failed.stderr
    assert_frame_equal(pl.read_parquet(out), rt.read_sweep(uneven, last=None), check_exact=True)


def test_an_outage_after_the_schema_pass_fails_the_export(proxy, tmp_path):
    def refuse_the_second_read_of_trial_5(request):
        is_repeat = any(seen is not request and seen.target == request.target for seen in proxy.requests)
        return refusal(503, "SlowDown") if is_repeat and "_00005_" in request.target else None

    proxy.intercept = refuse_the_second_read_of_trial_5
    options = {"storage_options": proxy.options | {"max_retries": 0}}
    with pytest.raises(ConnectionError, match=r"^s3://sweeps/tune-asha/.*SlowDown"):
        export("s3://sweeps/tune-asha", str(tmp_path / "history.parquet"), "ray", options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["files-per-run", "files-per-rank", "tb-train-validation"])
def test_runs_that_are_not_one_file_in_a_folder(name):
    root = Path(__file__).parents[1] / "data" / "folders" / name
    assert_holds(rt.ray.read_sweep(root, merge_subfolders=True), rt.read_sweep(root, last=None, merge_subfolders=True))
