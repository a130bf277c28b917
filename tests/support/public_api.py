"""Finds every public function, class, method and property, from the `__all__` of each public module."""

import inspect
import pkgutil
import re
import typing
from importlib import import_module

import runtail as rt
from runtail._options import Options

SUBMODULES = [f"runtail.{found.name}" for found in pkgutil.iter_modules(rt.__path__) if not found.name.startswith("_")]

# Importing these needs PyTorch or Ray, so the integration tests check them.
INTEGRATION_MODULES = ["runtail.ray", "runtail.sb3"]
PLAIN_MODULES = ["runtail", *(name for name in SUBMODULES if name not in INTEGRATION_MODULES)]

# These have no failure of their own to describe, so they need no Raises section.
NEVER_RAISE = re.compile(r".*(\.contains|Follower\.(frame|close)|Callback\.(mean|stats|frame))")


def public_items(modules):
    """Each item by its dotted name. A method that another library declares is that library's to document."""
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
    inherited = {name for base in cls.__mro__ if base not in own for name in vars(base)}
    return dict.fromkeys(
        name
        for base in own
        for name, member in vars(base).items()
        if not name.startswith("_")
        and name not in inherited
        and (inspect.isroutine(member) or inspect.isdatadescriptor(member))
    )


def with_examples(items):
    return [name for name, item in items.items() if ">>>" in (inspect.getdoc(item) or "")]


def needs_a_bucket(item):
    return any(">>>" in line and "s3://" in line for line in inspect.getdoc(item).splitlines())


def faults_of_docstring(name, item):
    """What an item's docstring lacks or has wrong. A property needs only its summary."""
    if not item.__doc__:
        return ["no docstring"]
    if inspect.isdatadescriptor(item):
        return []
    sections = dict(re.findall(r"^(\w+):\n((?:    .*\n|\n)+)", inspect.cleandoc(item.__doc__) + "\n", re.MULTILINE))
    faults = [] if ">>>" in sections.get("Examples", "") else ["no example"]

    # An exception, or a class that a function makes, has no constructor to describe.
    function = item.__init__ if inspect.isclass(item) else item
    if inspect.isclass(item) and not inspect.isfunction(function):
        return faults
    hints = typing.get_type_hints(function)
    parameters = set(inspect.signature(function).parameters) - {"self"}
    if "Options" in str(inspect.signature(function)):
        parameters |= set(Options.__annotations__)
    described = set(re.findall(r"^    \**(\w+):", sections.get("Args", ""), re.MULTILINE))
    faults += [f"Args lacks {parameter}" for parameter in sorted(parameters - described)]
    faults += [f"Args has the unknown {parameter}" for parameter in sorted(described - parameters)]
    if hints["return"] is not type(None) and not sections.keys() & {"Returns", "Yields"}:
        faults.append("no Returns")
    if "Raises" not in sections and not NEVER_RAISE.fullmatch(name):
        faults.append("no Raises")
    return faults
