"""Followers and readers, while a second process appends, truncates, rewrites and replaces the log."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from live_logs import APPENDED, FORMATS, half_overwritten, numbers, table, writing

# A race may be reported. What counts is the rows.
pytestmark = pytest.mark.filterwarnings("ignore::runtail.LogWarning")

ROWS = 120


def fragments(data, rng, longest):
    while data:
        size = rng.randint(1, longest)
        yield "append", data[:size]
        data = data[size:]


def appending(log, rng):
    content = log.content(range(ROWS))
    yield from fragments(content, rng, len(content) // 100)


def recopying(log, rng):
    """As Ray syncs a trial, and as the Trainer saves its state: through size 0."""
    for rows in range(3, ROWS + 1, 3):
        content = log.content(range(rows))
        yield "truncate", b""
        yield from fragments(content, rng, len(content) // 2)


def swapping(log, rng):
    """As rsync does: a longer copy under the same name."""
    for rows in range(1, ROWS + 1):
        yield "replace", log.content(range(rows))


def adding_columns(log, rng):
    """As SB3's logger does: from byte 0, without truncating."""
    names = ["r", "l", "note"]
    yield "append", table([], names)
    for row in range(ROWS):
        if row % 10 == 9:
            names.append(f"key{row}")
            yield "overwrite", table(range(row), names)
        yield from fragments(table([row], names).partition(b"\n")[2], rng, 20)


def sorting_columns(log, rng):
    """As Lightning does: truncated, and written again in another order."""
    names = ["r", "l"]
    for rows in range(4, ROWS + 1, 4):
        names.insert(rng.randint(0, len(names)), f"key{rows}")
        content = table(range(rows), [*names, "note"])
        yield "truncate", b""
        yield from fragments(content, rng, len(content) // 2)


def restarting(log, rng):
    """Runs of one size and one header, told apart by their thousands."""
    for run in range(20, 80):
        content = log.content(range(1000 * run, 1000 * run + 20))
        if run % 2:
            yield "replace", content
        else:
            yield "truncate", b""
            yield from fragments(content, rng, len(content) // 2)


TABLE = next(log for log in FORMATS if log.content is table)
GROWING = [
    *((appending, log) for log in APPENDED),
    *((writer, log) for writer in (recopying, swapping) for log in FORMATS),
    (adding_columns, TABLE),
    (sorting_columns, TABLE),
]
RESTARTING = [(restarting, log) for log in FORMATS]


def cases(pairs):
    return pytest.mark.parametrize(("writer", "log"), pairs, ids=[f"{writer.__name__}-{log}" for writer, log in pairs])


def play(folder, writer, log):
    return writing(folder / log.file_name, list(writer(log, random.Random(0))))


def is_one_stretch(rows):
    return not rows or rows == list(range(rows[0], rows[0] + len(rows)))


@cases(GROWING)
def test_no_row_is_lost_or_doubled(tmp_path, writer, log):
    follower, batches = rt.follow(tmp_path, 5), []
    with play(tmp_path, writer, log) as turns:
        for _ in turns:
            batches.append(numbers(follower.poll()))
            assert is_one_stretch(numbers(follower.frame()))
    assert any(batches), "the follower saw nothing while the writer ran"
    assert [row for batch in batches for row in batch] + numbers(follower.poll()) == list(range(ROWS))
    assert follower.rewrites == 0
    assert_frame_equal(follower.frame(), rt.tail(tmp_path, 5))


@cases(RESTARTING)
def test_a_window_never_mixes_two_runs(tmp_path, writer, log):
    follower, seen = rt.follow(tmp_path, 30), []
    with play(tmp_path, writer, log) as turns:
        for _ in turns:
            seen += numbers(follower.poll())
            assert is_one_stretch(numbers(follower.frame()))
    seen += numbers(follower.poll())
    assert seen == sorted(set(seen))
    assert follower.rewrites > 0
    assert numbers(follower.frame()) == list(range(79_000, 79_020))


@cases(GROWING + RESTARTING)
def test_readers_return_only_rows_that_stood_together(tmp_path, writer, log):
    path = tmp_path / log.file_name
    path.touch()
    sweep, frames = rt.follow_sweep(tmp_path, last=None), 0
    with play(tmp_path, writer, log) as turns:
        for _ in turns:
            sweep.update()
            whole = [rt.read(path), rt.read_sweep(tmp_path, last=None), sweep.frame()]
            for rows in map(numbers, whole):
                assert is_one_stretch(rows)
                assert not rows or rows[0] % 1000 == 0
                frames += bool(rows)
            assert is_one_stretch(numbers(rt.tail(path, 5)))
    assert frames, "the readers saw nothing while the writer ran"
    sweep.update()
    assert_frame_equal(sweep.frame(), rt.read_sweep(tmp_path, last=None))


@pytest.mark.parametrize("reader", [rt.read, rt.tail])
def test_a_reader_waits_for_an_overwrite_to_finish(tmp_path, reader):
    path, in_time = tmp_path / "progress.csv", 0

    def finish():
        time.sleep(0.003)
        with open(path, "r+b") as file:
            file.write(table(range(12), ["l", "r", "new"]))
        return time.monotonic()

    with ThreadPoolExecutor(1) as writer:
        for state in half_overwritten(range(12)):
            start = time.monotonic()
            path.write_bytes(state)
            finished, frame = writer.submit(finish), reader(path)
            # A writer that stalls for longer leaves what can only be taken for a damaged file.
            if finished.result() - start < 0.05:
                assert is_one_stretch(numbers(frame)), state
                in_time += 1
    assert in_time
