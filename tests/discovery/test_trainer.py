"""Six Hugging Face trainings on Slurm, in nine attempts, each with its state, its event files, W&B and a console."""

import json
import shutil

import polars as pl
import pytest

import runtail as rt
from event_records import FIRST, SECOND, THIRD, VERSION, scalars
from live_logs import append
from places import DATA
from reading import assert_same, write, write_tree

PROJECT = DATA / "trainer-on-slurm"
TRUTH = json.loads((PROJECT / "truth.json").read_text())


def test_the_project_is_six_runs_in_three_settings_of_two_seeds():
    assert rt.read_sweep(PROJECT)["run"].to_list() == sorted(f"outputs/{name}" for name in TRUTH)
    settings = rt.rank(PROJECT, "eval_loss", mode="min", over="seed")
    assert sorted(len(runs) for runs in settings["runs"]) == [2, 2, 2]


@pytest.mark.parametrize("name", TRUTH)
def test_each_run_has_its_curves_and_its_parameters(name):
    run, truth = f"outputs/{name}", TRUTH[name]
    history, latest = rt.read(PROJECT / run), rt.read_sweep(PROJECT).filter(run=run)
    for metric, points in truth["series"].items():
        found = history.select("step", metric).drop_nulls()
        assert found["step"].to_list() == [step for step, _ in points]
        assert found[metric].to_list() == pytest.approx([float(value) for _, value in points], rel=1e-6, nan_ok=True)
    assert {key: latest[f"config/{key}"][0] for key in truth["parameters"]} == truth["parameters"]
    for n in (1, 5, 30):
        tail = rt.tail(PROJECT / run, n)
        assert_same(tail.cast(pl.Float64), history.tail(n).select(tail.columns).cast(pl.Float64))
        assert rt.follow(PROJECT / run, n).frame()["step"].to_list() == tail["step"].to_list()


def test_the_listing_gives_each_run_its_consoles_and_its_copy_in_wandb():
    for run in rt.list_runs(PROJECT).filter(pl.col("format").is_not_null()).iter_rows(named=True):
        attempts = TRUTH[run["run"].removeprefix("outputs/")]["attempts"]
        assert [name for name in run["consoles"] if "slurm" in name] == sorted(own["console"] for own in attempts)
        assert sum(name.endswith(".wandb") for name in run["other_logs"]) == 1


def test_the_folders_of_one_wandb_id_are_one_run_whichever_is_opened():
    assert rt.read_sweep(PROJECT / "wandb").height == 6
    expected = [step for step, _ in TRUTH["lr3e-3_seed0"]["series"]["eval_loss"]]
    for attempt in (PROJECT / "wandb").glob("*lr3em3_seed0"):
        assert rt.read(attempt, having="eval/loss")["train/global_step"].to_list() == expected


def test_a_follower_goes_on_through_a_checkpoint_and_into_the_next_attempt(tmp_path):
    run = shutil.copytree(PROJECT / "outputs" / "lr3e-3_seed1", tmp_path / "run")
    state = json.loads((run / "checkpoint-200" / "trainer_state.json").read_text())
    follower = rt.follow(run, 3, having="loss")
    assert follower.poll()["step"].to_list() == [270, 275, 280]

    events = write(run / "runs/Jan01_00-00-00_node02/events.out.tfevents.1898753725.node02.1.0", b"", age=0)
    append(events, scalars(205, {"train/loss": 2.5}, 1898753725.0))
    assert follower.poll().select("step", "loss").rows() == [(205, 2.5)]
    assert follower.frame()["step"].to_list() == [195, 200, 205]

    state["global_step"] = 205
    state["log_history"].append({"loss": 2.5, "step": 205})
    write(run / "checkpoint-205" / "trainer_state.json", json.dumps(state, indent=2, sort_keys=True), age=0)
    append(events, scalars(210, {"train/loss": 2.25}, 1898753726.0))
    assert (follower.poll()["step"].to_list(), follower.rewrites) == ([210], 0)
    assert follower.frame()["step"].to_list() == [200, 205, 210]


def test_before_its_first_checkpoint_a_run_already_has_its_name_and_its_columns(tmp_path):
    shutil.copytree(PROJECT / "outputs" / "lr1e-1_seed1" / "runs", tmp_path / "run" / "runs")
    assert rt.read_sweep(tmp_path, columns=["step", "loss"]).row(0)[:2] == ("run", 130)


