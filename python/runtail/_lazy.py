"""Imports that wait until they are needed. Polars alone takes several times as long to load as a command to run."""

import os
import sys
import time
from _thread import RLock, get_ident
from importlib import import_module
from types import ModuleType
from typing import Any

# The thread of each `load` that is under way.
_loading: list[int] = []
# Held across a fork, so that no `load` starts meanwhile.
_gate = RLock()


def load(name: str) -> ModuleType:
    """Imports a module, and makes a fork in another thread wait for that."""
    thread = get_ident()
    try:
        with _gate:
            _loading.append(thread)
        _load_thread_pools()
        return import_module(name)
    finally:
        if thread in _loading:
            _loading.remove(thread)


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


def _load_thread_pools() -> None:
    """Polars imports the standard thread pools, whose hooks for fork and exit can be added only at a quiet time.

    So they come with the first `load`, ahead of any long import. Should that be in an `atexit` function, Python would
    refuse a hook that it is too late to run, although no pool exists that would need it.
    """
    state = vars(import_module("threading"))
    if is_ending := state.get("_SHUTTING_DOWN"):
        state["_SHUTTING_DOWN"] = False
    try:
        import_module("concurrent.futures.thread")
    finally:
        if is_ending:
            state["_SHUTTING_DOWN"] = True


def _finish_loading() -> None:
    """A child that inherited half an import would wait forever for the thread that was to finish it."""
    _gate.acquire()
    while set(_loading) - {get_ident()}:
        # One import may need another, so the gate is open during the wait.
        _gate.release()
        time.sleep(0.005)
        _gate.acquire()


if sys.platform != "win32":
    os.register_at_fork(before=_finish_loading, after_in_parent=_gate.release, after_in_child=_gate.release)
