"""Read the logs of training runs into Polars frames."""

from importlib import import_module
from typing import TYPE_CHECKING

from runtail._analysis.curves import curves
from runtail._analysis.rank import rank
from runtail._analysis.status import status
from runtail._analysis.steps import merge_steps
from runtail._core import __version__
from runtail._errors import LogError, LogWarning
from runtail._follow import Follower, SweepFollower, follow, follow_sweep
from runtail._listing import list_runs
from runtail._readers import read, read_sweep, tail
from runtail._scan import scan_sweep

__all__ = [
    "Follower",
    "LogError",
    "LogWarning",
    "SweepFollower",
    "__version__",
    "curves",
    "follow",
    "follow_sweep",
    "list_runs",
    "merge_steps",
    "rank",
    "read",
    "read_sweep",
    "scan_sweep",
    "status",
    "tail",
]

if TYPE_CHECKING:
    from runtail import compat as compat
    from runtail import figures as figures
    from runtail import nested as nested
    from runtail import plot as plot
    from runtail import ray as ray
    from runtail import sb3 as sb3
    from runtail import spaces as spaces
    from runtail import stats as stats
else:

    def __getattr__(name: str) -> object:
        if name in {"compat", "figures", "nested", "plot", "ray", "sb3", "spaces", "stats"}:
            return import_module(f"runtail.{name}")
        raise AttributeError(f"module 'runtail' has no attribute {name!r}")
