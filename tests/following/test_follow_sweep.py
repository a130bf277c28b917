import json
import os
import random
import shutil
import time

import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from live_logs import FORMATS, append, grow, json_lines, monitor, numbers
from places import LOGS
from reading import write_tree
from runtail import _core


def add_run(folder, log=None, rows=(1,), **parameters):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "params.json").write_text(json.dumps(parameters))
    if log:
        grow(folder / log.file_name, log.content(rows))


def backdate(root):
    for path in [root, *root.rglob("*")]:
        os.utime(path, (time.time() - 3600,) * 2)


@pytest.mark.parametrize("sweep", ["tune-asha", "sb3-seeds"])
@pytest.mark.parametrize("options", [{}, {"last": 3}, {"last": None}, {"log": "*tfevents*"}], ids=str)
def test_a_sweep_is_loaded_at_once(sweep, options):
    follower = rt.follow_sweep(LOGS / sweep, **options)
    assert_frame_equal(follower.frame(), rt.read_sweep(LOGS / sweep, **options))
    assert follower.update() == 0


@pytest.mark.parametrize("log", FORMATS, ids=str)
@pytest.mark.parametrize("is_old", [False, True])
def test_each_kind_of_change_counts_one_run(tmp_path, log, is_old):
    for name in ("a", "b", "deep/c"):
        add_run(tmp_path / name, log, [200], lr=0.1)
    follower = rt.follow_sweep(tmp_path)
    for change in [
        lambda: grow(tmp_path / "a" / log.file_name, log.content([200, 201])),
        lambda: (tmp_path / "b" / log.file_name).write_bytes(log.content([300])),
        lambda: add_run(tmp_path / "b", lr=0.2),
        lambda: add_run(tmp_path / "deep" / "er" / "d", depth=2),
        lambda: add_run(tmp_path / "deep" / "er" / "d", log, depth=2),
        lambda: add_run(tmp_path / "a" / "inner", log),
        lambda: shutil.rmtree(tmp_path / "deep" / "c"),
        lambda: (tmp_path / "b" / log.file_name).unlink(),
    ]:
        if is_old:
            backdate(tmp_path)
            follower.update()
        change()
        assert follower.update() == 1
        assert_frame_equal(follower.frame(), rt.read_sweep(tmp_path))
        assert follower.update() == 0


