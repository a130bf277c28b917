"""The readers on a real S3 server give what they give on a folder, in few requests."""

import gzip
import json
import subprocess
import sys
import traceback

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from places import LOGS
from s3_proxy import refusal
from s3_server import STRANGER, storage_options
from uneven_sweep import write_uneven_sweep

S3 = {"storage_options": storage_options()}
TRIALS = 600
LARGE_MB = 180


def same(left, right):
    assert right.height
    assert_frame_equal(left, right, check_exact=True)


def lines(steps, **values):
    return "".join(json.dumps({"step": step, **values}) + "\n" for step in steps).encode()


@pytest.fixture(scope="module")
def many(bucket, tmp_path_factory):
    """A folder and its copy in the bucket, with more objects than fit in a page of a listing."""
    folder = write_uneven_sweep(tmp_path_factory.mktemp("many"), runs=TRIALS, rows=3)
    return folder, bucket.upload(folder, "many")


@pytest.fixture(scope="module")
def large(bucket):
    megabyte = lines(range(1000), text="x" * 975)
    return bucket.put("large/result.json", megabyte * LARGE_MB + lines(range(100), text="last"))


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("sb3-resumed", {}),
        ("sb3-resumed/", {"log": "*tfevents*"}),
        ("sb3-resumed/0.monitor.csv", {}),
        ("sb3-resumed/progress.csv", {"columns": ["rollout/*"]}),
        ("sb3-resumed/progress.json", {"having": "train/loss"}),
    ],
)
def test_read_and_tail(bucket, path, options):
    url = f"s3://sweeps/{path}"
    same(rt.read(url, **options, **S3), rt.read(LOGS / path, **options))
    same(rt.tail(url, 3, **options, **S3), rt.tail(LOGS / path, 3, **options))


def test_compressed_and_empty_objects(bucket):
    url = bucket.put("gzip/metrics.jsonl.gz", gzip.compress(lines(range(5))))
    assert rt.tail(url, 2, **S3)["step"].to_list() == [3, 4]
    assert rt.read(bucket.put("empty/result.json", b""), **S3).is_empty()


@pytest.mark.parametrize("name", ["tune-asha", "sb3-seeds"])
def test_real_sweeps(bucket, name):
    url = f"s3://sweeps/{name}"
    for last in (1, 3, None):
        same(rt.read_sweep(url, last=last, **S3), rt.read_sweep(LOGS / name, last=last))
    same(rt.scan_sweep(url, **S3).collect(), rt.read_sweep(LOGS / name, last=None))


def test_rank_and_status(bucket):
    url, folder = "s3://sweeps/tune-asha", LOGS / "tune-asha"
    for scope in ("last", "best"):
        same(rt.rank(url, "reward", mode="max", scope=scope, **S3), rt.rank(folder, "reward", mode="max", scope=scope))
    same(rt.status(url, **S3).drop("age"), rt.status(folder).drop("age"))


def test_a_sweep_is_one_paged_listing_and_few_requests_a_trial(many, proxy):
    folder, url = many
    proxy.delay = 0.05
    same(rt.read_sweep(url, storage_options=proxy.options), rt.read_sweep(folder))
    pages = [request for request in proxy.requests if request.is_listing]
    assert ["continuation-token" in page.target for page in pages] == [False, True]
    assert len(proxy.requests) - len(pages) <= 3 * TRIALS
    assert 16 <= proxy.most_at_once <= 64


def test_the_tail_of_a_large_object_costs_little(large, proxy):
    for path in (large, large.removesuffix("/result.json")):
        proxy.requests.clear()
        assert rt.tail(path, 100, storage_options=proxy.options).rows() == [(step, "last") for step in range(100)]
        assert len(proxy.requests) <= 4
        assert proxy.response_bytes < 1_000_000


