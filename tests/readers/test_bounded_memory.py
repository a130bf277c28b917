"""What a backlog, unasked keys and a refusal may cost, each in a process of its own."""

import gzip
import json
import os
import random
import subprocess
import sys
import textwrap

import pytest
import zstandard
from polars.testing import assert_frame_equal

import runtail as rt
from live_logs import events, monitor, scalars

MIB = 1 << 20
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and resource limits")

PRELUDE = """
import resource, time
import polars  # runtail would import it at the first frame, amid what is measured.
import runtail as rt

def status(field):
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) << 10 for line in lines if line.startswith(field))
"""


def output_of(script, folder):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    return subprocess.check_output(command, cwd=folder, text=True, timeout=120)


@pytest.mark.parametrize("window", [0, 5])
@pytest.mark.filterwarnings("ignore::runtail.LogWarning")
def test_a_long_backlog_is_what_a_read_gives(tmp_path, window):
    chance, path = random.Random(0), tmp_path / "metrics.jsonl"
    follower = rt.follow(path, window)
    values = {
        "int": [1, -(2**63), None],
        "list": [[], [1.5, None], [2]],
        "words": [["é\n", "b"]],
        "text": ['"', "", "é"],
    }
    rows = [{name: chance.choice(some) for name, some in values.items() if chance.random() < 0.8} for _ in range(9000)]
    # The last row turns a column into text, which shows how each number was spelt.
    lines = [json.dumps({"flag": True, **row})[:-1] + ', "late": 0.50}\n' for row in rows]
    path.write_text("".join(lines) + '{"late": "auto"}\n')
    assert_frame_equal(follower.poll(), rt.read(path), check_exact=True)


def test_a_long_backlog_of_workers_is_merged_as_a_read_merges_it(tmp_path):
    follower = rt.follow(tmp_path, 5)
    for worker in range(3):
        (tmp_path / f"{worker}.monitor.csv").write_bytes(monitor(range(worker, 9000, worker + 1), 1000 + worker / 4))
    assert_frame_equal(follower.poll(), rt.read(tmp_path), check_exact=True)


@pytest.mark.filterwarnings("ignore::runtail.LogWarning")
def test_a_long_backlog_of_event_files_is_joined_as_a_read_joins_it(tmp_path):
    follower, steps = rt.follow(tmp_path, 5), [*range(5000), *range(10, 20), *range(4500, 4000, -1)]
    (tmp_path / "events.out.tfevents.1").write_bytes(events(steps))
    (tmp_path / "events.out.tfevents.2").write_bytes(b"".join(scalars(step, r=-1, x=1) for step in range(0, 6000, 9)))
    assert_frame_equal(follower.poll(), rt.read(tmp_path), check_exact=True)


