"""Followers and drop-ins against Stable-Baselines3's own writers and readers."""

import importlib
import multiprocessing
import sys
from contextlib import nullcontext
from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from polars.testing import assert_frame_equal
from stable_baselines3.common import monitor
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

import runtail as rt
from places import LOGS

KEYWORDS = ("is_success", "side", "x")


class Keywords(gym.Wrapper):
    def step(self, action):
        obs, *rest, _ = self.env.step(action)
        return obs, *rest, {"is_success": bool(obs[0] > 0), "side": ["left", 'a, "b"\nc'][action], "x": float(obs[0])}


def cartpole():
    return Keywords(gym.make("CartPole-v1"))


def workers(folder, vec_env_cls=DummyVecEnv, **monitor_kwargs):
    monitor_kwargs["info_keywords"] = KEYWORDS
    return make_vec_env(cartpole, 3, 0, monitor_dir=str(folder), monitor_kwargs=monitor_kwargs, vec_env_cls=vec_env_cls)


def subprocesses(folder):
    return workers(folder, lambda makers: SubprocVecEnv(makers, "fork"))


def vec_monitor(folder):
    return VecMonitor(DummyVecEnv([cartpole] * 3), str(folder / "all"), info_keywords=KEYWORDS)


def play(envs, steps=300):
    """Yields the episodes that ended on each step."""
    rng = np.random.default_rng(0)
    envs.reset()
    for _ in range(steps):
        yield [info["episode"] for info in envs.step(rng.integers(0, 2, envs.num_envs))[-1] if "episode" in info]
    envs.close()


@pytest.fixture
def results_plotter(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", Mock())  # Imported, but not used by the functions compared here.
    return importlib.import_module("stable_baselines3.common.results_plotter")


@pytest.mark.parametrize("make", [workers, vec_monitor, subprocesses])
def test_each_episode_arrives_on_the_step_that_ends_it(tmp_path, make):
    follower, names = rt.follow(tmp_path, 10), ["r", "l", *KEYWORDS]
    for episodes in play(make(tmp_path)):
        arrived = [[row[name] for name in names] for row in follower.poll().to_dicts()]
        assert sorted(arrived) == sorted([episode[name] for name in names] for episode in episodes)
    assert (follower.frame().height, follower.rewrites) == (10, 0)
    assert_frame_equal(follower.frame(), rt.tail(tmp_path, 10))


@pytest.mark.parametrize("override_existing", [False, True])
def test_a_second_run_in_the_same_folder(tmp_path, override_existing):
    follower = rt.follow(tmp_path, 1000)
    first = sum(map(len, play(workers(tmp_path))))
    assert follower.update() == first
    second = sum(map(len, play(workers(tmp_path, override_existing=override_existing), 100)))
    with pytest.warns(rt.LogWarning, match="replaced") if override_existing else nullcontext():
        assert follower.update() == second
    assert follower.frame().height == (second if override_existing else first + second)
    assert follower.rewrites == override_existing


@pytest.mark.parametrize("make", [workers, vec_monitor])
def test_load_results_agrees_with_sb3(tmp_path, make):
    list(play(make(tmp_path)))
    theirs = monitor.load_results(str(tmp_path))
    pd.testing.assert_frame_equal(rt.compat.load_results(tmp_path), theirs, rtol=0, atol=1e-6)
    last = rt.compat.load_results(tmp_path, 7).drop(columns="index")
    pd.testing.assert_frame_equal(last, theirs.drop(columns="index").tail(7).reset_index(drop=True), rtol=0, atol=1e-6)
    assert rt.compat.get_monitor_files(tmp_path) == sorted(monitor.get_monitor_files(str(tmp_path)))


@pytest.mark.parametrize("seed", ["seed0", "seed1", "seed2"])
def test_curves_agree_with_sb3(results_plotter, seed):
    folder = str(LOGS / "sb3-seeds" / seed)
    for axis in results_plotter.POSSIBLE_X_AXES:
        ours = rt.compat.ts2xy(rt.compat.load_results(folder), axis)
        theirs = results_plotter.ts2xy(monitor.load_results(folder), axis)
        np.testing.assert_allclose(ours, theirs, atol=1e-9)
        for window in (1, 50, len(ours[0]), len(ours[0]) + 1):
            expected = results_plotter.window_func(*ours, window, np.mean)
            np.testing.assert_array_equal(rt.compat.window_func(*ours, window, np.mean), expected, strict=True)


def dump_steps(folder, formats, steps):
    """Yields after each dump. Every 25th brings a new key, for which SB3 writes progress.csv again."""
    logger = configure(str(folder), formats)
    for step in range(steps):
        logger.record("n", step)
        logger.record(f"keys/{step // 25}", step / 2)
        logger.dump(step)
        yield step
    logger.close()


@pytest.mark.parametrize("output", ["csv", "json", "tensorboard"])
def test_each_dump_of_the_logger_arrives_once(tmp_path, output):
    follower = rt.follow(tmp_path, 30)
    for step in dump_steps(tmp_path, [output], 80):
        assert follower.poll().select("n", f"keys/{step // 25}").rows() == [(step, step / 2)]
        assert_frame_equal(follower.frame(), rt.tail(tmp_path, 30))
    assert follower.rewrites == 0


def dump_all(folder):
    list(dump_steps(folder, ["csv"], 2000))


@pytest.mark.filterwarnings("ignore::runtail.LogWarning")
@pytest.mark.parametrize("attempt", range(20))  # Only some runs put a rewrite between two reads.
def test_the_logger_in_another_process(tmp_path, attempt):
    follower, rows = rt.follow(tmp_path), []
    writer = multiprocessing.get_context("fork").Process(target=dump_all, args=(tmp_path,))
    writer.start()
    while writer.is_alive():
        rows += follower.poll().to_dicts()
    rows += follower.poll().to_dicts()
    logged = [{name: value for name, value in row.items() if value is not None} for row in rows]
    assert logged == [{"n": step, f"keys/{step // 25}": step / 2} for step in range(2000)]
