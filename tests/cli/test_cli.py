import csv
import io
import json
import math
import os
import re
import shlex
import signal
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from commands import failure
from places import CASES, LOGS, ROOT
from reading import write
from runtail._cli import main
from runtail._cli._table import Table
from sweeps import ASHA, write_marked_up, write_run, write_values
from terminal import RUNTAIL, terminal


def test_a_hint_names_the_flag(capsys, tmp_path):
    (run := tmp_path / "a format=png").mkdir()
    assert failure(capsys, "tail", run).endswith("name the file, or pass --log\n")
    assert f'{run}: no file in this folder matches --log "*.txt"' in failure(capsys, "tail", run, "--log", "*.txt")


def test_version():
    assert subprocess.check_output([*RUNTAIL, "--version"], text=True) == f"runtail {rt.__version__}\n"


def test_tail_shows_a_table(runtail):
    assert runtail("tail", CASES / "jsonl-nan-infinity", "-n", 5, "-c", "loss").split("\n") == [
        *["loss", " 0.5", " NaN", " inf", "-inf", ""],
        "",
    ]


def test_a_table_too_wide_continues_below_and_repeats_the_run():
    frame = pl.DataFrame({"run": ["a", "日本"], "loss": [0.123456789, 1234567.8], "hidden": [[8], None]})
    assert list(Table(14).lines(frame)) == [
        *["run       loss", "a     0.123457", "日本   1234568", ""],
        *["run   hidden", "a     [8]", "日本"],
    ]


@pytest.mark.parametrize(("flags", "last"), [([], "values"), (["--last", 3], 3), (["--all"], None)])
def test_sweep_writes_parquet(runtail, tmp_path, flags, last):
    assert runtail("sweep", ASHA, *flags, "-o", tmp_path / "out.parquet") == ""
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), rt.read_sweep(ASHA, last=last))


def test_reading_options(runtail):
    run = LOGS / "sb3-resumed"
    out = runtail("tail", run, "--log", "progress.csv", "-c", "time/fps,train/l*", "-c", "rollout/*", "--to", "jsonl")
    expected = rt.tail(run / "progress.csv", 10, columns=["time/fps", "train/l*", "rollout/*"])
    assert [json.loads(line) for line in out.splitlines()] == expected.to_dicts()


@pytest.mark.parametrize("to", ["csv", "jsonl"])
def test_values_survive_an_output(runtail, tmp_path, to):
    floats = [0.1 + 0.2, math.nan, math.inf, -math.inf, None, 1e-300]
    rows = [{"x": x, "ok": True, 'a,"b': 'é,"\n=1'} | {"*": 1, "^o.*$": 2} for x in floats]
    run, output = write_run(tmp_path, "run", rows), tmp_path / f"out.{to}"
    runtail("tail", run, "-o", output)
    assert runtail("tail", run, "--to", to) == output.read_text(encoding="utf-8")
    assert repr(rt.read(output).to_dicts()) == repr(rows)


