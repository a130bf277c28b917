"""What the board draws, and how it keeps up with the logs."""

import json
import math
import random
import shutil
import time

import numpy as np
import polars as pl
import pytest

import runtail as rt
from boards import board_of, floats, lines_of, panel, points
from places import DATA, LOGS
from reading import json_lines, write
from runtail._board import series
from runtail._board.panels import Request
from sweeps import CLEANRL, GRIDWORLDS, set_age, write_run, write_values

SLURM = DATA / "trainer-on-slurm"


def rows(steps, value):
    return "".join(f"{step},{value(step)}\n" for step in steps)


def append(path, text):
    with path.open("a") as log:
        log.write(text)


@pytest.fixture
def reads(monkeypatch):
    """For each read of a metric: its runs, and how many of their last rows were asked for."""
    seen, read = [], series.SeriesCache._read

    def recording(self, found, runs, metric, along, last):
        seen.extend([(runs, last)] if runs else [])
        return read(self, found, runs, metric, along, last)

    monkeypatch.setattr(series.SeriesCache, "_read", recording)
    return seen


def test_a_spike_and_a_nan_survive_any_zoom_and_a_close_one_has_every_point(tmp_path):
    special = {123_456: 50.0, 77_777: math.nan}
    write(tmp_path / "metrics.csv", "step,loss\n" + rows(range(200_000), lambda step: special.get(step, step % 7)))
    board = board_of(tmp_path)
    for zoom in (None, ("step", 70_000, 130_000), ("step", -1e9, 1e9)):
        drawn = points(board, "loss", ".", zoom=zoom, pixels=100)
        assert (len(drawn) < 310, (123_456, 50) in drawn) == (True, True)
        assert [x for x, y in drawn if math.isnan(y)] == [77_777]
    assert [x for x, _ in points(board, "loss", ".", zoom=("step", 1_000, 1_100))] == [*range(999, 1_102)]
    assert panel(board, "loss", zoom=("epoch", 1, 2)) == panel(board, "loss")


def test_every_metric_of_a_study_has_the_points_that_the_readers_give():
    board = board_of(SLURM)
    for metric in ("loss", "eval_loss", "learning_rate"):
        history = rt.read_sweep(SLURM, last=None, having=metric).filter(pl.col(metric) != 0)
        for run, line in lines_of(panel(board, metric)).items():
            is_kept = ~np.isnan(line["y"]) & (line["y"] != 0)
            logged = history.filter(pl.col("run") == run, pl.col(metric).is_not_nan())
            assert [*zip(line["x"][is_kept], line["y"][is_kept], strict=True)] == logged["step", metric].rows()
    assert np.isnan(lines_of(panel(board, "loss"))["outputs/lr1e-1_seed0"]["y"][-1])


def test_the_metrics_of_all_logs_are_offered_once_and_each_along_its_own_steps():
    board = board_of(LOGS / "sb3-seeds")
    offered = [metric["name"] for metric in board.state()["metrics"]]
    assert (offered[0], len(offered) - len({*offered}), "rollout/ep_rew_mean" in offered) == ("r", 0, True)
    answers = [panel(board, metric) for metric in ("r", "train/value_loss")]
    assert [(own["axis"], own["unit"], own["notes"]) for own in answers] == [
        ("timesteps", "step", []),
        ("time/total_timesteps", "step", []),
    ]
    episodes = rt.read(LOGS / "sb3-seeds/seed1")
    assert points(board, "r", "seed1") == episodes.select(pl.col("l").cum_sum(), "r").rows()


def test_runs_that_count_differently_share_a_panel(tmp_path):
    write_run(tmp_path, "a", [{"step": 10, "loss": 2}])
    write_run(tmp_path, "b", [{"global_step": 20, "loss": 3}])
    write_run(tmp_path, "c", [{"loss": 4}])
    board = board_of(tmp_path)
    assert [points(board, "loss", run) for run in "abc"] == [[(10, 2)], [(20, 3)], [(1, 4)]]
    assert panel(board, "loss", along="step")["notes"][0].startswith("Not drawn: 2 values without step")


def test_a_repeated_step_keeps_its_points_but_a_later_pass_replaces_an_earlier(tmp_path):
    write(tmp_path / "a/metrics.csv", "epoch,loss\n1,5\n1,9\n1,4\n2,3\n")
    write(tmp_path / "b/metrics.csv", "epoch,loss\n1,5\n2,4\n3,3\n1,8\n2,7\n")
    board = board_of(tmp_path)
    assert points(board, "loss", "a") == [(1, 5), (1, 9), (1, 4), (2, 3)]
    assert points(board, "loss", "b") == [(1, 8), (2, 7), (3, 3)]
    assert panel(board, "loss")["notes"][0].startswith("Not drawn: 2 values at steps that a later pass")
    assert [y for _, y in points(board, "loss", "b", along="row of the log")] == [5, 4, 3, 8, 7]


