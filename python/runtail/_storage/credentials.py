"""Decides whose credentials a store uses, and keeps temporary ones fresh.

obstore always starts from the environment and lays its arguments over that, key by key. So a variable of another name
can still outrank what the user gave, and each function here adds what it takes to prevent that.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timezone
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

from runtail._errors import CredentialsError
from runtail._storage.errors import NO_CREDENTIALS_IN_PROFILE

Provider: TypeAlias = Callable[[], dict[str, Any]]

# Each store's ways to sign in, in the order in which obstore prefers them, with the keys that choose each.
_WAYS = {
    "aws": {
        "keys": {"access_key_id"},
        "web_identity": {"web_identity_token_file"},
        "container": {"container_credentials_relative_uri", "container_credentials_full_uri"},
    },
    "azure": {
        "bearer_token": {"token", "bearer_token"},
        "access_key": {"account_key", "access_key", "master_key"},
        "workload_identity": {"federated_token_file"},
        "client_secret": {"client_secret"},
        "sas_token": {"sas_key", "sas_token"},
        "azure_cli": {"use_azure_cli"},
    },
    "google": {
        "bearer_token": {"bearer_token"},
        "key_text": {"service_account_key"},
        "key_file": {"service_account", "service_account_path"},
        "application": {"application_credentials"},
    },
}


def settle(store: str, config: dict[str, str], given: Mapping[str, str], ambient: Mapping[str, str]) -> Provider | None:
    """Amends `config` so that the credentials in `given` beat those in `ambient`, the environment.

    Both are keyed by names without the store's prefix. `None` means that obstore finds and renews credentials itself.
    """
    ways = list(_WAYS[store])
    chosen, rival = _way(store, given), _way(store, ambient)
    if (chosen or "profile" in given) and "skip_signature" in ambient.keys() - given.keys():
        config["skip_signature"] = "false"
    if store == "aws" and (provider := _aws_provider(config, given, ambient)):
        return provider
    if chosen and rival and ways.index(rival) < ways.index(chosen):
        if store == "azure":
            if "credential_type" not in given:
                config["azure_credential_type"] = chosen
        elif (chosen, rival) == ("key_file", "key_text"):
            # obstore refuses a file beside a text, but one text replaces another.
            (name, *_) = (name for name in config if name.removeprefix("google_") in _WAYS[store][chosen])
            config["service_account_key"] = Path(config.pop(name)).read_text()
        else:
            variable = f"{store}_{min(_WAYS[store][rival] & ambient.keys())}".upper()
            raise ValueError(f"{variable} would be used in place of the credentials in storage_options; unset it")
    return None


def _way(store: str, settings: Mapping[str, str]) -> str | None:
    """The way to sign in that obstore would pick from `settings` alone."""
    names = {name for name, value in settings.items() if value != "false"}
    return next((way for way, keys in _WAYS[store].items() if keys & names), None)


def _aws_provider(config: dict[str, str], given: Mapping[str, str], ambient: Mapping[str, str]) -> Provider | None:
    profile = config.pop("aws_profile", None) or config.pop("profile", None)
    settings = {**ambient, **given}
    if profile is None and "access_key_id" in given and "secret_access_key" in given:
        # A session token belongs to its own keys, and spoils any others.
        token = given.get("session_token") or given.get("token")
        keys = _aws_keys(given["access_key_id"], given["secret_access_key"], token)
        return (lambda: keys) if ambient.keys() & {"session_token", "token"} else None
    is_settled = _way("aws", given) or "access_key_id" in ambient or settings.get("skip_signature", "false") != "false"
    if profile is None and is_settled:
        return None
    if find_spec("boto3") is None:
        if "profile" in settings:
            raise ModuleNotFoundError("an AWS profile needs boto3: pip install boto3", name="boto3")
        return None
    provider = Profile(profile, settings.get("region"))
    if not provider.renew():
        return None
    if provider.region is not None and not given.keys() & {"region", "default_region"}:
        config["region"] = provider.region
    return provider


def _aws_keys(key: str, secret: str, token: str | None, expiry: datetime | None = None) -> dict[str, Any]:
    return {"access_key_id": key, "secret_access_key": secret, "token": token, "expires_at": expiry}


class Profile:
    """Credentials by way of boto3, which knows `~/.aws`, single sign-on and when to renew what it has issued."""

    def __init__(self, name: str | None, region: str | None) -> None:
        self._name = name
        self.region = region
        self._source: Any = None

    def renew(self) -> bool:
        """Reads the profile again, since a sign-in tool may have rewritten it, and tells whether it has credentials."""
        from boto3 import Session

        with _as_credentials_error():
            session = Session(profile_name=self._name, region_name=self.region)
            self.region = session.region_name
            self._source = session.get_credentials() or self._source
        return self._source is not None

    def __call__(self) -> dict[str, Any]:
        with _as_credentials_error():
            keys = self._source.get_frozen_credentials()
        # Only boto3 knows when they expire, so obstore must not keep them for a second request.
        return _aws_keys(keys.access_key, keys.secret_key, keys.token, datetime.now(timezone.utc))


@contextmanager
def _as_credentials_error() -> Iterator[None]:
    """Keeps only the kind of boto3's error, whose text may quote what a credential process printed."""
    try:
        yield
    except Exception as error:
        raise CredentialsError(f"{NO_CREDENTIALS_IN_PROFILE} ({type(error).__name__})") from None