def test_csv_holds_lists_as_json_and_disarms_formulas(runtail, tmp_path):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "-1.5", "a=b"]
    run = write_run(tmp_path, "run", [{"=name": text, "number": -1, "list": [1, 2]} for text in texts])
    plain, escaped = (runtail("tail", run, "--to", "csv", *flags) for flags in (["--no-escape-formulas"], []))
    runtail("sweep", run, "--all", "-o", tmp_path / "out.csv")
    assert ",'=1+1," in (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert runtail("tail", run, "--to", "csv", "--escape-formulas") == escaped
    assert list(csv.reader(io.StringIO(plain))) == [["=name", "number", "list"], *([t, "-1", "[1, 2]"] for t in texts)]
    assert list(csv.reader(io.StringIO(escaped))) == [
        ["'=name", "number", "list"],
        *([text if text in ("-1.5", "a=b") else f"'{text}", "-1", "[1, 2]"] for text in texts),
    ]


def test_no_output_lands_on_a_log(capsys, tmp_path):
    log = tmp_path / "run" / "progress.csv"
    log.parent.mkdir()
    log.write_text("a\n1\n2\n")
    for command in (["tail", log], ["tail", log.parent], ["sweep", tmp_path]):
        assert "where a log" in failure(capsys, *command, "-o", log)
    assert log.read_text() == "a\n1\n2\n"


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
@pytest.mark.parametrize("output", ["sweep/run/Metrics.CSV", "real/Metrics.CSV", "twin.csv", "sweep/run/PROGRESS.csv"])
def test_no_output_lands_on_a_log_under_another_name(capsys, tmp_path, output):
    for folder in ("real", "sweep"):
        (tmp_path / folder).mkdir()
    (log := tmp_path / "real" / "Metrics.CSV").write_text("a\n1\n2\n")
    (tmp_path / "sweep" / "run").symlink_to(log.parent)
    os.link(log, tmp_path / "twin.csv")
    assert "where a log" in failure(capsys, "sweep", tmp_path / "sweep", "-o", tmp_path / output)
    assert [file.read_text() for file in log.parent.iterdir()] == ["a\n1\n2\n"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_no_output_lands_on_a_second_log_through_a_link(capsys, tmp_path):
    (log := write_run(tmp_path, "sweep/a", [{"x": 1}]) / "progress.csv").write_text("x\n1\n")
    (tmp_path / "out.csv").symlink_to(log)
    assert "where a log" in failure(capsys, "sweep", tmp_path / "sweep", "-o", tmp_path / "out.csv")


def test_an_earlier_output_is_replaced(runtail, tmp_path):
    for last in (1, 2):
        runtail("sweep", ASHA, "--last", last, "-o", tmp_path / "results.csv")
    assert rt.read(tmp_path / "results.csv").height == rt.read_sweep(ASHA, last=2).height


def test_rank_shows_the_parameters_that_vary_and_writes_them_all(runtail):
    heading, best, _ = runtail("rank", ASHA, "reward", "--max", "--top", 2).splitlines()
    assert re.match(r"train_11fea_00005_\S+ +142\.25 ", best)
    assert "optim/lr" in heading.split()
    assert "model/act" not in heading
    out = runtail("rank", ASHA, "reward", "--min", "--scope", 3, "--to", "jsonl")
    assert [*map(json.loads, out.splitlines())] == rt.rank(ASHA, "reward", mode="min", scope=3).to_dicts()


def test_status_ends_with_a_tally(runtail):
    lines = runtail("status", ASHA).splitlines()
    assert lines[-1] == "9 runs: 2 failed, 7 finished, 1 diverged"
    assert "finished, diverged" in lines[1]
    assert runtail("status", ASHA, "--to", "csv").startswith(
        "run,status,evidence,diverged,age,step,progress,eta,attempts\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tail", "no/such/log"], "no/such/log"),
        (["tail", ROOT / "docs"], "docs"),
        (["tail", ASHA, "-n", "-1"], "invalid count"),
        (["tail", LOGS / "sb3-resumed", "-n", 10**30], "invalid count"),
        (["tail", CASES / "jsonl-broken-middle-line", "--on-bad-lines", "error"], "line 2"),
        (["tail", ASHA], "pass --log; `runtail sweep` looks into subfolders"),
        (["rank", LOGS / "sb3-seeds", "rollout/ep_rew_mean", "--max", "--log", "*monitor.csv"], "ep_rew_mean"),
        (["tail", ASHA, "-f", "-o", "out.csv"], "--to"),
        (["sweep", ASHA, "-o", "s3://sweeps/out.csv"], "only `runtail export`"),
        (["sweep", ASHA, "-o", "out.xlsx"], ".parquet"),
        (["sweep", ASHA, "-o", "no/such/out.csv"], "no/such/out.csv"),
        (["sweep", ASHA, "--last", 1, "--all"], "not allowed"),
        (["rank", ASHA, "reward"], "--max"),
        (["rank", ASHA, "rewrad", "--max"], "'reward'"),
        (["status", "no/such/root"], "no/such/root"),
        (["watch", "no/such/root", "--once"], "no/such/root"),
        (["report", ASHA, "rewrad"], "'reward'"),
        (["report", ASHA, "--by", "config/optim/nam"], "'config/optim/name'"),
        (["report", ASHA, "-o", "result.json"], ".html"),
    ],
)
def test_an_error_is_one_line(capsys, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in failure(capsys, *arguments)
    assert list(tmp_path.iterdir()) == []


def test_warnings_go_to_standard_error(capsys):
    assert main(["tail", str(CASES / "jsonl-broken-middle-line"), "-c", "step", "--to", "csv"]) == 0
    out, error = capsys.readouterr()
    assert out == "step\n1\n3\n"
    assert error.startswith("runtail: warning: skipped 1 bad line")


@pytest.mark.parametrize("flags", [[], ["--to", "csv"]])
def test_a_closed_pipe_is_quiet(flags):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*RUNTAIL, "sweep", ASHA, "--all", *flags], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_closed_standard_output_is_quiet(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["sweep", str(ASHA)]) == 0