@pytest.mark.parametrize("n_threads", [1, 2, 64])
def test_a_large_object_is_fetched_about_once(large, proxy, n_threads):
    frame = rt.read(large, columns="step", n_threads=n_threads, storage_options=proxy.options)
    assert frame["step"].to_list() == [*range(1000)] * LARGE_MB + [*range(100)]
    assert len(proxy.requests) < 150
    assert proxy.response_bytes < 1.1 * LARGE_MB * 1e6


def test_a_search_back_to_the_start_fetches_an_object_about_once(bucket, proxy):
    content = lines([0], rare=1) + lines(range(40_000), text="x" * 975)
    url = bucket.put("rare/result.json", content)
    assert rt.tail(url, 1, having="rare", storage_options=proxy.options)["step"].to_list() == [0]
    assert len(proxy.requests) < 50
    assert proxy.response_bytes < 1.1 * len(content)


@pytest.mark.parametrize(
    "read", [rt.read, lambda url, **options: rt.tail(url, 90_000, **options)], ids=["read", "tail"]
)
def test_an_object_replaced_between_two_requests_is_not_stitched(bucket, proxy, read):
    def replace_before_second_get(request):
        if [seen for seen in proxy.requests if seen.method == "GET"][1:] == [request]:
            bucket.put("replaced/result.json", lines(range(100_000), version=2, text="x" * 100))

    url = bucket.put("replaced/result.json", lines(range(100_000), version=1, text="x" * 100))
    proxy.intercept = replace_before_second_get
    frame = read(url, storage_options=proxy.options, n_threads=1)
    assert frame["version"].unique().to_list() == [2]
    assert frame["step"].to_list() == list(range(100_000))[-max(frame.height, 90_000) :]


def test_a_throttled_sweep_is_whole(proxy):
    refused = set()

    def refuse_each_once(request):
        if request.target not in refused:
            refused.add(request.target)
            return refusal(503, "SlowDown")
        return None

    proxy.intercept = refuse_each_once
    same(rt.read_sweep("s3://sweeps/tune-asha", storage_options=proxy.options), rt.read_sweep(LOGS / "tune-asha"))
    assert len(refused) > 9


def test_an_outage_fails_a_sweep_and_does_not_thin_it(proxy):
    proxy.intercept = lambda request: refusal(503, "SlowDown") if "_00005_" in request.target else None
    with pytest.raises(ConnectionError, match="SlowDown"):
        rt.read_sweep("s3://sweeps/tune-asha", storage_options=proxy.options | {"max_retries": 0})


@pytest.mark.parametrize("name", ["result.json", "result.json.gz"])
@pytest.mark.parametrize(
    ("reply", "error"), [(refusal(503, "SlowDown"), ConnectionError), (refusal(400, "ExpiredToken"), PermissionError)]
)
def test_a_failure_that_is_not_about_one_run_ends_the_sweep(bucket, proxy, name, reply, error):
    bucket.put(f"failing/{name}/{name}", gzip.compress(lines([1])) if name.endswith("gz") else lines([1]))
    proxy.intercept = lambda request: None if request.is_listing else reply
    with pytest.raises(error):
        rt.read_sweep(f"s3://sweeps/failing/{name}", storage_options=proxy.options | {"max_retries": 0})


def test_a_compressed_object_that_is_replaced_is_read_again(bucket, proxy):
    def replace_before_first_get(request):
        if [seen for seen in proxy.requests if seen.method == "GET"] == [request]:
            bucket.put("replaced/metrics.jsonl.gz", gzip.compress(lines([2, 3])))

    url = bucket.put("replaced/metrics.jsonl.gz", gzip.compress(lines([1])))
    proxy.intercept = replace_before_first_get
    assert rt.read(url, storage_options=proxy.options)["step"].to_list() == [2, 3]


