"""Between a vector environment's dict of sequences and one dict per environment."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from runtail.nested._keys import require_mapping
from runtail.nested._stack import stack

Infos = Mapping[Any, Any]
Row = dict[Any, Any]


def unbatch(infos: Infos, size: int | None = None) -> list[Row]:
    """Turns a vector environment's dict of sequences, nested or not, into one dict for each environment.

    Args:
        infos: The sequences by key. Where `key` exists, `_key` is its mask. A string or a scalar goes to every
            environment whole.
        size: The number of environments. By default, the length of the first sequence.

    Returns:
        `size` dicts, without the entries that are masked.

    Raises:
        TypeError: `infos` is not a mapping, or holds a set or an iterator.
        ValueError: A sequence or a mask does not have `size` entries, or nothing tells the size.

    Examples:
        >>> rt.nested.unbatch({"r": [0.0, 13.0], "_r": [False, True], "phase": "train"})
        [{'phase': 'train'}, {'r': 13.0, 'phase': 'train'}]
    """
    require_mapping(infos, "infos")
    if size is None and (size := count_envs(infos)) is None:
        raise ValueError("infos holds no sequence to count the environments by: pass size")
    if size < 0:
        raise ValueError(f"size must not be negative, and is {size}")
    rows: list[Row] = [{} for _ in range(size)]
    _deal(infos, range(size), rows, size, ())
    return rows


def batch(rows: Iterable[Infos]) -> Row:
    """Turns one dict for each environment into Gymnasium's layout, which undoes `unbatch`.

    Args:
        rows: The dicts, nested or not.

    Returns:
        An array for each key, and its mask under `_key`. Numbers get a dtype that holds them all exactly, and anything
        else goes into an object array.

    Raises:
        TypeError: A row is not a mapping.
        ValueError: A mask would have the name of a key, or of another mask.

    Examples:
        >>> rt.nested.batch([{}, {"r": 13.0}])
        {'r': array([ 0., 13.]), '_r': array([False,  True])}
    """
    rows = list(rows)
    for row in rows:
        require_mapping(row, "each row")
    keys = dict.fromkeys(key for row in rows for key in row)
    infos: Row = {}
    for key in keys:
        if f"_{key}" in keys:
            raise ValueError(f"the rows hold both {key!r} and '_{key}', which is the name of its mask")
        mask = np.array([key in row for row in rows])
        values = [row[key] for row in rows if key in row]
        if all(isinstance(value, Mapping) for value in values):
            infos[key] = batch(row.get(key, {}) for row in rows)
        else:
            stacked = stack(values)
            filler = None if stacked.dtype == object else 0
            infos[key] = np.full((len(rows), *stacked.shape[1:]), filler, stacked.dtype)
            infos[key][mask] = stacked
        if f"_{key}" in infos:
            raise ValueError(f"the masks of two keys would both be named '_{key}'")
        infos[f"_{key}"] = mask
    return infos


def count_envs(infos: Infos) -> int | None:
    """The length of the first per-environment sequence, if there is one."""
    for key, value in infos.items():
        count = count_envs(value) if isinstance(value, Mapping) else _length(value, (key,))
        if count is not None:
            return count
    return None


def _deal(infos: Infos, envs: Sequence[int], rows: list[Row], size: int, parents: tuple[Any, ...]) -> None:
    """Hand each entry of `infos` to the `rows` of `envs`: the environments that no enclosing mask has left out."""
    masks = _masks(infos)
    for key, value in infos.items():
        if key in masks:
            continue
        path = (*parents, key)
        own_envs, own_rows = envs, rows
        if (mask_key := f"_{key}") in masks:
            flags = _flags(infos[mask_key], size, (*parents, mask_key))
            if not all(flags):
                flags = _pick(flags, envs)
                own_envs, own_rows = list(compress(envs, flags)), list(compress(rows, flags))

        if isinstance(value, Mapping):
            _deal(value, own_envs, [row.setdefault(key, {}) for row in own_rows], size, path)
        elif (length := _length(value, path)) is None:
            for row in own_rows:
                row[key] = value
        elif length == size:
            # Other containers may index by label, as a pandas Series does.
            entries = value if isinstance(value, np.ndarray) else list(value)
            for row, entry in zip(own_rows, _pick(entries, own_envs), strict=False):
                row[key] = entry
        else:
            raise ValueError(f"{_spell(path)} has {length} entries for {size} environments")


def _pick(entries: Any, envs: Sequence[int]) -> Any:
    return entries if len(envs) == len(entries) else [entries[env] for env in envs]


def _masks(infos: Infos) -> set[str]:
    """The keys that mask another key. A mask has no mask of its own, so shorter names are settled first."""
    masks: set[str] = set()
    for name in sorted((f"_{key}" for key in infos), key=len):
        if name in infos and name[1:] not in masks:
            masks.add(name)
    return masks


def _flags(mask: Any, size: int, path: tuple[Any, ...]) -> list[bool]:
    array = np.asarray(mask)
    if array.shape != (size,):
        raise ValueError(f"the mask {_spell(path)} has shape {array.shape} for {size} environments")
    flags: list[bool] = array.tolist()
    if array.dtype != bool and not all(flag in (0, 1) for flag in flags):
        raise ValueError(f"{_spell(path)} is named as a mask, but holds more than true and false")
    return flags


def _length(value: Any, path: tuple[Any, ...]) -> int | None:
    """The number of per-environment entries, or `None` for a single value."""
    if isinstance(value, np.ndarray):
        return len(value) if value.ndim else None
    if isinstance(value, str | bytes | bytearray) or getattr(value, "ndim", None) == 0:
        return None
    if hasattr(value, "__len__") and hasattr(value, "__getitem__"):
        return len(value)
    if isinstance(value, Iterable):
        raise TypeError(f"{_spell(path)} is a {type(value).__name__}, which has no entry per environment")
    return None


def _spell(path: tuple[Any, ...]) -> str:
    return "infos" + "".join(f"[{key!r}]" for key in path)
