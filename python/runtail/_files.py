"""Writes an output so that a failure leaves the earlier file as it was."""

from __future__ import annotations

import errno
import io
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


@contextmanager
def staged(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Opens a binary file whose content replaces `path` in one step, once the block has ended without an error.

    A link is followed, and the file that is replaced passes on its mode. A device or a pipe, such as `/dev/stdout`,
    cannot be replaced and is written directly.

    Raises:
        OSError: The output could not be written. The error names `path` and the system's own cause, such as a full
            disk, even if the library that did the writing reported something else.
    """
    name = os.fspath(path)
    if (stream := _open_stream(name)) is not None:
        with _reporting(stream, name) as file:
            yield file
        return

    target = _replaceable(name)
    # No search for files of the output's kind finds this name, should the process be killed.
    partial = target.with_name(f".runtail-{os.urandom(6).hex()}.partial")
    with _naming(name):
        raw = _Recorder(partial, "x")
    try:
        with _reporting(raw, name) as file:
            # The mode comes first, so that private rows are never open to others. Some mounts have no modes.
            with suppress(OSError):
                shutil.copymode(target, partial)
            yield file
            with _naming(name):
                file.flush()
                raw.sync()
        with _naming(name):
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


class _Recorder(io.FileIO):
    """A file that remembers why a write failed, because Polars replaces that error with one of its own."""

    failure: OSError | None = None

    def write(self, data: ReadableBuffer, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = self.failure or error
            raise

    def fileno(self) -> int:
        # Given the descriptor, Polars would go round `write`.
        raise io.UnsupportedOperation("fileno")

    def sync(self) -> None:
        """Waits for the disk. A network file system may report only now that it is full."""
        os.fsync(super().fileno())


def _open_stream(name: str) -> _Recorder | None:
    """Opens `name` if it is a device, a pipe or this process's own output; `None` means that it is none of these."""
    try:
        status = os.stat(name)
    except FileNotFoundError:
        return None
    for descriptor in (1, 2):
        with suppress(OSError):
            # Windows gives every device and pipe the number 0.
            if status.st_ino and os.path.samestat(status, os.fstat(descriptor)):
                # Sharing the descriptor honours a shell's `>>`.
                return _Recorder(descriptor, "w", closefd=False)
    return None if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode) else _Recorder(name, "w")


def _replaceable(name: str) -> Path:
    """Follows the links in `name`, and refuses a place where no file may be written."""
    target = Path(name).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{name} is a folder")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{name}: no such folder: {target.parent}")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)
    return target


@contextmanager
def _reporting(raw: _Recorder, name: str) -> Iterator[BinaryIO]:
    """Buffers `raw` and closes it. A failed write is raised in place of whatever the block made of it."""
    try:
        with io.BufferedWriter(raw) as file:
            yield file
    except Exception:
        if raw.failure is None:
            raise
    if raw.failure is not None:
        with _naming(name):
            raise raw.failure


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Makes an error speak of the output, since the user has never heard of the partial file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None
