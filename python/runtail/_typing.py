"""Names for annotations that also resolve at run time, so that `typing.get_type_hints` works on the public API."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

__all__ = ["Self", "Unpack"]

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
