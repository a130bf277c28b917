"""A mapped file that is truncated costs a second read, and every other bus error stays as fatal as it was."""

import signal
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and signals")

PRELUDE = """
import faulthandler, mmap, os, resource, signal, threading
import runtail as rt

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

def write(rows):
    with open("metrics.jsonl", "wb") as log:
        log.write(b'{"step": 1, "note": "whole"}\\n' * rows)
    os.utime("metrics.jsonl", (1e9, 1e9))

def is_mapped():
    with open("/proc/self/maps") as maps:
        return "metrics.jsonl" in maps.read()

def read_while_cut(**options):
    '''Cuts the log to five rows as soon as a read has mapped it, and tells whether one did.'''
    write(2_000_000)
    frames = []
    reader = threading.Thread(target=lambda: frames.append(rt.read("metrics.jsonl", **options)))
    reader.start()
    while reader.is_alive() and not (was_mapped := is_mapped()):
        pass
    if was_mapped:
        write(5)
    reader.join()
    assert set(frames[0].unique().rows()) <= {(1, "whole")} and frames[0].height in (0, 5, 2_000_000)
    return was_mapped

def read_mapped():
    write(5)
    assert rt.read("metrics.jsonl", memory_map=True).height == 5

def fault_elsewhere():
    with open("other", "wb+") as file:
        file.truncate(1 << 16)
        other = mmap.mmap(file.fileno(), 0)
        file.truncate(0)
        other[-1]
"""


def run(script, folder):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    "script",
    [
        "assert any(read_while_cut(n_threads=1) for _ in range(5))",
        "faulthandler.enable(); assert any(read_while_cut(n_threads=4, memory_map=True) for _ in range(5))",
        """
        read_mapped()
        if os.fork():
            os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
        # Like a worker of `multiprocessing`, the child skips the exit hooks. That of Polars 2.0 would hang.
        os._exit(not any(read_while_cut() for _ in range(5)))
        """,
    ],
    ids=["by default", "on threads, after faulthandler", "in a forked child"],
)
def test_a_read_survives_the_truncation_of_its_map(script, tmp_path):
    result = run(script, tmp_path)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "script",
    ["read_mapped(); faulthandler.enable()", "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGBUS])"],
    ids=["another handler has taken over", "the signal is blocked"],
)
def test_nothing_is_mapped_where_it_cannot_be_guarded(script, tmp_path):
    result = run(f"{script}; assert not read_while_cut(memory_map=True)", tmp_path)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("cause", ["fault_elsewhere()", "os.kill(os.getpid(), signal.SIGBUS)"])
@pytest.mark.parametrize(
    "before", ["read_mapped()", "faulthandler.enable(); read_mapped()", "read_mapped(); faulthandler.enable()"]
)
def test_a_foreign_bus_error_is_fatal_and_is_reported_as_before(before, cause, tmp_path):
    result = run(f"{before}; read_mapped(); {cause}", tmp_path)
    assert result.returncode == -signal.SIGBUS
    assert result.stderr.count("Fatal Python error: Bus error") == ("faulthandler" in before)


def test_an_earlier_handler_that_carries_on_leaves_the_guard_in_place(tmp_path):
    script = """
        signal.signal(signal.SIGBUS, lambda *_: print("handled"))
        read_mapped()
        signal.raise_signal(signal.SIGBUS)
        assert any(read_while_cut() for _ in range(5))
    """
    result = run(script, tmp_path)
    assert (result.returncode, result.stdout) == (0, "handled\n")
