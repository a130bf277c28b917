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

    Args:
        id: The observation's name.
        space: The `Box`, `Scalar` or `Sequence` that its values come from.
        index: Its place among an environment's observations.
        deterministic: Whether one state always gives one value.
        platform_dependent: Whether the value depends on the machine.
        default_value: What stands in for a missing value, or `None`. Equality ignores it.

    Raises:
        TypeError: `space` is not one of runtail's. Gymnasium's go through `from_gymnasium`.

    Examples:
        >>> spec = rt.spaces.ObservationSpec("obs", rt.spaces.Box(0, 5, shape=(3,)))
        >>> spec.decode_column(rt.read("examples/logs/sb3-arrays/progress.csv")["obs"])
        array([[0.1, 2. , 3. ]])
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
        """Makes a spec from the `ObservationSpace` of CompilerGym v0.2.1 or v0.2.2.

        Args:
            index: The observation's place among an environment's.
            proto: The message, its bytes or its JSON dict.

        Returns:
            A spec with the message's name, space, flags and default value.

        Raises:
            TypeError: The message has an unknown shape, or the schema of v0.2.3 and later.
            ValueError: The message or its default value is malformed.

        Examples:
            >>> spec = rt.spaces.ObservationSpec.from_proto(0, {"name": "Count", "scalarInt64Range": {"min": {}}})
            >>> spec.id, spec.space.min
            ('Count', 0)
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
        """Makes a spec from one of Gymnasium's spaces.

        Args:
            space: A Box, Discrete, MultiDiscrete, MultiBinary, Text, or Sequence of scalars.
            id: The observation's name.
            **options: The constructor's keywords, such as `index`.

        Returns:
            A spec with the nearest `Box`, `Scalar` or `Sequence`.

        Raises:
            TypeError: The space is of another kind. For a Dict or a Tuple, make a spec for each member.

        Examples:
            >>> import gymnasium as gym
            >>> rt.spaces.ObservationSpec.from_gymnasium(gym.spaces.Discrete(4)).space
            Scalar(0, 3, dtype='int64')
        """
        return cls(id, _gymnasium.from_gymnasium(space), **options)

    def to_gymnasium(self) -> Any:
        """Converts the space to one of Gymnasium's.

        Returns:
            The nearest Box, Discrete, Text or Sequence.

        Raises:
            TypeError: The space holds bytes, for which Gymnasium has none.
            ModuleNotFoundError: Gymnasium is not installed.

        Examples:
            >>> rt.spaces.ObservationSpec("action", rt.spaces.Scalar(0, 3, dtype=np.int64)).to_gymnasium()
            Discrete(4)
        """
        return _gymnasium.to_gymnasium(self.space)

    def translate(self, observation: Any) -> Any:
        """Takes the value out of one of CompilerGym's `Observation` messages.

        Args:
            observation: The message, its bytes or its JSON dict.

        Returns:
            An array, a number, text, bytes, parsed JSON or a graph, as the space says. Its bounds are not checked.

        Raises:
            TypeError: The message sets another arm of its `oneof` than the space's.
            ValueError: The value is malformed.

        Examples:
            >>> rt.spaces.ObservationSpec("count", rt.spaces.Scalar(dtype=int)).translate({"scalarInt64": "42"})
            42
        """
        return _translate(self.space, read_message("Observation", observation), f"an observation of {self.id!r}")

    def to_string(self, value: Any) -> str:
        """Prints a value of the space in full.

        Args:
            value: A value as `translate` or `decode_column` gives it.

        Returns:
            JSON indented by 2 for JSON and graphs, and otherwise `str` with no element left out.

        Raises:
            TypeError: The space holds JSON, and the value cannot be written as JSON.

        Examples:
            >>> rt.spaces.ObservationSpec("obs", rt.spaces.Box(0, 9, shape=(3,))).to_string(np.arange(3))
            '[0 1 2]'
        """
        return kind_of(self.space).to_string(value)

    def decode_column(self, series: pl.Series) -> Any:
        """Turns a logged column back into values. Bounds are left to `check`.

        Args:
            series: The column. Numbers may be lists, JSON text, NumPy's text or a printed Python list.

        Returns:
            One array of `(rows, *shape)` for a box or a scalar, and otherwise a list. A null row is NaN in a float
            array and `None` in a list. An array that shares the column's memory is read-only.

        Raises:
            TypeError: `series` is not a Polars Series.
            ValueError: A cell is malformed, has the wrong shape or does not fit the dtype. The message names its row.

        Examples:
            >>> spec = rt.spaces.ObservationSpec("obs", rt.spaces.Box(0, 9, shape=(2,)))
            >>> spec.decode_column(pl.Series(["[1. 2.]", None])).tolist()
            [[1.0, 2.0], [nan, nan]]
        """
        return _columns.decode_column(self.space, _require_series(series))

    def check(self, series: pl.Series) -> pl.DataFrame:
        """Finds the cells of a logged column that are no values of the space.

        Args:
            series: The column, in any form that `decode_column` takes.

        Returns:
            The `row` and the `reason` of each such cell. Nulls are not values, and pass.

        Raises:
            TypeError: `series` is not a Polars Series.

        Examples:
            >>> spec = rt.spaces.ObservationSpec("obs", rt.spaces.Box(0, 2.5, shape=(2,)))
            >>> spec.check(pl.Series([[1.0, 2.0], [1.0, 3.0]])).rows()
            [(1, 'element 1 is 3.0, above 2.5')]
        """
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