@pytest.mark.parametrize(
    ("clock", "start", "tick"), [("wall_time", 1.7e9, 1), ("timestamp", 1.7e12, 1e3), ("time", 0, 1)]
)
def test_along_time(tmp_path, clock, start, tick):
    write_run(tmp_path, "a", [{"step": n, clock: start + 30 * n * tick, "loss": n} for n in range(3)])
    assert points(board_of(tmp_path), "loss", "a", along="time") == [(0, 0), (30, 1), (60, 2)]


@pytest.mark.parametrize("smooth", [5, 0.6])
@pytest.mark.parametrize("band", ["ci", "se", "range"])
def test_smoothing_and_bands_are_those_of_the_library(smooth, band):
    history = rt.read_sweep(GRIDWORLDS, last=None, where="env == 'Taxi-v4' and algo == 'sarsa'")
    runs = history["run"].unique(maintain_order=True).to_list()
    (line,) = lines_of(board_of(GRIDWORLDS).panel(Request("return", [runs], band, smooth=smooth))).values()
    expected = rt.curves(history, "episode", "return", points=history["episode"].n_unique(), smooth=smooth, band=band)
    np.testing.assert_allclose([*line.values()], expected.to_numpy().T)


def test_seeds_that_end_apart_have_the_band_of_the_library():
    root = LOGS / "sb3-seeds"
    (line,) = lines_of(board_of(root).panel(Request("r", [["seed0", "seed1", "seed2"]], "ci", smooth=25))).values()
    expected = rt.curves(rt.read_sweep(root, last=None), "timesteps", "r", points=300, smooth=25)
    np.testing.assert_allclose([*line.values()], expected.to_numpy().T)


def test_a_smoothed_line_comes_with_the_values_behind_it(tmp_path):
    (line,) = panel(board_of(write_values(tmp_path, a=[0, 8, math.nan, 0])), "m", smooth=2)["lines"]
    np.testing.assert_array_equal(
        [floats(line["y"]), floats(line["raw"]["y"])], [[0, 4, math.nan, 4], [0, 8, math.nan, 0]]
    )


def test_only_values_per_episode_are_smoothed_unasked():
    smoothing = {metric["name"]: metric["smooth"] for metric in board_of(CLEANRL).state()["metrics"]}
    assert (smoothing["charts/episodic_return"], smoothing["losses/value_loss"]) == (25, None)


def test_only_the_runs_that_have_grown_are_read_again_and_of_a_long_one_only_the_end(tmp_path, reads):
    for name, length in {"long": 5_000, "short": 10, "idle": 10}.items():
        write(tmp_path / name / "metrics.csv", "step,loss\n" + rows(range(length), float))
    board = board_of(tmp_path)
    panel(board, "loss")
    append(tmp_path / "long/metrics.csv", "5000,-1.0\n")
    append(tmp_path / "short/metrics.csv", "10,-1.0\n")
    reads.clear()
    assert board.update()
    assert [points(board, "loss", run)[-1] for run in ("long", "short")] == [(5_000, -1), (10, -1)]
    assert [(runs, last) for runs, last in reads if "long" in runs] == [(["long"], 1_024)]


