"""The board's table of runs, and the view of one run."""

import pytest

from boards import board_of
from places import DATA
from reading import write
from runtail._board.pace import Pacer
from sweeps import GRIDWORLDS, write_run, write_values

SLURM = DATA / "trainer-on-slurm"


def test_a_study_has_its_health_and_the_parameters_that_vary():
    state = board_of(SLURM).state()
    columns = {own["title"]: own["texts"] for own in state["columns"]}
    assert [*columns][:4] == ["done", "eval_loss", "learning_rate", "seed"]
    assert columns["done"] == ["100%", "43%", "100%", "93%", "100%", "100%"]
    assert [(run["label"], run["status"], run["diverged"]) for run in state["runs"][:2]] == [
        ("lr1e-1_seed0", "finished", True),
        ("lr1e-1_seed1", "failed", False),
    ]
    assert [(own["step"], own["metric"]) for own in state["incidents"] if own["kind"] == "spike"] == [(225, "loss")]
    assert {own["name"]: own["isCurve"] for own in state["metrics"]}.items() >= {("loss", True), ("train_loss", False)}
    assert state["warnings"] == []
    assert board_of(SLURM, metric="loss").state()["columns"][1]["texts"][0] == "NaN"


def test_tasks_open_side_by_side_and_runs_can_be_grouped_by_parameter_or_folder():
    state = board_of(GRIDWORLDS).state()
    levels = {own["title"]: own["levels"] for own in state["groupings"]}
    assert (state["opening"]["split"], levels["algo"]) == ("env", ["double-q", "q-learning", "sarsa"])
    assert (levels["folder"][0], levels["all runs"]) == ("CliffWalking-v1/double-q", ["all runs"])
    assert board_of(GRIDWORLDS, by=["algo", "env"], task=[]).state()["opening"]["by"] == "algo, env"
    assert "nearest names" in board_of(GRIDWORLDS, by=["algos"]).state()["fault"]


def test_a_run_has_its_parameters_and_the_end_of_its_last_console():
    run = board_of(SLURM).run("outputs/lr1e-1_seed1")
    assert ("learning_rate", "0.1") in run["parameters"]
    assert any(own["file"].startswith("slurm-") and "CUDA out of memory" in own["text"] for own in run["consoles"])
    with pytest.raises(ValueError, match="no run"):
        board_of(SLURM).run("../trainer-on-slurm")


def test_a_console_is_shown_as_a_terminal_leaves_it(tmp_path):
    folder = write_run(tmp_path, "a", [{"step": 1, "loss": 1}])
    write(folder / "train.log", "cut " * 9_000 + "\n 10%|#\r100%|####\r\n\x1b[31mred\x1b[0m\a\n")
    assert board_of(tmp_path).run("a")["consoles"] == [{"file": "train.log", "text": "100%|####\nred\\x07"}]


def test_pages_share_one_look_and_get_the_state_only_when_it_is_new(tmp_path, monkeypatch):
    board, looks = board_of(write_values(tmp_path, a=[1])), []
    monkeypatch.setattr("time.monotonic", lambda: now)
    monkeypatch.setattr(board, "update", lambda update=board.update: looks.append(now) or update())
    now, pacer = 100.0, Pacer(board)
    first = pacer.state(None)
    write_values(tmp_path, b=[2])
    assert (pacer.state(first["version"])["state"], looks) == (None, [100])
    now += first["wait"]
    assert [run["name"] for run in pacer.state(first["version"])["state"]["runs"]] == ["a", "b"]