def test_only_watch_and_report_need_extras(tmp_path):
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["rich", "plotly", "pandas", "pyarrow", "scipy"]))
        from runtail._cli import main
        root, monitors = sys.argv[1:]
        commands = ["tail", monitors], ["sweep", root], ["rank", root, "reward", "--max"], ["status", root]
        assert [main(command) for command in (*commands, ["watch", root], ["report", root])] == [0, 0, 0, 0, 1, 1]
    """
    command = [sys.executable, "-c", script, ASHA, LOGS / "sb3-resumed"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert re.findall(r"\[(\w+)\]", result.stderr) == ["watch", "plot"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
@pytest.mark.parametrize(
    "command",
    [["sweep"], ["sweep", "--to", "csv"], ["sweep", "--to", "jsonl"], ["rank", "loss", "--min"], ["status"], ["tail"]],
    ids=" ".join,
)
def test_text_from_logs_cannot_steer_the_terminal(tmp_path, command):
    root = write_marked_up(tmp_path / "\x1b[2J")
    # Beside this run, the names of the others are shown whole.
    write(root / "plain/metrics.csv", "loss\n1\n")
    with terminal(command[0], root, *command[1:]) as session:
        shown = session.read_all()
    assert "x1b[" in shown or "u001b[" in shown or "u{1b}[" in shown
    assert shown.replace("\n", "").isprintable()


def test_follow_shows_each_new_row_and_heads_new_columns(tmp_path):
    log = write_values(tmp_path, a=[10, 20, 30]) / "a" / "result.json"
    with terminal("tail", log, "-f", "-n", 2, "--interval", 0.02, "--to", "csv") as session:
        shown = session.read_until("30\r\n")
        for row, end in (({"m": 40, "step": 3}, "40\r\n"), ({"step": 4, "new": 50}, "50\r\n")):
            with log.open("a") as file:
                file.write(json.dumps(row) + "\n")
            shown += session.read_until(end)
        session.process.send_signal(signal.SIGINT)
        assert (session.read_all(), session.process.wait()) == ("", 130)
    assert shown.split() == ["step,m", "1,20", "2,30", "3,40", "step,m,new", "4,,50"]


def test_follow_waits_for_a_log(tmp_path):
    with terminal("tail", tmp_path / "a", "-f", "--interval", 0.02) as session:
        session.read_until("to appear\r\n")
        write_values(tmp_path, a=[10])
        assert session.read_until("10\r\n").split() == ["step", "m", "0", "10"]


@pytest.mark.parametrize(("name", "least"), [("cli.md", 6), ("comparing.md", 2)])
def test_the_commands_in_the_manual_run(runtail, tmp_path, monkeypatch, name, least):
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    commands = re.findall(r"^\$ runtail (.*)\n((?:[^$`\n].*\n|\n)*)", page, re.MULTILINE)
    assert len(commands) >= least
    monkeypatch.chdir(tmp_path)
    for command, shown in commands:
        out = runtail(*(ROOT / word if word.startswith("examples/") else word for word in shlex.split(command)))
        assert not shown or out == shown
