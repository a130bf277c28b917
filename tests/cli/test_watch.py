import json
import math
import re
import shutil
import signal
import sys
import time

import pytest
from tensorboardX import SummaryWriter

import runtail as rt
from opened import bytes_read, counts_bytes
from places import DATA
from reading import write
from runtail._cli import main
from runtail._cli._snapshot import Source
from runtail._cli._standings import Standings, sparkline, sparklines
from runtail._errors import held_warnings
from sweeps import ASHA, set_age, write_marked_up, write_run, write_values
from terminal import terminal

ALTERNATE_SCREEN_OFF = "\x1b[?1049l"


def board_of(root, sort=None, mode=None, **options):
    board = Standings(str(root), sort, mode)
    board.show(Source(str(root), 48, 600, sort, options).snapshot())
    return board


def page(board, *keys, width=100, height=8):
    board.page(width, height)
    for key in keys:
        board.press(key)
    return [line.plain for line in board.page(width, height)]


def runs(lines):
    return [line.split()[0] for line in lines[3:-1] if line]


@pytest.mark.parametrize(
    ("values", "bars"),
    [
        (range(7), "▁▂▃▄▅▆▇"),
        ([0] * 25 + [1] * 25, "▁▁▁▁▁▁▇▇▇▇▇▇"),
        ([0.1] * 50, "▁" * 12),
        ([1, math.nan, 2, math.inf], "▁!▇!"),
        ([-1.7e308, 1.7e308], "▁▇"),
    ],
)
def test_sparklines(values, bars):
    assert sparkline(list(values)) == bars


def test_sparklines_drawn_together_keep_their_places_and_their_scales():
    series = [[1.0, 2.0], [], [5.0], [300.0, 100.0], [float("nan")] * 2, [0.0, 6.0, 3.0]]
    assert sparklines(series) == ["▁▇", "", "▁", "▇▁", "!!", "▁▇▄"]


def test_a_pipe_gets_every_run_once(capsys):
    assert main(["watch", str(ASHA), "--sort", "reward"]) == 0
    title, _, heading, *rows = capsys.readouterr().out.splitlines()
    assert title.startswith("9 runs  2 failed  7 finished")
    assert "reward ▼" in heading
    assert [int(row.split("_")[2][:5]) for row in rows] == [5, 4, 1, 3, 2, 7, 6, 0, 8]
    assert ("142.25" in rows[0], "NaN" in rows[-2]) == (True, True)


def test_keys_scroll_and_sort(tmp_path):
    write_values(tmp_path, "loss", **{f"r{n}": [9, n * 3 % 10] for n in range(9)}, r9=[0, math.nan])
    set_age(tmp_path / "r0", 3600)
    board = board_of(tmp_path)
    assert runs(page(board, "up")) == ["r1", "r2", "r3", "r4"]
    assert runs(page(board, "page down", "down")) == ["r6", "r7", "r8", "r9"]
    assert page(board, "end", "down", "up")[-1].startswith("6-9 of 10")
    assert runs(page(board, "s")) == ["r0", "r7", "r4", "r1"]
    assert runs(page(board, "r")) == ["r3", "r6", "r2", "r5"]
    assert runs(page(board, "end"))[-1] == "r9"


def test_metrics_that_do_not_fit_are_a_key_away(tmp_path):
    write_run(tmp_path, "a", [{"pid": 1, "kl": 1.0, "loss": 2.0, "reward": 3.0}])
    board = board_of(tmp_path)
    headings = [page(board, key, width=50)[2].split()[3:] for key in ("left", "right", "right", "right")]
    assert headings == [["reward"], ["loss"], ["kl"], ["kl"]]
    assert page(board_of(tmp_path, columns=["pid", "k*"]))[2].split()[3:] == ["pid", "kl"]


@pytest.mark.parametrize(("width", "height"), [(1, 1), (20, 3), (80, 24), (300, 5)])
def test_any_screen_is_filled(width, height):
    assert len(page(board_of(ASHA), "end", "right", width=width, height=height)) == height


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
def test_text_from_logs_stays_text(tmp_path):
    # Beside this run, the names of the others are shown whole.
    write(tmp_path / "plain/metrics.csv", "loss\n1\n")
    with terminal("watch", write_marked_up(tmp_path), "--once", columns=400) as session:
        shown = re.sub(r"\x1b\[[\d;]*m", "", session.read_all())
    assert shown.count(r"<b>[red]\x1b[31m\x9b\x07") == 3
    assert shown.replace("\n", "").isprintable()


@pytest.mark.parametrize("leave", ["q", signal.SIGINT, signal.SIGTERM])
def test_only_what_changed_is_sent_and_the_terminal_is_given_back(tmp_path, leave):
    termios = pytest.importorskip("termios")
    root = tmp_path / "sweep"
    with terminal("watch", root, "--interval", 0.05) as session:
        session.read_until("waiting for")
        set_age(write_values(tmp_path / "staged", quiet=[111], busy=[222]), 86_400)
        (tmp_path / "staged").rename(root)
        session.read_until("r reverse")
        with (root / "busy" / "result.json").open("a") as log:
            log.write(json.dumps({"step": 1, "m": 333}) + "\n")
        assert "quiet" not in session.read_until("333")

        session.type(leave) if leave == "q" else session.process.send_signal(leave)
        rest = session.read_all()
        assert (ALTERNATE_SCREEN_OFF in rest, "Traceback" in rest, "quiet" in rest) == (True, False, False)
        assert termios.tcgetattr(session.device)[3] & termios.ECHO


