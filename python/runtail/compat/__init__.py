"""Drop-in replacements for the helpers that training code already calls."""

from runtail.compat._arrays import dict_to_array
from runtail.compat._axes import X_EPISODES, X_TIMESTEPS, X_WALLTIME, ts2xy, window_func
from runtail.compat._monitors import LoadMonitorResultsError, get_monitor_files, load_results
from runtail.compat._plotly import generate_plotly_dim_dict
from runtail.compat._tune import load_results_to_df

__all__ = [
    "X_EPISODES",
    "X_TIMESTEPS",
    "X_WALLTIME",
    "LoadMonitorResultsError",
    "dict_to_array",
    "generate_plotly_dim_dict",
    "get_monitor_files",
    "load_results",
    "load_results_to_df",
    "ts2xy",
    "window_func",
]