@pytest.mark.parametrize(
    "options", [{"retry_base_multiplier": 1}, {"retry_init_backoff_ms": 0}, {"retry_max_backoff_ms": 0}], ids=str
)
def test_pauses_that_do_not_grow_are_allowed(proxy, options):
    proxy.intercept = lambda request: refusal(503, "SlowDown")
    with pytest.raises(ConnectionError, match="SlowDown"):
        rt.read_sweep("s3://sweeps/tune-asha", storage_options=proxy.options | options | {"max_retries": 3})


def test_a_scan_reads_the_rows_at_each_collect(bucket):
    bucket.put("scanned/a/result.json", lines(range(3)))
    scan = rt.scan_sweep("s3://sweeps/scanned", **S3)
    bucket.put("scanned/a/result.json", lines(range(7)))
    assert scan.collect().height == 7


def test_a_sweep_follower_tries_a_refused_run_again(bucket, proxy):
    bucket.put("refused/a/result.json", lines([4]))
    proxy.intercept = lambda request: None if request.is_listing else refusal(403, "AccessDenied")
    with pytest.warns(rt.LogWarning, match="AccessDenied"):
        sweep = rt.follow_sweep("s3://sweeps/refused", storage_options=proxy.options)
    assert sweep.update() == 0
    proxy.intercept = lambda request: None
    assert (sweep.update(), sweep.frame()["step"].to_list()) == (1, [4])


def test_followers_hand_over_each_row_once(bucket):
    follower = rt.follow("s3://sweeps/live/a", **S3)
    assert follower.update() == 0
    bucket.put("live/a/result.json", lines(range(3)))
    sweep = rt.follow_sweep("s3://sweeps/live", **S3)
    assert follower.poll()["step"].to_list() == [0, 1, 2]
    bucket.put("live/a/result.json", lines(range(5)))
    bucket.put("live/b/result.json", lines(range(2)))
    assert follower.poll()["step"].to_list() == [3, 4]
    assert (follower.update(), follower.rewrites) == (0, 0)
    sweep.update()
    assert sweep.frame().rows() == [("a", 4), ("b", 1)]


@pytest.mark.parametrize("read", [rt.tail, rt.read_sweep])
@pytest.mark.parametrize(
    ("url", "options", "error", "message"),
    [
        ("s3://sweeps/absent", {}, FileNotFoundError, "o such"),
        ("s3://absent/run", {}, FileNotFoundError, "no such bucket"),
        ("s3://sweeps/sb3-resumed", STRANGER, PermissionError, "AccessDenied"),
        ("s3://sweeps/sb3-resumed", {"aws_secret_access_key": "wrong-secret-key"}, PermissionError, "Signature"),
    ],
)
def test_errors_give_the_url_and_the_cause_but_no_credential(bucket, read, url, options, error, message):
    with pytest.raises(error, match=message) as caught:
        read(url, storage_options=storage_options() | options)
    text = "".join(traceback.format_exception(caught.type, caught.value, None))
    assert url in text
    assert "key-id" not in text
    assert "secret-key" not in text


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "runtail", *map(str, arguments)], capture_output=True, text=True)


def test_the_command_line_takes_urls(s3_environment):
    for name, path in [("tail", "sb3-resumed"), ("sweep", "tune-asha")]:
        remote = command(name, f"s3://sweeps/{path}", "--to", "csv")
        assert remote.stdout == command(name, LOGS / path, "--to", "csv").stdout != ""
    failed = command("sweep", "s3://absent/runs")
    assert (failed.returncode, failed.stderr) == (1, "runtail: s3://absent/runs: no such bucket\n")


def test_export_from_and_to_a_bucket(bucket, s3_environment):
    assert command("export", "s3://sweeps/tune-asha", "s3://sweeps/out/all.parquet").returncode == 0
    assert command("export", "s3://sweeps/absent", "s3://sweeps/out/all.parquet").returncode == 1
    exported = pl.read_parquet(bytes(bucket.store.get("out/all.parquet").bytes()))
    same(exported, rt.read_sweep(LOGS / "tune-asha", last=None))
