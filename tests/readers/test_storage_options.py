"""What is settled before any client starts. The rest is in integration/test_s3_client.py."""

import os
import sys
from datetime import timedelta

import pytest

import runtail as rt
from runtail._storage.options import store_arguments

KEYS = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}


@pytest.fixture(autouse=True)
def no_cloud_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_"))]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("https://user:hidden@host/run?signature=hidden", "https:// is not supported"),
        ("s3://user:hidden@bucket/run", "credentials go in storage_options"),
        ("s3:///run", "names no bucket"),
    ],
)
def test_a_url_that_cannot_be_used_is_refused_without_repeating_it(url, message):
    with pytest.raises(ValueError, match=message) as caught:
        rt.tail(url)
    assert "hidden" not in str(caught.value)


def test_a_missing_obstore_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore.exceptions", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[cloud\]"):
        rt.tail("s3://bucket/run")


def test_the_keys_of_polars_are_translated():
    options = {"TOKEN": "t", "max_retries": 3, "retry_timeout_ms": "1500", "file_cache_ttl": 9, "proxy_url": None}
    arguments = store_arguments("google", options | {"google_timeout": "5s"})
    assert arguments["config"] == {"bearer_token": "t"}
    assert arguments["client_options"] == {"allow_http": "true", "timeout": "5s"}
    assert arguments["retry_config"]["max_retries"] == 3
    assert arguments["retry_config"]["retry_timeout"] == timedelta(seconds=1.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"aws_endpoint_url": "localhost:9000"}, "must start with http"),
        ({"aws_session_token": "pasted\n"}, "session_token holds a space or a line end"),
        ({"max_retries": "many"}, "max_retries must be a number"),
        ({"max_retries": -1}, "max_retries must be a number"),
    ],
)
def test_slips_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        store_arguments("aws", KEYS | options)


def test_a_key_file_in_the_options_beats_a_key_in_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT_KEY", "theirs")
    (file := tmp_path / "key.json").write_text("mine")
    assert store_arguments("google", {"google_service_account": file})["config"] == {"service_account_key": "mine"}


def test_a_variable_that_cannot_be_outranked_is_refused(monkeypatch):
    monkeypatch.setenv("GOOGLE_BEARER_TOKEN", "theirs")
    with pytest.raises(ValueError, match="GOOGLE_BEARER_TOKEN would be used in place of"):
        store_arguments("google", {"google_service_account": "key.json"})