@linux
@pytest.mark.parametrize("workers", [1, 4])
def test_a_backlog_costs_about_its_frame(tmp_path, workers):
    (tmp_path / "written").mkdir()
    for worker in range(workers):
        (tmp_path / f"written/{worker}.monitor.csv").write_bytes(monitor(range(600_000 // workers), 1000 + worker))
    script = """
        import os
        follower = rt.follow("run")
        rt.tail("written")
        os.rename("written", "run")
        before = status("VmHWM")
        frame = follower.poll()
        print(frame.height, status("VmHWM") - before)
    """
    rows, used = map(int, output_of(script, tmp_path).split())
    # Three numbers and the view of a worker's name.
    assert rows == 600_000
    assert used < 2.5 * rows * (3 * 8 + 16)


@linux
def test_keys_that_were_not_asked_for_cost_a_follower_nothing(tmp_path):
    script = """
        def work(batches):
            for batch in batches:
                with open("metrics.jsonl", "a") as log:
                    log.writelines(f'{{"loss": 1, "sample_{batch}_{n}": {{"id": 1}}}}\\n' for n in range(5000))
                assert follower.update() == 5000

        follower = rt.follow("metrics.jsonl", columns=["loss", "late*"])
        work(range(20))
        before = status("VmHWM")
        work(range(20, 100))
        with open("metrics.jsonl", "a") as log:
            log.write('{"other": 1, "another": 2, "late": {"score": 3}}\\n')
        follower.update()
        growth = status("VmHWM") - before  # The first frame would add the pages of Polars' own code.
        print(follower.frame()["late/score"][-1] == 3, growth)
    """
    is_read, growth = output_of(script, tmp_path).split()
    assert is_read == "True"
    assert int(growth) < 4 * MIB


def endless_line(compress, start):
    """Members, each of which unpacks to 16 MiB, that make one line of many gigabytes."""
    return compress(start) + compress(b"a" * 16 * MIB) * 1024


def members(value):
    return b",".join(b'"k%d":%s' % (n, value) for n in range(1_000_000))


PAST_A_LIMIT = {
    "keys.jsonl": lambda: b'{"%s": {%s}}\n' % (b"p" * 4000, b",".join(b'"k%d":1' % n for n in range(1_000_000))),
    "header.csv": lambda: b",".join(b"c%d" % n for n in range(3_000_000)) + b"\n1\n",
    "titled.csv": lambda: b"My run\n" + b"c," * 10_000_000 + b"c\n1\n",
    "spaced.csv": lambda: b"c " * 10_000_000 + b"c\n" + b"1 " * 10_000_000 + b"1\n",
    "row.csv": lambda: b"a,b\n1,2\n3,4\n" + b"1," * 12_000_000 + b"1\n",
    "key-for-each-row.jsonl": lambda: b"".join(b'{"k%d":1}\n' % n for n in range(200_000)),
    "record.json": lambda: b"[\n{%s}\n]" % members(b"1"),
    "lists.json": lambda: b'{\n"loss": [1, 2], %s\n}' % members(b"[1, 2]"),
    "events.out.tfevents.1": lambda: b"".join(scalars(1, **{f"k{n}": 1.0}) for n in range(51_000)) * 10,
    "line.jsonl.zst": lambda: endless_line(zstandard.compress, b'{"x": 1}\n{"x": "'),
    "first.jsonl.zst": lambda: endless_line(zstandard.compress, b'{"x": "'),
    "line.csv.gz": lambda: endless_line(gzip.compress, b"x\n1\n"),
}


def refusals(folder, path, reads):
    """Whether each of `reads` names a limit, within three whole seconds on the CPU clock and 256 MiB."""
    script = f"""
        resource.setrlimit(resource.RLIMIT_DATA, (status("VmData") + (256 << 20), resource.RLIM_INFINITY))
        for read in {reads}:
            resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 3, resource.RLIM_INFINITY))
            try:
                getattr(rt, read)({path!r}, n_threads=1, on_bad_lines="error")
            except rt.LogError as error:
                print("limit" in str(error))
    """
    return output_of(script, folder).split()


@linux
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_refusal_fits_in_two_seconds_of_cpu_and_256_mib(tmp_path, name):
    (tmp_path / name).write_bytes(PAST_A_LIMIT[name]())
    # The last rows of such a log are narrow enough.
    reads = ["read"] if name == "key-for-each-row.jsonl" else ["read", "tail", "follow"]
    assert refusals(tmp_path, name, reads) == ["True"] * len(reads)


@linux
def test_so_does_the_refusal_of_a_row_that_is_being_written(tmp_path):
    (tmp_path / "row.csv").write_bytes(PAST_A_LIMIT["row.csv"]())
    # With a time in the future, the file counts as just written however slow the test is.
    os.utime(tmp_path / "row.csv", (4e9, 4e9))
    assert refusals(tmp_path, "row.csv", ["read", "tail", "follow"]) == ["True"] * 3


@linux
@pytest.mark.parametrize("name", ["hparams.yaml", "params.json"])
def test_so_does_the_refusal_of_too_many_parameters(tmp_path, name):
    lines = b"{%s}" % members(b"1") if name == "params.json" else members(b" 1").replace(b",", b"\n")
    (tmp_path / name).write_bytes(lines)
    assert refusals(tmp_path, ".", ["read_sweep"]) == ["True"]


def test_late_columns_of_a_wide_log_hold_their_own_rows(tmp_path):
    """Such a column starts at its first value, where an earlier one starts with nulls."""
    chance, values = random.Random(0), [1, 0.5, "a text that is long", [1, 2], True]
    rows = [{f"k{n}": values[n % 5] for n in chance.sample(range(row + 3), 3)} for row in range(900) for _ in range(3)]
    (tmp_path / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for frame in (rt.read(tmp_path), rt.follow(tmp_path, len(rows)).frame(), rt.read_sweep(tmp_path, last=None)):
        found = frame.drop("run", strict=False).iter_rows(named=True)
        assert [{name: value for name, value in row.items() if value is not None} for row in found] == rows
