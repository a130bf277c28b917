"""A follower goes on in a child that was forked at any moment, and threads that share one take turns."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

PRELUDE = """
import os, signal, threading, time
import runtail as rt

ROWS = 1_000_000

def append(rows):
    with open("metrics.jsonl", "ab") as log:
        log.write(b'{"loss": 0.5}\\n' * rows)

def fork_during(calls, in_child):
    '''Forks while other threads are in `calls`, and returns the child's exit status.'''
    threads = [threading.Thread(target=call) for call in calls]
    for thread in threads:
        thread.start()
    time.sleep(0.005)
    if not (child := os.fork()):
        signal.alarm(60)
        print(*in_child(), flush=True)
        os._exit(0)
    for thread in threads:
        thread.join()
    return os.waitpid(child, 0)[1]
"""


def output_of(script, folder):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(script)]
    return subprocess.check_output(command, cwd=folder, text=True, timeout=120).split()


@pytest.mark.parametrize("call", ["follower.update", "follower.poll"])
def test_the_child_gets_each_row_that_had_not_been_handed_over(tmp_path, call):
    script = f"""
        append(1)
        follower, handed = rt.follow("metrics.jsonl", 10), []
        follower.poll()
        append(ROWS)
        read = lambda: handed.append(result if isinstance(result := {call}(), int) else result.height)
        in_child = lambda: (follower.mean("loss"), sum(handed) + follower.update(), follower.rewrites)
        print(fork_during([read, read, lambda: follower.mean("loss")], in_child), sum(handed))
    """
    assert output_of(script, tmp_path) == ["0.5", "1000000", "0", "0", "1000000"]


def test_the_child_of_a_busy_sweep_follower_sees_the_change_too(tmp_path):
    script = """
        append(1)
        follower, changed = rt.follow_sweep(".", last=None), []
        append(3 * ROWS)
        in_child = lambda: (sum(changed) + follower.update(), follower.frame().height)
        print(fork_during([lambda: changed.append(follower.update())], in_child), sum(changed))
    """
    assert output_of(script, tmp_path) == ["1", "3000001", "0", "1"]


def test_a_thread_that_updates_without_pause_does_not_starve_another(tmp_path):
    script = """
        append(1)
        follower, is_done = rt.follow_sweep("."), False

        def update():
            while not is_done:
                follower.update()

        threading.Thread(target=update).start()
        print(sum(follower.frame().height for _ in range(50)))
        is_done = True
    """
    assert output_of(script, tmp_path) == ["50"]
