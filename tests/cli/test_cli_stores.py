"""The commands on a tracker's file, and on the objectives that it records."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from archives import Journal
from commands import exit_status, failure
from places import DATA
from runtail import _core

STORES = DATA / "trackers"
OPTUNA = ["optuna-sqlite/optuna.db", "optuna-journal/journal.log"]
METRICS = dict.fromkeys(OPTUNA, "intermediate_value") | {
    "mlflow-sqlite/mlflow.db": "train/loss",
    "trackio/vision.db": "train/loss",
}


@pytest.mark.parametrize("store", METRICS)
@pytest.mark.parametrize(
    "command",
    [
        *("ls", "sweep", "summary", "status", "watch --once", "rank {metric} --min", "compare {metric} --by lr"),
        *("plot {metric}", "plot {metric} -o a.svg", "report", "report {metric}", "export a.parquet"),
    ],
)
def test_every_command_takes_a_stores_file(tmp_path, monkeypatch, store, command):
    monkeypatch.chdir(tmp_path)
    name, *rest = command.format(metric=METRICS[store]).split()
    assert exit_status(name, STORES / store, *rest) == 0


@pytest.mark.parametrize("store", OPTUNA)
def test_optuna_records_its_objectives(store):
    assert {tuple(run) for run in _core.Sweep(STORES / store, {}).objectives()} == {
        (("value", "min"), ("intermediate_value", "min")),
        (("value_0", "max"), ("value_1", "min")),
    }


def test_an_old_database_has_the_direction_in_the_studys_row(tmp_path):
    path = shutil.copy(STORES / OPTUNA[0], tmp_path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript("drop table study_directions; alter table studies add direction default 'MAXIMIZE'")
    assert _core.Sweep(path, {}).objectives()[0][0] == ("value", "max")


def study(folder, name="journal.log"):
    """A study that minimises, whose trials' reports all rise. Trial 1 is the best."""
    journal = Journal(folder, name)
    for number, value in enumerate([0.5, 0.1, 0.9]):
        journal.add(number, [0.0, value])
        journal.log(6, trial_id=number, state=1, values=[value])
    return journal


def test_report_and_watch_go_by_the_objective(tmp_path, capsys):
    path = study(tmp_path).path
    assert exit_status("report", path, "-o", tmp_path / "a.html") == 0
    assert capsys.readouterr().err.endswith("3 runs ranked by value (last), lowest first\n")
    assert exit_status("watch", path, "--sort", "value") == 0
    assert [line.split()[0][-1] for line in capsys.readouterr().out.splitlines()[3:]] == ["1", "0", "2"]
    assert exit_status("watch", path) == 0
    assert capsys.readouterr().out.splitlines()[2].split()[4:6] == ["step", "value"]


def test_studies_that_disagree_are_not_ranked_together(tmp_path, capsys):
    journal = study(tmp_path)
    journal.log(0, study_name="other", directions=[2])
    journal.log(4, study_id=1, state=1, values=[1.0])
    report = ("report", journal.path, "-o", tmp_path / "a.html")
    assert "--where" in failure(capsys, *report)
    assert exit_status(*report, "--where", "run like 'other/%'") == 0
    assert "1 run ranked by value (last), highest first" in capsys.readouterr().err


def test_a_second_file_is_a_root_and_no_metric(tmp_path, capsys):
    paths = [study(tmp_path, name).path for name in ("a.log", "b.log")]
    assert exit_status("report", *paths, "-o", tmp_path / "a.html") == 0
    assert "6 runs ranked by value" in capsys.readouterr().err


def test_diff_takes_two_trials_and_compares_no_ids(tmp_path, capsys):
    journal = study(tmp_path)
    assert exit_status("diff", journal.run(0), journal.run(1), "--to", "csv") == 0
    assert {line.split(",")[0] for line in capsys.readouterr().out.split()} == {
        "name",
        "config/lr",
        "value",
        "intermediate_value",
    }
