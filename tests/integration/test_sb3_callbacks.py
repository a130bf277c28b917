"""The callbacks inside real PPO and DQN runs."""

import itertools
import math
import shutil
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback, EveryNTimesteps
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import runtail as rt
from live_logs import append
from places import DATA, ROOT
from runtail.sb3 import EpisodeStatsCallback, SaveBestCallback

LONG_NAMES = ["a_keyword_that_is_too_long_for_the_table_1", "a_keyword_that_is_too_long_for_the_table_2"]


class Scripted(gym.Env):
    """Episodes of four steps, with the given returns whatever the agent does; the last one repeats."""

    observation_space, action_space = gym.spaces.Box(-1, 1, (1,)), gym.spaces.Discrete(2)

    def __init__(self, returns):
        self.returns = itertools.chain(returns, itertools.repeat(returns[-1]))

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        reward = next(self.returns) if self.steps == 4 else 0
        info = {"won": reward > 2, "name": "text", **dict.fromkeys(LONG_NAMES, 1)}
        return np.zeros(1, np.float32), reward, self.steps == 4, False, info


class Each(BaseCallback):
    def __init__(self, action):
        super().__init__()
        self.action = action

    def _on_step(self):
        self.action(self)
        return True


def ppo(envs):
    return PPO("MlpPolicy", envs, n_steps=16, batch_size=16, n_epochs=1, seed=0, device="cpu")


def dqn(envs):
    return DQN("MlpPolicy", envs, buffer_size=1000, learning_starts=16, seed=0, device="cpu")


def scripted(folder, returns, **monitor_kwargs):
    return make_vec_env(lambda: Scripted(returns), monitor_dir=str(folder), monitor_kwargs=monitor_kwargs)


def saved_at(path):
    return PPO.load(path, device="cpu").num_timesteps


both_kinds = pytest.mark.parametrize("algorithm", [ppo, dqn])


@both_kinds
def test_the_mean_is_current_on_every_step(tmp_path, algorithm):
    stats, returns = EpisodeStatsCallback(tmp_path / "later", 5), []

    def compare(step):
        returns.extend(info["episode"]["r"] for info in step.locals["infos"] if "episode" in info)
        assert stats.mean() == pytest.approx(np.mean(returns[-5:]) if returns else math.nan, nan_ok=True)

    envs = make_vec_env("CartPole-v1", 3, seed=0, monitor_dir=str(tmp_path / "later"))
    algorithm(envs).learn(900, [Each(compare), stats])
    assert stats.episodes == len(returns) > 10
    assert stats.frame()["r"].to_list() == returns[-5:]
    assert stats.stats("r").max == max(returns[-5:])


@both_kinds
@pytest.mark.parametrize("wrap", [lambda callback: callback, lambda callback: EveryNTimesteps(50, callback)])
def test_every_dump_records_the_means(tmp_path, algorithm, wrap):
    model = algorithm(scripted(tmp_path, list(range(99)), info_keywords=("won", "name", *LONG_NAMES)))
    model.set_logger(configure(str(tmp_path), ["json", "log"]))
    model.learn(64, wrap(EpisodeStatsCallback(tmp_path, 2, record=True)))
    progress = rt.read(tmp_path / "progress.json", columns="episodes/*")
    assert progress.columns == [f"episodes/{name}_mean" for name in ("r", "l", "won", *LONG_NAMES)]
    assert progress.rows() == [(2.5, 4, 0.5, 1, 1), (6.5, 4, 1, 1, 1), (10.5, 4, 1, 1, 1), (14.5, 4, 1, 1, 1)]


def ours(caught):
    """Garbage from other tests can warn at any moment."""
    return sum(warning.category is rt.LogWarning for warning in caught)


def test_an_algorithm_that_does_not_tell_when_episodes_end(tmp_path):
    stats, envs = EpisodeStatsCallback(tmp_path), scripted(tmp_path, [7])
    stats.init_callback(ppo(envs))
    envs.reset()
    for _ in range(4):
        envs.step([0])
        stats.on_step()
    assert (stats.episodes, stats.mean()) == (1, 7)