def varied(root):
    for n in range(2):
        parameters = {"out": f"/logs/{n}", "lr": 10.0**-n, "same": 1, "f": f"<function f at 0x7f00000{n}>"}
        write_run(root, f"r{n}", [{"loss": 1.0, "kl": 2.0}], parameters)
    return root


@pytest.mark.parametrize("options", [{}, {"columns": ["loss", "kl"]}])
def test_the_parameters_that_vary_are_shown_with_labels_last(tmp_path, options):
    heading, _, row = page(board_of(varied(tmp_path), **options), width=120)[2:5]
    assert heading.split() == ["run", "lr", "out", "status", "age", "loss", "kl"]
    assert row.split()[:3] == ["r1", "0.1", "/logs/1"]


def test_on_a_narrow_screen_a_metric_comes_first_and_the_parameters_are_a_key_away(tmp_path):
    board = board_of(varied(tmp_path))
    headings = [page(board, *keys, width=48)[2].split() for keys in ("", "p", "p")]
    assert headings[0] == headings[2] == ["run", "status", "age", "loss"]
    assert headings[1] == ["run", "lr", "out", "status", "age"]


def test_a_pipe_gets_every_parameter_that_varies(capsys):
    assert main(["watch", str(ASHA)]) == 0
    assert {"clip", "optim/lr", "sched/warmup", "reward"} <= {*capsys.readouterr().out.splitlines()[2].split()}


def bytes_of_an_idle_look(source):
    time.sleep(0.06)  # A file's time stands for its content only once it is read after the clock's next tick.
    source.snapshot()
    before = bytes_read()
    source.snapshot()
    return bytes_read() - before


@pytest.mark.parametrize("store", ["wandb-offline", "mlflow-files", "sacred"])
def test_the_state_that_a_tracker_recorded_is_shown(store):
    root = DATA / "trackers" / store
    source = Source(str(root), 48, 600, None, {})
    runs = source.snapshot().runs
    with held_warnings():
        assert [(run.run, run.status) for run in runs] == rt.status(root)["run", "status"].rows()
    assert any(run.status == "finished" and " says " in run.evidence for run in runs)


@counts_bytes
def test_an_idle_look_reads_no_log_that_holds_its_own_state():
    source = Source(str(DATA / "trackers" / "wandb-offline" / "wandb"), 48, 600, None, {})
    assert "finished" in {run.status for run in source.snapshot().runs}
    assert bytes_of_an_idle_look(source) < 200


def test_a_state_that_changes_without_a_new_row_is_noticed(tmp_path):
    shutil.copytree(DATA / "trackers" / "mlflow-files", tmp_path / "store")
    source = Source(str(tmp_path), 48, 600, None, {})
    run = next(run.run for run in source.snapshot().runs if run.status == "finished")
    meta = tmp_path / run / "meta.yaml"
    meta.write_text(meta.read_text().replace("status: 3", "status: 4"))
    assert {run.run: run.status for run in source.snapshot().runs}[run] == "failed"


@counts_bytes
@pytest.mark.parametrize("options", [{}, {"columns": ["loss"]}, {"having": "loss"}])
def test_an_idle_look_reads_no_log_and_still_notices_a_failure(tmp_path, options):
    rows = [{"loss": 1.0, "note": "x" * 10_000}]
    write_run(tmp_path, "ended", [*rows, {"done": True}])
    write_run(tmp_path, "live", [{"done": True}, *rows])
    source = Source(str(tmp_path), 48, 600, None, options)
    assert [run.status for run in source.snapshot().runs] == ["finished", "running"]
    assert bytes_of_an_idle_look(source) < 200

    (tmp_path / "live" / "error.txt").write_text("ValueError")
    assert [run.status for run in source.snapshot().runs] == ["finished", "failed"]
    with (tmp_path / "live" / "result.json").open("a") as log:
        log.write('{"done": true}\n')
    assert [run.status for run in source.snapshot().runs] == ["finished", "finished"]


@counts_bytes
def test_an_idle_look_reads_no_file_that_was_judged_by_its_content(tmp_path):
    table = "epoch,loss\n" + "".join(f"{epoch},0.5\n" for epoch in range(100))
    for name in ("one/history.csv", "two/train.csv", "two/val.csv", "none/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("some words\n" * 100 if name.endswith(".txt") else table)
    source = Source(str(tmp_path), 48, 600, None, {})
    assert [run.run for run in source.snapshot().runs] == ["one", "two"]
    assert bytes_of_an_idle_look(source) < 200


def test_every_point_of_a_step_counts_and_the_last_written_is_the_latest(tmp_path):
    with SummaryWriter(str(tmp_path / "run")) as writer:
        for step, value in [(5, 1.0), (5, 2.0), (9, 3.0), (7, 4.0)]:
            writer.add_scalar("reward", value, step)
    assert Source(str(tmp_path), 48, 600, None, {}).snapshot().recent("reward") == {"run": [1.0, 2.0, 3.0, 4.0]}


def test_each_style_covers_its_own_cell_after_wide_characters(tmp_path):
    write_run(tmp_path, "日本", [{"loss": 1.0}, {"loss": math.nan}])
    line = board_of(tmp_path).page(100, 8)[3]
    styled = {span.style: line.plain[span.start : span.end].strip() for span in line.spans}
    assert (styled["green"], styled["bold red"], styled["cyan"]) == ("running", "NaN", "▁!")
