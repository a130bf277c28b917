"""Polars' `storage_options` as obstore's arguments. Both sit on one Rust library, so most keys pass unchanged."""

import os
from collections.abc import Mapping
from datetime import timedelta
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

# These tune parts of Polars that have no counterpart here.
_IGNORED = ("file_cache_ttl", "rate_read_", "rate_write_")
# obstore takes these apart from the store's own keys.
_HTTP_KEYS = {
    "allow_http",
    "allow_invalid_certificates",
    "connect_timeout",
    "default_content_type",
    "http1_only",
    "http2_keep_alive_interval",
    "http2_keep_alive_timeout",
    "http2_keep_alive_while_idle",
    "http2_max_frame_size",
    "http2_only",
    "pool_idle_timeout",
    "pool_max_idle_per_host",
    "proxy_ca_certificate",
    "proxy_excludes",
    "proxy_url",
    "randomize_addresses",
    "read_timeout",
    "timeout",
    "user_agent",
}


def store_arguments(provider: str, options: Mapping[str, Any]) -> dict[str, Any]:
    config = {
        name.lower(): str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in options.items()
        if value is not None and not name.startswith(_IGNORED)
    }
    retry_config = _take_retries(config)
    if provider == "google" and "token" in config:
        config["bearer_token"] = config.pop("token")

    prefix = f"{provider}_"
    variables = {name.lower(): value for name, value in os.environ.items() if name.lower().startswith(prefix)}
    settings = {name.removeprefix(prefix): value for name, value in {**variables, **config}.items()}
    _check(settings)
    credentials = _take_profile(config, settings) if provider == "aws" else None
    return {
        "config": {name: value for name, value in config.items() if name.removeprefix(prefix) not in _HTTP_KEYS},
        "client_options": {"allow_http": "true"} | {name: settings[name] for name in _HTTP_KEYS & settings.keys()},
        "retry_config": retry_config,
        "credential_provider": credentials,
    }


def _take_retries(config: dict[str, str]) -> dict[str, Any]:
    def take(name: str, default: float) -> float:
        try:
            if 0 <= (number := float(config.pop(name, default))) < 2**32:
                return number
        except ValueError:
            pass
        raise ValueError(f"the storage option {name} must be a number, neither negative nor enormous")

    # obstore draws each pause from between the first and a multiple of the last, and panics if that is no range.
    return {
        "max_retries": int(take("max_retries", 10)),
        "retry_timeout": timedelta(milliseconds=take("retry_timeout_ms", 60_000)),
        "backoff": {
            "init_backoff": timedelta(milliseconds=(first := max(take("retry_init_backoff_ms", 100), 0.01))),
            "max_backoff": timedelta(milliseconds=max(take("retry_max_backoff_ms", 15_000), first)),
            "base": max(take("retry_base_multiplier", 2), 1.001),
        },
    }


def _check(settings: Mapping[str, str]) -> None:
    """Catches the slips that obstore answers with a panic."""
    for name in ("endpoint", "endpoint_url", "endpoint_url_s3"):
        if name in settings and not settings[name].startswith(("http://", "https://")):
            raise ValueError(f"the storage option {name} must start with http:// or https://")
        try:
            _ = urlsplit(settings.get(name, "")).port
        except ValueError:
            raise ValueError(f"the storage option {name} has an invalid host or port") from None
    for name in ("endpoint", "endpoint_url", "region", "access_key_id", "session_token", "token", "bearer_token"):
        if any(character <= " " for character in settings.get(name, "")):
            raise ValueError(f"the storage option {name} holds a space or a line end")


def _take_profile(config: dict[str, str], settings: Mapping[str, str]) -> object:
    """Credentials by way of boto3, which knows ~/.aws and single sign-on, if nothing else gives any."""
    profile = config.pop("aws_profile", None) or config.pop("profile", None)
    if profile is None and ("access_key_id" in settings or settings.get("skip_signature", "false") != "false"):
        return None
    if find_spec("boto3") is None:
        if "profile" in settings:
            raise ModuleNotFoundError("an AWS profile needs boto3: pip install boto3", name="boto3")
        return None

    from boto3 import Session
    from botocore.exceptions import BotoCoreError
    from obstore.auth.boto3 import Boto3CredentialProvider

    try:
        session = Session(profile_name=profile, region_name=settings.get("region"))
        return session.get_credentials() and Boto3CredentialProvider(session)
    except BotoCoreError as error:
        raise PermissionError(f"the AWS profile gives no credentials ({type(error).__name__})") from None
