"""MLflow's file store, beside MLflow's own reader."""

import random
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

import runtail as rt
import workloads
from suite import Suite
from timing import compare

suite = Suite()

RUNS, STEPS = 200, 200
METRICS = ["train/loss", "train/acc", "val/loss", "val/acc", "lr"]


def write(folder: Path) -> None:
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    client, draw = MlflowClient((folder / "mlruns").as_uri()), random.Random(0).random
    for seed in range(RUNS):
        run = client.create_run("0").info
        metrics = [Metric(name, draw(), run.start_time + step, step) for step in range(STEPS) for name in METRICS]
        parameters = [Param("seed", str(seed)), Param("lr", str(draw())), Param("optimizer", "adam")]
        client.log_batch(run.run_id, metrics=metrics[:900], params=parameters)
        client.log_batch(run.run_id, metrics=metrics[900:])
        client.set_terminated(run.run_id)
    workloads.finish(folder)


@suite.add(f"read_sweep(mlruns), every history of {RUNS} runs of {len(METRICS)} metrics and {STEPS} steps")
def histories(title: str, data: Path) -> None:
    from mlflow import MlflowClient

    root = workloads.kept(data, "mlflow-files", write) / "mlruns"
    client = MlflowClient(root.as_uri())

    def ours() -> pl.DataFrame:
        return rt.read_sweep(root, last=None)

    # Left as lists of MLflow's own objects, which is its fastest.
    def theirs() -> dict[str, dict[str, list]]:
        ids = [run.info.run_id for run in client.search_runs(["0"], max_results=RUNS)]
        return {run: {name: client.get_metric_history(run, name) for name in METRICS} for run in ids}

    runs = sorted(theirs().items())
    values = {name: [point.value for _, history in runs for point in history[name]] for name in METRICS}
    assert_frame_equal(ours().sort("run_id", "step").select(METRICS), pl.DataFrame(values), check_exact=True)
    compare(title, ours, {"MlflowClient.get_metric_history": theirs}, rounds=3)
