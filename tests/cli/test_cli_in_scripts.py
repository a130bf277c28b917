"""What a script or a scheduler relies on: exit statuses, and outputs that fail well."""

import errno
import io
import json
import math
import os
import signal
import subprocess
import sys

import pytest

from commands import exit_status
from sweeps import ASHA, GRIDWORLDS, set_age, write_run, write_values
from terminal import RUNTAIL


def test_check_fails_on_each_kind_of_trouble(tmp_path):
    write_values(tmp_path / "fine", a=[1.0, 2.0])
    write_values(tmp_path / "diverged", a=[1.0, math.nan])
    (write_values(tmp_path / "failed", a=[1.0]) / "a" / "error.txt").write_text("out of memory")
    set_age(write_values(tmp_path / "quiet", a=[1.0]), 86_400)
    found = [exit_status("status", tmp_path / name, "--check") for name in ("fine", "quiet", "diverged", "failed")]
    assert found == [0, 0, 3, 3]
    assert (exit_status("status", ASHA), exit_status("status", ASHA, "--check", "--to", "csv")) == (0, 3)


def test_check_fails_on_a_stalled_run(tmp_path):
    set_age(write_run(tmp_path, "a", [{"step": 1, "loss": 0.5}], {"max_steps": 100}), 86_400)
    assert exit_status("status", tmp_path, "--check") == 3


def test_a_closed_pipe_does_not_hide_the_trouble():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*RUNTAIL, "status", ASHA, "--check"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (3, b"")


@pytest.mark.parametrize(
    ("last_row", "condition", "status"),
    [
        ({"loss": 0.05}, "loss < 0.1", 0),
        ({"loss": 0.5}, "loss < 0.1", 4),
        ({"loss": math.nan}, "loss > 100", 4),
        ({"loss": "n/a"}, "loss < 0.1", 4),
        ({"step": 9}, "abs(loss) < 0.1", 4),
        ({"step": 9}, "loss < 0.1 or step >= 9", 0),
        ({"step": 9}, "done and step >= 9", 4),
        ({"done": True}, "done", 0),
        ({"eval": {"reward": 250}}, "eval/reward > 2e2", 0),
        ({"epoch": 6, "loss": 2}, "epoch/loss > 1", 4),
        ({"a": 6, "b": 2}, "a / b = 3", 0),
        ({"val loss": 0, "stage": "a/b"}, """"val loss" <= 0 and stage = 'a/b'""", 0),
        ({"loss": 0.5}, "loss", 1),
        ({"loss": 0.5}, "loss <", 2),
        ({"loss": 0.5}, "1 < 2", 2),
    ],
)
def test_wait_starts_at_the_last_row_that_is_there(tmp_path, last_row, condition, status):
    run = write_run(tmp_path, "run", [{"loss": 0.0}, last_row])
    assert exit_status("wait", run, "--until", condition, "--timeout", 0) == status


def test_wait_sees_a_row_that_is_gone_by_the_next_look(tmp_path, monkeypatch, capsys):
    def append(*losses):
        with open(tmp_path / "run" / "result.json", "a") as log:
            log.writelines(json.dumps({"loss": loss}) + "\n" for loss in losses)

    # Each pause between two looks is the writer's turn.
    turns = iter(
        [lambda: write_run(tmp_path, "run", [{"loss": 3}]), lambda: append(2), lambda: append(1, 0.05, 0.01, 1)]
    )
    monkeypatch.setattr("time.sleep", lambda _: next(turns)())
    assert exit_status("wait", tmp_path / "run", "--until", "loss < 0.1", "--to", "jsonl") == 0
    assert capsys.readouterr().out == '{"loss": 0.05}\n'


def test_wait_says_what_it_lacks(tmp_path, capsys):
    assert exit_status("wait", write_run(tmp_path, "a", [{"loss": 0}]), "--until", "los < 1", "--timeout", 0.01) == 4
    assert "a row with 'los'; the nearest names are 'loss'" in capsys.readouterr().err
    assert exit_status("wait", tmp_path / "b", "--until", "loss < 1", "--timeout", 0) == 4
    assert "had no row" in capsys.readouterr().err
    assert exit_status("wait", tmp_path / "b", "--until", "loss < 1", "--timeout", 0.01) == 4
    assert "waiting for a log with rows" in capsys.readouterr().err


def test_wait_tells_a_rare_metric_from_a_misspelt_one(tmp_path, capsys):
    run = write_run(tmp_path, "run", [{"reward": 5}, {"loss": 0}])
    assert exit_status("wait", run, "--until", "reward > 1 or rewrad > 1", "--timeout", 0) == 4
    notes = capsys.readouterr().err
    assert "the last row lacks 'reward'; --having" in notes
    assert "a row with 'rewrad'; the nearest names are 'reward'" in notes
    assert exit_status("wait", run, "--until", "reward > 1", "--having", "reward", "--timeout", 0) == 0


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *[(["sweep", GRIDWORLDS, "--all"], f"out.{ending}") for ending in ("parquet", "csv", "tex")],
        (["report", GRIDWORLDS], "out.html"),
        *[(["plot", GRIDWORLDS, "return"], f"out.{ending}") for ending in ("pdf", "png", "html")],
    ],
)
def test_a_full_disk_leaves_the_old_output_and_names_the_cause(tmp_path, capsys, command, name):
    resource = pytest.importorskip("resource")
    (output := tmp_path / name).write_text("old")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        status = exit_status(*command, "-o", output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (status, capsys.readouterr().err) == (1, f"runtail: {output}: {os.strerror(errno.EFBIG)}\n")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "old")]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="only Linux has a device that is always full")
def test_a_full_standard_output_is_one_line():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*RUNTAIL, "sweep", ASHA], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr.count("\n"), "No space" in result.stderr) == (1, 1, True)


COMMANDS = [
    ["watch", GRIDWORLDS, "--sort", "return"],
    ["plot", GRIDWORLDS, "return", "--by", ""],
    ["compare", GRIDWORLDS, "return", "--by", "algo", "--table", "tasks"],
]


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_narrow_encoding_gets_plainer_characters(monkeypatch, command, encoding):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    assert exit_status(*command) == 0
    shown = sys.stdout.buffer.getvalue()
    assert (shown.count(b"\n") > 2, b"?" in shown) == (True, False)


@pytest.mark.parametrize("command", [*COMMANDS, ["sweep", ASHA, "--to", "csv"]], ids=lambda command: command[0])
@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL], ids=["posix", "windows"])
def test_a_closed_pipe_is_no_error(monkeypatch, tmp_path, command, code):
    class ClosedPipe(io.FileIO):
        def write(self, data):
            # Once the descriptor leads elsewhere, writes succeed.
            if os.path.samestat(os.fstat(self.fileno()), os.stat(self.name)):
                raise OSError(code, os.strerror(code))
            return len(data)

    with io.TextIOWrapper(io.BufferedWriter(ClosedPipe(tmp_path / "pipe", "w")), "utf-8") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert exit_status(*command) == 0
