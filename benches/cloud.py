"""Reading from a real S3 server, through a proxy that counts requests and delays each one."""

import json
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

import runtail as rt
from rivals import flatten
from timing import duration

ROOT = Path(__file__).resolve().parent.parent
DELAY = 0.020


def run(data: Path) -> None:
    """Starts this file again, with no network but loopback and with the tests' server on its path."""
    path = f"{ROOT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}"
    if not shutil.which("weed", path=path):
        print("\nskipped the object store: it needs `scripts/install-tools weed`")
        return
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT / "tests/integration")}
    subprocess.run([ROOT / "scripts/loopback-only", sys.executable, __file__, data], env=environment, check=True)


def in_turn(options: dict) -> pl.DataFrame:
    """Lists the sweep, then fetches each trial's two files, one after another, and parses only the last line."""
    from obstore.store import S3Store

    store = S3Store("sweeps", config=options, client_options={"allow_http": True})
    rows = []
    for folder in sorted({meta["path"].rpartition("/")[0] for meta in store.list("sweep").collect()}):
        params, log = (bytes(store.get(f"{folder}/{name}").bytes()) for name in ("params.json", "result.json"))
        row = flatten(json.loads(params), "config/", {"run": folder.removeprefix("sweep/")})
        rows.append(flatten(json.loads(log.rstrip().rpartition(b"\n")[2]), "", row))
    return pl.DataFrame(rows)


def timed(work: Callable[[], pl.DataFrame]) -> tuple[float, pl.DataFrame]:
    start = time.perf_counter()
    frame = work()
    return time.perf_counter() - start, frame


def main(data: Path) -> None:
    from s3_proxy import Proxy
    from s3_server import serve

    # The reader gets a process of its own, so that it does not share a GIL with the proxy.
    reader = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with serve() as bucket, Proxy(DELAY).running() as proxy, reader:

        def measure(title: str, work: Callable[[], pl.DataFrame], expected: pl.DataFrame, rounds: int = 5) -> float:
            samples = []
            for _ in range(rounds):
                proxy.requests.clear()
                seconds, frame = reader.submit(timed, work).result()
                assert_frame_equal(frame, expected, check_exact=True)
                samples.append(seconds)
            median, pages = statistics.median(samples), sum(request.is_listing for request in proxy.requests)
            counts = f"{len(proxy.requests):>7,} requests ({pages} listing){proxy.response_bytes / 1e6:>9.2f} MB"
            print(f"  {title:<44}{duration(median):>10}{counts}", flush=True)
            return median

        long, sweep = bucket.upload(data / "long", "long"), bucket.upload(data / "sweep", "sweep")
        tail, read, read_sweep = (partial(f, storage_options=proxy.options) for f in (rt.tail, rt.read, rt.read_sweep))

        print(f"\nS3 with {duration(DELAY)} added to each request: the long log")
        measure("tail(file, 100)", partial(tail, f"{long}/result.json"), rt.tail(data / "long"))
        measure("tail(folder, 100)", partial(tail, long), rt.tail(data / "long"))
        measure("read(file)", partial(read, f"{long}/result.json"), rt.read(data / "long"), rounds=3)

        print(f"\nS3 with {duration(DELAY)} added to each request: the sweep")
        last_rows = rt.read_sweep(data / "sweep")
        ours = measure("read_sweep", partial(read_sweep, sweep), last_rows)
        theirs = measure("each trial's files in turn", partial(in_turn, proxy.options), last_rows, rounds=1)
        print(f"  {'ratio':<44}{theirs / ours:>9.1f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
