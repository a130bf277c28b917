from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from runtail._options import Last, StrPath

__version__: str
#: Each name that Trainer gives its loss, with that of its gradient norm.
NORM_BESIDE_LOSS: list[tuple[str, str]]
#: The columns that say in seconds when a row was written, the most trusted first.
CLOCKS: list[str]

_Options: TypeAlias = Mapping[str, object]
# Column names, each with its type as Polars prints it.
_Fields: TypeAlias = Sequence[tuple[str, str]]
# For each file of a follower: its path, where its rows start, how far it was read, and its bytes at both ends.
_Bookmarks: TypeAlias = list[tuple[StrPath, int, int, bytes, bytes]]
# Those, its count of rewrites, and what it has yet to hand over.
_State: TypeAlias = tuple[_Bookmarks, int, tuple[int, int]]
# A run, its format, and its files: of its log, of its parameters, passed over, of its other logs and of its console.
_Listed: TypeAlias = tuple[str, str | None, list[str], list[str], list[str], list[str], list[str]]

class DelayForks:
    def __enter__(self) -> None: ...
    def __exit__(self, *_exception: object) -> None: ...

def before_fork() -> None: ...
def after_fork_in_parent() -> None: ...
def after_fork_in_child() -> None: ...

class Chunk:
    def __len__(self) -> int: ...
    def cells(self) -> dict[str, list[Any]]: ...
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...

class Chunks:
    def __len__(self) -> int: ...
    def cells(self) -> dict[str, list[Any]]: ...
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

# `None` is a frame without columns.
_Frame: TypeAlias = Chunk | Chunks | None

# A run's folder from the root, as the system spells it, and its name there if it is not the folder itself.
_Address: TypeAlias = tuple[str, str | None]

class Clock:
    """For tests: a clock for the option `_clock`, which stands still until it is advanced."""

    def advance(self, seconds: float) -> None: ...

def format_names() -> list[str]: ...
def numbers(texts: Sequence[str]) -> list[float | None]: ...
def axes(names: Sequence[str]) -> list[str]:
    """The names that count the progress of training, from the best one to draw curves along."""

def counter(name: str) -> int | None:
    """If the name counts the progress of training, how finely: an epoch gives a lower number than a step."""

def is_bookkeeping(name: str) -> bool:
    """Whether the name is that of a time, a count or a process, and of no metric."""

def is_cost(name: str) -> bool:
    """Whether the name says that less is better."""

def shows_secret(name: str, values: list[str]) -> bool:
    """Whether one of a parameter's values seems to be or to hold an access key or a password."""

def is_gain(name: str) -> bool:
    """Whether the name says that more is better."""

def is_per_episode(name: str) -> bool:
    """Whether each value is that of one episode, and not an average."""

def is_spread(name: str) -> bool:
    """Whether the name is that of a metric's minimum, maximum or standard deviation."""

def is_validation(name: str) -> bool:
    """Whether the name is that of a metric by which models are selected."""

def thinned(
    xs: NDArray[np.float64], lines: Sequence[NDArray[np.float64]], view: tuple[float, float], pixels: int
) -> NDArray[np.uintp]:
    """Which of the ascending `xs` draw the `lines` over `view`: each pixel's lowest, highest and last value."""

def read(path: StrPath, last: int | None, options: _Options) -> _Frame: ...
def list_runs(root: StrPath, options: _Options) -> list[_Listed]: ...
def read_sweep(
    root: StrPath, last: Last, progress: Callable[[int, int], object] | None, options: _Options
) -> _Frame: ...
def summarize(
    root: StrPath,
    statistics: Sequence[str],
    are_named: bool,
    progress: Callable[[int, int], object] | None,
    options: _Options,
) -> _Frame: ...
def score(
    root: StrPath,
    metric: str,
    scope: int | str,
    progress: Callable[[int, int], object] | None,
    options: _Options,
) -> tuple[_Frame, list[float | None], list[bool], list[str]]:
    """Scores each run by the mean of a metric's last so many numbers, or by their `"max"`, `"min"` or `"mean"`.

    Returns the selected cells of each scored row, the scores, which runs diverged and, if no run has the metric,
    every name in the sweep.
    """