@both_kinds
@pytest.mark.parametrize(("mode", "best", "episode"), [("max", 5, 4), ("min", 0.5, 6)])
def test_the_best_model_is_kept(tmp_path, algorithm, mode, best, episode):
    model = algorithm(scripted(tmp_path, [9, -5, 4, 6, 1, 0, 3]))
    saver = SaveBestCallback(tmp_path, tmp_path / "models" / "lr0.1", 2, mode=mode, min_episodes=4)
    model.learn(48, saver)
    assert saver.best_mean == best
    assert [path.name for path in (tmp_path / "models").iterdir()] == ["lr0.1.zip"]
    assert type(model).load(saver.save_path, device="cpu").num_timesteps == 4 * episode


@pytest.mark.parametrize("outlier", [math.nan, math.inf])
def test_a_mean_that_is_no_number_is_never_the_best(tmp_path, outlier):
    env = Monitor(Scripted([outlier, 2]), str(tmp_path))
    saver = SaveBestCallback(tmp_path, tmp_path, 1)
    ppo(DummyVecEnv([lambda: gym.wrappers.TransformReward(env, lambda reward: 0)])).learn(16, saver)
    assert (saver.best_mean, saved_at(saver.save_path)) == (2, 8)


@pytest.mark.parametrize("override_existing", [False, True])
def test_a_resumed_run_replaces_only_a_worse_model(tmp_path, override_existing):
    ppo(scripted(tmp_path, [1, 1, 1, 9])).learn(16, SaveBestCallback(tmp_path, tmp_path, 2))
    best = tmp_path / "best_model.zip"
    before = best.read_bytes()

    # Together with the last episode of the first run, the first of these would be a new best.
    saver = SaveBestCallback(tmp_path, tmp_path, 2)
    ppo(scripted(tmp_path, [4], override_existing=override_existing)).learn(16, saver)
    assert (saver.best_mean, best.read_bytes()) == (5, before)

    ppo(scripted(tmp_path, [6], override_existing=override_existing)).learn(16, saver)
    assert (saver.best_mean, best.read_bytes() != before) == (6, True)


def test_a_model_that_a_release_saved_keeps_its_mean(tmp_path):
    stored = DATA / "stored" / "v1" / "best.zip"
    best = tmp_path / "best.zip"
    shutil.copy(stored, best)

    saver = SaveBestCallback(tmp_path, best, 2)
    ppo(scripted(tmp_path, [51])).learn(16, saver)
    assert (saver.best_mean, best.read_bytes()) == (51.5, stored.read_bytes())

    ppo(scripted(tmp_path, [52])).learn(16, saver)
    assert (saver.best_mean, saved_at(best)) == (52, 8)
    assert list(tmp_path.glob("*.zip")) == [best]


def test_a_model_of_unknown_merit_is_set_aside(tmp_path):
    model = ppo(scripted(tmp_path, [1]))
    model.save(tmp_path / "best.zip")
    with pytest.warns(rt.LogWarning, match=r"best\.1\.zip"):
        model.learn(16, SaveBestCallback(tmp_path, tmp_path / "best", 2))
    with pytest.warns(rt.LogWarning, match=r"best\.2\.zip"):
        model.learn(16, SaveBestCallback(tmp_path, tmp_path / "best", 3, metric="l"))
    assert [saved_at(tmp_path / name) for name in ("best.1.zip", "best.2.zip", "best.zip")] == [0, 8, 12]


def test_a_save_that_fails_leaves_the_last_model_whole(tmp_path, monkeypatch):
    model, saver = ppo(scripted(tmp_path, [1, 1, 1, 1, 9])), SaveBestCallback(tmp_path, tmp_path / "models/best", 1)
    model.learn(16, saver)

    def fill_the_disk(self, path):
        path.write_bytes(b"PK")
        raise OSError("No space left on device")

    monkeypatch.setattr(PPO, "save", fill_the_disk)
    with pytest.warns(rt.LogWarning, match="No space") as caught:
        model.learn(16, saver)
    assert (ours(caught), saver.best_mean, saved_at(saver.save_path)) == (1, 1, 4)
    assert list((tmp_path / "models").iterdir()) == [saver.save_path]


def test_saving_less_often_and_with_normalization(tmp_path):
    saver = SaveBestCallback(tmp_path, tmp_path / "best", 2)
    ppo(VecNormalize(scripted(tmp_path, list(range(99))))).learn(32, EveryNTimesteps(13, saver))
    assert (saver.best_mean, saved_at(saver.save_path)) == (4.5, 26)
    assert VecNormalize.load(tmp_path / "best.vecnormalize.pkl", scripted(tmp_path, [0])).ret_rms.count > 25


