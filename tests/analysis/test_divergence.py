"""A run that diverged counts against its setting, and a NaN that Trainer logs as a loss of 0 is still a NaN."""

import json
from math import inf, isnan, nan

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from commands import exit_status
from event_records import scalars
from runtail._board.tables import settings_table
from sweeps import write_run, write_values

#: Rows of a loss and a gradient norm. An overflow that a step survives, and a true loss of 0, are no divergence.
TRAININGS = {
    "at_once": [(0.0, nan)] * 4,
    "healthy": [(1.5, 0.5), (1.25, inf), (0.0, 0.5), (0.75, 0.5)],
    "later": [(1.5, 0.5), (1.25, 0.5), (0.0, nan), (0.0, inf)],
}


def ranked(root, metric, log=None, **options):
    """The ranking of a folder, which must be that of its frame."""
    found = rt.rank(root, metric, log=log, **options)
    assert_frame_equal(found, rt.rank(rt.read_sweep(root, last=None, log=log), metric, **options))
    return found


def write_seeds(root, **finals):
    for algo, scores in finals.items():
        for seed, score in enumerate(scores):
            rows = [{"step": 0}] if score is None else [{"step": 0, "r": 0.5}, {"step": 1, "r": score}]
            write_run(root, f"{algo}{seed}", rows, {"algo": algo, "seed": seed})


@pytest.mark.parametrize("scope", ["last", "best", "mean", 2])
def test_rank_marks_the_runs_that_ended_badly(tmp_path, scope):
    write_values(tmp_path, ended=[1, 2, nan], huge=[1, inf], never=[nan], recovered=[nan, 1, 2], waiting=[None])
    found = ranked(tmp_path, "m", mode="max", scope=scope)
    assert found.columns[:3] == ["run", "score", "diverged"]
    assert sorted(found.filter("diverged")["run"]) == ["ended", "huge", "never"]


def test_a_nan_among_the_scored_values_is_no_gap(tmp_path):
    write_values(tmp_path, a=[1, nan, 2])
    assert ranked(tmp_path, "m", mode="max", scope=2).row(0) == ("a", None, True)
    assert ranked(tmp_path, "m", mode="max").columns == ["run", "score"]


def test_a_logs_own_column_of_that_name_is_kept_apart(tmp_path):
    write_run(tmp_path, "a", [{"m": 1, "diverged": True}])
    assert ranked(tmp_path, "m", mode="max", columns=["diverged"]).columns == ["run", "score", "log/diverged"]


@pytest.mark.parametrize("scope", ["last", "best"])
def test_settings_with_more_diverged_runs_come_later(tmp_path, scope):
    write_seeds(tmp_path, risky=[99, nan, nan], shaky=[20, 20, nan], safe=[7, 8, 9], weak=[1, 2, 3])
    found = ranked(tmp_path, "r", mode="max", scope=scope, over="seed")
    assert found["config/algo", "diverged"].rows() == [("safe", 0), ("weak", 0), ("shaky", 1), ("risky", 2)]


def test_the_reports_table_of_settings_counts_diverged_runs(tmp_path):
    write_seeds(tmp_path, risky=[99, nan], safe=[7, 8])
    table = settings_table(rt.rank(tmp_path, "r", mode="max"), "max", None, [])
    shown = {column.title: column.texts for column in table.columns}
    assert (shown["algo"], shown["diverged"]) == (["safe", "risky"], ["0", "1"])


def test_a_figure_of_settings_says_where_runs_diverged(tmp_path):
    write_seeds(tmp_path, risky=[99, nan], safe=[7, 8])
    (ax,) = rt.figures.intervals(rt.rank(tmp_path, "r", mode="max", over="seed")).axes
    assert [(text.get_text(), round(text.get_position()[1])) for text in ax.texts] == [("1 diverged", 1)]


