"""The last episodes of all workers, kept current during training."""

import math
import operator
import os
import sys
from typing import Any

import polars as pl
from stable_baselines3.common.callbacks import BaseCallback

from runtail._errors import warn
from runtail._follow import Follower, Stats, follow
from runtail._options import StrPath, with_private
from runtail.sb3._guard import Guard

_NO_STATS = Stats(0, *[math.nan] * 5)

# SB3's text table cuts longer names, and raises if two then look alike.
_LONGEST_PRINTED_NAME = 33


class EpisodeStatsCallback(BaseCallback):
    """Keeps the last episodes of all workers at hand during training, from their monitor files.

    A log that cannot be read is a warning, never an exception.

    Args:
        path: The folder that `Monitor` or `VecMonitor` writes to, or one file. It need not exist yet.
        window: How many of the latest episodes to keep.
        record: Sends the mean of `r`, `l` and each numeric info keyword to SB3's logger, as `episodes/<name>_mean`.
        log: A pattern that picks the files in a folder, in which `*` matches any text. By default, every monitor but an
            evaluation's.
        verbose: SB3's level of verbosity.

    Raises:
        TypeError: `window` is not an integer, or `log` is not a string.
        ValueError: `window` is below 1.

    Examples:
        >>> from stable_baselines3 import PPO
        >>> from stable_baselines3.common.env_util import make_vec_env
        >>> envs = make_vec_env("CartPole-v1", seed=0, monitor_dir="run")
        >>> callback = rt.sb3.EpisodeStatsCallback("run", window=3)
        >>> model = PPO("MlpPolicy", envs, n_steps=256, seed=0, device="cpu").learn(256, callback)
        >>> callback.episodes == rt.read("run").height
        True
    """

    def __init__(
        self, path: StrPath, window: int = 100, *, record: bool = False, log: str | None = None, verbose: int = 0
    ) -> None:
        super().__init__(verbose)
        if not 1 <= operator.index(window) <= sys.maxsize:
            raise ValueError(f"window must be from 1 to {sys.maxsize}, not {window}")
        if not isinstance(log, str | None):
            raise TypeError(f"log must be a string, not {log!r}")
        self._path, self._window, self._record = os.fspath(path), window, record
        self._log, self._picks_workers = log or "*monitor.csv", log is None
        self._guard = Guard()
        self._follower: Follower | None = None
        self._episodes = 0
        self._means: dict[str, float] = {}

    @property
    def episodes(self) -> int:
        """The episodes that ended while this callback watched, since the log was last rewritten."""
        return self._episodes

    def mean(self, column: str = "r") -> float:
        """Averages a column over the window. It reads nothing.

        Args:
            column: `r`, `l` or an info keyword.

        Returns:
            The mean, or NaN if the window has no such numbers.

        Examples:
            >>> from stable_baselines3 import PPO
            >>> from stable_baselines3.common.env_util import make_vec_env
            >>> envs = make_vec_env("CartPole-v1", seed=0, monitor_dir="run")
            >>> callback = rt.sb3.EpisodeStatsCallback("run", window=3)
            >>> model = PPO("MlpPolicy", envs, n_steps=256, seed=0, device="cpu").learn(256, callback)
            >>> round(callback.mean("r"), 6) == round(rt.tail("run", 3)["r"].mean(), 6)
            True
        """
        return math.nan if self._follower is None else self._follower.mean(column)

    def stats(self, column: str = "r") -> Stats:
        """Summarizes a column over the window. It reads nothing.

        Args:
            column: `r`, `l` or an info keyword.

        Returns:
            A named tuple of `count`, `mean`, `std`, `min`, `max` and `last`. What cannot be computed is NaN.

        Examples:
            >>> from stable_baselines3 import PPO
            >>> from stable_baselines3.common.env_util import make_vec_env
            >>> envs = make_vec_env("CartPole-v1", seed=0, monitor_dir="run")
            >>> callback = rt.sb3.EpisodeStatsCallback("run", window=3)
            >>> model = PPO("MlpPolicy", envs, n_steps=256, seed=0, device="cpu").learn(256, callback)
            >>> callback.stats("l").count
            3
        """
        return _NO_STATS if self._follower is None else self._follower.stats(column)

    def frame(self) -> pl.DataFrame:
        """Returns the window. It reads nothing.

        Returns:
            A row for each episode. Before training starts, the frame is empty.

        Examples:
            >>> from stable_baselines3 import PPO
            >>> from stable_baselines3.common.env_util import make_vec_env
            >>> envs = make_vec_env("CartPole-v1", seed=0, monitor_dir="run")
            >>> callback = rt.sb3.EpisodeStatsCallback("run", window=3)
            >>> model = PPO("MlpPolicy", envs, n_steps=256, seed=0, device="cpu").learn(256, callback)
            >>> callback.frame().select("r", "l", "t").shape
            (3, 3)
        """
        return pl.DataFrame() if self._follower is None else self._follower.frame()

    # The work is done in SB3's outer hooks, so that a subclass can fill the underscored ones without calling super().

    def init_callback(self, model: Any) -> None:
        self._update(is_training=False)
        super().init_callback(model)

    def update_locals(self, locals_: dict[str, Any]) -> None:
        # This runs on every step, before any callback's on_step, and even under EveryNTimesteps.
        super().update_locals(locals_)
        if any(locals_.get("dones", ())):
            self._update()
        if self._means:
            self._record_means()

    def on_step(self) -> bool:
        if "dones" not in self.locals:  # The algorithm does not say when an episode ends.
            self._update()
            self._record_means()
        return super().on_step()

    def _on_step(self) -> bool:
        return True

    def _record_means(self) -> None:
        """Each dump empties the logger, and one may come at any step."""
        for name, mean in self._means.items():
            hidden_from = ("stdout", "log") if len(name) > _LONGEST_PRINTED_NAME else None
            self.logger.record(f"episodes/{name}", mean, hidden_from)

    def _update(self, *, is_training: bool = True) -> None:
        with self._guard.attempt("read the monitor files"):
            if self._follower is None:
                options = with_private({"log": self._log}, _workers=self._picks_workers)
                self._follower = follow(self._path, self._window, **options)
            rewrites, rows = self._follower.rewrites, self._follower.update()
            if self._follower.rewrites != rewrites:
                self._episodes = 0
            elif is_training:
                self._episodes += rows
            if is_training and not rows and self._misses_episodes():
                hint = ", and no name like eval or test" if self._picks_workers else ""
                warn(f"{self._path}: episodes end, but none is in a {self._log} here; give Monitor this path{hint}")
            if self._record:
                names = [name for name in self.frame().columns if name not in ("t", "worker")]
                self._means = {f"{name}_mean": stats.mean for name in names if (stats := self.stats(name)).count}

    def _misses_episodes(self) -> bool:
        return not self.stats().count and any("episode" in info for info in self.locals.get("infos", ()))