def state_of(losses):
    history = [{"epoch": step / 10, "loss": loss, "step": step} for step, loss in enumerate(losses, 1)]
    return json.dumps({"global_step": len(losses), "log_history": history}, indent=2)


def events_of(losses, began):
    points = ({"train/loss": loss, "train/epoch": step / 10} for step, loss in enumerate(losses, 1))
    return VERSION + b"".join(scalars(step, point, began + step) for step, point in enumerate(points, 1))


@pytest.mark.parametrize("logging_dir", ["logs", "runs", "tensorboard/Jan01_00-00-00_node"])
def test_the_state_is_carried_on_from_any_logging_dir(logging_dir, tmp_path):
    write(tmp_path / "checkpoint-2/trainer_state.json", state_of([4.0, 3.0]))
    write(tmp_path / logging_dir / FIRST, events_of([4.0, 3.0, 2.0], 1000))
    assert rt.read(tmp_path)["loss"].to_list() == [4.0, 3.0, 2.0]
    assert rt.read_sweep(tmp_path).select("run", "loss").rows() == [(".", 2.0)]


def test_a_state_is_never_carried_on_by_another_training_and_a_start_without_rows_is_none(tmp_path):
    write(tmp_path / "checkpoint-2/trainer_state.json", state_of([4.0, 3.0]))
    write(tmp_path / "runs/Jan01_00-00-00_node" / FIRST, events_of([4.0, 3.0, 2.0], 1000))
    write(tmp_path / "runs/Jan02_00-00-00_node" / SECOND, events_of([9.0, 8.0, 7.0, 6.0], 2000))
    write(tmp_path / "runs/Jan03_00-00-00_node" / THIRD, VERSION)
    assert rt.read(tmp_path)["loss"].to_list() == [4.0, 3.0, 2.0]
    assert rt.read_sweep(tmp_path)["run"].to_list() == [".", "runs/Jan02_00-00-00_node"]


@pytest.mark.parametrize(("newer", "expected"), [([9.0, 8.0], [9.0, 8.0]), ([4.0, 3.0], [4.0, 3.0, 2.0])])
def test_a_higher_checkpoint_that_is_left_from_an_earlier_training_is_not_the_newest(newer, expected, tmp_path):
    write(tmp_path / "checkpoint-3/trainer_state.json", state_of([4.0, 3.0, 2.0]), age=86_400)
    for step in (1, 2):
        write(tmp_path / f"checkpoint-{step}/trainer_state.json", state_of(newer[:step]))
    assert rt.read(tmp_path)["loss"].to_list() == expected


@pytest.mark.parametrize("columns", [None, ["loss"]])
def test_event_files_that_lag_behind_the_state_give_a_sweep_no_older_value(tmp_path, columns):
    history = [{"loss": 3.0, "step": 1}, {"loss": 2.0, "step": 2}, {"eval_loss": 2.5, "step": 2}]
    write(tmp_path / "checkpoint-2/trainer_state.json", json.dumps({"global_step": 2, "log_history": history}))
    write(tmp_path / "runs/Jan01_00-00-00_node01" / FIRST, VERSION + scalars(1, {"train/loss": 3.0}, 100.0))
    assert rt.read_sweep(tmp_path, columns=columns)["loss"].to_list() == [2.0]


@pytest.mark.parametrize("logging_dir", ["logs", "runs/Jan01_00-00-00_node"])
def test_a_state_is_not_carried_on_by_the_only_events_if_they_are_another_trainings(logging_dir, tmp_path):
    write(tmp_path / "checkpoint-2/trainer_state.json", state_of([4.0, 3.0]))
    write(tmp_path / logging_dir / FIRST, events_of([9.0, 8.0, 7.0, 6.0], 1000))
    assert rt.read(tmp_path)["loss"].to_list() == [4.0, 3.0]


def test_a_state_is_not_carried_on_by_events_that_have_another_loss_at_its_first_step(tmp_path):
    write(tmp_path / "checkpoint-2/trainer_state.json", state_of([4.0, 3.0]))
    validated_first = VERSION + scalars(0, {"eval/loss": 9.5, "train/epoch": 0.0}, 999.0)
    write(tmp_path / "runs/Jan01_00-00-00_node" / FIRST, validated_first + events_of([9.0, 8.0, 7.0, 6.0], 1000))
    assert rt.read(tmp_path)["loss"].to_list() == [4.0, 3.0]


