"""The arithmetic of Stable-Baselines3's `results_plotter`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from runtail._lazy import LazyModule

if TYPE_CHECKING:
    import pandas as pd
else:
    pd = LazyModule("pandas")

X_TIMESTEPS = "timesteps"
X_EPISODES = "episodes"
X_WALLTIME = "walltime_hrs"

_AXES: dict[str, Callable[[pd.DataFrame], NDArray[Any]]] = {
    X_TIMESTEPS: lambda episodes: episodes["l"].to_numpy().cumsum(),
    X_EPISODES: lambda episodes: np.arange(len(episodes)),
    X_WALLTIME: lambda episodes: episodes["t"].to_numpy() / 3600,
}


def ts2xy(data_frame: pd.DataFrame, x_axis: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Picks the x and y of a learning curve from the episodes of `load_results`.

    Args:
        data_frame: The episodes, with the columns `r`, `l` and `t`.
        x_axis: `"timesteps"`, `"episodes"` or `"walltime_hrs"`. The first two count from the frame's first row.

    Returns:
        An x for each episode, and its return.

    Raises:
        NotImplementedError: `x_axis` is none of these, as in Stable-Baselines3.

    Examples:
        >>> episodes = rt.compat.load_results("examples/logs/sb3-seeds/seed0", num_lines=3)
        >>> x, returns = rt.compat.ts2xy(episodes, "episodes")
        >>> x.tolist(), len(returns)
        ([0, 1, 2], 3)
    """
    if x_axis not in _AXES:
        raise NotImplementedError(f"x_axis must be one of {list(_AXES)}, not {x_axis!r}")
    return _AXES[x_axis](data_frame), data_frame["r"].to_numpy()


def window_func(
    var_1: NDArray[Any], var_2: NDArray[Any], window: int, func: Callable[..., Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Applies a function to each sliding window of a curve, as for smoothing it.

    Args:
        var_1: The x values.
        var_2: The y values.
        window: How many points a window holds.
        func: A reduction that takes `axis=-1`, such as `np.mean`.

    Returns:
        The x at the end of each window, and `func` of the y values in it.

    Raises:
        ValueError: `window` is below 1, or over one more than the number of points.

    Examples:
        >>> rt.compat.window_func(np.array([10, 20, 30]), np.array([1.0, 3.0, 7.0]), 2, np.mean)
        (array([20, 30]), array([2., 5.]))
    """
    values = np.asarray(var_2)
    *outer, length = values.shape
    if not 1 <= window <= length + 1:
        raise ValueError(f"a window of {window} does not fit {length} values")
    windows = (
        sliding_window_view(values, window, -1) if window <= length else np.empty((*outer, 0, window), values.dtype)
    )
    return var_1[window - 1 :], func(windows, axis=-1)
