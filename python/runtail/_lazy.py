"""Imports that wait until they are needed. Polars alone takes several times as long to load as a command to run."""

# Python runs the fork hook that was registered last first. The hooks of these two modules take locks that an import may
# need, so they must be registered before ours, which waits for imports.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from runtail import _core

if sys.platform != "win32":
    os.register_at_fork(
        before=_core.before_fork, after_in_parent=_core.after_fork_in_parent, after_in_child=_core.after_fork_in_child
    )


def load(name: str) -> ModuleType:
    """Imports a module, and makes a fork in another thread wait for that."""
    with _core.DelayForks():
        return import_module(name)


class LazyModule:
    """Stands in for a module that is optional or slow to load, and imports it when one of its names is asked for.

    Bind it in the `else` of an `if TYPE_CHECKING:` that imports the real module under the same name.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        # Tools probe a module's globals for names such as `__wrapped__`, which must not set off the import.
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        value = vars(self)[attribute] = getattr(load(self._name), attribute)
        return value
