"""Read the logs of training runs into Polars frames."""

from typing import TYPE_CHECKING

from runtail import _lazy
from runtail._core import __version__
from runtail._errors import LogError, LogWarning

__all__ = [
    "Follower",
    "LogError",
    "LogWarning",
    "SweepFollower",
    "__version__",
    "curves",
    "follow",
    "follow_sweep",
    "incidents",
    "list_runs",
    "merge_steps",
    "rank",
    "read",
    "read_sweep",
    "scan_sweep",
    "status",
    "summarize",
    "tail",
]

# A name's module is imported when the name is first used, so that `import runtail` does not wait for Polars.
_HOMES = {
    "Follower": "_follow",
    "SweepFollower": "_follow",
    "curves": "_analysis.curves",
    "follow": "_follow",
    "follow_sweep": "_follow",
    "incidents": "_analysis.health",
    "list_runs": "_listing",
    "merge_steps": "_analysis.steps",
    "rank": "_analysis.rank",
    "read": "_readers",
    "read_sweep": "_readers",
    "scan_sweep": "_scan",
    "status": "_analysis.health",
    "summarize": "_summary",
    "tail": "_readers",
}
_SUBMODULES = {"compat", "figures", "nested", "plot", "ray", "sb3", "spaces", "stats"}

if TYPE_CHECKING:
    from runtail import compat as compat
    from runtail import figures as figures
    from runtail import nested as nested
    from runtail import plot as plot
    from runtail import ray as ray
    from runtail import sb3 as sb3
    from runtail import spaces as spaces
    from runtail import stats as stats
    from runtail._analysis.curves import curves
    from runtail._analysis.health import incidents, status
    from runtail._analysis.rank import rank
    from runtail._analysis.steps import merge_steps
    from runtail._follow import Follower, SweepFollower, follow, follow_sweep
    from runtail._listing import list_runs
    from runtail._readers import read, read_sweep, tail
    from runtail._scan import scan_sweep
    from runtail._summary import summarize
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _lazy.load(f"runtail.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'runtail' has no attribute {name!r}")
        value = globals()[name] = getattr(_lazy.load(f"runtail.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        # The submodules are left out, since `help` would import each, and some need an extra.
        return sorted({*globals(), *_HOMES})
