"""What a training process needs of a guest: no leaks, few descriptors, and working forks and signals."""

import os
import select
import signal
import subprocess
import sys
import textwrap
import time

import pytest

from archives import Mlflow
from live_logs import json_lines, monitor

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc, fork and resource limits")


def command(script):
    return [sys.executable, "-W", "ignore", "-c", "import os\nimport runtail as rt\n" + textwrap.dedent(script)]


def output_of(script, folder):
    result = subprocess.run(command(script), cwd=folder, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_a_million_updates_leak_nothing(tmp_path):
    (tmp_path / "0.monitor.csv").write_bytes(monitor([]))
    script = """
        def usage():
            with open("/proc/self/statm") as statm:
                return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE"), len(os.listdir("/proc/self/fd"))

        def work(rows):
            for row in rows:
                log.write(b"1.5,2,%d\\r\\n" % row)
                follower.poll(), follower.frame(), follower.to_numpy("r")
                for _ in range(50):
                    follower.update(), follower.mean("r")

        log, follower = open("0.monitor.csv", "ab", buffering=0), rt.follow("0.monitor.csv")
        work(range(1000))
        before = usage()
        work(range(1000, 21_000))
        print(*(now - then for now, then in zip(usage(), before)), int(follower.stats("t").last))
    """
    memory, descriptors, last = map(int, output_of(script, tmp_path))
    assert (descriptors, last) == (0, 20_999)
    assert memory < 500_000


def test_many_followers_and_many_workers_need_few_descriptors(tmp_path):
    for worker in range(2000):
        (tmp_path / f"{worker}.monitor.csv").write_bytes(monitor([1]))
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        each = [rt.follow(f"{worker}.monitor.csv") for worker in range(1000)]
        whole = rt.follow(".", 3000)
        for worker in range(2000):
            with open(f"{worker}.monitor.csv", "ab") as log:
                log.write(b"1.0,2,2.0\\r\\n")
        print(sum(follower.update() for follower in each), whole.update(), whole.frame().height, rt.read(".").height)
    """
    assert output_of(script, tmp_path) == ["1000", "2000", "3000", "4000"]


def test_a_forked_child_reads_after_a_parallel_read(tmp_path):
    for run in "ab":
        (tmp_path / run).mkdir()
        for worker in "01":
            (tmp_path / run / f"{worker}.monitor.csv").write_bytes(monitor(range(50_000)))
    script = """
        import signal

        def read_all():
            frames = [rt.read("a", n_threads=4), rt.tail("a"), rt.read_sweep(".", last=None, n_threads=4)]
            frames += [rt.follow("a").poll(), rt.follow_sweep(".").frame(), rt.compat.load_results("a")]
            return [len(frame) for frame in frames]

        follower, expected = rt.follow("b/0.monitor.csv", 2), read_all()
        rt.read("a").group_by("worker").mean()  # Polars' own threads now run, and do not survive the fork.
        if os.fork() == 0:
            signal.alarm(30)
            with open("b/0.monitor.csv", "ab") as log:
                same = read_all() == expected
                log.write(b"0.5,1,50000.0\\r\\n")
            print(same, follower.update(), follower.mean("l"), flush=True)
            os._exit(0)
        print(os.wait()[1])
    """
    assert output_of(script, tmp_path) == ["True", "1", "25000.0", "0"]


@pytest.fixture(scope="module")
def huge(tmp_path_factory):
    """Many gigabytes of logs, as hard links to two files."""
    root = tmp_path_factory.mktemp("huge")
    (root / "workers").mkdir()
    (root / "results").write_bytes(json_lines(range(1000)) * 200)
    (root / "episodes").write_bytes(b'#{"t_start": 0}\nr,l,t,rare\n' + b"1.5,2,3.5,\n" * 1_000_000)
    for number in range(2000):
        (root / "sweep" / str(number)).mkdir(parents=True)
        os.link(root / "results", root / "sweep" / str(number) / "result.json")
        os.link(root / "episodes", root / "workers" / f"{number}.monitor.csv")
    return root


@pytest.mark.parametrize(
    "call",
    [
        'rt.read("workers", having="rare", n_threads=2)',
        'rt.tail("workers", having="rare")',
        'rt.follow("workers", having="rare")',
        'rt.read_sweep("sweep", last=None, having="rare", n_threads=2)',
        'rt.follow_sweep("sweep", having="rare", n_threads=1)',
        'next(rt.follow("absent").stream(interval=60))',
    ],
    ids=lambda call: call.partition('("')[0],
)
def test_ctrl_c_ends_a_long_read_within_a_second(huge, call):
    script = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            print("reading", flush=True)
            {call}
        except KeyboardInterrupt:
            print("interrupted", flush=True)
    """
    with subprocess.Popen(command(script), cwd=huge, stdout=subprocess.PIPE, text=True) as reader:
        try:
            assert reader.stdout.readline() == "reading\n"
            time.sleep(0.3)
            reader.send_signal(signal.SIGINT)
            assert select.select([reader.stdout], [], [], 1.0)[0], "still reading"
            assert reader.stdout.readline() == "interrupted\n"
        finally:
            reader.kill()


def test_a_signal_handler_that_meets_a_busy_follower_gets_an_error(tmp_path):
    script = """
        import signal
        follower = rt.follow("metrics.jsonl")
        with open("metrics.jsonl", "wb") as log:
            log.write(b'{"a":1}\\n' * 10_000_000)
        signal.signal(signal.SIGALRM, lambda *_: follower.mean("a"))
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        try:
            follower.update()
        except RuntimeError:
            print("refused", follower.update())
    """
    assert output_of(script, tmp_path) == ["refused", "10000000"]


@pytest.mark.parametrize("exception", ['TimeoutError("pre-empted")', 'sqlite3.OperationalError("database is locked")'])
def test_what_a_signal_handler_raises_during_a_database_read_reaches_the_caller(tmp_path, exception):
    Mlflow(tmp_path).add(0, [0.5] * 50)
    script = f"""
        import signal, sqlite3, time
        raised = []

        def handler(*_):
            raised.append({exception})
            raise raised[-1]

        rt.read_sweep(".")
        signal.signal(signal.SIGALRM, handler)
        caught = 0
        for attempt in range(1, 201):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-5 * attempt)
                rt.read_sweep(".")
                while len(raised) < attempt:
                    time.sleep(0.001)
            except Exception as error:
                caught += error is raised[-1]
        print(caught)
    """
    assert output_of(script, tmp_path) == ["200"]


def test_a_child_that_is_forked_beside_database_reads_can_read(tmp_path):
    Mlflow(tmp_path).add(0, [0.5] * 3000)
    script = """
        import signal, threading, time
        done = threading.Event()

        def count():
            return rt.follow("mlflow.db/1/run0", 7).stats("loss").count

        def keep_reading():
            while not done.is_set():
                count()

        for _ in range(2):
            threading.Thread(target=keep_reading).start()
        counts = set()
        for _ in range(30):
            time.sleep(0.002)
            if os.fork() == 0:
                signal.alarm(10)
                os._exit(count())
            counts.add(os.waitstatus_to_exitcode(os.wait()[1]))
        done.set()
        print(*counts)
    """
    assert output_of(script, tmp_path) == ["7"]
