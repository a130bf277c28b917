"""Histories that repeat a run's from elsewhere, and runs that have left only their final scores."""

import json

import pytest

import runtail as rt
from event_records import FIRST, SECOND, THIRD, losses, scalars
from reading import assert_has, write_tree

POINTS = [(10, 2.5), (20, 1.5), (30, 0.75), (40, 0.625), (50, 0.25)]
OTHERS = [(step, loss + 0.125) for step, loss in POINTS]


def runs(root, files):
    return rt.read_sweep(write_tree(root, files))["run"].to_list()


def table(points):
    return "step,loss\n" + "".join(f"{step},{loss}\n" for step, loss in points)


def state(points):
    history = [{"loss": loss, "step": step} for step, loss in points]
    return json.dumps({"global_step": points[-1][0], "log_history": history}, indent=2)


@pytest.mark.parametrize(("saved", "expected"), [(POINTS, ["results"]), (OTHERS, ["logs", "results"])])
def test_events_are_compared_from_their_last_start(tmp_path, saved, expected):
    starts = {FIRST: losses(*OTHERS), SECOND: losses(*POINTS[:4]), THIRD: losses(POINTS[4])}
    files = {f"logs/{name}": content for name, content in starts.items()}
    assert runs(tmp_path, {**files, "results/trainer_state.json": state(saved[:4])}) == expected


@pytest.mark.parametrize(("points", "expected"), [(POINTS[:4], ["."]), (OTHERS, [".", "last-checkpoint"])])
def test_a_state_that_is_saved_with_the_weights_is_no_run(tmp_path, points, expected):
    files = {"trainer_state.json": state(POINTS), "last-checkpoint/trainer_state.json": state(points)}
    assert runs(tmp_path, files) == expected


def test_a_training_that_resumed_from_the_one_above_is_a_run(tmp_path):
    assert runs(tmp_path, {"trainer_state.json": state(POINTS[:4]), "lr1/trainer_state.json": state(POINTS)}) == [
        ".",
        "lr1",
    ]


def test_scores_in_a_text_never_replace_a_console(tmp_path):
    printed = "".join(f"step {step} loss: {loss}\n" for step, loss in POINTS)
    assert runs(tmp_path, {"train.log": printed, "val/results.txt": "f1: 0.5\n", "test/results.txt": "f1: 0.25\n"}) == [
        "."
    ]


def launch(root, number, second, logged=POINTS[:2], host="node", events=POINTS[:2]):
    """A Sacred run that has `logged` some points, and an event folder that was begun in the same second."""
    run = {"start_time": f"1970-01-01T00:00:{second}.500000", "host": {"hostname": "node"}}
    metrics = {"loss": {"steps": [step for step, _ in logged], "values": [loss for _, loss in logged]}}
    own = {"run.json": run, "config.json": {"seed": number}, "cout.txt": "", "metrics.json": metrics}
    write_tree(root / f"sacred/{number}", {name: json.dumps(content) for name, content in own.items()})
    write_tree(root / f"tb/{number}", {f"events.out.tfevents.{second}.{host}": losses(*events)})


def test_events_that_were_begun_with_a_sacred_run_are_its_copy(tmp_path):
    launch(tmp_path, 1, 10)
    launch(tmp_path, 2, 20)
    assert_has(rt.read_sweep(tmp_path), {"run": ["sacred/1", "sacred/2"], "config/seed": [1, 2]})


def test_their_values_tell_apart_the_events_of_sacred_runs_that_were_launched_together(tmp_path):
    launch(tmp_path, 1, 10)
    launch(tmp_path, 2, 10, OTHERS[:2], events=OTHERS[:2])
    copies = {run: logs[-1].split("/")[1] for run, logs in rt.list_runs(tmp_path)["run", "other_logs"].rows()}
    assert copies == {"sacred/1": "1", "sacred/2": "2"}


@pytest.mark.parametrize("events", [[], POINTS[:1], [POINTS[0], OTHERS[1]]])
def test_among_several_launches_events_need_more_than_one_value_in_common(tmp_path, events):
    launch(tmp_path, 1, 10, events=events)
    launch(tmp_path, 2, 10, OTHERS[:2], events=OTHERS[:2])
    assert runs(tmp_path, {}) == ["sacred/1", "sacred/2", "tb/1"]


def test_events_are_no_copy_if_their_time_host_or_values_leave_a_doubt(tmp_path):
    launch(tmp_path, 1, 10)
    launch(tmp_path, 2, 10)
    launch(tmp_path, 3, 20, host="node2")
    launch(tmp_path, 4, 30, OTHERS[:2])
    assert rt.read_sweep(tmp_path).height == 8


@pytest.mark.parametrize(("logged", "apart"), [(POINTS[:1], ["tb/1"]), (POINTS[:2], [])])
def test_events_are_the_copy_of_a_sacred_run_that_lags_by_no_more_than_half(tmp_path, logged, apart):
    launch(tmp_path, 1, 10, logged)
    launch(tmp_path, 2, 20)
    longer = {"tb/1/events.out.tfevents.10.node": losses(*POINTS[:3])}
    assert runs(tmp_path, longer) == ["sacred/1", "sacred/2", *apart]


def test_events_are_the_copy_of_a_sacred_run_that_has_only_printed_their_values(tmp_path):
    launch(tmp_path, 1, 10)
    launch(tmp_path, 2, 20)
    printed = {"sacred/1/metrics.json": "{}", "sacred/1/cout.txt": "epoch 1 loss: 2.50001\nepoch 2 loss: 1.5\n"}
    assert runs(tmp_path, printed) == ["sacred/1", "sacred/2"]


