"""Polars' `storage_options` as obstore's arguments. Both sit on one Rust library, so most keys pass unchanged."""

import os
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from runtail._storage.credentials import settle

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
    """The arguments of obstore's stores, under which `options` win over the environment."""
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
    given, ambient = _without_prefix(config, prefix), _without_prefix(variables, prefix)
    settings = ambient | given
    _check(settings)
    if provider == "aws":
        _outrank_variables(config, given, ambient)
    credentials = settle(provider, config, given, ambient)
    return {
        "config": {name: value for name, value in config.items() if name.removeprefix(prefix) not in _HTTP_KEYS},
        "client_options": {"allow_http": "true"} | {name: settings[name] for name in _HTTP_KEYS & settings.keys()},
        "retry_config": retry_config,
        "credential_provider": credentials,
    }


def _without_prefix(settings: Mapping[str, str], prefix: str) -> dict[str, str]:
    """Most keys have several spellings, such as `azure_storage_sas_key` and `sas_key`. This gives the shortest."""
    return {name.removeprefix(prefix).removeprefix("storage_"): value for name, value in settings.items()}


def _outrank_variables(config: dict[str, str], given: Mapping[str, str], ambient: Mapping[str, str]) -> None:
    """Repeats an option under the name of a variable that obstore would prefer to it."""
    for weaker, stronger in [(("endpoint", "endpoint_url"), "endpoint_url_s3"), (("default_region",), "region")]:
        if stronger in ambient and stronger not in given:
            config |= {f"aws_{stronger}": given[name] for name in weaker if name in given}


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