def test_a_training_that_logs_more_seldom_than_the_one_before_does_not_resume_it(tmp_path):
    seldom = b"".join(scalars(step, {"train/loss": 9.0, "train/epoch": 0.1}, 2000 + step) for step in (2, 4, 6))
    write(tmp_path / "runs/Jan01_00-00-00_node" / FIRST, events_of([4.0, 3.0, 2.0], 1000))
    write(tmp_path / "runs/Jan02_00-00-00_node" / SECOND, VERSION + seldom)
    assert rt.read(tmp_path)["step"].to_list() == [2, 4, 6]
    assert rt.read_sweep(tmp_path)["run"].to_list() == [".", "runs/Jan01_00-00-00_node"]


def test_settings_come_from_the_model_card_and_the_state(tmp_path):
    card = (
        "# Model\n- seed: 1\n### Training hyperparameters\n\nThese:\n- learning_rate: 5e-05\n### Results\n- seed: 2\n"
    )
    state = {"log_history": [{"step": 1, "loss": 0.5}], "max_steps": 9, "num_train_epochs": 3, "train_batch_size": 8}
    write_tree(tmp_path, {"README.md": card, "trainer_state.json": json.dumps(state | {"trial_params": {"warmup": 7}})})
    settings = {"learning_rate": 5e-05, "max_steps": 9, "num_train_epochs": 3, "train_batch_size": 8, "warmup": 7}
    found = rt.read_sweep(tmp_path, columns="config/*").drop("run").row(0, named=True)
    assert found == {f"config/{name}": value for name, value in settings.items()}


def test_a_resume_may_log_more_seldom_than_the_attempt_before(tmp_path):
    seldom = b"".join(scalars(step, {"train/loss": 1.0, "train/epoch": 0.1}, 2000 + step) for step in (10, 20, 30))
    write(tmp_path / "runs/Jan01_00-00-00_node" / FIRST, events_of([4.0, 3.0, 2.0], 1000))
    write(tmp_path / "runs/Jan02_00-00-00_node" / SECOND, VERSION + seldom)
    assert rt.read(tmp_path)["step"].to_list() == [1, 2, 3, 10, 20, 30]


@pytest.mark.parametrize(
    ("ending", "steps_per_epoch", "count"),
    [({"train/train_runtime": 5.0}, 200, 2), ({"train/train_runtime": 5.0}, 10, 1), ({}, 200, 1)],
)
def test_a_training_after_a_finished_trial_on_other_data_does_not_resume_it(ending, steps_per_epoch, count, tmp_path):
    trial = events_of([4.0, 3.0, 2.0], 1000) + scalars(3, {"train/epoch": 0.3, **ending}, 1004)
    write(tmp_path / "runs/Jan01_00-00-00_node" / FIRST, trial)
    later = (scalars(step, {"train/loss": 1.0, "train/epoch": step / steps_per_epoch}, 2000) for step in (500, 525))
    write(tmp_path / "runs/Jan02_00-00-00_node" / SECOND, VERSION + b"".join(later))
    assert len(rt.read_sweep(tmp_path)) == count
    assert rt.read(tmp_path)["loss"].count() == (2 if count == 2 else 5)


def test_the_only_event_folder_carries_the_state_on_whatever_it_is_called(tmp_path):
    run = shutil.copytree(PROJECT / "outputs" / "lr3e-3_seed1", tmp_path / "run")
    expected, (events,) = rt.read(run), (run / "runs").iterdir()
    events.rename(run / "runs" / "final")
    assert_same(rt.read(run), expected)
    assert expected["step"][-1] > 200


def test_an_undated_event_folder_with_other_losses_is_a_training_of_its_own(tmp_path):
    history = [{"loss": loss, "step": step} for step, loss in [(10, 2.5), (20, 1.5)]]
    events = VERSION + b"".join(scalars(step, {"train/loss": 0.75, "train/epoch": 1.0}) for step in (5, 25))
    state = json.dumps({"global_step": 20, "log_history": history}, indent=2)
    write_tree(tmp_path, {"checkpoint-20/trainer_state.json": state, f"runs/other/{FIRST}": events})
    assert rt.read_sweep(tmp_path)["run"].to_list() == [".", "runs/other"]
    assert rt.read(tmp_path)["loss"].to_list() == [2.5, 1.5]
