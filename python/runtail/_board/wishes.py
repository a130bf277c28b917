"""What the command line says about a board."""

from typing import NamedTuple

from runtail._analysis.rank import Mode, Scope


class Wishes(NamedTuple):
    """`None` leaves a choice to the board."""

    metric: str | None = None
    mode: Mode | None = None
    scope: Scope | None = None
    over: list[str] | None = None
    task: list[str] | None = None
    #: The metrics that come first, as names or patterns.
    columns: list[str] | None = None
    x: str | None = None
    by: list[str] | None = None
    smooth: int | float | None = None
    stalled_after: float = 600.0
