"""Keras Tuner's trials, as it wrote them. `search.py`, beside them, also listed them with its own reader."""

import json
import shutil

import pytest

import runtail as rt
from places import DATA
from reading import assert_has, assert_is, warns, write, write_tree

STORE = DATA / "trackers" / "keras-tuner"
TRIALS = json.loads((STORE / "trials.expected").read_text(encoding="utf-8"))


@pytest.mark.parametrize("project", TRIALS)
def test_it_gives_what_its_own_reader_does(project):
    root, trials = STORE / project, TRIALS[project]
    states = {"COMPLETED": "finished", "FAILED": "failed"}
    assert rt.status(root)["status"].to_list() == [states[trial["status"]] for trial in trials]
    for trial, row in zip(trials, rt.read_sweep(root).to_dicts(), strict=True):
        assert (row["run"], row["run_id"], row["score"]) == (f"trial_{trial['id']}", trial["id"], trial["score"])
        assert {name[7:]: row[name] for name in row if name.startswith("config/")} == trial["params"]
        for frame in (rt.read(root / row["run"]), rt.read(root / row["run"] / "trial.json")):
            metrics = [name for name in frame.columns if name not in ("step", "score")]
            assert {name: [*map(list, frame.select("step", name).rows())] for name in metrics} == trial["metrics"]


def test_a_ranking_by_the_score_is_the_tuners():
    best = max(TRIALS["loop"], key=lambda trial: trial["score"])
    for metric, scope in (("score", "last"), ("loss_drop", "best")):
        ranked = rt.rank(STORE / "loop", metric, mode="max", scope=scope, top=1)
        assert ranked.select("run", "score").rows() == [(f"trial_{best['id']}", best["score"])]


def test_the_direction_is_that_of_the_objective(runtail):
    best, other = sorted(TRIALS["loop"], key=lambda trial: -trial["score"])
    board = runtail("watch", STORE / "loop", "--sort", "loss_drop", "--once")
    assert board.index(f"trial_{best['id']}") < board.index(f"trial_{other['id']}")


def test_a_follower_of_a_sweep_sees_a_trial_end(tmp_path):
    trial = json.loads((STORE / "loop/trial_0/trial.json").read_text(encoding="utf-8"))
    begun = trial | {"metrics": {"metrics": {}}, "score": None, "best_step": 0, "status": "RUNNING"}
    path = write(tmp_path / "trial_0/trial.json", json.dumps(begun), age=1)
    follower = rt.follow_sweep(tmp_path)
    assert_has(follower.frame(), {"run": ["trial_0"], "config/lr": [trial["hyperparameters"]["values"]["lr"]]})
    assert_has(rt.status(tmp_path), {"status": ["running"]})
    shutil.copyfile(STORE / "loop/trial_0/trial.json", path)
    follower.update()
    assert_has(follower.frame(), {"score": [trial["score"]]})


@pytest.mark.parametrize("content", [b"", bytes(900), b'{"trial_id": "00'])
def test_a_ruined_trial_keeps_its_row_and_is_named(content, tmp_path):
    root = shutil.copytree(STORE / "grid", tmp_path / "grid")
    write(root / "trial_0000/trial.json", content)
    with warns("trial_0000", "trial.json"):
        assert_has(rt.read_sweep(root), {"run_id": [None, "0001", "0002"]})


def test_another_file_of_that_name_is_not_its(tmp_path):
    files = {"trial.json": '{"trial_id": 3, "hyperparameters": {"lr": 1}}', "losses.csv": "step,loss\n1,0.5\n2,0.25\n"}
    assert_is(rt.read(write_tree(tmp_path, files)), {"step": [1, 2], "loss": [0.5, 0.25]})
