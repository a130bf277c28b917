"""Finds every public function, class, method and property, from the `__all__` of each public module."""

import inspect
import pkgutil
from importlib import import_module

import runtail as rt

SUBMODULES = [f"runtail.{found.name}" for found in pkgutil.iter_modules(rt.__path__) if not found.name.startswith("_")]

# Importing these needs PyTorch or Ray, so the integration tests check them.
INTEGRATION_MODULES = ["runtail.ray", "runtail.sb3"]
PLAIN_MODULES = ["runtail", *(name for name in SUBMODULES if name not in INTEGRATION_MODULES)]


def public_items(modules):
    """Each item by its dotted name. What a class inherits from another library is that library's to document."""
    items = {}
    for module in map(import_module, modules):
        for name in module.__all__:
            item = getattr(module, name)
            if inspect.isroutine(item) or inspect.isclass(item):
                items[f"{module.__name__}.{name}"] = item
            if inspect.isclass(item):
                items |= {f"{module.__name__}.{name}.{member}": getattr(item, member) for member in _members(item)}
    return items


def _members(cls):
    own = [base for base in cls.__mro__ if base.__module__.partition(".")[0] == "runtail"]
    return dict.fromkeys(
        name
        for base in own
        for name, member in vars(base).items()
        if not name.startswith("_")
        and name not in getattr(cls, "_fields", ())
        and (inspect.isroutine(member) or inspect.isdatadescriptor(member))
    )


def with_examples(items):
    return [name for name, item in items.items() if ">>>" in (inspect.getdoc(item) or "")]


def needs_a_bucket(item):
    return any(">>>" in line and "s3://" in line for line in inspect.getdoc(item).splitlines())
