"""Parameters that a run logged as text in its event files."""

import json

import pytest
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboardX import SummaryWriter

import runtail as rt
from event_records import FIRST, SECOND, attempt, record
from event_records import text_record as text
from live_logs import append
from places import DATA
from reading import INF, assert_has, assert_is, write, write_tree


def table(**parameters):
    """As CleanRL writes it."""
    return "|param|value|\n|-|-|\n" + "\n".join(f"|{name}|{setting}|" for name, setting in parameters.items())


def parameters(root, **options):
    frame = rt.read_sweep(root, **options)
    return {name.removeprefix("config/"): frame[name].to_list()[0] for name in frame.columns if "config/" in name}


def test_a_table_gives_back_what_python_printed(tmp_path):
    logged = {"lr": 2.5e-05, "seed": 3, "cuda": True, "entity": None, "env": "Pong-v5", "layers": [64, 64], "clip": INF}
    logged |= {"id": "007", "empty": "", "pipe": "a|b", "note": "two\nlines", "损失": 'é"\\', "call": "exit()"}
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_text("hyperparameters", table(**logged))
        writer.add_scalar("loss", 1, 1)
    expected = {f"config/{name}": [setting] for name, setting in logged.items()}
    assert_is(rt.read_sweep(tmp_path, columns="config/*").drop("run"), expected)
    assert rt.read(tmp_path).columns == ["step", "wall_time", "loss"]


@pytest.mark.parametrize("odd", ["1.", ".5", "+1", "1e", "1_000", "-", "0x10", "[1,, 2]", "1e5x", "9" * 30])
def test_text_that_is_nearly_a_number_costs_no_other_parameter(odd, tmp_path):
    write(tmp_path / FIRST, text("hyperparameters", table(odd=odd, seed=1)))
    assert parameters(tmp_path) == {"odd": odd, "seed": 1}


@pytest.mark.parametrize(
    "content",
    [
        "| name | value |\n| :--- | ---: |\n| lr | 0.1 |\n| act | relu |\n",
        "|name|value|\r\n|-|-|\r\n|lr|0.1|\r\n|act|relu|",
        "|name|value|\n|-|-|\n|lr|0.1|  \n|act|relu|  \n",
        "  |name|value|\n  |-|-|\n  |lr|0.1|\n  |act|relu|",
    ],
    ids=["padded", "CRLF", "trailing spaces", "indented"],
)
def test_a_table_as_people_write_it(content, tmp_path):
    write(tmp_path / FIRST, text("Hyperparameters", content))
    assert parameters(tmp_path) == {"lr": 0.1, "act": "relu"}


@pytest.mark.parametrize(
    ("tag", "content"),
    [
        ("samples", table(lr=0.1)),
        ("hyperparameters", "lr was 0.1"),
        ("hyperparameters", "|a|b|c|\n|-|-|-|\n|1|2|3|"),
        ("args", "[1, 2]"),
        ("args", '{"lr": 0.1'),
        ("model_config", '{"layers": 2}'),
    ],
)
def test_other_text_gives_no_parameters(tag, content, tmp_path):
    write(tmp_path / FIRST, text(tag, content) + attempt(100, [1]))
    assert parameters(tmp_path) == {}


@pytest.mark.parametrize("size", [10, 40_000], ids=["small", "larger than a record that is stepped over"])
def test_the_arguments_that_hugging_face_logs(size, tmp_path):
    arguments = {"learning_rate": 5e-05, "fsdp_config": {"xla": False}, "output_dir": "x" * size}
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_text("args", json.dumps(arguments, indent=2))
        writer.add_text("model_config", '{"layers": 2}')
    assert parameters(tmp_path) == {"learning_rate": 5e-05, "fsdp_config/xla": False, "output_dir": "x" * size}


def test_the_latest_text_counts_and_gives_way_to_hparams(tmp_path):
    write_tree(tmp_path, {FIRST: text("args", '{"a": 1}'), SECOND: text("args", '{"b": 1, "c": 1}')})
    assert parameters(tmp_path) == {"b": 1, "c": 1}
    write(tmp_path / FIRST, record(summary=hparams_pb({"b": 2})))
    assert parameters(tmp_path) == {"b": 2, "c": 1}


@pytest.mark.parametrize(("before", "found"), [(0, {"lr": 0.1}), (500, {}), (1000, {"lr": 0.1})])
def test_beside_a_parameter_file_only_the_ends_are_searched(before, found, tmp_path):
    events = attempt(100, range(before)) + text("args", '{"lr": 0.1}') + attempt(100, range(before, 1000))
    assert parameters(write_tree(tmp_path, {FIRST: events, "config.yaml": "n: 1"})) == {"n": 1, **found}


@pytest.mark.parametrize("before", [0, 500, 1000])
@pytest.mark.parametrize("order", ["current", "written"])
def test_parameters_are_found_anywhere_in_a_file(before, order, tmp_path):
    settings = text("hyperparameters", table(lr=0.1))
    write(tmp_path / FIRST, attempt(100, range(before)) + settings + attempt(100, range(before, 1000)))
    assert parameters(tmp_path, order=order) == {"lr": 0.1}


def test_a_followed_sweep_searches_only_what_is_appended_and_all_of_a_new_file(tmp_path):
    points = attempt(100, range(2000))
    log = write(tmp_path / FIRST, points + text("hyperparameters", table(lr=0.1)) + points)
    sweep = rt.follow_sweep(tmp_path, last=1)
    # A second pass over these bytes would find the other value.
    with log.open("r+b") as file:
        file.seek(len(points))
        file.write(text("hyperparameters", table(lr=0.2)))
    append(log, attempt(9000, [2000]))
    assert (sweep.update(), sweep.frame()["config/lr"][0]) == (1, 0.1)
    append(log, text("hyperparameters", table(lr=0.3)))
    assert (sweep.update(), sweep.frame()["config/lr"][0]) == (1, 0.3)
    write(log, text("hyperparameters", table(lr=0.4)) + 3 * points)
    assert (sweep.update(), sweep.frame()["config/lr"][0]) == (1, 0.4)


def test_a_cleanrl_study():
    runs = rt.read_sweep(DATA / "cleanrl-style", order="written")
    names = [
        f"{env}__{algo}__{seed}" for env, algo, seed in runs["config/env_id", "config/exp_name", "config/seed"].rows()
    ]
    assert names == [run.rpartition("__")[0] for run in runs["run"]]
    assert_has(runs.head(1), {"config/torch_deterministic": [True], "config/wandb_entity": [None]})
