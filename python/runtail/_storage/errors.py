"""obstore's errors in a few words of our own.

Its text is never passed on whole: it quotes URLs, which may be signed, and replies, which may repeat a key.
"""

import os
import re
from collections.abc import Collection, Mapping

_SECRET_NAME = re.compile("key|secret|token|password|sas|credential", re.IGNORECASE)
_STATUS = re.compile(r"Server returned non-2xx status code: (\d{3})")
_CODE = re.compile(r"<Code>(\w+)</Code>")
# Where a client goes for credentials when it was given none.
_CREDENTIAL_SERVICE = re.compile("/latest/api/token|/latest/meta-data/|/computeMetadata/|/metadata/identity/")
_BAD_CREDENTIALS = {"ExpiredToken", "InvalidToken", "InvalidAccessKeyId", "SignatureDoesNotMatch"}


class CredentialsError(PermissionError):
    """No object can be read, so this ends a sweep. Any other refusal costs one run."""


def secrets_in(options: Mapping[str, object], provider: str) -> list[str]:
    """The values of the options and environment variables that may be credentials, longest first."""
    variables = [(name, value) for name, value in os.environ.items() if name.lower().startswith(provider)]
    values = (value for name, value in [*options.items(), *variables] if _SECRET_NAME.search(name))
    return sorted((value for value in values if isinstance(value, str) and value), key=len, reverse=True)


def status_of(error: Exception) -> int | None:
    found = _STATUS.search(str(error))
    return int(found[1]) if found else None


def explain(error: Exception, secrets: Collection[str]) -> OSError:
    text = str(error)
    if _CREDENTIAL_SERVICE.search(text):
        return CredentialsError("no credentials found; give them in storage_options or the environment")
    if status := status_of(error):
        code = _CODE.search(text)
        return _refusal(status, code[1] if code else f"HTTP {status}")
    if "redirect without LOCATION" in text:
        return OSError("the bucket is in another region; set aws_region or AWS_REGION")
    if "HTTP error: builder error" in text:
        return OSError("the endpoint is not a URL that may be used; check it, and allow_http")
    if re.search("TimedOut|kind: Timeout", text):
        return TimeoutError("the store did not answer in time")
    if "HTTP error" in text:
        return ConnectionError("the connection to the store failed; check the endpoint and the network")
    summary = re.sub(r"^Generic \w+ error: |https?://\S+", "", text.partition("\n")[0])
    for secret in secrets:
        summary = summary.replace(secret, "***")
    return OSError(summary)


def _refusal(status: int, code: str) -> OSError:
    if code in {"NoSuchBucket", "ContainerNotFound"}:
        return FileNotFoundError("no such bucket")
    if status == 404:
        return FileNotFoundError(f"no such bucket or object ({code})")
    if status in {401, 403} or code in _BAD_CREDENTIALS:
        kind = CredentialsError if status == 401 or code in _BAD_CREDENTIALS else PermissionError
        return kind(f"access denied ({code}); check the credentials and what they may read")
    if status in {408, 429} or status >= 500:
        return ConnectionError(f"the store is busy or failing ({code}), and retries did not help")
    return OSError(f"the store refused the request ({code})")