def test_scores_beside_a_runs_best_weights_are_no_run_and_the_settings_there_are_its_own(tmp_path):
    saved = {"best_model/eval_results.txt": "eval_loss = 0.5\n", "best_model/model_args.json": '{"lr": 0.5}'}
    write_tree(tmp_path, {"history.csv": table(POINTS), **saved})
    assert_has(rt.read_sweep(tmp_path), {"run": ["."], "config/lr": [0.5]})


def test_a_trackers_copy_gives_the_parameters_in_its_own_folder(tmp_path):
    own = {"run.json": "{}", "config.json": '{"seed": 7, "log_dir": "out/a"}', "cout.txt": "", "metrics.json": "{}"}
    write_tree(tmp_path / "sacred/1", own)
    assert_has(rt.read_sweep(write_tree(tmp_path, {"out/a/log.csv": table(POINTS)})), {"config/seed": [7]})


def test_scores_in_a_text_beside_parameters_are_a_run_among_any_others(tmp_path):
    assert runs(tmp_path, {"a/results.txt": "f1: 0.5\n", "a/config.yaml": "lr: 1", "b/log.csv": table(POINTS)}) == [
        "a",
        "b",
    ]


def test_final_scores_may_be_text(tmp_path):
    files = {"a/eval_results.txt": "loss = 0.5\nf1 = 0.75\nepoch = 3.0\n", "b/results.txt": "loss: 0.25, f1: 0.875\n"}
    assert_has(
        rt.read_sweep(write_tree(tmp_path, files)), {"run": ["a", "b"], "loss": [0.5, 0.25], "f1": [0.75, 0.875]}
    )


@pytest.mark.parametrize(
    "files",
    [
        {"results/metrics.txt": "accuracy: 0.5\nf1: 0.25\n"},
        {"net/eval/scores.txt": "accuracy: 0.5\nf1: 0.25\n"},
        {"output/results.txt": "accuracy: 0.5\n"},
        {"data/train.txt": "1 7\n2 9\n3 4\n", "data/test.txt": "1,3\n2,8\n3,5\n"},
        {"summary.csv": "RunName,Epochs,ValAcc\na,10,0.5\nb,20,0.75\n"},
    ],
)
def test_what_is_about_a_run_or_its_data_is_no_second_one(tmp_path, files):
    assert runs(tmp_path, {"net/log.csv": table(POINTS), **files}) == ["net"]


def test_scores_of_each_sample_never_beat_the_history(tmp_path):
    scored = "step,sample_id,accuracy,f1\n" + "".join(f"{step},{n},0.5,0.25\n" for step in (10, 50) for n in (1, 2))
    assert runs(tmp_path, {"training_log.csv": table(POINTS), "probe.csv": scored, "probe_rerun.csv": scored}) == ["."]
    assert rt.read(tmp_path).rows() == POINTS


def test_the_first_epoch_of_a_history_needs_no_loss(tmp_path):
    assert runs(tmp_path, {"history.csv": "epoch,accuracy\n1,0.5\n"}) == ["."]


@pytest.mark.parametrize("text", ["cnn\naccuracy: 0.5\nrnn\naccuracy: 0.25\n", "lr: 0.5\nimages: 200\n"])
def test_a_comparison_or_settings_are_no_final_scores(tmp_path, text):
    assert runs(tmp_path, {"a/results.txt": "f1: 0.5\n", "b/results.txt": text}) == ["a"]


def test_final_scores_may_lie_under_a_split_inside_metrics(tmp_path):
    write_tree(tmp_path, {"results.json": json.dumps({"model": "gnn", "metrics": {"test": {"auc": 0.5}}}, indent=2)})
    assert_has(rt.read_sweep(tmp_path), {"metrics/test/auc": [0.5]})


@pytest.mark.parametrize(("second", "expected"), [("mae", ["byol", "mae"]), ("other", [".", "byol", "mae"])])
def test_a_table_that_collects_the_runs_below_it_is_none(tmp_path, second, expected):
    rows = "".join(f"{method},{epoch},0.{epoch}\n" for method in ("byol", second) for epoch in (1, 2, 3))
    files = {"all.csv": "method,epoch,loss\n" + rows, "byol/log.csv": table(POINTS), "mae/log.csv": table(OTHERS)}
    assert runs(tmp_path, files) == expected


def test_the_scores_of_several_models_in_one_document_are_no_run(tmp_path):
    compared = json.dumps({"results": {"gru": {"auc": 0.5}, "lstm": {"auc": 0.75}}}, indent=2)
    assert runs(tmp_path, {"a/log.csv": table(POINTS), "analysis/results.json": compared}) == ["a"]


def test_a_learning_rate_in_common_makes_no_copy_of_another_trainings_events(tmp_path):
    launch(tmp_path, 1, 10)
    launch(tmp_path, 2, 20)
    metrics = {"loss": {"steps": [10], "values": [2.5]}, "lr": {"steps": [10], "values": [0.5]}}
    other = {"tb/1/events.out.tfevents.10.node": losses((10, 9.5)) + scalars(10, {"lr": 0.5})}
    assert runs(tmp_path, {"sacred/1/metrics.json": json.dumps(metrics), **other}) == ["sacred/1", "sacred/2", "tb/1"]
