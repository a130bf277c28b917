"""The commands that say how a job is doing."""

import pytest

from places import DATA
from reading import write
from runtail._cli import main

SLURM = DATA / "trainer-on-slurm"


@pytest.mark.parametrize(
    ("run", "expected"), [("lr3e-4_seed0", 0), ("lr3e-4_seed1", 0), ("lr3e-3_seed0", 3), ("..", 3)]
)
def test_check_fails_on_an_alarm_and_not_on_a_resume(run, expected):
    assert main(["incidents", str(SLURM / "outputs" / run), "--check"]) == expected


def test_status_shows_how_far_each_run_is(runtail):
    heading, _, dead, *_ = runtail("status", SLURM).splitlines()
    assert heading.split() == ["run", "status", "step", "done", "attempts", "age", "evidence"]
    assert dead.split()[1:5] == ["failed", "130", "43%", "1"]


def test_watch_shows_progress_causes_and_incidents(runtail):
    lines = runtail("watch", SLURM, "--once").splitlines()
    assert {"done", "cause", "incidents"} <= set(lines[2].split())
    assert "43% out of memory 1 " in " ".join(lines[3].split())
    assert "93% pre-empted 1 " in " ".join(lines[4].split())


def test_the_report_shows_progress_and_incidents(runtail, tmp_path):
    runtail("report", SLURM, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ['"title":"done"', '"43%"', '"title":"incidents"', "CUDA out of memory"])


@pytest.mark.parametrize(
    ("step", "expected"), [(50, [30, 40, 50, 60, 70]), (45, [20, 30, 40, 50, 60, 70]), (0, [0, 10, 20])]
)
def test_tail_shows_the_rows_around_a_step(runtail, tmp_path, step, expected):
    write(tmp_path / "metrics.csv", "step,loss\n" + "".join(f"{step},0.5\n" for step in range(0, 200, 10)))
    shown = runtail("tail", tmp_path, "--around", step, "-n", 5, "-c", "loss", "--to", "csv")
    assert shown.splitlines() == ["step,loss", *(f"{step},0.5" for step in expected)]


def test_a_step_that_was_not_reached_is_refused(capsys):
    assert main(["tail", str(SLURM / "outputs/lr1e-1_seed1"), "--around", "200"]) == 1
    assert "its highest is 130" in capsys.readouterr().err