@pytest.mark.parametrize("seed", range(12))
def test_a_board_that_has_followed_a_log_draws_what_a_new_one_does(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(series, "_TAIL", 16)
    draw, path, step = random.Random(seed), tmp_path / "metrics.csv", 50
    write(path, "step,loss\n" + rows(range(step), lambda _: draw.random()))
    board = board_of(tmp_path)
    for _ in range(8):
        points(board, "loss", ".")
        event = draw.choice(["grow", "grow", "resume", "fold", "rewrite"])
        if event == "rewrite":
            write(path, "step,loss\n")
        if event == "resume":
            append(path, "step,loss\n")
        start = {"grow": step, "resume": draw.randrange(1, step + 1)}.get(event, 0)
        step = start + draw.randrange(2, 40)
        append(path, rows(range(start, step), lambda _: draw.random()))
        assert board.update()
        assert points(board, "loss", ".") == points(board_of(tmp_path), "loss", ".")


def test_the_least_recently_drawn_series_make_room(tmp_path, monkeypatch, reads):
    write_run(tmp_path, "a", [{"step": step, "x": 1, "y": 2, "z": 3} for step in range(1_000)])
    monkeypatch.setattr(series, "_CACHE_BYTES", 40_000)
    board = board_of(tmp_path)
    costs = []
    for metric in "xyxzxy":
        panel(board, metric)
        costs.append(len(reads))
    assert costs == [1, 2, 2, 3, 3, 4]


def test_a_damaged_or_deleted_run_costs_only_its_own_lines_and_says_why(tmp_path):
    board = board_of(write_values(tmp_path, a=[1, 2], b=[3, 4], c=[5, 6]))
    shutil.rmtree(tmp_path / "a")
    (tmp_path / "b/result.json").write_bytes(b"\xff\xfe\0\0 no log")
    early = panel(board, "m")
    assert ([*lines_of(early)], any("a/result.json" in note for note in early["notes"])) == (["c"], True)
    assert board.update()
    assert [*lines_of(board.panel(Request("m", [["a"], ["b"], ["c"]])))] == ["c"]
    warnings = "\n".join(board.state()["warnings"])
    assert ("no longer there, and so not drawn: 'a'" in warnings, "b/result.json" in warnings) == (True, True)
    write_values(tmp_path, a=[1])
    board.update()
    assert "no longer there" not in "".join(board.state()["warnings"])


def test_a_root_may_be_yet_to_appear(tmp_path):
    board = board_of(tmp_path / "later")
    assert (board.state()["runs"], board.state()["metrics"], panel(board, "m")["lines"]) == ([], [], [])
    write_values(tmp_path / "later", a=[1, 2])
    assert board.update()
    assert ([run["name"] for run in board.state()["runs"]], points(board, "m", "a")) == (["a"], [(0, 1), (1, 2)])


def test_a_log_besides_the_main_one_is_followed_too(tmp_path):
    def evaluation(steps):
        return json_lines(*[{"step": step, "val_acc": step / 10} for step in steps])

    write(tmp_path / "metrics.jsonl", json_lines(*[{"step": step, "loss": 1.0} for step in range(9)]))
    set_age(tmp_path, 600)
    board = board_of(tmp_path)
    write(tmp_path / "eval.jsonl", evaluation([1, 2]))
    board.update()
    assert board.survey()
    assert points(board, "val_acc", ".") == [(1, 0.1), (2, 0.2)]
    append(tmp_path / "eval.jsonl", evaluation([3]))
    board.update()
    assert (board.survey(), board.survey()) == (True, False)
    assert points(board, "val_acc", ".")[-1] == (3, 0.3)


def test_a_metric_moves_to_a_better_axis_once_it_has_one(tmp_path):
    log = write_run(tmp_path, "a", [{"epoch": 0, "loss": 1}]) / "result.json"
    board = board_of(tmp_path)
    assert panel(board, "loss")["axis"] == "epoch"
    append(log, json_lines(*[{"step": step, "loss": 2} for step in range(3)]))
    board.update()
    answer = panel(board, "loss")
    assert (answer["axis"], answer["notes"][0][:35]) == ("step", "Not drawn: 1 value without a step. ")


def test_a_log_that_was_written_anew_while_nobody_looked_is_read_whole(tmp_path, monkeypatch):
    write(tmp_path / "metrics.csv", "step,acc\n" + rows(range(3_000), lambda step: 1.0 if step else 0.1))
    board = board_of(tmp_path)
    points(board, "acc", ".")
    write(tmp_path / "metrics.csv", "step,acc\n" + rows(range(3_001), lambda step: 1.0 if step else 0.7))
    monkeypatch.setattr("time.monotonic", lambda now=time.monotonic: now() + 3_600)
    board.update()
    assert points(board, "acc", ".")[0] == (0, 0.7)


def test_along_dates(tmp_path):
    write_run(tmp_path, "a", [{"timestamp": f"2026-01-01T10:0{n}:00", "loss": n} for n in range(3)])
    assert points(board_of(tmp_path), "loss", "a", along="time") == [(0, 0), (60, 1), (120, 2)]


def test_odd_steps_and_names_cost_no_answer(tmp_path):
    steps = [1, 2, 3, math.inf, math.inf]
    write_run(tmp_path, "a", [{"step": step, "loss": 1.0 if step < 9 else math.nan, "": 1} for step in steps])
    board = board_of(tmp_path)
    assert json.dumps([board.state(), panel(board, "loss")], allow_nan=False)
    assert points(board, "loss", "a") == [(1, 1), (2, 1), (3, 1)]
