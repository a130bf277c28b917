"""Which parameters, names and axes people are shown when they choose none."""

import json

import polars as pl
import pytest

import runtail as rt
from commands import exit_status
from reading import write_tree
from runtail._analysis import guess
from runtail._analysis.columns import varying_parameters
from runtail._analysis.text import run_labels

MODEL = json.dumps({"architectures": ["GPT2"], "n_embd": 8})


@pytest.fixture
def sweep(tmp_path):
    """Two rates of two seeds. One run died before it saved its model."""
    for place, (lr, seed) in enumerate([(0.1, 0), (0.1, 1), (0.2, 0), (0.2, 1)]):
        arguments = {"batch": 4, "output_dir": f"out{place}", "lr": lr, "seed": seed, "loss": "mse"}
        files = {"args.json": json.dumps(arguments), "metrics.csv": f"step,loss\n1,{place}\n"}
        write_tree(tmp_path / f"r{place}", files | ({"config.json": MODEL} if place else {}))
    return tmp_path


def heading(capsys, *arguments):
    assert exit_status(*arguments) == 0
    out, error = capsys.readouterr()
    assert error == ""
    return out.splitlines()[0].replace("config/", "c/").split()


@pytest.mark.parametrize("command", ["sweep", "summary"])
def test_a_table_starts_with_the_parameters_that_vary(command, sweep, capsys):
    shown = heading(capsys, command, sweep)
    assert shown[:6] == ["run", "c/lr", "c/seed", "c/output_dir", "step", "loss"]
    assert set(shown[6:]) == {"c/batch", "c/loss", "c/architectures", "c/n_embd"}


@pytest.mark.parametrize("command", [["sweep"], ["summary"], ["rank", "loss", "--min"]], ids=str)
def test_a_parameter_needs_no_prefix_in_columns_unless_a_log_has_its_name(command, sweep, capsys):
    assert heading(capsys, command[0], sweep, *command[1:], "-c", "lr,loss")[-2:] == ["c/lr", "loss"]


def test_a_run_that_lacks_a_source_is_still_a_seed_of_its_setting(sweep):
    settings = rt.rank(sweep, "loss", mode="min", over="seed")
    assert settings["n", "config/lr", "config/n_embd"].rows() == [(2, 0.1, 8), (2, 0.2, 8)]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"lr": [1, 2], "extra": [1, None]}, ["lr"]),
        ({"lr": [1, 2, 3, 4], "a": [1, 1, None, None], "b": [2, 2, None, None]}, ["lr"]),
        ({"lr": [1, 2, 3, 4], "clip": [1, 1, None, None]}, ["lr", "clip"]),
        ({"seed": [0, 1, 0, 1], "r": [8, 8, None, None], "alpha": [2, 2, None, None]}, ["seed", "r", "alpha"]),
        ({"lr": [1, 1, None], "batch": [2, 2, None]}, []),
    ],
    ids=["absent", "a missing file", "None", "all that tells them apart", "no parameters"],
)
def test_to_be_absent_is_not_to_vary(columns, expected):
    runs = pl.DataFrame({f"config/{name}": values for name, values in columns.items()})
    assert varying_parameters(runs) == [f"config/{name}" for name in expected]


@pytest.mark.parametrize(
    ("runs", "tracked", "expected"),
    [
        (["out/a/logs/version_0", "out/b/logs/version_0"], [], ["a", "b"]),
        (["out/a", "out/a/b"], [], ["a", "a/b"]),
        (["out/a"], [], ["out/a"]),
        (["resnet50_imagenet_cosine_lr0.1", "resnet50_imagenet_cosine_lr0.15"], [], ["…lr0.1", "…lr0.15"]),
        (["wandb/run-1", "wandb/run-2"], ["calm-sun", None], ["calm-sun", "run-2"]),
        (["wandb/run-1", "wandb/run-2"], ["same", "same"], ["run-1", "run-2"]),
    ],
)
def test_a_run_is_shown_by_what_tells_it_from_the_others(runs, tracked, expected):
    assert run_labels(runs, tracked) == expected


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"_step": [0, 1], "train/epoch": [1, 2], "train/global_step": [5, 10]}, "train/global_step"),
        ({"step": [0, 1], "trainer/global_step": [5, 10]}, "trainer/global_step"),
        ({"_step": [0, 1], "epoch": [1, 1]}, "_step"),
        ({"Epoch": [0, 1], "TotalEnvInteracts": [5, 10]}, "TotalEnvInteracts"),
        ({"episode": [1, 2], "steps": [200, 300]}, "episode"),
        ({"iter": [10, 20], "config/steps": [5, 5]}, "iter"),
        ({"epoch": [1, 2], "iter": [20, 10]}, "epoch"),
    ],
)
def test_curves_go_along_the_trainers_own_step(columns, expected):
    assert guess.step(pl.DataFrame({"run": ["a", "a"], **columns})) == expected
