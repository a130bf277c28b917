"""The description of one observation."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import polars as pl

from runtail.spaces import _columns, _gymnasium
from runtail.spaces._kinds import declared_space, kind_of
from runtail.spaces._messages import Fields, read_message
from runtail.spaces._numbers import to_array
from runtail.spaces._spaces import Box, Space


@dataclass(frozen=True)
class ObservationSpec:
    """An observation's name and space, with the means to decode, check and print its values.

    Equality ignores `default_value`, which is `None` where there is none.
    """

    id: str
    space: Space
    _: KW_ONLY
    index: int = 0
    deterministic: bool = False
    platform_dependent: bool = False
    default_value: Any = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.space, Space):
            raise TypeError(
                f"space must be a Box, Scalar or Sequence of runtail.spaces, not {self.space!r}: "
                "Gymnasium's go through from_gymnasium"
            )

    @classmethod
    def from_proto(cls, index: int, proto: Any) -> "ObservationSpec":
        """From CompilerGym's `ObservationSpace` (v0.2.1 or v0.2.2): the message, its bytes or its JSON dict.

        An unknown shape, or the schema of v0.2.3 and later, is a `TypeError`.
        """
        message = read_message("ObservationSpace", proto)
        name, space = message.get("name", ""), declared_space(message)
        default = message.get("default_value", {})
        if kind_of(space).opaque_data_format and default == {"string_value": ""}:
            default = {}  # Empty text is no JSON.
        return cls(
            name,
            space,
            index=index,
            deterministic=message.get("deterministic", False),
            platform_dependent=message.get("platform_dependent", False),
            default_value=_translate(space, default, f"the default value of {name!r}") if default else None,
        )

    @classmethod
    def from_gymnasium(cls, space: Any, id: str = "observation", **options: Any) -> "ObservationSpec":
        """From a Box, Discrete, MultiDiscrete, MultiBinary, Text, or Sequence of scalars, with the usual keywords."""
        return cls(id, _gymnasium.from_gymnasium(space), **options)

    def to_gymnasium(self) -> Any:
        """The nearest Gymnasium space. There is none for bytes."""
        return _gymnasium.to_gymnasium(self.space)

    def translate(self, observation: Any) -> Any:
        """The value in an `Observation`: the message, its bytes or its JSON dict. The wrong arm is a `TypeError`."""
        return _translate(self.space, read_message("Observation", observation), f"an observation of {self.id!r}")

    def to_string(self, value: Any) -> str:
        """JSON indented by 2 for JSON and graphs; otherwise `str`, with no element left out."""
        return kind_of(self.space).to_string(value)

    def decode_column(self, series: pl.Series) -> Any:
        """A logged column as values: one array of `(rows, *shape)` for a box or a scalar, otherwise a list.

        A null row is NaN in a float array and `None` in a list. A cell that cannot be decoded is a `ValueError`; bounds
        are left to `check`. An array that shares the column's memory is read-only.
        """
        return _columns.decode_column(self.space, _require_series(series))

    def check(self, series: pl.Series) -> pl.DataFrame:
        """The `row` and the `reason` of each cell that is no value of the space. Nulls are not values, and pass."""
        return _columns.check_column(self.space, _require_series(series))


def _translate(space: Space, observation: Fields, what: str) -> Any:
    kind = kind_of(space)
    if kind.arm not in observation:
        raise TypeError(f"{what} must set {kind.arm}, but sets {next(iter(observation), 'nothing')}")
    value = observation[kind.arm]
    try:
        if not isinstance(value, dict):
            return kind.decode(space, value)
        array = to_array(value.get("value", []), space.dtype)
    except ValueError as error:
        raise ValueError(f"{what}: {error}") from None
    # A message's list is flat, whatever the box. Whether it is long enough is for `contains` to say.
    return array.reshape(space.shape) if isinstance(space, Box) and array.size == space.low.size else array


def _require_series(series: pl.Series) -> pl.Series:
    if not isinstance(series, pl.Series):
        raise TypeError(f"expected a Polars Series, as frame[name] gives, not {type(series).__name__}")
    return series
