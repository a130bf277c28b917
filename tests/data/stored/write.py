"""Stores what the installed runtail leaves on a user's disk, for later versions to be tested on: write.py FOLDER.

A stored folder is never written again. Run this with tests/support on PYTHONPATH, and Stable-Baselines3 installed.
"""

import json
import pickle
import shutil
import sys
from pathlib import Path

import polars as pl

import runtail as rt
import stored_runs
from live_logs import events, json_lines, monitor, table, trainer_state

# Pickles hold absolute paths, so the runs are made under one that says nothing of any machine.
RUNS = Path("/tmp/runs")


def losses(rows):
    """Under a name of its own, a log is known by a metric and a step."""
    return "".join(json.dumps({"step": n, "loss": 0.5, "r": n / 2, "l": n}) + "\n" for n in rows).encode()


# For each kind of log, its files once they hold some rows.
LOGS = {
    "monitors": lambda rows: {"0.monitor.csv": monitor(rows[::2]), "1.monitor.csv": monitor(rows[1::2])},
    "csv": lambda rows: {"progress.csv": table(rows)},
    "jsonl": lambda rows: {"metrics.jsonl": json_lines(rows)},
    "events": lambda rows: {"events.out.tfevents.1000.host": events(rows)},
    "ranks": lambda rows: {f"log_rank{rank}.jsonl": losses(rows[rank::2]) for rank in (0, 1)},
    "trainer_state": lambda rows: {"trainer_state.json": trainer_state(rows)},
}


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def store_followers(kind, out):
    """Each follower has a window of 3, and is pickled when its log holds rows 0 to 5. Later it holds 0 to 10."""
    run, files = RUNS / kind, LOGS[kind]
    write_files(run, files(range(100, 108)))
    restarted = rt.follow(run, 3)
    restarted.update()

    write_files(run, then := files(range(6)))
    # A log of one file is also followed by that file, which is given as text.
    path = run if len(then) > 1 else str(run / min(then))
    options = {"columns": ["l", "r"], "having": "r", "schema_overrides": {"l": pl.Float64}, "on_bad_lines": "error"}
    followers = {
        "owing": rt.follow(run, 3),
        "polled": rt.follow(run, 3),
        "options": rt.follow(path, 3, **options),
        "restarted": restarted,
    }
    write_files(out / "then", then)
    write_files(out / "later", files(range(11)))
    for name, follower in followers.items():
        if name != "owing":
            follower.poll()
        (out / f"{name}.pickle").write_bytes(pickle.dumps(follower))


def store_followers_alone(out):
    """Each has a window of 3, and has not handed it over."""
    out.mkdir()
    for name, run in stored_runs.RUNS.items():
        (RUNS / name).mkdir()
        follower = rt.follow(run.write(RUNS / name, stored_runs.THEN), 3, **dict(run.options))
        (out / f"{name}.pickle").write_bytes(pickle.dumps(follower))


def store_best_model(out):
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    envs = make_vec_env("CartPole-v1", seed=0, monitor_dir=str(RUNS / "ppo"))
    model = PPO("MlpPolicy", envs, n_steps=64, policy_kwargs={"net_arch": []}, seed=0, device="cpu")
    model.learn(128, rt.sb3.SaveBestCallback(RUNS / "ppo", RUNS / "best.zip", window=2))
    shutil.copy(RUNS / "best.zip", out)


if __name__ == "__main__":
    stored = Path(sys.argv[1])
    stored.mkdir()
    RUNS.mkdir()
    try:
        for kind in LOGS:
            store_followers(kind, stored / kind)
        store_followers_alone(stored / "followers")
        store_best_model(stored)
    finally:
        shutil.rmtree(RUNS)
