"""Ctrl-C ends the wait for a silent store, on whichever threads it is waited for. A failed request ends the call."""

import select
import signal
import subprocess
import sys
import threading

import pytest

import runtail as rt
from archives import Journal
from mock_store import MockStore

PROGRAM = """
import signal, sys
import runtail as rt
from runtail._export import export

signal.signal(signal.SIGINT, signal.default_int_handler)
options = {{"storage_options": {options}}}
follower = rt.follow("s3://logs/sweep/0", **options)
print("ready", flush=True)
sys.stdin.readline()
try:
    {call}
except KeyboardInterrupt:
    print("interrupted", flush=True)
sys.stdin.readline()
print(follower.update())
"""


@pytest.mark.parametrize(
    ("call", "is_silent_to"),
    [
        ('rt.read_sweep("s3://logs/sweep", **options)', lambda request: True),
        ('rt.read_sweep("s3://logs/sweep", **options)', lambda request: request.key),
        ('rt.read_sweep("s3://logs/sweep", **options)', lambda request: request.key.startswith("sweep/19/")),
        ("follower.update()", lambda request: True),
        (
            'export("s3://logs/sweep", "s3://logs/all.parquet", "local", options)',
            lambda request: request.command == "PUT",
        ),
    ],
    ids=["a listing", "every run", "one run", "a follower", "an upload"],
)
def test_ctrl_c_ends_the_wait_and_leaves_a_follower_usable(call, is_silent_to):
    is_waiting, may_answer = threading.Event(), threading.Event()

    def keep_silent(request):
        if is_silent_to(request):
            is_waiting.set()
            may_answer.wait()

    with MockStore().running() as store:
        store.handle_error = lambda *_: None
        store.objects = {f"sweep/{run}/progress.csv": b"step\n1\n" for run in range(20)}
        program = PROGRAM.format(call=call, options=store.s3(aws_access_key_id="dummy", aws_secret_access_key="dummy"))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen([sys.executable, "-c", program], **pipes) as reader:
            try:
                assert reader.stdout.readline() == "ready\n"
                store.refuse = keep_silent
                reader.stdin.write("\n")
                assert is_waiting.wait(30)
                reader.send_signal(signal.SIGINT)
                assert select.select([reader.stdout], [], [], 1.0)[0], "still waiting"
                assert reader.stdout.readline() == "interrupted\n"
                store.objects["sweep/0/progress.csv"] += b"2\n"
                may_answer.set()
                assert (reader.communicate("\n", timeout=30)[0], reader.returncode) == ("1\n", 0)
            finally:
                may_answer.set()
                reader.kill()


@pytest.mark.parametrize("follow", [False, True], ids=["read", "follow"])
@pytest.mark.parametrize("target", ["run", "journal.log/classifier/0"])
def test_any_one_failed_request_is_raised_and_leaves_nothing_behind(tmp_path, target, follow):
    journal = Journal(tmp_path)
    journal.add(0, [0.5, 0.25, 0.125])
    files = {
        "journal.log": journal.path.read_bytes(),
        "run/history.csv": b"step,loss\n1,3\n2,2\n3,1\n",
        "run/labels.csv": b"id,name\n1,cat\n",
    }
    with MockStore().running() as store:
        url, options = f"s3://logs/{target}", store.s3(aws_access_key_id="dummy", aws_secret_access_key="dummy")

        def reader():
            """A follower starts before there is anything to read."""
            store.objects, store.refuse = {}, lambda _: None
            read = (
                rt.follow(url, storage_options=options).poll
                if follow
                else lambda: rt.read(url, storage_options=options)
            )
            store.objects = files
            store.requests.clear()
            return read

        assert reader()().height == 3
        for failing in range(len(store.requests)):
            read = reader()
            store.refuse = lambda request, at=failing: (
                (503, "SlowDown") if store.requests.index(request) == at else None
            )
            with pytest.raises(ConnectionError):
                read()
            assert read().height == 3
