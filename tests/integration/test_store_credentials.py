"""Credentials that expire or compete with the environment, and Azure's folders, against a mock store."""

import json
import sys

import pytest

import runtail as rt
from mock_store import MockStore

LOG = b"step,loss\n1,0.5\n"
KEYS = {"aws_access_key_id": "mine", "aws_secret_access_key": "dummy"}
SAS = {"azure_storage_sas_token": "sig=mine"}


@pytest.fixture
def store():
    with MockStore().running() as store:
        store.objects = {f"sweep/{run}/progress.csv": LOG for run in "abc"}
        yield store


def admit_only(store, token):
    store.refuse = lambda request: None if request.headers["x-amz-security-token"] == token else (400, "ExpiredToken")


@pytest.fixture(params=["process", "file"])
def sign_in(request, tmp_path, monkeypatch):
    """Makes the profile `lab` give a token: by a process whose tokens are about to expire, or by a rewritten file."""
    config, issued = tmp_path / "config", tmp_path / "issued.json"
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))

    def by_process(token):
        keys = {"AccessKeyId": "mine", "SecretAccessKey": "dummy", "SessionToken": token}
        issued.write_text(json.dumps({"Version": 1, **keys}))
        soon = "time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(time.time() + 60))"
        script = tmp_path / "issue.py"
        script.write_text(
            f"import json, time; print(json.dumps(json.load(open('{issued}')) | {{'Expiration': {soon}}}))"
        )
        config.write_text(f"[profile lab]\ncredential_process = {sys.executable} -S {script}\n")

    def by_file(token):
        config.write_text(
            f"[profile lab]\naws_access_key_id=mine\naws_secret_access_key=dummy\naws_session_token={token}"
        )

    return by_process if request.param == "process" else by_file


def test_a_follower_outlives_its_credentials(store, sign_in):
    sign_in("first")
    admit_only(store, "first")
    follower = rt.follow("s3://logs/sweep/a/progress.csv", storage_options=store.s3(aws_profile="lab"))
    assert follower.frame().height == 1
    store.objects["sweep/a/progress.csv"] += b"2,0.25\n"
    admit_only(store, "second")
    with pytest.raises(PermissionError, match="ExpiredToken"):
        follower.update()
    sign_in("second")
    assert follower.update() == 1


@pytest.mark.parametrize("sign_in", ["process"], indirect=True)
def test_a_profile_that_can_no_longer_renew_fails_a_sweep(store, sign_in, tmp_path):
    sign_in("first")
    store.refuse = lambda request: (tmp_path / "issued.json").write_text("a secret") and None
    with pytest.raises(PermissionError, match="the AWS profile gives no credentials") as caught:
        rt.read_sweep("s3://logs/sweep", storage_options=store.s3(aws_profile="lab"))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("read", [rt.read, rt.tail, rt.read_sweep, lambda *a, **k: rt.follow(*a, **k).frame()])
def test_expired_credentials_are_named_whichever_request_meets_them(store, read):
    admit_only(store, "another")
    with pytest.raises(PermissionError, match="ExpiredToken"):
        read("s3://logs/sweep/a", storage_options=store.s3(**KEYS))


@pytest.mark.parametrize(
    ("scheme", "refusal"),
    [
        ("s3", (400, "ExpiredToken")),
        ("s3", (403, "AccessDenied")),
        ("az", (403, "AuthenticationFailed")),
        ("az", (401, "InvalidAuthenticationInfo")),
    ],
)
def test_credentials_that_end_during_a_sweep_fail_it(store, scheme, refusal):
    store.refuse = lambda request: refusal if len(store.requests) > 2 else None
    options = store.s3(**KEYS) if scheme == "s3" else store.azure(**SAS)
    with pytest.raises(PermissionError, match=refusal[1]):
        rt.read_sweep(f"{scheme}://logs/sweep", storage_options=options)


def test_a_private_object_costs_only_its_run(store):
    store.refuse = lambda request: (403, "AuthorizationPermissionMismatch") if "/b/" in request.key else None
    with pytest.warns(rt.LogWarning, match="access denied"):
        assert rt.read_sweep("az://logs/sweep", storage_options=store.azure(**SAS))["loss"].count() == 2


@pytest.mark.parametrize("status", [400, 403, 404])
def test_a_token_service_that_refuses_is_not_taken_for_the_store(store, status):
    store.refuse = lambda request: (status, "Expired")
    principal = {"client_id": "id", "client_secret": "dummy", "tenant_id": "lab", "authority_host": store.url}
    with pytest.raises(PermissionError, match="could not be renewed"):
        rt.read("az://logs/sweep/a", storage_options=store.azure(**principal))


@pytest.mark.parametrize(
    "variables",
    [
        {"AWS_ENDPOINT_URL_S3": "{other}"},
        {"AWS_ENDPOINT": "{other}"},
        {"AWS_ACCESS_KEY_ID": "theirs", "AWS_SECRET_ACCESS_KEY": "theirs", "AWS_SESSION_TOKEN": "theirs"},
        {"AWS_SKIP_SIGNATURE": "true"},
        {"AWS_REGION": "us-west-2"},
        {"AWS_PROFILE": "theirs"},
    ],
    ids=" ".join,
)
def test_s3_options_beat_variables_of_any_name(store, variables, monkeypatch):
    with MockStore().running() as other:
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(other=other.url))
        assert rt.read("s3://logs/sweep/a", storage_options=store.s3(**KEYS, default_region="eu-west-1")).height == 1
    headers = store.requests[-1].headers
    assert "Credential=mine/" in headers["Authorization"]
    assert "/eu-west-1/" in headers["Authorization"]
    assert "x-amz-security-token" not in headers


@pytest.mark.parametrize("variable", ["AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_TOKEN", "AZURE_STORAGE_SAS_KEY"])
def test_azure_options_beat_variables_of_any_name(store, variable, monkeypatch):
    monkeypatch.setenv(variable, "dGhlaXJzdGhlaXI=")
    assert rt.read("az://logs/sweep/a", storage_options=store.azure(**SAS)).height == 1
    assert (store.requests[-1].query, store.requests[-1].headers["Authorization"]) == ({"sig": "mine"}, None)


@pytest.mark.parametrize("writer", ["hierarchical namespace", "blobfuse"])
def test_a_folder_that_is_an_entry_of_its_own_reads_as_a_folder(store, writer):
    folders = {"sweep", "sweep/a", "sweep/b", "sweep/c"}
    if writer == "blobfuse":
        store.objects |= dict.fromkeys(folders, b"")
    else:
        store.folders = folders
    store.objects["empty.csv"] = b""
    options = {"storage_options": store.azure(**SAS)}
    assert rt.tail("az://logs/sweep/a", **options)["loss"].to_list() == [0.5]
    assert rt.follow("az://logs/sweep/a", **options).frame()["loss"].to_list() == [0.5]
    assert rt.read_sweep("az://logs/sweep", **options)["run"].to_list() == ["a", "b", "c"]
    assert rt.follow_sweep("az://logs/sweep", **options).frame()["run"].to_list() == ["a", "b", "c"]
    assert rt.read("az://logs/empty.csv", **options).is_empty()


@pytest.mark.parametrize("name", ["a/error.txt", "experiment_state.json"])
def test_credentials_that_end_fail_a_status_too(store, name):
    store.objects[f"sweep/{name}"] = b"{}"
    store.refuse = lambda request: (400, "ExpiredToken") if request.key.endswith(name) else None
    with pytest.raises(PermissionError, match="ExpiredToken"):
        rt.status("s3://logs/sweep", storage_options=store.s3(**KEYS))
