"""The arithmetic of Stable-Baselines3's `results_plotter`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

X_TIMESTEPS = "timesteps"
X_EPISODES = "episodes"
X_WALLTIME = "walltime_hrs"

_AXES: dict[str, Callable[[pd.DataFrame], NDArray[Any]]] = {
    X_TIMESTEPS: lambda episodes: episodes["l"].to_numpy().cumsum(),
    X_EPISODES: lambda episodes: np.arange(len(episodes)),
    X_WALLTIME: lambda episodes: episodes["t"].to_numpy() / 3600,
}


def ts2xy(data_frame: pd.DataFrame, x_axis: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """An x for each episode of `load_results`, and its return. Timesteps and episodes count from the first row."""
    if x_axis not in _AXES:
        raise NotImplementedError(f"x_axis must be one of {list(_AXES)}, not {x_axis!r}")
    return _AXES[x_axis](data_frame), data_frame["r"].to_numpy()


def window_func(
    var_1: NDArray[Any], var_2: NDArray[Any], window: int, func: Callable[..., Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """`var_1` at the end of each sliding window, and `func(..., axis=-1)` of `var_2` over that window."""
    values = np.asarray(var_2)
    *outer, length = values.shape
    if not 1 <= window <= length + 1:
        raise ValueError(f"a window of {window} does not fit {length} values")
    windows = (
        sliding_window_view(values, window, -1) if window <= length else np.empty((*outer, 0, window), values.dtype)
    )
    return var_1[window - 1 :], func(windows, axis=-1)
