"""MLflow's and Optuna's databases. Each tracker makes its schema and a first run, which is then multiplied in SQL."""

import logging
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl

import runtail as rt
import workloads
from suite import Suite
from timing import compare

suite = Suite()

RUNS, METRICS, STEPS = 200, [f"metric{index}" for index in range(5)], 200
TRIALS, REPORTS = 2000, 10


def mlflow_client(folder: Path):
    from mlflow import MlflowClient

    logging.disable(logging.INFO)
    return MlflowClient(f"sqlite:///{folder / 'mlflow.db'}")


def write_mlflow(folder: Path) -> None:
    client, rng = mlflow_client(folder), random.Random(0)
    experiment = client.create_experiment("sweep", artifact_location=str(folder))
    runs = [client.create_run(experiment).info.run_id for _ in range(RUNS)]
    points = (
        (metric, rng.expovariate(1), 1_700_000_000_000 + step, run, step)
        for run in runs
        for step in range(STEPS)
        for metric in METRICS
    )
    with closing(sqlite3.connect(folder / "mlflow.db")) as database, database:
        parameters = [(f"p{index}", str(rng.random()), run) for run in runs for index in range(5)]
        database.executemany("insert into params (key, value, run_uuid) values (?, ?, ?)", parameters)
        names = "key, value, timestamp, run_uuid, step, is_nan"
        database.executemany(f"insert into metrics ({names}) values (?, ?, ?, ?, ?, 0)", points)
        database.execute(f"insert into latest_metrics ({names}) select {names} from metrics where step = {STEPS - 1}")


@suite.add(f"MLflow's database: every history of {RUNS} runs of {len(METRICS)} metrics and {STEPS} steps")
def mlflow_histories(title: str, data: Path) -> None:
    folder = workloads.kept(data, "mlflow-database", write_mlflow)
    client = mlflow_client(folder)

    def theirs() -> dict[tuple[str, str], list[float]]:
        runs = [run.info.run_id for run in client.search_runs(["1"])]
        return {
            (run, key): [own.value for own in client.get_metric_history(run, key)] for run in runs for key in METRICS
        }

    runs = rt.read_sweep(folder, last=None).partition_by("run_id", as_dict=True)
    assert {(run, key): rows[key].to_list() for (run,), rows in runs.items() for key in METRICS} == theirs()
    compare(title, lambda: rt.read_sweep(folder, last=None), {"get_metric_history": theirs}, rounds=1)


@suite.add("MLflow's database: the last values of those runs")
def mlflow_summary(title: str, data: Path) -> None:
    folder = workloads.kept(data, "mlflow-database", write_mlflow)
    client = mlflow_client(folder)

    def theirs() -> dict[str, dict[str, float]]:
        return {run.info.run_id: run.data.metrics for run in client.search_runs(["1"])}

    assert rt.read_sweep(folder).select("run_id", *METRICS).rows_by_key("run_id", named=True, unique=True) == theirs()
    compare(title, lambda: rt.read_sweep(folder), {"search_runs": theirs}, rounds=3)


def write_optuna(folder: Path) -> None:
    import optuna

    def objective(trial: optuna.Trial) -> float:
        trial.suggest_float("lr", 1e-5, 1e-1, log=True)
        trial.suggest_float("dropout", 0, 0.5)
        trial.suggest_int("layers", 1, 6)
        trial.suggest_categorical("optimizer", ["adam", "sgd"])
        for step in range(REPORTS):
            trial.report(1.0, step)
        return 1.0

    optuna.logging.disable_default_handler()
    optuna.create_study(study_name="sweep", storage=f"sqlite:///{folder / 'optuna.db'}").optimize(objective, 1)
    with closing(sqlite3.connect(folder / "optuna.db")) as database, database:
        database.create_function("uniform", 0, random.Random(0).random)
        copies = {
            "trials": "?1, ?1 - 1, study_id, state, datetime_start, datetime_complete",
            "trial_params": "null, ?1, param_name, param_value, distribution_json",
            "trial_values": "null, ?1, objective, uniform(), value_type",
            "trial_intermediate_values": "null, ?1, step, uniform(), intermediate_value_type",
        }
        for table, row in copies.items():
            copy = f"insert into {table} select {row} from {table} where trial_id = 1"
            database.executemany(copy, [(trial,) for trial in range(2, TRIALS + 1)])
        database.execute("update trial_params set param_value = uniform() / 10 where param_name in ('lr', 'dropout')")


@suite.add(f"Optuna's database: {TRIALS:,} trials of 4 parameters and {REPORTS} reports")
def optuna_trials(title: str, data: Path) -> None:
    import optuna

    folder = workloads.kept(data, "optuna-database", write_optuna)

    def theirs() -> list[optuna.trial.FrozenTrial]:
        return optuna.load_study(study_name="sweep", storage=f"sqlite:///{folder / 'optuna.db'}").get_trials(False)

    ours = rt.read_sweep(folder, last=None).group_by("run", maintain_order=True)
    ours = ours.agg(pl.col("config/lr", "value").last(), "intermediate_value").drop("run")
    assert ours.rows() == [(own.params["lr"], own.value, list(own.intermediate_values.values())) for own in theirs()]
    compare(title, lambda: rt.read_sweep(folder, last=None), {"load_study and get_trials": theirs}, rounds=3)