def test_a_rewrite_within_one_tick_of_the_clock(tmp_path):
    path = tmp_path / "metrics.jsonl"
    grow(path, json_lines([200]))
    before, follower = path.stat(), rt.follow_sweep(tmp_path)
    path.write_bytes(json_lines([300]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (follower.update(), numbers(follower.frame())) == (1, [300])


def test_a_run_gains_a_worker_and_then_a_better_log(tmp_path):
    grow(tmp_path / "0.monitor.csv", monitor([1]))
    follower = rt.follow_sweep(tmp_path)
    grow(tmp_path / "1.monitor.csv", monitor([2]))
    assert (follower.update(), numbers(follower.frame())) == (1, [2])
    grow(tmp_path / "result.json", json_lines([7]))
    assert (follower.update(), numbers(follower.frame())) == (1, [7])


@pytest.mark.parametrize("own", [{}, {"model": {}}], ids=str)
def test_a_run_without_parameters_of_its_own_follows_those_above_it(tmp_path, own):
    add_run(tmp_path / "trial", FORMATS[0], **own)
    config = tmp_path / ".hydra" / "config.yaml"
    config.parent.mkdir()
    config.write_text("lr: 0.1\n")
    backdate(tmp_path)
    follower = rt.follow_sweep(tmp_path, _clock=(clock := _core.Clock()))
    clock.advance(10)  # Until the clock has ticked, the follower would read the run again anyway.
    follower.update()
    config.write_text("lr: 0.25\n")
    assert (follower.update(), follower.frame()["config/lr"].to_list()) == (1, [0.25])


def test_a_root_that_comes_and_goes(tmp_path):
    root = tmp_path / "sweep"
    follower = rt.follow_sweep(root)
    assert (follower.update(), follower.frame().height) == (0, 0)
    add_run(root / "trial_10")
    add_run(root / "trial_2")
    assert (follower.update(), follower.frame()["run"].to_list()) == (2, ["trial_2", "trial_10"])
    shutil.rmtree(root)
    assert (follower.update(), follower.frame().height) == (2, 0)


def test_a_damaged_run_is_reported_when_it_changes_and_costs_no_other(tmp_path):
    for name in "ab":
        add_run(tmp_path / name)
        grow(tmp_path / name / "metrics.jsonl", json_lines([1]))
    follower = rt.follow_sweep(tmp_path)
    append(tmp_path / "a" / "metrics.jsonl", b"{broken\n")
    append(tmp_path / "b" / "metrics.jsonl", json_lines([2]))
    with pytest.warns(rt.LogWarning, match=r"metrics\.jsonl"):
        follower.update()
    assert numbers(follower.frame()) == [1, 2]
    assert follower.update() == 0


@pytest.mark.parametrize("last", [1, 4, None])
@pytest.mark.parametrize("columns", [None, "config/*"])
def test_random_changes_leave_what_read_sweep_gives(tmp_path, last, columns):
    rng, rows = random.Random(0), {}
    add_run(tmp_path / "keeper", seed=0)
    follower = rt.follow_sweep(tmp_path, last=last, columns=columns)
    for _ in range(60):
        trials = rng.sample(range(12), rng.randint(0, 3))
        for trial in trials:
            if trial in rows and rng.random() < 0.2:
                shutil.rmtree(tmp_path / f"trial_{trial}")
                del rows[trial]
            else:
                rows[trial] = rows.get(trial, 0) + rng.randint(1, 3)
                parameters = {rng.choice("abc"): rng.choice([1, 0.5, "auto", None])}
                add_run(tmp_path / f"trial_{trial}", FORMATS[trial % len(FORMATS)], range(rows[trial]), **parameters)
        assert follower.update() == len(trials)
        assert_frame_equal(follower.frame(), rt.read_sweep(tmp_path, last=last, columns=columns))


def state_at(step, loss):
    return json.dumps({"global_step": step, "log_history": [{"step": step, "loss": loss}]})


@pytest.mark.parametrize(
    ("first", "later", "column"),
    [
        (
            {"plots/metrics/train/loss.tsv": "step\tloss\n0\t0.5\n"},
            {"plots/metrics/val/loss.tsv": "step\tloss\n0\t0.25\n"},
            "val/loss",
        ),
        (
            {"checkpoint-1/trainer_state.json": state_at(1, 0.5), "checkpoint-2/model.bin": ""},
            {"checkpoint-2/trainer_state.json": state_at(2, 0.25)},
            "loss",
        ),
    ],
    ids=["DVCLive", "Trainer"],
)
def test_a_file_of_the_log_may_appear_in_a_subfolder(tmp_path, first, later, column):
    backdate(write_tree(tmp_path, first))
    follower = rt.follow_sweep(tmp_path, _clock=(clock := _core.Clock()))
    clock.advance(10)  # Until the clock has ticked, the follower would look again anyway.
    follower.update()
    write_tree(tmp_path, later)
    assert (follower.update(), follower.frame()[column].to_list()) == (1, [0.25])


def test_a_file_that_has_stopped_being_a_log_is_kept_for_only_a_minute(tmp_path):
    (tmp_path / "history.csv").write_text("epoch,loss\n1,0.5\n2,0.25\n")
    follower = rt.follow_sweep(tmp_path, _clock=(clock := _core.Clock()))
    (tmp_path / "history.csv").write_text("name,size\na,1\nb,2\n")
    for seconds, runs in [(10, 1), (10, 1), (60, 0)]:
        clock.advance(seconds)
        follower.update()
        assert follower.frame().height == runs
