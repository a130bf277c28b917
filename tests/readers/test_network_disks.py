"""On a network file system, which network_disk.c stands in for: many calls in flight, no GIL, and no stale `stat`."""

import os
import platform
import shutil
import subprocess
import sys
import textwrap

import pytest

from archives import Journal
from live_logs import monitor
from places import ROOT
from reading import write_tree

pytestmark = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or not shutil.which("cc"), reason="preloads a library, written for glibc"
)

PRELUDE = """
import ctypes, os
import runtail as rt

def taken(name):
    counter = ctypes.c_int.in_dll(ctypes.CDLL(None), name)
    count, counter.value = counter.value, 0
    return count

def append_elsewhere(name, row):
    '''A relative path goes round the library, as another machine goes round this one's cache.'''
    with open(name, "a") as log:
        log.write(row)

disk = os.environ["NETWORK_DISK"]
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("library") / "network_disk.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, ROOT / "tests/support/network_disk.c", "-ldl"], check=True)
    return built


@pytest.fixture
def numbers_from(library, tmp_path):
    def run(script, **variables):
        environment = os.environ | {"LD_PRELOAD": str(library), "NETWORK_DISK": str(tmp_path), **variables}
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
        return [int(word) for word in subprocess.check_output(command, cwd=tmp_path, env=environment).split()]

    return run


@pytest.mark.parametrize(
    "call",
    [
        "rt.read_sweep(disk, {})",
        "rt.read_sweep(disk, last=None, {})",
        "rt.follow_sweep(disk, {}).frame()",
        "rt.tail(disk + '/.workers', 300, {})",
    ],
)
def test_many_calls_are_in_flight_unless_threads_are_limited(numbers_from, tmp_path, call):
    write_tree(tmp_path, {f"{run}/metrics.csv": "step\n1\n" for run in range(300)})
    write_tree(tmp_path, {f".workers/{worker}.monitor.csv": monitor([1]) for worker in range(300)})
    script = f"""
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        print({call.format("")}.height, taken("most_in_flight"))
        print({call.format("n_threads=2")}.height, taken("most_in_flight"))
    """
    rows, unlimited, same_rows, limited = numbers_from(script)
    assert rows == same_rows == 300
    assert limited <= 2 < unlimited


@pytest.mark.parametrize("call", ["rt.tail(disk, 5)", "rt.follow(disk, 5).update()", "follower.update()"])
def test_the_gil_is_let_go_once_a_call_has_been_slow(numbers_from, tmp_path, call):
    write_tree(tmp_path, {f"{worker}.monitor.csv": monitor([1]) for worker in range(60)})
    script = f"""
        follower = rt.follow(disk, 5)
        at_first = taken("calls_with_gil")
        {call}
        print(at_first, taken("calls_with_gil"))
    """
    at_first, later = numbers_from(script)
    assert (at_first <= 10, later) == (True, 0)


@pytest.mark.parametrize(("start", "path"), [("follow", "/a"), ("follow", "/a/metrics.csv"), ("follow_sweep", "")])
def test_a_follower_sees_past_cached_attributes_and_reopens_at_a_bounded_rate(numbers_from, tmp_path, start, path):
    write_tree(tmp_path, {"a/metrics.csv": "step\n1\n"})
    script = f"""
        follower = rt.{start}(disk + {path!r}, _clock=(clock := rt._core.Clock()))
        for _ in range(2):
            clock.advance(2)
            follower.update()
        taken("opens")
        append_elsewhere("a/metrics.csv", "2\\n")
        print(sum(follower.update() for _ in range(100)), taken("opens"))
        clock.advance(1)
        print(follower.update(), follower.frame()["step"][-1])
    """
    assert numbers_from(script, NETWORK_DISK_CACHES="1") == [0, 0, 1, 2]


@pytest.mark.parametrize("call", ["rt.read(path).height", "rt.follow(path).poll().height", "len(late.poll())"])
def test_one_slow_open_changes_no_result(numbers_from, tmp_path, call):
    (tmp_path / "study").mkdir()
    Journal(tmp_path / "study").add(0, [0.5, 0.25, 0.125])
    write_tree(tmp_path, {"run/history.csv": "step,loss\n1,3\n2,2\n3,1\n", "run/labels.csv": "id,name\n1,cat\n"})
    script = f"""
        slow_open = ctypes.c_int.in_dll(ctypes.CDLL(None), "slow_open")
        for target in "study/journal.log/classifier/0", "run":
            first, slash, rest = target.partition("/")
            path = "link" + slash + rest
            for slow in range(8):
                late = rt.follow(path)
                os.symlink(first, "link")
                for _ in range(40):  # Fast calls make runtail forget the last slow one.
                    rt.tail("run/history.csv", 1)
                slow_open.value = slow
                print({call})
                slow_open.value = 0
                os.remove("link")
    """
    assert numbers_from(script) == [3] * 16
