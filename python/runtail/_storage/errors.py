"""obstore's errors in a few words of our own.

Its text is never passed on whole: it quotes URLs, which may be signed, and replies, which may repeat a key.
"""

import os
import re
from collections.abc import Collection, Mapping

from runtail._errors import CredentialsError

_SECRET_NAME = re.compile("key|secret|token|password|sas|credential", re.IGNORECASE)
_STATUS = re.compile(r"Server returned non-2xx status code: (\d{3})")
_CODE = re.compile(r"<Code>(\w+)</Code>")
# Where a client goes for credentials when it was given none.
_CREDENTIAL_SERVICE = re.compile("/latest/api/token|/latest/meta-data/|/computeMetadata/|/metadata/identity/")
# A request to renew credentials, which has nothing to say about the object that was asked for.
_RENEWAL = re.compile("token request|AssumeRoleWithWebIdentity")
# S3's codes, then Azure's, for credentials that are wrong or have expired.
_BAD_CREDENTIALS = {
    "ExpiredToken",
    "InvalidAccessKeyId",
    "InvalidToken",
    "SignatureDoesNotMatch",
    "TokenRefreshRequired",
    "AuthenticationFailed",
    "InvalidAuthenticationInfo",
}
NO_CREDENTIALS_IN_PROFILE = "the AWS profile gives no credentials"


class RefusalError(OSError):
    """The store turned a request down for a cause that runtail does not know, or did not say why."""


def secrets_in(options: Mapping[str, object], provider: str) -> list[str]:
    """The values of the options and environment variables that may be credentials, longest first."""
    variables = [(name, value) for name, value in os.environ.items() if name.lower().startswith(provider)]
    values = (value for name, value in [*options.items(), *variables] if _SECRET_NAME.search(name))
    return sorted((value for value in values if isinstance(value, str) and value), key=len, reverse=True)


def status_of(error: Exception) -> int | None:
    """The HTTP status that obstore quotes, or `None` if no server answered with one."""
    found = _STATUS.search(str(error))
    return int(found[1]) if found else None


def explain(error: Exception, secrets: Collection[str]) -> OSError:
    """The `OSError` that stands for what obstore raised. Its message holds none of `secrets`."""
    text = str(error)
    # obstore quotes the error of a provider of credentials inside its own.
    if found := re.search(rf"{NO_CREDENTIALS_IN_PROFILE} \(\w+\)", text):
        return CredentialsError(found[0])
    if _CREDENTIAL_SERVICE.search(text):
        return CredentialsError("no credentials found; give them in storage_options or the environment")
    if status := status_of(error):
        code = _CODE.search(text)
        cause = code[1] if code else f"HTTP {status}"
        if _RENEWAL.search(text.partition("\n")[0]) and status < 500:
            return CredentialsError(f"the credentials could not be renewed ({cause})")
        return _refusal(status, cause)
    if isinstance(error, FileNotFoundError):
        # obstore says this, with no status, of a folder in Azure's hierarchical namespace.
        return FileNotFoundError("no such object")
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
    return RefusalError(f"the store refused the request ({code})")
