"""The requests that the core makes of an object store."""

from __future__ import annotations

import builtins
import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from runtail._errors import CredentialsError
from runtail._extras import needs_extra
from runtail._storage.credentials import Profile
from runtail._storage.errors import RefusalError, explain, secrets_in, status_of
from runtail._storage.options import store_arguments

if TYPE_CHECKING:
    from obstore import GetOptions, ObjectMeta

# An object's key, size, modification time and ETag.
Entry: TypeAlias = tuple[str, int, float, str | None]
T = TypeVar("T")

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
            from obstore.store import S3Store, from_url

        self._secrets = secrets_in(options, provider)
        arguments = store_arguments(provider, options)
        self._credentials = arguments["credential_provider"]
        # The last folder that these credentials could list, by which to tell later whether they are still good.
        self._listed: str | None = None
        try:
            # `from_url` cannot pass on the key `aws_endpoint_url_s3`.
            self._store = (
                S3Store(base.partition("://")[2], **arguments) if provider == "aws" else from_url(base, **arguments)
            )
        except BaseError as error:
            raise ValueError(f"{base}: {explain(error, self._secrets)}") from None

    def list(self, key: str) -> builtins.list[Entry]:
        """Every object below the folder `key`."""
        pages = self._request(lambda: [[*map(_entry, page)] for page in self._store.list(key, chunk_size=1000)])
        entries = [entry for page in pages for entry in page]
        self._listed = key
        # Some writers mark a folder with an empty object, which obstore lists without its closing slash.
        folders = {key}
        for name, *_ in entries:
            while (name := name.rpartition("/")[0]) and name not in folders:
                folders.add(name)
        return [entry for entry in entries if entry[1] or entry[0] not in folders]

    def head(self, key: str) -> Entry | None:
        """`None` if there is no such object, though there may be such a folder."""
        try:
            entry = _entry(self._request(lambda: self._store.head(key)))
        except FileNotFoundError:
            return None
        except CredentialsError:
            raise
        except (PermissionError, RefusalError):
            # The reply has no body to give a cause, so a listing must: it tells expired credentials, and it tells a
            # folder, which S3 denies to a user who may list only part of the bucket.
            self._check_credentials()
            if self._has_objects(key):
                return None
            raise
        # blobfuse marks a folder with an empty object of the same name. Who may not list has no use for a folder.
        with suppress(PermissionError):
            if not entry[1] and self._has_objects(key):
                return None
        return entry

    def get(self, key: str, etag: str | None, start: int, end: int) -> bytes | None:
        """`None` if the object is gone, or is no longer the one with this ETag."""
        if start == end:
            return b""
        options: GetOptions = {"range": (start, end)}
        if etag is not None:
            options["if_match"] = etag

        def fetch() -> bytes | None:
            try:
                reply = self._store.get(key, options=options)
                # Not every server obeys If-Match.
                return bytes(reply.bytes()) if _may_match(etag, reply.meta["e_tag"]) else None
            except Exception as error:
                if status_of(error) in {404, 412, 416} and not isinstance(explain(error, ()), CredentialsError):
                    return None
                raise

        try:
            return self._request(fetch)
        except CredentialsError:
            raise
        except PermissionError:
            self._check_credentials()
            raise

    def upload(self, file: Path, key: str) -> None:
        """The object appears whole or not at all. Ctrl-C ends the wait for it."""
        outcome: Future[object] = Future()

        def reply(value: object, error: BaseException | None) -> None:
            outcome.set_result(value) if error is None else outcome.set_exception(error)

        Thread(target=answer, args=(self._request, (lambda: self._store.put(key, file),), reply), daemon=True).start()
        # On Windows, only a wait that times out lets a signal handler run.
        while not wait([outcome], timeout=0.1).done:
            pass
        outcome.result()

    def _has_objects(self, folder: str) -> bool:
        return bool(self._request(lambda: next(self._store.list(folder, chunk_size=1), None)))

    def _check_credentials(self) -> None:
        """Raises `CredentialsError` if a folder that could be listed no longer can.

        A store may refuse revoked or expired credentials in the same words as one private object, which costs one run.
        """
        if self._listed is not None:
            try:
                self._has_objects(self._listed)
            except PermissionError as error:
                raise CredentialsError(str(error)) from None

    def _request(self, send: Callable[[], T]) -> T:
        """Calls `send`, and once more if the store refused credentials that a profile can replace."""
        global _first_user
        _first_user = _first_user or os.getpid()
        if _first_user != os.getpid():
            raise OSError('a forked process cannot use an object store once its parent has; start it with "spawn"')
        try:
            return send()
        except Exception as error:
            failure = explain(error, self._secrets)
        is_refusal = isinstance(failure, PermissionError | RefusalError)
        if is_refusal and isinstance(self._credentials, Profile) and self._credentials.renew():
            try:
                return send()
            except Exception as error:
                failure = explain(error, self._secrets)
        raise failure


def answer(
    request: Callable[..., T], arguments: tuple[Any, ...], reply: Callable[[T | None, BaseException | None], object]
) -> None:
    """Makes a request, and passes its value or its error to `reply`.

    This is the body of a request's own thread. obstore's calls cannot be interrupted, so a caller waits for the reply
    instead, and can stop waiting.
    """
    try:
        value = request(*arguments)
    except BaseException as error:
        reply(None, error)
    else:
        reply(value, None)


def _entry(meta: ObjectMeta) -> Entry:
    return meta["path"], meta["size"], meta["last_modified"].timestamp(), meta["e_tag"]


def _may_match(asked: str | None, got: str | None) -> bool:
    # Azure quotes an ETag in a header, but not in a listing.
    return asked is None or got is None or asked.strip('"') == got.strip('"')
