"""Results that are named after their training, folders of scores, and folders in which nothing has started."""

import json

import pytest

import runtail as rt
from event_records import FIRST, losses
from reading import write_tree

TABLE = "step,loss\n1,2.5\n2,1.5\n3,0.75\n"
PRINTED = "step 1: loss 2.5\nstep 2: loss 1.5\nstep 3: loss 0.75\n"


def scores(accuracy=0.5, **more):
    return json.dumps({"test_acc": accuracy, **more})


def runs(root, files):
    return rt.read_sweep(write_tree(root, files))["run"].to_list()


@pytest.mark.parametrize(
    ("history", "result"),
    [
        ("logs/{}.log", "results/{}_results.json"),
        ("checkpoints/{}/train.log", "eval/test_metrics_{}.json"),
        ("checkpoints/{}/train.log", "results/{}/metrics.json"),
    ],
)
def test_scores_belong_to_the_training_that_they_are_named_after(tmp_path, history, result):
    for name, lr in [("deep", 0.5), ("wide", 0.25)]:
        write_tree(tmp_path, {history.format(name): PRINTED, result.format(name): scores(lr + 0.125, lr=lr)})
    assert rt.read_sweep(tmp_path).select("loss", "config/lr").rows() == [(0.75, 0.5), (0.75, 0.25)]
    assert rt.summarize(tmp_path, columns="test_*")["test_acc"].to_list() == [0.625, 0.375]


def test_scores_stay_a_run_if_no_training_or_several_have_their_name(tmp_path):
    files = {"logs/deep.log": PRINTED, "logs/wide.log": PRINTED, "runs/deep/history.csv": TABLE.replace(".5", ".25")}
    results = {f"results/{name}_results.json": scores() for name in ("deep", "tall", "wide")}
    found = runs(tmp_path, files | results)
    assert [run for run in found if run.startswith("results")] == [*results][:2]


def test_scores_with_parameters_of_their_own_are_a_training(tmp_path):
    files = {"runs/deep/history.csv": TABLE, "results/deep/metrics.json": scores(), "results/deep/config.json": "{}"}
    assert runs(tmp_path, files) == ["results/deep", "runs/deep"]


def test_a_number_that_stable_baselines_adds_is_no_part_of_the_name(tmp_path):
    events = {f"tb/{name}_1/{FIRST}": losses((1, 2.5), (2, 1.5)) for name in ("ppo", "sac")}
    assert runs(tmp_path, {**events, "results/ppo_results.json": scores()}) == ["tb/ppo_1", "tb/sac_1"]


def test_the_console_of_a_table_gives_it_parameters(tmp_path):
    files = {"metrics/history.csv": TABLE + "4,0.625\n", "job/out.log": "lr: 0.5\n" + PRINTED + "step 4: loss 0.625\n"}
    assert rt.read_sweep(write_tree(tmp_path, files)).select("run", "config/lr").rows() == [("metrics", 0.5)]


@pytest.mark.parametrize("result", ["results/{name}/{split}_results.json", "results/{name}_{split}_results.json"])
def test_the_scores_of_every_split_come_along(tmp_path, result):
    for name in ("deep", "wide"):
        files = {result.format(name=name, split=split): f'{{"{split}_acc": 0.5}}' for split in ("eval", "test")}
        write_tree(tmp_path, {f"logs/{name}.log": PRINTED, **files})
    assert rt.summarize(tmp_path).select("eval_acc", "test_acc").rows() == [(0.5, 0.5)] * 2


@pytest.mark.parametrize(
    ("trained", "scored"), [("logs/unet", "runs/unet++"), ("unet", "unet_final"), ("logs/1", "runs/1")]
)
def test_a_similar_name_beside_it_or_a_number_joins_nothing(tmp_path, trained, scored):
    files = {f"{trained}/history.csv": TABLE, f"{scored}/metrics.json": scores(), "logs/2/history.csv": TABLE}
    assert set(runs(tmp_path, files)) == {trained, scored, "logs/2"}


def test_no_file_of_scores_is_lost_among_many(tmp_path):
    files = {f"results/seed{seed}_results.json": scores(seed / 64) for seed in range(40)}
    assert rt.read_sweep(write_tree(tmp_path, files))["test_acc"].to_list() == [seed / 64 for seed in range(40)]


def test_the_scores_of_single_samples_are_no_runs(tmp_path):
    files = {f"scans/scan{number}_result.json": '{"image": "a.png", "dice": 0.5}' for number in range(30)}
    others = {"job/history.csv": TABLE, "probe/results.json": scores(image="pytorch:24")}
    assert runs(tmp_path, files | others) == ["job", "probe"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("history.csv", "loss,val_loss\n2.5,1.5\n"),
        ("history.json", json.dumps({"history": {"loss": [2.5], "val_loss": [1.5]}}, indent=1)),
    ],
)
def test_a_history_of_one_epoch_needs_no_counter(tmp_path, name, content):
    assert rt.read_sweep(write_tree(tmp_path, {name: content})).select("loss", "val_loss").rows() == [(2.5, 1.5)]


def test_global_t_is_a_counter(tmp_path):
    assert runs(tmp_path, {"out.log": "".join(f"global_t={step} reward=0.{step}\n" for step in (1, 2, 3))}) == ["."]


def test_the_template_of_a_search_is_no_run_and_a_queued_job_is_one(tmp_path):
    files = {f"{name}/params.json": '{"lr": 1}' for name in ("base", "learning_rate", "learning_rate_0.1")}
    assert runs(tmp_path, {**files, "base/train.log": PRINTED}) == ["base", "learning_rate_0.1"]
    assert "the template of a search" in rt.list_runs(tmp_path)["passed_over"][1][0]
    assert runs(tmp_path, {"learning_rate/train.log": "Loading\n"}) == ["base", "learning_rate", "learning_rate_0.1"]


def test_the_records_of_visualdl_are_named(tmp_path):
    write_tree(tmp_path, {"vdlrecords.1700000000.log": b"\x02\0\0\0\0\0\0\0\n\0"})
    with pytest.raises(rt.LogError, match="VisualDL's records, which runtail cannot read"):
        rt.read_sweep(tmp_path)


def test_the_settings_of_an_evaluation_give_way_to_those_of_the_training(tmp_path):
    files = {f"runs/{name}/history.csv": TABLE for name in ("deep", "wide")}
    files |= {"runs/deep/summary.json": scores(batch_size=8), "results/deep_metrics.json": scores(batch_size=64)}
    assert rt.read_sweep(write_tree(tmp_path, files))["config/batch_size"].to_list() == [8, None]


def test_a_history_that_is_named_like_scores_takes_its_scores_in(tmp_path):
    history = json.dumps([{"epoch": epoch, "loss": 3.5 - epoch} for epoch in (1, 2, 3)])
    for name in ("deep", "wide"):
        write_tree(tmp_path, {f"logs/{name}_epoch_metrics.json": history, f"{name}/metrics.json": scores()})
    assert rt.summarize(tmp_path).select("loss", "test_acc").rows() == [(0.5, 0.5)] * 2
