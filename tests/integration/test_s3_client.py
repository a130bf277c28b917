"""The client under the readers, against a real server and the ways in which stores fail."""

import multiprocessing
import time
import traceback

import pytest

from runtail._storage import connect
from s3_proxy import answer, refusal
from s3_server import KEY_ID, SECRET, STRANGER, storage_options

MONITOR = "sb3-resumed/0.monitor.csv"
IMPATIENT = {"max_retries": 2, "retry_init_backoff_ms": 1, "retry_max_backoff_ms": 5}


def client(options, url="s3://sweeps"):
    return connect(url, options)[1]


def listing(*objects):
    time = "<LastModified>2026-01-01T00:00:00Z</LastModified>"
    contents = "".join(f"<Contents><Key>{key}</Key><Size>{size}</Size>{time}</Contents>" for key, size in objects)
    return answer(200, f"<ListBucketResult>{contents}</ListBucketResult>")


def test_keys_are_taken_literally(bucket):
    key = "literal/a[0]*,lr=1e-3 %41%zz é+#?/result.json"
    bucket.put(key, b"0123456789")
    bucket.put("literal-too/result.json", b"")
    store = client(storage_options())
    (entry,) = store.list("literal")
    name, size, modified, etag = entry
    assert (name, size, modified) == (key, 10, pytest.approx(time.time(), abs=60))
    assert store.list(key.rpartition("/")[0]) == [store.head(key)] == [entry]
    assert entry in store.list("")
    assert store.get(key, etag, 2, 5) == b"234"
    assert store.head("literal") is None


@pytest.mark.parametrize("later", [b"abcdefghij", b"", None], ids=["replaced", "emptied", "deleted"])
def test_only_the_version_asked_for_is_read(bucket, later):
    bucket.put("versions", b"0123456789")
    store = client(storage_options())
    etag = store.head("versions")[3]
    if later is None:
        bucket.store.delete("versions")
    else:
        bucket.put("versions", later)
    assert store.get("versions", etag, 2, 5) is None


@pytest.mark.parametrize(("etag", "expected"), [('"new"', b"abc"), ("new", b"abc"), ('"old"', None)])
def test_the_etag_is_checked_when_the_server_ignores_it(proxy, etag, expected):
    headers = ['ETag: "new"', "Content-Range: bytes 0-2/9", "Last-Modified: Thu, 01 Jan 2026 00:00:00 GMT"]
    proxy.intercept = lambda request: answer(206, "abc", *headers)
    assert client(proxy.options).get("key", etag, 0, 3) == expected


def test_folder_markers_are_not_files(proxy):
    objects = [("a/", 0), ("a/b/", 0), ("a/b/c/result.json", 5), ("a/b/empty", 0)]
    proxy.intercept = lambda request: listing(*objects)
    assert [entry[:2] for entry in client(proxy.options).list("a")] == objects[2:]


def test_a_folder_is_found_by_a_user_who_may_list_only_a_prefix(proxy):
    proxy.intercept = lambda request: answer(403) if request.method == "HEAD" else None
    assert client(proxy.options).head("sb3-resumed") is None
    with pytest.raises(PermissionError):
        client(proxy.options).head(MONITOR)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (refusal(503, "SlowDown"), r"busy or failing \(SlowDown\)"),
        (refusal(429, "TooManyRequests"), r"busy or failing \(TooManyRequests\)"),
        (refusal(500, "InternalError"), r"busy or failing \(InternalError\)"),
        (b"", "connection to the store failed"),
    ],
    ids=["503", "429", "500", "hang-up"],
)
def test_passing_failures_are_retried_and_lasting_ones_named(proxy, reply, message):
    store = client(proxy.options | IMPATIENT)
    proxy.intercept = lambda request: reply if len(proxy.requests) <= 2 else None
    assert store.get(MONITOR, None, 0, 2) == b"#{"
    proxy.intercept = lambda request: reply
    with pytest.raises(ConnectionError, match=message):
        store.get(MONITOR, None, 0, 2)
    assert len(proxy.requests) == 6


def test_a_silent_server_times_out(proxy):
    proxy.delay = 2
    with pytest.raises(TimeoutError):
        client(proxy.options | {"timeout": "100ms", "max_retries": 0}).head(MONITOR)


@pytest.mark.parametrize(
    ("reply", "error", "message"),
    [
        (refusal(403, "InvalidAccessKeyId", KEY_ID), PermissionError, r"access denied \(InvalidAccessKeyId\)"),
        (refusal(400, "ExpiredToken", "dummy-token"), PermissionError, r"access denied \(ExpiredToken\)"),
        (refusal(400, "AuthorizationHeaderMalformed", KEY_ID), OSError, "refused the request"),
        (refusal(301, "PermanentRedirect"), OSError, "another region"),
        (listing(("a//dummy-token", 1)), OSError, "empty path segment"),
    ],
    ids=["key", "token", "header", "region", "path"],
)
def test_a_reply_that_repeats_a_credential_is_not_passed_on(proxy, reply, error, message):
    proxy.intercept = lambda request: reply
    with pytest.raises(error, match=message) as caught:
        client(proxy.options | {"aws_session_token": "dummy-token"}).list("a")
    assert "dummy" not in "".join(traceback.format_exception(caught.type, caught.value, None))


def test_missing_credentials_are_named(proxy):
    proxy.intercept = lambda request: answer(404)
    endpoint = proxy.options["aws_endpoint_url"]
    with pytest.raises(PermissionError, match="no credentials"):
        client({"aws_endpoint_url": endpoint, "aws_metadata_endpoint": endpoint}).list("a")


def test_options_win_over_the_environment(s3_environment):
    assert client(None).head(MONITOR)
    with pytest.raises(PermissionError):
        client(STRANGER).head(MONITOR)
    with pytest.raises(OSError, match="allow_http"):
        client({"aws_allow_http": False}).head(MONITOR)


def test_credentials_come_from_a_profile(bucket, tmp_path, monkeypatch):
    (tmp_path / "credentials").write_text(f"[lab]\naws_access_key_id={KEY_ID}\naws_secret_access_key={SECRET}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    endpoint = {"aws_endpoint_url": storage_options()["aws_endpoint_url"]}
    assert client(endpoint | {"aws_profile": "lab"}).head(MONITOR)
    with pytest.raises(PermissionError, match="ProfileNotFound"):
        client(endpoint | {"aws_profile": "absent"})
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert client(endpoint).head(MONITOR)


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("s3://sweeps", {"aws_regoin": "x"}, "'aws_regoin' is not valid"),
        ("s3://sweeps", {"timeout": "soon"}, "soon"),
        ("s3://sweeps", {"aws_endpoint_url": "http://127.0.0.1:99999"}, "invalid host or port"),
        ("s3://sweeps", {"max_retries": "inf"}, "enormous"),
        ("az://sweeps", {}, "Account must be specified"),
    ],
)
def test_options_that_obstore_refuses_are_value_errors(bucket, url, options, message):
    with pytest.raises(ValueError, match=message):
        client((storage_options() if url.startswith("s3") else {}) | options, url)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_an_error_and_does_not_hang(bucket):
    def child():
        with pytest.raises(OSError, match="spawn"):
            store.head(MONITOR)

    store = client(storage_options())
    store.head(MONITOR)
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(30)
    assert process.exitcode == 0
