"""Saving the model whenever its training episodes are the best so far."""

import math
from pathlib import Path
from typing import Literal

from runtail._errors import warn
from runtail._options import StrPath
from runtail.sb3 import _best_model
from runtail.sb3._episode_stats import EpisodeStatsCallback


class SaveBestCallback(EpisodeStatsCallback):
    """Saves the model on each new best mean over the last episodes, and keeps that mean in `best_mean`.

    The mean is stored with the model, so a resumed run has to beat it. A save that fails is a warning.

    Args:
        path: The folder that `Monitor` or `VecMonitor` writes to, or one file. It need not exist yet.
        save_path: The model's file, which gains `.zip` if it lacks it. An existing folder means `best_model.zip` in it.
        window: How many of the latest episodes to average.
        metric: `r`, `l` or an info keyword.
        mode: Whether the `"max"` or the `"min"` is best.
        min_episodes: How many episodes must end under this callback before it judges. The default, a whole window,
            keeps an earlier run's episodes out of the mean.
        record: Sends the mean of `r`, `l` and each numeric info keyword to SB3's logger, as `episodes/<name>_mean`.
        log: A pattern that picks the files in a folder, in which `*` matches any text. By default, every monitor but an
            evaluation's.
        verbose: Prints each new best, if not 0.

    Raises:
        TypeError: `window` is not an integer, or `metric` or `log` is not a string.
        ValueError: `window` is below 1, or `mode` is neither of these.

    Examples:
        >>> from stable_baselines3 import PPO
        >>> from stable_baselines3.common.env_util import make_vec_env
        >>> envs = make_vec_env("CartPole-v1", seed=0, monitor_dir="run")
        >>> callback = rt.sb3.SaveBestCallback("run", "run/best.zip", window=3)
        >>> model = PPO("MlpPolicy", envs, n_steps=256, seed=0, device="cpu").learn(256, callback)
        >>> callback.save_path.exists(), callback.best_mean >= callback.mean("r")
        (True, True)
    """

    def __init__(
        self,
        path: StrPath,
        save_path: StrPath,
        window: int = 100,
        *,
        metric: str = "r",
        mode: Literal["max", "min"] = "max",
        min_episodes: int | None = None,
        record: bool = False,
        log: str | None = None,
        verbose: int = 0,
    ) -> None:
        if mode not in ("max", "min"):
            raise ValueError(f"mode must be 'max' or 'min', not {mode!r}")
        if not isinstance(metric, str):
            raise TypeError(f"metric must be a string, not {metric!r}")
        super().__init__(path, window, record=record, log=log, verbose=verbose)
        self.save_path = _zip_path(Path(save_path))
        self.best_mean: float | None = None
        self._metric, self._mode = metric, mode
        self._min_episodes = window if min_episodes is None else max(min_episodes, 1)
        self._judged_at = 0

    def on_training_start(self, locals_: dict[str, object], globals_: dict[str, object]) -> None:
        with self._guard.attempt(f"read {self.save_path}"):
            self.best_mean = _best_model.stored_mean(self.save_path, self._metric, self._mode)
        super().on_training_start(locals_, globals_)

    def on_step(self) -> bool:
        goes_on = super().on_step()
        if self._episodes != self._judged_at:
            self._judged_at = self._episodes
            if self._episodes >= self._min_episodes:
                with self._guard.attempt(f"save {self.save_path}"):
                    self._judge()
        return goes_on

    def _judge(self) -> None:
        stats = self.stats(self._metric)
        if not stats.count:
            warn(f"{self._path}: no episode has a number for {self._metric!r}, so no model is saved")
        elif self._is_best(stats.mean):
            self._save(stats.mean)

    def _is_best(self, mean: float) -> bool:
        if not math.isfinite(mean):
            return False
        return self.best_mean is None or (mean > self.best_mean if self._mode == "max" else mean < self.best_mean)

    def _save(self, mean: float) -> None:
        # The file has the last word: another job may have saved to it since.
        self.best_mean = _best_model.stored_mean(self.save_path, self._metric, self._mode)
        if not self._is_best(mean):
            return
        if self.best_mean is None and self.save_path.exists():
            aside = _best_model.set_aside(self.save_path)
            warn(f"{self.save_path} has no mean of {self._metric!r} to beat, and was moved to {aside}")
        _best_model.save(self.model, self.save_path, self._metric, self._mode, mean)
        self.best_mean = mean
        if self.verbose:
            print(f"New best mean of {self._metric}, {mean:.6g}, at step {self.num_timesteps}: saved {self.save_path}")


def _zip_path(path: Path) -> Path:
    if path.is_dir():
        return path / "best_model.zip"
    return path if path.suffix == ".zip" else path.with_name(f"{path.name}.zip")
