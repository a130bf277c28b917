"""The requests that the core makes of an object store."""

from __future__ import annotations

import builtins
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from runtail._extras import needs_extra
from runtail._storage.errors import explain, secrets_in, status_of
from runtail._storage.options import store_arguments

if TYPE_CHECKING:
    from obstore import GetOptions, ObjectMeta

# An object's key, size, modification time and ETag.
Entry: TypeAlias = tuple[str, int, float, str | None]

_PROVIDERS = {"s3": "aws", "s3a": "aws", "gs": "google", "az": "azure", "abfs": "azure", "abfss": "azure"}

# obstore's threads do not survive a fork, and a request in the child would wait for them for ever.
_first_user: int | None = None


def is_url(path: object) -> bool:
    return isinstance(path, str) and re.match("[A-Za-z0-9]{2,}://", path) is not None


def connect(url: str, storage_options: Mapping[str, Any] | None) -> tuple[str, Client]:
    """The start of `url` that names its bucket, and a client for that bucket."""
    scheme, _, rest = url.partition("://")
    bucket = rest.partition("/")[0]
    provider = _PROVIDERS.get(scheme.lower())
    if provider is None:
        raise ValueError(f"{scheme}:// is not supported; use a local path, s3://, gs:// or az://")
    if not bucket:
        raise ValueError(f"{url} names no bucket")
    if ":" in bucket:
        raise ValueError(f"a bucket's name must follow {scheme}://; endpoints and credentials go in storage_options")
    return f"{scheme}://{bucket}", Client(f"{scheme.lower()}://{bucket}", provider, storage_options or {})


class Client:
    """Safe to share among threads. obstore retries what is worth retrying; what still fails is an `OSError`."""

    def __init__(self, base: str, provider: str, options: Mapping[str, Any]) -> None:
        with needs_extra("cloud"):
            from obstore.exceptions import BaseError
            from obstore.store import from_url

        self._secrets = secrets_in(options, provider)
        try:
            self._store = from_url(base, **store_arguments(provider, options))
        except BaseError as error:
            raise ValueError(f"{base}: {explain(error, self._secrets)}") from None

    def list(self, key: str) -> builtins.list[Entry]:
        """Every object below the folder `key`."""
        with self._request():
            entries = [_entry(meta) for page in self._store.list(key, chunk_size=1000) for meta in page]
        # Some writers mark a folder with an empty object, which obstore lists without its closing slash.
        folders = {key}
        for name, *_ in entries:
            while (name := name.rpartition("/")[0]) and name not in folders:
                folders.add(name)
        return [entry for entry in entries if entry[1] or entry[0] not in folders]

    def head(self, key: str) -> Entry | None:
        try:
            with self._request():
                return _entry(self._store.head(key))
        except FileNotFoundError:
            return None
        except PermissionError:
            # S3 says this of any absent key, a folder's included, to a user who may list only part of the bucket.
            with self._request():
                if next(self._store.list(key, chunk_size=1), None):
                    return None
            raise

    def get(self, key: str, etag: str | None, start: int, end: int) -> bytes | None:
        """`None` if the object is gone, or is no longer the one with this ETag."""
        if start == end:
            return b""
        options: GetOptions = {"range": (start, end)}
        if etag is not None:
            options["if_match"] = etag
        with self._request():
            try:
                reply = self._store.get(key, options=options)
                # Not every server obeys If-Match.
                return bytes(reply.bytes()) if _may_match(etag, reply.meta["e_tag"]) else None
            except Exception as error:
                if status_of(error) in {404, 412, 416}:
                    return None
                raise

    def upload(self, file: Path, key: str) -> None:
        """The object appears whole or not at all."""
        with self._request():
            self._store.put(key, file)

    @contextmanager
    def _request(self) -> Iterator[None]:
        global _first_user
        _first_user = _first_user or os.getpid()
        if _first_user != os.getpid():
            raise OSError('a forked process cannot use an object store once its parent has; start it with "spawn"')
        try:
            yield
        except Exception as error:
            raise explain(error, self._secrets) from None


def _entry(meta: ObjectMeta) -> Entry:
    return meta["path"], meta["size"], meta["last_modified"].timestamp(), meta["e_tag"]


def _may_match(asked: str | None, got: str | None) -> bool:
    # Azure quotes an ETag in a header, but not in a listing.
    return asked is None or got is None or asked.strip('"') == got.strip('"')