_Status: TypeAlias = Literal["running", "stalled", "failed", "finished", "unknown"]
#: The fields of `Verdict`.
_Verdict: TypeAlias = tuple[str, _Status, str, str | None, float | None, float | None, float | None, float | None, bool]
#: The run, the kind, the step, the metric, the value and the evidence.
_Incident: TypeAlias = tuple[str, str, float | None, str | None, float | None, str]

def duration(seconds: float) -> str:
    """A length of time, for people."""

class Memory:
    """What earlier looks at a sweep have found, so that a later one reads only what has changed."""

class Sweep:
    """The runs under a root, or `only` those at some addresses."""

    def __new__(cls, root: StrPath, options: _Options, only: Sequence[_Address] | None = None) -> Sweep: ...
    def names(self) -> list[str]: ...
    def part(self, places: Sequence[int], options: _Options) -> Sweep:
        """Some of the runs, to be read under other options."""
    def read(self, last: int | None) -> _Frame:
        """The last rows of each run. Some runs need not have a column that others have, so that is no warning."""
    def last_and_count(self) -> _Frame:
        """What `summarize` gives for those two statistics."""
    def other_files(self) -> list[list[str]]:
        """For each run, the files of its logs besides the main one."""
    def fingerprints(self, files: Sequence[Sequence[str]]) -> list[int]:
        """For each run, a number that changes when one of its `files` does, or its folder gains or loses a file."""
    def console_ends(self, place: int, bytes: int) -> list[tuple[StrPath, bytes]]:
        """The last bytes of the files that one run's last attempt has printed to."""
    def runs(self) -> list[tuple[str, int, float | None]]:
        """Each run's name, the bytes in its log, and the time of the last write to it, if it has one."""
    def verdicts(self, stalled_after: float, memory: Memory | None = None) -> list[_Verdict]:
        """For each of `runs`, how it is doing. It reads only the ends of files."""
    def incidents(self, stalled_after: float, memory: Memory | None = None) -> list[_Incident]:
        """Reads every log."""
    def objectives(self) -> list[list[tuple[str, Literal["min", "max"]]]]:
        """For each of `runs`, the columns that its tracker optimises and their directions, the main one first."""
    def step_metrics(self) -> list[list[tuple[str, str]]]:
        """For each of `runs`, the names or patterns that it has declared a step for, each with that step's column."""
    def addresses(self) -> list[_Address]:
        """Where each of `runs` is. Its name cannot tell, since that is escaped."""
    def refresh(self) -> None:
        """Forgets what is remembered of a bucket, and lists it again. The runs stay the same."""
    def endings(self) -> list[tuple[int | None, list[tuple[str, float]]]]:
        """Reads every log. Returns each run's number of attempts, and the metrics that diverged with their values."""
    def logs(self) -> list[StrPath]:
        """The files of every run's log."""
    def survey(self) -> object:
        """Reads every log, and returns the columns found in a form that can be pickled."""
    def schema(self, surveys: Sequence[object] | None = None) -> _Fields:
        """The columns of the whole sweep, from the surveys of its parts in order, or else from one made now."""
    def scan(self, fields: _Fields, limit: int | None = None) -> Iterator[_Frame]: ...

class Follower:
    def __new__(cls, path: StrPath, window: int, options: _Options, state: _State | None = None) -> Self: ...
    @property
    def rewrites(self) -> int:
        """How often the log was found rewritten, and the window reloaded."""
    def update(self) -> int:
        """Reads what is new, and returns the number of new rows."""
    def mean(self, column: str) -> float:
        """The mean of a column's numbers in the window; NaN if it has none."""
    def _poll(self) -> _Frame: ...
    def _frame(self) -> _Frame: ...
    def _stats(self, column: str) -> tuple[int, float, float, float, float, float]: ...
    def _floats(self, column: str) -> bytearray: ...
    def _state(self) -> _State: ...

class SweepFollower:
    def __new__(cls, root: StrPath, last: Last, options: _Options) -> Self: ...
    def update(self) -> int:
        """Reads the runs that changed, and returns how many changed, appeared or vanished."""
    def _frame(self) -> _Frame: ...
    def _sweep(self) -> tuple[Sweep, list[int]]:
        """The runs as of the last update, and for each a number that changes whenever the run does."""