def replace_with_a_folder(path):
    path.unlink()
    path.mkdir()


DAMAGE = {
    "bad line": lambda path: append(path, b"1,2,x,\xff\n"),
    "stray quote": lambda path: append(path, b'"'),
    "truncated": lambda path: path.write_bytes(b""),
    "binary": lambda path: path.write_bytes(bytes(range(256)) * 9),
    "another table": lambda path: path.write_bytes(b"a,b\n1,2\n"),
    "deleted": lambda path: path.unlink(),
    "now a folder": replace_with_a_folder,
    "folder deleted": lambda path: shutil.rmtree(path.parent),
    "link loop": lambda path: path.with_name("1.monitor.csv").symlink_to("1.monitor.csv"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("at_step", [0, 10])
@pytest.mark.parametrize("warning_filter", ["ignore", "error"])
def test_training_outlives_whatever_happens_to_the_log(tmp_path, damage, at_step, warning_filter):
    model = ppo(scripted(tmp_path / "run", list(range(99))))

    def harm(step):
        if step == at_step:
            DAMAGE[damage](tmp_path / "run" / "0.monitor.csv")

    with warnings.catch_warnings():
        warnings.simplefilter(warning_filter, rt.LogWarning)
        harm(0)
        saver = SaveBestCallback(tmp_path / "run", tmp_path / "best", 2, record=True)
        model.learn(32, [Each(lambda step: (harm(step.n_calls), saver.mean(), saver.stats(), saver.frame())), saver])
    assert model.num_timesteps == 32


def test_a_bad_line_is_logged_where_warnings_are_errors(tmp_path, caplog):
    envs = scripted(tmp_path, [3])
    append(tmp_path / "0.monitor.csv", b"1,2,3\r\n1,2\r\n")
    stats = EpisodeStatsCallback(tmp_path, 2)
    ppo(envs).learn(16, stats)
    assert "0.monitor.csv" in caplog.text
    assert stats.mean() == 3


def test_a_callback_recovers_once_the_log_is_one(tmp_path):
    (tmp_path / "0.monitor.csv").write_bytes("r,l,t\n".encode("utf-32"))
    stats = EpisodeStatsCallback(tmp_path)
    with pytest.warns(rt.LogWarning, match="training goes on.*UTF-32") as caught:
        ppo(make_vec_env(lambda: Scripted([9]))).learn(16, stats)
    assert (ours(caught), stats.stats().count, stats.frame().height) == (1, 0, 0)
    ppo(scripted(tmp_path, [3])).learn(16, stats)
    assert (stats.episodes, stats.mean()) == (4, 3)


def test_mistakes_are_named(tmp_path):
    with pytest.warns(rt.LogWarning, match="give Monitor this path, and no name like eval"):
        ppo(scripted(tmp_path, [1])).learn(16, EpisodeStatsCallback(tmp_path / "elsewhere"))
    with pytest.warns(rt.LogWarning, match="no episode has a number for 'reward'"):
        ppo(scripted(tmp_path, [1])).learn(16, SaveBestCallback(tmp_path, tmp_path, 2, metric="reward"))
    with pytest.raises(ValueError, match="mode"):
        SaveBestCallback(tmp_path, tmp_path, mode="best")
    with pytest.raises(ValueError, match="window"):
        EpisodeStatsCallback(tmp_path, 0)
    for name in ("log", "metric"):
        with pytest.raises(TypeError, match=name):
            SaveBestCallback(tmp_path, tmp_path, **{name: 5})


def test_the_example_trains_and_resumes(tmp_path):
    command = [sys.executable, ROOT / "examples" / "train_ppo.py", tmp_path, "--steps", "1024"]
    assert "New best mean" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    episodes = rt.read(tmp_path).height
    subprocess.run(command, check=True)
    assert rt.read(tmp_path).height > episodes + 10


def test_an_evaluation_monitor_in_the_same_folder_is_not_watched(tmp_path):
    (tmp_path / "eval.monitor.csv").write_text('#{"t_start": 4e9}\nr,l,t\n1000000,5,1.0\n')
    callback = rt.sb3.EpisodeStatsCallback(tmp_path, window=1000)
    envs = make_vec_env("CartPole-v1", seed=0, monitor_dir=tmp_path)
    PPO("MlpPolicy", envs, n_steps=128, seed=0, device="cpu").learn(128, callback)
    assert set(callback.frame()["worker"]) == {"0"}
