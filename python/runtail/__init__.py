"""Read the logs of training runs into Polars frames."""

from importlib import import_module
from types import ModuleType

from runtail._errors import LogError, LogWarning

__all__ = ["LogError", "LogWarning"]

_SUBMODULES = frozenset({"compat", "nested", "plot", "ray", "sb3", "spaces"})


def __getattr__(name: str) -> ModuleType:
    if name in _SUBMODULES:
        return import_module(f"runtail.{name}")
    raise AttributeError(f"module 'runtail' has no attribute {name!r}")
