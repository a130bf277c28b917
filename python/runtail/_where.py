"""The option `where`: a condition on a run's name and parameters. The core asks it about all runs at once."""

import polars as pl

from runtail import _core
from runtail._analysis.columns import column, suggestion
from runtail._condition import Condition
from runtail._frames import to_frame


class Where:
    def __init__(self, condition: object, config_prefix: str) -> None:
        if not isinstance(condition, str | pl.Expr):
            raise TypeError(f"where must be a Polars expression or SQL text, not {condition!r}")
        self._condition = Condition(condition)
        self._prefix = config_prefix

    def __call__(self, runs: "_core._Frame") -> tuple[list[bool], str | None]:
        """Whether each run is kept, and a complaint if the condition names something that no run has."""
        frame = to_frame(runs)
        known = {name.removeprefix(self._prefix): name for name in frame.columns}
        known |= {name: name for name in frame.columns}
        names = self._condition.names(known)
        if unknown := next((name for name in names if name not in known), None):
            is_division = all(part in known for part in unknown.split("/"))
            hint = "; to divide, put spaces around the /" if is_division else suggestion(unknown, frame.columns)
            return [False] * frame.height, f"where names {unknown!r}, which is no parameter of any run{hint}"
        columns = frame.to_dict() | {name: column(frame, known[name]) for name in names}
        return self._condition.is_met(columns).to_list(), None
