"""A real Tune sweep, read while it runs and after."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyarrow.fs import S3FileSystem
from ray import tune

import runtail as rt
from s3_server import KEY_ID, SECRET, storage_options

RATES = [0.5, 2.0]


def rows_of(steps):
    return [(rate, step, rate * step) for rate in RATES for step in range(1, steps + 1)]


def history(root, options):
    # A sync uploads a trial's event file first, which is the trial's log until result.json has followed.
    columns = ["config/rate", "training_iteration", "eval/score"]
    return rt.read_sweep(root, last=None, columns=columns, log="result.json", **options).drop("run").rows()


def watch_then_open(gate, root, options):
    """Waits until each trial shows its first three results, and counts as running. Tune's files lag one another."""
    deadline = time.monotonic() + 180
    try:
        while time.monotonic() < deadline:
            try:
                rows, statuses = history(root, options), rt.status(root, **options)["status"].to_list()
            except (FileNotFoundError, rt.LogError, rt.LogWarning):
                rows, statuses = [], []  # Tune has yet to write, or is writing.
            assert set(rows) <= set(rows_of(3))
            if rows == rows_of(3) and statuses == ["running", "running"]:
                return
            time.sleep(0.25)
        pytest.fail(f"the running sweep never showed as such; last seen: {rows}, {statuses}")
    finally:
        gate.touch()


@pytest.mark.parametrize("place", ["folder", "bucket"])
def test_a_sweep_while_it_runs_and_after(place, ray_cluster, bucket, tmp_path, monkeypatch):
    gate = tmp_path / "gate"

    def train(config):
        for step in range(1, 6):
            while step == 4 and not gate.exists():
                time.sleep(0.1)
            tune.report({"eval": {"score": config["rate"] * step}})

    if place == "folder":
        root, options, storage = tmp_path / "sweep", {}, {"storage_path": str(tmp_path)}
    else:
        root, options = "s3://sweeps/tune/sweep", {"storage_options": storage_options()}
        endpoint = storage_options()["aws_endpoint_url"]
        s3 = S3FileSystem(access_key=KEY_ID, secret_key=SECRET, region="us-east-1", endpoint_override=endpoint)
        storage = {"storage_path": "sweeps/tune", "storage_filesystem": s3}

    monkeypatch.setenv("TUNE_GLOBAL_CHECKPOINT_S", "1")
    run_config = tune.RunConfig(name="sweep", verbose=0, **storage)
    tuner = tune.Tuner(train, param_space={"rate": tune.grid_search(RATES)}, run_config=run_config)
    with ThreadPoolExecutor() as pool:
        watching = pool.submit(watch_then_open, gate, root, options)
        results = tuner.fit()
    watching.result()

    assert history(root, options) == rows_of(5)
    assert rt.status(root, **options)["status"].to_list() == ["finished", "finished"]
    best = results.get_best_result("eval/score", "max")
    top = rt.rank(root, "eval/score", mode="max", **options).row(0, named=True)
    assert (top["run"], top["score"]) == (best.path.rpartition("/")[2], best.metrics["eval"]["score"])
    assert rt.ray.read_sweep(root, **options).sum("eval/score") == sum(score for *_, score in rows_of(5))
