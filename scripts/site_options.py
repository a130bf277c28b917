"""Shows the shared options in the API reference. It is made from the source, in which no decorator has run."""

from typing import Any

import griffe

from runtail._options import lists_options, with_options

_DECORATOR = f"{lists_options.__module__}.{lists_options.__name__}"


class ListOptions(griffe.Extension):
    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        if any(decorator.callable_path == _DECORATOR for decorator in func.decorators):
            func.docstring.value = with_options(func.docstring.value)
