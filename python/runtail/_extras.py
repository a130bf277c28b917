"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, so that a missing one comes with its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        command = f"pip install 'runtail[{extra}]'"
        raise ModuleNotFoundError(f"this needs {error.name}: {command}", name=error.name) from error
