"""Names for annotations that also resolve at run time, so that `typing.get_type_hints` works on the public API."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

__all__ = ["LazyModule", "Self", "Unpack"]

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack
elif sys.version_info >= (3, 11):
    from typing import Self, Unpack
else:
    # Python 3.10 has neither, and typing_extensions is not a dependency.
    Self = Any

    class Unpack:
        def __class_getitem__(cls, keywords):
            return Annotated[Any, keywords]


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
        return getattr(import_module(self._name), attribute)
