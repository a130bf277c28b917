"""Nested keys, joined as the readers join them."""

from collections.abc import Iterator, Mapping
from typing import Any


def flatten(mapping: Mapping[Any, Any], key_sep: str = "/") -> dict[str, Any]:
    """Joins nested keys into flat names, as the readers name columns.

    Args:
        mapping: The nested mapping. `None`, lists and empty dicts are leaves.
        key_sep: What joins the keys.

    Returns:
        A new dict of the leaves, by name.

    Raises:
        TypeError: `mapping` is not a mapping.
        ValueError: Two paths give one name, or `key_sep` is empty.

    Examples:
        >>> rt.nested.flatten({"optim": {"lr": 0.01}, "hidden": [64, 64]})
        {'optim/lr': 0.01, 'hidden': [64, 64]}
    """
    require_mapping(mapping)
    require_key_sep(key_sep)
    flat: dict[str, Any] = {}
    for name, leaf in _leaves(mapping, "", key_sep):
        if name in flat:
            raise ValueError(f"two paths flatten to {name!r}")
        flat[name] = leaf
    return flat


def unflatten(mapping: Mapping[str, Any], key_sep: str = "/") -> dict[str, Any]:
    """Splits flat names into nested keys, which undoes `flatten`.

    Args:
        mapping: Values by their flat names.
        key_sep: What to split the names at.

    Returns:
        A new, nested dict.

    Raises:
        TypeError: `mapping` is not a mapping, or a key is not a string.
        ValueError: A name is both a leaf and a branch, or `key_sep` is empty.

    Examples:
        >>> rt.nested.unflatten({"optim/lr": 0.01, "seed": 0})
        {'optim': {'lr': 0.01}, 'seed': 0}
    """
    require_mapping(mapping)
    require_key_sep(key_sep)
    root: dict[str, Any] = {}
    for name, leaf in mapping.items():
        if not isinstance(name, str):
            raise TypeError(f"flat keys are strings, and {name!r} is not")
        *parents, last = name.split(key_sep)
        branch = root
        for depth, parent in enumerate(parents, 1):
            if (path := key_sep.join(parents[:depth])) in mapping:
                raise ValueError(f"{path!r} is a value, so it cannot also hold {name!r}")
            branch = branch.setdefault(parent, {})
        branch[last] = leaf
    return root


def require_mapping(value: object, what: str = "the input") -> None:
    if not isinstance(value, Mapping):
        raise TypeError(f"{what} must be a mapping, not {type(value).__name__}")


def require_key_sep(key_sep: str) -> None:
    if not key_sep:
        raise ValueError("key_sep must not be empty")


def _leaves(mapping: Mapping[Any, Any], prefix: str, key_sep: str) -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        name = f"{prefix}{key}"
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, name + key_sep, key_sep)
        else:
            yield name, value
