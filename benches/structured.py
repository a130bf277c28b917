"""Unbatching a vector environment's infos, and decoding a column of observations."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import polars as pl
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

import runtail as rt
from timing import compare

ENVS = 64
ROWS, WIDTH = 1_000_000, 16


def unbatching(env_id: str) -> None:
    envs = RecordEpisodeStatistics(gym.make_vec(env_id, ENVS, vectorization_mode="sync"))
    envs.reset(seed=0)
    envs.action_space.seed(0)
    steps = [envs.step(envs.action_space.sample())[-1] for _ in range(200)]
    # The conversion alone, without the wrapper's call to step.
    convert = DictInfoToList(envs)._convert_info_to_list

    def ours() -> list:
        return [rt.nested.unbatch(infos, ENVS) for infos in steps]

    def theirs() -> list:
        return [convert(infos) for infos in steps]

    np.testing.assert_equal(ours(), theirs())
    compare(f"unbatch: {len(steps)} steps of {ENVS} {env_id} environments", ours, {"DictInfoToList": theirs})


def decoding(dtype: type) -> None:
    values = np.random.default_rng(0).normal(size=(ROWS, WIDTH)).astype(dtype)
    series = pl.Series("obs", values).cast(pl.List(pl.Float64))
    spec = rt.spaces.ObservationSpec("obs", rt.spaces.Box(-np.inf, np.inf, (WIDTH,), dtype))

    def theirs() -> np.ndarray:
        return np.array(series.to_list(), dtype)

    np.testing.assert_array_equal(spec.decode_column(series), theirs())
    title = f"decode_column: {ROWS:,} lists of {WIDTH} into a {dtype.__name__} box"
    compare(title, lambda: spec.decode_column(series), {"np.array(series.to_list())": theirs}, rounds=3)


def run(data: Path) -> None:
    for env_id in ("CartPole-v1", "Taxi-v4" if "Taxi-v4" in gym.registry else "Taxi-v3"):
        unbatching(env_id)
    for dtype in (np.float64, np.float32):
        decoding(dtype)