def test_a_seed_that_has_not_reported_is_a_gap(tmp_path):
    write_seeds(tmp_path, late=[8, 9, None], weak=[1, 2, 3])
    with pytest.warns(rt.LogWarning, match="leave out 1 run without a score"):
        found = ranked(tmp_path, "r", mode="max", over="seed")
    assert "diverged" not in found.columns
    assert found["config/algo", "score"].rows() == [("late", 8.5), ("weak", 2)]


def write_training(folder, writer, rows):
    """Returns the name that this writer gives the loss."""
    folder.mkdir()
    history = [{"loss": loss, "grad_norm": norm, "step": step} for step, (loss, norm) in enumerate(rows, 1)]
    if writer == "state":
        (folder / "trainer_state.json").write_text(json.dumps({"log_history": history}, indent=2))
    elif writer == "console":
        (folder / "train.log").write_text("".join(f"{row}\n" for row in history))
    elif writer == "jsonl":
        (folder / "metrics.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in history))
    elif writer == "csv":
        pl.DataFrame(history).write_csv(folder / "metrics.csv")
    else:
        events = [
            scalars(row["step"], {f"train/{name}": row[name]}) for row in history for name in ("loss", "grad_norm")
        ]
        (folder / "events.out.tfevents.1.host").write_bytes(b"".join(events))
    return "train/loss" if writer == "events" else "loss"


@pytest.mark.parametrize("writer", ["state", "console", "events", "jsonl", "csv"])
def test_trainers_zero_loss_counts_as_nan(tmp_path, writer):
    (loss,) = {write_training(tmp_path / name, writer, rows) for name, rows in TRAININGS.items()}
    log = "train.log" if writer == "console" else None
    assert ranked(tmp_path, loss, log, mode="min")["run", "score", "diverged"].rows() == [
        ("healthy", 0.75, False),
        ("at_once", None, True),
        ("later", None, True),
    ]
    assert ranked(tmp_path, loss, log, mode="min", scope="best")["score"].to_list() == [0, 1.25, None]
    for columns in (None, [loss]):
        assert rt.status(tmp_path, columns=columns, log=log)["diverged"].to_list() == [True, False, True]
        assert [*map(isnan, rt.summarize(tmp_path, columns=columns, log=log)[loss])] == [True, False, True]
    assert rt.summarize(tmp_path, columns=[loss], log=log).columns == ["run", loss]

    history = rt.read_sweep(tmp_path, last=None, log=log)
    assert history[loss][-1] == 0
    assert rt.curves(history.filter(run="later"), "step", loss)["mean"].min() == 1.25


@pytest.mark.parametrize("writer", ["jsonl", "csv"])
@pytest.mark.parametrize("losses", [[0], [0.0], [0.0, 2.5], [0, 2]])
@pytest.mark.parametrize("norms", [[nan], [nan, 0.5], [inf, 0.5]])
def test_long_logs_hide_no_nan_either(tmp_path, writer, losses, norms):
    """Steady rows are read in bulk, and values that repeat are not read again."""
    generator = np.random.default_rng(0)
    rows = [*zip(generator.choice(losses, 3000).tolist(), generator.choice(norms, 3000).tolist(), strict=True)]
    write_training(tmp_path / "run", writer, rows)
    counted = [loss for loss, norm in rows if loss or np.isfinite(norm)]
    expected = pytest.approx(np.mean(counted)) if counted else None
    assert rt.summarize(tmp_path, stats=["mean"])["loss:mean"][0] == expected
    assert ranked(tmp_path, "loss", mode="min", scope="mean")["score"][0] == expected


@pytest.mark.parametrize("flags", [[], ["-c", "step"]])
@pytest.mark.parametrize(("norm", "status"), [(0.5, 0), (nan, 4)])
def test_a_hidden_nan_ends_no_wait_for_a_low_loss(tmp_path, flags, norm, status):
    write_training(tmp_path / "run", "jsonl", [(1.5, 0.5), (0.0, norm)])
    assert exit_status("wait", tmp_path / "run", "--until", "loss < 0.1", "--timeout", 0, *flags) == status
