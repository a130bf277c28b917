"""Logs as people's own scripts write them: what is taken for one, and what is not."""

import json
import os

import pytest

import runtail as rt
from live_logs import append
from reading import assert_has, assert_is, json_lines, refuses, warns, write, write_tree

LOSS = [1.5, 0.75, 0.5]
HELD = [1.75, 1.25, 0.875]
EPOCHS = [1, 2, 3]
RECORDS = [{"epoch": epoch, "loss": loss} for epoch, loss in zip(EPOCHS, LOSS, strict=True)]


def table(header, *columns, delimiter=",", end="\n"):
    rows = (delimiter.join(map(str, row)) + end for row in zip(*columns, strict=True))
    return (header + end if header else "") + "".join(rows)


def runs(root):
    return rt.read_sweep(root)["run"].to_list()


DOCUMENTS = {
    "lists beside scalars": ({"loss": LOSS, "best": 0.5, "epochs": 3}, {"loss": LOSS}),
    "lists beside other lists": ({"loss": LOSS, "classes": ["a", "b"], "matrix": [[1, 0], [0, 1]]}, {"loss": LOSS}),
    "records beside scores": (
        {"history": RECORDS, "per_class": [{"name": "a", "f1": 0.5}], "f1": 0.5},
        {"epoch": EPOCHS, "loss": LOSS},
    ),
    "records beside lists": (
        {"epoch": EPOCHS, "train_loss": LOSS, "val": [{"loss": loss} for loss in HELD]},
        {"epoch": EPOCHS, "train_loss": LOSS, "val/loss": HELD},
    ),
    "records for each split": (
        {"train": [{"loss": loss} for loss in LOSS], "val": [{"loss": loss} for loss in HELD]},
        {"train/loss": LOSS, "val/loss": HELD},
    ),
    "fewer records for one split": (
        {"train": RECORDS, "val": [{"epoch": 3, "loss": 9.0}]},
        {
            "train/epoch": [*EPOCHS, None],
            "train/loss": [*LOSS, None],
            "val/epoch": [None, None, None, 3],
            "val/loss": [None, None, None, 9.0],
        },
    ),
    "splits under a metric": ({"loss": {"train": LOSS, "val": HELD}}, {"loss/train": LOSS, "loss/val": HELD}),
    "pandas": ({"loss": dict(enumerate(LOSS)), "val_loss": dict(enumerate(HELD))}, {"loss": LOSS, "val_loss": HELD}),
    "keyed by epoch": (
        {f"epoch_{epoch}": {"loss": loss} for epoch, loss in zip(EPOCHS, LOSS, strict=True)},
        {"index": EPOCHS, "loss": LOSS},
    ),
    "points": (
        {"train": [[10, 1.5], [20, 0.75], [30, 0.5]], "val": [[20, 1.25]]},
        {"step": [10, 20, 30], "train": LOSS, "val": [None, 1.25, None]},
    ),
    "a model's name under each metric": (
        {"train_loss": {"big_model": LOSS}, "val_loss": {"big_model": HELD}, "best": 0.5},
        {"train_loss/big_model": LOSS, "val_loss/big_model": HELD},
    ),
    "rewards": ({"rewards": LOSS, "steps": [9, 4, 7]}, {"rewards": LOSS, "steps": [9, 4, 7]}),
    "accuracies": ({"train_acc": LOSS, "val_acc": HELD, "model": "a"}, {"train_acc": LOSS, "val_acc": HELD}),
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", DOCUMENTS)
def test_a_dumped_history(tmp_path, shape, indent):
    document, expected = DOCUMENTS[shape]
    path = write(tmp_path / "out.json", json.dumps(document, indent=indent))
    assert_is(rt.read(tmp_path), expected)
    assert_is(rt.read(path), expected)
    assert rt.tail(path, 1).row(0, named=True).items() <= rt.read(path).row(-1, named=True).items()


@pytest.mark.parametrize(
    "line", ['{"step": 1, "loss": [1.5, 0.5]}', '{"lr": 1, "loss": [1.5, 0.5]}\n', '{"0": 1, "1": 2}']
)
def test_the_first_line_of_a_log_is_one_row(tmp_path, line):
    assert rt.read(write(tmp_path / "metrics.json", line)).height == 1


def test_a_history_of_another_length_is_named(tmp_path):
    write(tmp_path / "out.json", json.dumps({"history": RECORDS, "batch_losses": [4, 3, 2, 1]}))
    with warns("left out", "batch_losses"):
        assert_is(rt.read(tmp_path), {"epoch": EPOCHS, "loss": LOSS})


@pytest.mark.parametrize(
    "lists", [{"confusion": [[1, 0], [0, 1]]}, {"precision": [0.5, 0.25]}, {"classes": [{"f1": 0.5}, {"f1": 1}]}]
)
def test_final_scores_with_lists_do_not_hide_the_history(tmp_path, lists):
    scores = json.dumps({"accuracy": 0.9, **lists}, indent=2)
    write_tree(tmp_path, {"metrics.json": scores, "history.csv": table("epoch,loss", EPOCHS, LOSS)})
    assert_has(rt.read(tmp_path), {"loss": LOSS})


def test_a_document_under_a_name_that_means_lines(tmp_path):
    write(tmp_path / "a" / "result.json", json.dumps(RECORDS, indent=2))
    assert_has(rt.read(tmp_path / "a"), {"loss": LOSS})
    assert_has(rt.read_sweep(tmp_path), {"run": ["a"], "loss": [0.5]})
    assert rt.list_runs(tmp_path).rows() == [("a", "json", ["a/result.json"], [], [], [], [])]


def test_a_document_whose_first_list_is_longer_than_a_look(tmp_path):
    write(tmp_path / "history.json", json.dumps({"seconds": [0.123456789] * 8000, "loss": [0.5] * 8000}))
    assert rt.read(tmp_path).shape == (8000, 2)


LOGS = {
    "trailing tabs": (
        "log.txt",
        table("Learning Rate\tTrain Loss\tValid Loss", [0.1] * 3, LOSS, HELD, delimiter="\t", end="\t\n"),
        "Train Loss",
    ),
    "names with spaces": ("log.txt", table("Epoch   Train Loss", EPOCHS, LOSS, delimiter="   "), "Train Loss"),
    "a rule": ("log.txt", table("epoch  loss\n-----  ----", EPOCHS, LOSS, delimiter="  "), "loss"),
    "bars": ("log.txt", table("epoch | loss\n------|-----", EPOCHS, LOSS, delimiter=" | "), "loss"),
    "false starts": ("a.csv", table("epoch,loss", [1, 2, 1], LOSS), "loss"),
    "two counters": ("td_error.csv", table("", EPOCHS, [10, 20, 30], LOSS), "td_error"),
    "camel case": ("a.txt", table("NumIters,AverageEpRet", EPOCHS, LOSS), "AverageEpRet"),
    "a vague metric": ("a.csv", table("Episode,Score", EPOCHS, LOSS), "Score"),
    "epochs out of all": ("a.csv", table("epoch,loss", ["1/3", "2/3", "3/3"], LOSS), "loss"),
    "no counter": ("history.csv", table("loss,accuracy", LOSS, HELD), "loss"),
    "a long table": ("a.csv", table("step,metric,value", EPOCHS, ["loss"] * 3, LOSS), "loss"),
    "no ending": ("log", json.dumps(RECORDS, indent=4), "loss"),
    "a set-up line": ("20240102_030405.log.json", json_lines({"env_info": "a card"}, *RECORDS), "loss"),
    "an empty set-up line": ("a.log.json", json_lines({}, *RECORDS), "loss"),
    "a list of values": ("losses.json", json.dumps(LOSS), "losses"),
    "a list of values as text": ("losses.txt", str(LOSS), "losses"),
    "a download": ("fit.json", json.dumps([[1.7e9, *point] for point in enumerate(LOSS)]), "fit"),
    "a series": ("loss.csv", table(",0", range(3), LOSS), "loss"),
    "a series without its index": ("loss.csv", table("0", LOSS), "loss"),
}


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_is_known_by_its_columns(tmp_path, kind):
    name, content, metric = LOGS[kind]
    write(tmp_path / name, content)
    assert_has(rt.read(tmp_path), {metric: LOSS})
    assert_has(rt.follow(tmp_path, window=5).frame(), {metric: LOSS})
    assert_has(rt.read_sweep(tmp_path), {"run": ["."], metric: LOSS[-1:]})


def test_a_set_up_line_is_no_row_even_if_a_follower_meets_it_half_written(tmp_path):
    content = json_lines({"env_info": "a card"}, *RECORDS)
    follower = rt.follow(write(tmp_path / "a.log.json", content[:9]))
    follower.update()
    with open(tmp_path / "a.log.json", "a") as file:
        file.write(content[9:])
    assert_is(follower.poll(), {"epoch": EPOCHS, "loss": LOSS})
    assert rt.read(tmp_path / "a.log.json", format="jsonl").height == 4


def test_json_lines_after_the_printed_arguments(tmp_path):
    write(tmp_path / "log.txt", "Namespace(lr=0.1, epochs=3)\n" + json_lines(*RECORDS))
    with warns("skipped 1 bad line"):
        assert_is(rt.read(tmp_path), {"epoch": EPOCHS, "loss": LOSS})


def test_a_first_epoch_that_is_longer_than_a_look(tmp_path):
    write(tmp_path / "a.csv", table("epoch,loss", [0] * 300 + [1], [0.5] * 301))
    assert rt.read(tmp_path).height == 301


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("comparison.csv", table("model,epochs,val_loss", "abc", EPOCHS, LOSS)),
        ("grid.csv", table("lr,batch_size,train_loss,val_loss", HELD, EPOCHS, LOSS, HELD)),
        ("folds.csv", table("fold,train_loss,val_loss", EPOCHS, LOSS, HELD)),
        ("matches.csv", table("round,score", EPOCHS, LOSS)),
        ("label_map.txt", table("", EPOCHS, EPOCHS, delimiter=" ")),
        ("report.json", json.dumps({"0": {"f1": 0.5}, "1": {"f1": 1}, "accuracy": 0.75}, indent=2)),
        ("samples.json", json.dumps({"accuracy": 0.75, "per_sample_loss": LOSS})),
        ("prices.csv", table(",close,return", range(3), HELD, LOSS)),
        ("sizes.json", json.dumps(EPOCHS)),
        ("training_status.json", json.dumps({"checkpoints": [{"steps": n, "reward": 1} for n in EPOCHS]}, indent=2)),
    ],
)
def test_what_only_resembles_a_log_is_no_run(tmp_path, name, content):
    write(tmp_path / name, content)
    with refuses("no log"):
        rt.read(tmp_path)


FILES = {
    "metrics that share a column's name": (
        {
            "train_loss.csv": table("epoch,x_loss", EPOCHS, LOSS),
            "val_loss.csv": table("epoch,x_loss", EPOCHS, HELD),
            "val_acc.csv": table("epoch,acc", EPOCHS, HELD),
        },
        {"epoch": EPOCHS, "train_loss": LOSS, "val_acc": HELD, "val_loss": HELD},
    ),
    "metrics with a column for each split": (
        {
            "accuracy.csv": table("epoch,val_acc", EPOCHS, HELD),
            "loss.csv": table("epoch,train_loss,val_loss", EPOCHS, LOSS, HELD),
        },
        {"epoch": EPOCHS, "val_acc": HELD, "train_loss": LOSS, "val_loss": HELD},
    ),
    "indexed metrics": (
        {"loss.csv": table(",loss", range(3), LOSS), "val_loss.csv": table(",val_loss", range(3), HELD)},
        {"step": [0, 1, 2], "loss": LOSS, "val_loss": HELD},
    ),
    "dumped metrics": (
        {"loss.json": json.dumps(LOSS), "val_loss.json": json.dumps(HELD)},
        {"loss": LOSS, "val_loss": HELD},
    ),
    "splits under other words, one of which has just begun": (
        {
            "train_log.csv": table("epoch,loss", EPOCHS, LOSS),
            "val_log.csv": "epoch,loss\n1,9.0\n",
            "test_results.csv": table("epoch,acc", EPOCHS, HELD),
        },
        {"epoch": EPOCHS, "train/loss": LOSS, "test/acc": HELD, "val/loss": [9.0, None, None]},
    ),
    "splits that count an episode's steps": (
        {
            "train.csv": table("episode,steps,reward", EPOCHS, [9, 4, 7], LOSS),
            "eval.csv": table("episode,steps,reward", EPOCHS, [5, 5, 5], HELD),
        },
        {
            "episode": EPOCHS,
            "train/steps": [9, 4, 7],
            "train/reward": LOSS,
            "eval/steps": [5, 5, 5],
            "eval/reward": HELD,
        },
    ),
    "attempts within one epoch": (
        {"2024-01-02T09-00.csv": "epoch,step,loss\n1,1,4\n1,2,3\n", "2024-01-02T14-30.csv": "epoch,step,loss\n1,3,2\n"},
        {"epoch": [1, 1, 1], "step": EPOCHS, "loss": [4, 3, 2]},
    ),
    "a rounded copy": (
        {"history.json": json.dumps({"loss": [1.50001, 0.75, 0.5]}), "log.csv": table("epoch,loss", EPOCHS, LOSS)},
        {"loss": [1.50001, 0.75, 0.5]},
    ),
}


@pytest.mark.parametrize("layout", FILES)
def test_files_that_are_one_run(tmp_path, layout):
    files, expected = FILES[layout]
    assert_is(rt.read(write_tree(tmp_path, files)), expected)
    assert runs(tmp_path) == ["."]


@pytest.mark.parametrize("names", [("loss_seed1.csv", "loss_seed2.csv"), ("rewards_dqn.csv", "rewards_ppo.csv")])
def test_a_metric_in_each_name_does_not_make_runs_one(tmp_path, names):
    write_tree(tmp_path, dict.fromkeys(names, table("epoch,loss", EPOCHS, LOSS)))
    assert runs(tmp_path) == list(names)


def test_a_first_zero_is_a_value_outside_a_csv_file(tmp_path):
    assert_is(rt.read(write(tmp_path / "epoch_map.txt", "0\n0.25\n0.5\n").parent), {"epoch_map": [0.0, 0.25, 0.5]})


def test_each_of_many_files_takes_the_parameters_that_are_named_after_it(tmp_path):
    files = {f"seed{seed}.csv": table("epoch,loss", EPOCHS, LOSS) for seed in range(70)}
    write_tree(tmp_path, files | {"seed0.yaml": "lr: 1", "Seed69_config.json": '{"lr": 2}', "config.json": '{"lr": 3}'})
    assert rt.read_sweep(tmp_path)["config/lr"].to_list() == [1, *[3] * 68, 2]


@pytest.mark.parametrize("name", ["history.json", "metrics.json", "result.json", "log.txt"])
@pytest.mark.parametrize("more", [{}, {"best_loss": 0.7}])
def test_a_history_of_uneven_lists_is_never_one_row(tmp_path, name, more):
    log = write(tmp_path / name, json.dumps({"loss": [0.9, 0.8, 0.7], "val_loss": [0.9, 0.7], **more}))
    if name == "result.json":
        with refuses("one JSON document"):
            rt.read(log)
    else:
        assert_is(rt.read(log), {"loss": [0.9, 0.8, 0.7, None, None], "val_loss": [None, None, None, 0.9, 0.7]})


def test_a_file_named_after_losses_needs_no_column_named_so(tmp_path):
    text = "".join(f"(epoch: {epoch}, time: 0.5) G_L1: {loss}\n" for epoch, loss in zip(EPOCHS, LOSS, strict=True))
    write_tree(tmp_path, {"gan/loss_log.txt": text, "chain/node_log.txt": text})
    assert rt.read_sweep(tmp_path).select("run", "G_L1").rows() == [("gan", 0.5)]


def test_the_progress_of_an_evaluation_is_no_run(tmp_path):
    scoring = "".join(f"[{n}0/30] acc=0.{n}\n" for n in EPOCHS)
    write_tree(tmp_path, {"a/job.log": scoring, "b/job.log": scoring.replace("acc", "loss")})
    assert runs(tmp_path) == ["b"]


def test_a_table_with_a_name_for_each_row_is_no_run(tmp_path):
    settings = table("name,n_steps,mean_reward", "abc", [8, 16, 32], LOSS)
    write_tree(tmp_path, {"a/tried.csv": settings, "b/history.json": json.dumps(RECORDS)})
    assert runs(tmp_path) == ["b"]


def test_a_short_history_and_its_console_are_one_run(tmp_path):
    printed = "".join(f"epoch={record['epoch']} loss={record['loss']}\n" for record in RECORDS)
    write_tree(tmp_path, {"printed/job.log": printed, "saved/history.json": json.dumps(RECORDS)})
    assert runs(tmp_path) == ["saved"]


def test_scores_in_an_evaluation_folder_beside_a_training_are_no_run(tmp_path):
    write_tree(tmp_path, {"eval/results.json": '{"accuracy": 0.5}', "out/history.json": json.dumps(RECORDS)})
    assert runs(tmp_path) == ["out"]


def test_a_console_in_a_runs_log_folder_gives_its_parameters(tmp_path):
    write_tree(tmp_path, {"a/logs/job.log": "Namespace(lr=0.1)\n", "a/history.json": json.dumps(RECORDS)})
    assert rt.read_sweep(tmp_path).select("run", "config/lr").rows() == [("a", 0.1)]


def test_a_plain_name_is_a_run_if_any_run_beside_it_is_of_its_kind(tmp_path):
    wide = table("epoch,loss,a,b,c,d", EPOCHS, *[HELD] * 5)
    files = {"log.csv": table("epoch,loss", EPOCHS, LOSS), "log_v2.csv": table("epoch,loss", EPOCHS, HELD)}
    write_tree(tmp_path, {**files, "log_wide.csv": wide})
    assert runs(tmp_path) == ["log.csv", "log_v2.csv", "log_wide.csv"]


def test_a_printed_table_between_bars_is_read_as_one(tmp_path):
    write(tmp_path / "train.log", "| epoch | loss | acc |\n| 1 | 2.5 | 0.5 |\n| 2 | 1.5 | 0.75 |\n")
    assert rt.read(tmp_path)["loss"].to_list() == [2.5, 1.5]


@pytest.mark.parametrize("name", ["job.o123", "log_monday"])
def test_a_console_without_a_usual_ending_is_a_run_that_can_be_read(tmp_path, name):
    for own in (name, "other.log"):
        write(
            tmp_path / own, f"starting\nepoch=1 loss=2.5\nepoch=2 loss={len(own)}.5\n".replace("2.5", f"{len(own)}.75")
        )
    assert runs(tmp_path) == [name, "other.log"]
    assert rt.read(tmp_path / name)["epoch"].to_list() == [1, 2]


def test_a_training_of_one_epoch_is_a_run(tmp_path):
    write(tmp_path / "job.log", "".join(f"Epoch 1/1 - loss: {loss}\n" for loss in LOSS))
    assert rt.read_sweep(tmp_path)["loss"].to_list() == [0.5]


def test_numbered_tables_that_carry_on_are_one_run(tmp_path):
    write_tree(tmp_path, {f"ppo_{n}.csv": table("episode,reward", [3 * n + e for e in EPOCHS], LOSS) for n in (0, 1)})
    assert rt.read(tmp_path)["episode"].to_list() == [1, 2, 3, 4, 5, 6]


def test_many_consoles_do_not_hide_the_histories_beside_them(tmp_path):
    for n in range(20):
        write_tree(tmp_path, {f"net{n}.log": "step=1 loss=2.5\nstep=2 loss=1.5\n", f"net{n}.json": json.dumps(RECORDS)})
    assert runs(tmp_path) == [f"net{n}.json" for n in range(20)]


@pytest.mark.parametrize(
    "scores",
    [
        {"results/metrics.csv": "method,psnr\na,20.5\nb,21.5\n"},
        {"out/metrics.json": json.dumps({"epochs": 3, "batch": 8, "mAP": 0.5}, indent=1)},
    ],
)
def test_scores_that_are_about_a_training_are_no_run(tmp_path, scores):
    write_tree(tmp_path, {**scores, "out/a/history.json": json.dumps(RECORDS)})
    assert runs(tmp_path) == ["out/a"]


def test_scores_of_an_evaluation_and_settings_without_an_ending(tmp_path):
    files = {"hyperparameters": "lr = 0.1\nseed = 3\n", "history.csv": "epoch,loss\n1,0.5\n2,0.25\n"}
    write_tree(
        tmp_path, {f"a/{name}": text for name, text in files.items()} | {"evaluation/metrics.json": '{"acc": 0.9}'}
    )
    assert rt.read_sweep(tmp_path)["run", "config/seed"].rows() == [("a", 3)]


def test_an_empty_file_with_a_usual_name_does_not_hide_the_history(tmp_path):
    write_tree(tmp_path, {"progress.csv": "", "episode_rewards.csv": table("Episode,Reward", EPOCHS, LOSS)})
    assert_has(rt.read_sweep(tmp_path), {"run": ["."], "Reward": [LOSS[-1]]})


def test_epochs_that_a_console_announces(tmp_path):
    lines = (f"INFO | Start epoch {row['epoch']}:\nINFO | Train Loss: {row['loss']}\n" for row in RECORDS)
    write(tmp_path / "tuning.log", "start epoch: 0\n" + "".join(lines))
    assert_is(rt.read(tmp_path), {"epoch": EPOCHS, "Train Loss": LOSS})


@pytest.mark.parametrize(("first", "name"), [([0, 1, 2, 3, 4, 5], "step"), ([0.5, 0.25] * 3, "train_loss_1")])
def test_several_losses_without_a_header(tmp_path, first, name):
    write(tmp_path / "train_loss.txt", table("", first, LOSS * 2, HELD * 2, delimiter=" "))
    number = 1 if name == "step" else 2
    assert_is(rt.read(tmp_path), {name: first, f"train_loss_{number}": LOSS * 2, f"train_loss_{number + 1}": HELD * 2})


def test_settings_that_were_saved_with_the_final_scores(tmp_path):
    summary = {"lr": 0.01, "best_epoch": 3, "test_acc": 0.9, "n_test": 100, "config": {"model": "mlp"}}
    write_tree(tmp_path, {"log.csv": table("epoch,loss", EPOCHS, LOSS), "train_summary.json": json.dumps(summary)})
    assert_is(rt.read_sweep(tmp_path, columns="config/*"), {"run": ["."], "config/lr": [0.01], "config/model": ["mlp"]})


def test_a_counter_with_zeros_in_front_is_a_number_and_an_id_is_not(tmp_path):
    write(tmp_path / "log.csv", table("Epoch,Loss,sample", ["001", "002", "010"], LOSS, ["007"] * 3))
    assert_is(rt.read(tmp_path), {"Epoch": [1, 2, 10], "Loss": LOSS, "sample": ["007"] * 3})


def test_values_with_their_split_after_them(tmp_path):
    line = "epoch {} | loss {} (train), {} (dev) | error 0.5 (train), 0.25 (dev) | tt 0.5\n"
    write(tmp_path / "log.txt", "".join(map(line.format, EPOCHS, LOSS, HELD)))
    expected = {"epoch": EPOCHS, "loss": LOSS, "dev/loss": HELD, "error": [0.5] * 3, "dev/error": [0.25] * 3}
    assert_has(rt.read(tmp_path), expected)


def test_a_line_about_the_best_model_adds_no_point_to_its_metric(tmp_path):
    line = "Epoch {0} val_loss={1}\nBest checkpoint saved (val_loss={1})\n"
    write(tmp_path / "train.log", "".join(map(line.format, EPOCHS, HELD)))
    assert rt.read(tmp_path)["val_loss"].drop_nulls().to_list() == HELD


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        (["best_config.json", "tokenizer_config.json"], ["run", "config/lr"]),
        (["opts1700000000.5.json"], ["run", "config/lr"]),
        (["a_config.json", "b_config.json"], ["run"]),
    ],
)
def test_the_only_file_that_is_named_much_like_parameters(tmp_path, names, columns):
    write_tree(tmp_path, {"log.csv": table("epoch,loss", EPOCHS, LOSS)} | dict.fromkeys(names, '{"lr": 0.1}'))
    assert rt.read_sweep(tmp_path).columns == [*columns, "epoch", "loss"]


def test_a_setting_in_a_sentence_keeps_its_whole_name(tmp_path):
    settings = "INFO - Training with batch size: 256\nINFO - Training with learning rate: 0.01\n"
    write(tmp_path / "train.log", settings + "".join(map("Epoch {} loss={}\n".format, EPOCHS, LOSS)))
    assert_has(rt.read_sweep(tmp_path), {"config/batch size": [256], "config/learning rate": [0.01]})


def test_lists_without_a_counter_are_a_history_in_a_file_that_is_named_after_training(tmp_path):
    write_tree(
        tmp_path, {"training_metrics.json": '{"path_efficiency": [0.5, 0.75, 1.0], "episode_rewards": [1.5, 2.5, 3.5]}'}
    )
    assert rt.read_sweep(tmp_path)["episode_rewards"].to_list() == [3.5]


def test_a_document_that_collects_the_histories_beside_it_is_no_run(tmp_path):
    histories = {"gru": {"train_loss": LOSS, "val_loss": HELD}, "lstm": {"train_loss": HELD, "val_loss": LOSS}}
    files = {f"{name}.json": json.dumps(history) for name, history in {**histories, "history": histories}.items()}
    assert runs(write_tree(tmp_path, files)) == ["gru.json", "lstm.json"]


def test_a_table_of_settings_and_scores_above_runs_is_no_run(tmp_path):
    summary = table("lr,net,epochs,val_loss,test_loss", [0.1, 0.2, 0.3], ["a", "a", "b"], [9, 3, 5], LOSS, HELD)
    files = {"results.csv": summary, "first/metrics.csv": table("epoch,loss", EPOCHS, LOSS)}
    assert runs(write_tree(tmp_path, files)) == ["first"]


def test_each_new_best_reward_is_a_row(tmp_path):
    lines = (f"New best reward {reward} at episode {episode}, saving\n" for episode, reward in ((0, 9.5), (7, 12.5)))
    write(tmp_path / "cartpole.log", "".join(lines))
    assert rt.read(tmp_path).select("episode", "best reward").rows() == [(0, 9.5), (7, 12.5)]


CONSOLE = "".join(map("Epoch {} loss={}\n".format, EPOCHS, LOSS))


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("metrics.json", '{"accuracy": 0.9, "run": "mine"}'),
        ("result.json", '{\n"epoch": 3,\n"accuracy": 0.9\n}\n'),
        ("results.csv", "accuracy,f1\n0.9,0.8\n"),
    ],
)
def test_final_scores_under_a_usual_name_give_way_to_the_console(tmp_path, name, scores):
    write_tree(tmp_path, {f"a/{name}": scores, "a/train.log": CONSOLE})
    assert rt.read(tmp_path / "a")["loss"].to_list() == LOSS
    sweep = rt.read_sweep(tmp_path, columns=None if name.endswith("json") else ["loss", "accuracy"])
    assert_has(sweep, {"run": ["a"], "loss": [0.5], "accuracy": [0.9]})


@pytest.mark.parametrize("history", [{"train.log": CONSOLE}, {"history.csv": table("epoch,loss", EPOCHS, LOSS)}])
def test_a_sweep_has_the_final_scores_beside_the_latest_values(tmp_path, history):
    write_tree(tmp_path, history | {"metrics.json": '{"accuracy": 0.9, "loss": 7.0, "run": "mine"}'})
    for sweep in (rt.read_sweep(tmp_path), rt.follow_sweep(tmp_path).frame()):
        assert_has(sweep, {"run": ["."], "loss": [0.5], "accuracy": [0.9]})


def test_a_comparison_of_models_gives_way_to_their_consoles(tmp_path):
    write_tree(
        tmp_path, {"metrics.csv": "Model,Accuracy\ngru,0.5\nlstm,0.75\n", "gru.log": CONSOLE, "lstm.log": CONSOLE}
    )
    assert runs(tmp_path) == ["gru.log", "lstm.log"]


@pytest.mark.parametrize("rows", [1, 3])
def test_a_history_under_a_usual_name_stays_the_main_log_beside_a_console(tmp_path, rows):
    write_tree(tmp_path, {"metrics.csv": table("epoch,val_loss", EPOCHS[:rows], HELD[:rows]), "train.log": CONSOLE})
    assert rt.read(tmp_path)["val_loss"].to_list() == HELD[:rows]


def test_a_log_is_a_run_from_its_first_epoch_on(tmp_path):
    write_tree(tmp_path, {"a/train_log.csv": "epoch,loss\n1,0.5\n", "b/best_epoch_log.csv": "epoch,loss\n40,0.5\n"})
    assert runs(tmp_path) == ["a"]


def test_runs_in_one_folder_each_have_the_files_with_their_own_word(tmp_path):
    files = {
        "metrics_small.jsonl": json_lines(*RECORDS),
        "config_small.json": '{"width": 8}',
        "metrics_large.jsonl": json_lines(*RECORDS),
        "train_large.log": "Namespace(width=64, lr=0.1)\n" + CONSOLE,
    }
    sweep = rt.read_sweep(write_tree(tmp_path, files))
    assert_has(sweep, {"run": ["metrics_large.jsonl", "metrics_small.jsonl"], "config/width": [64, 8]})


def test_settings_in_the_first_of_json_lines_are_parameters(tmp_path):
    write(tmp_path / "metrics.jsonl", json_lines({"event": "start", "args": {"lr": 0.1}}, *RECORDS * 2))
    assert_has(rt.read_sweep(tmp_path, last=1), {"config/lr": [0.1], "loss": [0.5]})


@pytest.mark.parametrize(
    ("name", "line", "is_run"),
    [
        ("job.log", "Train Loss: {}\n", True),
        ("job.log", "loss: {}\nval acc: {}\n", True),
        ("train.log", "loss: {}\n", True),
        ("losses.txt", "actor_loss: {}\n", True),
        ("train.log", "test loss: {}\n", False),
        ("ping.log", "packet loss: {}\n", False),
    ],
)
def test_a_console_without_a_counter_is_a_run_only_if_it_speaks_of_training(tmp_path, name, line, is_run):
    write_tree(tmp_path, {f"a/{name}": "".join(map(line.format, LOSS, HELD)), "b/log.csv": "epoch,loss\n1,7\n2,6\n"})
    assert runs(tmp_path) == ["a"] * is_run + ["b"]


def test_a_counter_may_be_followed_by_a_word_for_its_number(tmp_path):
    write(tmp_path / "train.log", "".join(map("batch i:{}, episode_len:28\nkl:0.1,loss:{}\n".format, EPOCHS, LOSS)))
    assert rt.read(tmp_path, having="loss").select("batch", "loss").rows() == list(zip(EPOCHS, LOSS, strict=True))


def test_settings_among_other_messages(tmp_path):
    write(
        tmp_path / "train.log", "optimizer: adam\nloading the data\ndropout: 0.25\nscheduler: not yet built\n" + CONSOLE
    )
    assert rt.read_sweep(tmp_path, columns="config/*").row(0) == (".", "adam", 0.25)


@pytest.mark.parametrize("name", ["params.json", "config.yaml"])
def test_the_seeds_of_an_experiment_share_the_parameters_above_them(tmp_path, name):
    logs = {f"wide/{run}/log.csv": table("epoch,loss", EPOCHS, LOSS) for run in ("other", "seed_1", "seed_2")}
    sweep = rt.read_sweep(write_tree(tmp_path, logs | {f"wide/{name}": '{"width": 8}'}))
    assert_has(sweep, {"run": ["wide/other", "wide/seed_1", "wide/seed_2"], "config/width": [None, 8, 8]})


def test_a_history_in_two_formats_is_one_run_whatever_its_files_are_called(tmp_path):
    files = {
        "deep_log.csv": table("epoch,loss", EPOCHS, LOSS),
        "wide_log.csv": table("epoch,loss", EPOCHS, HELD),
        "enhanced_history.json": json.dumps({"loss": LOSS}),
    }
    assert runs(write_tree(tmp_path, files)) == ["deep_log.csv", "wide_log.csv"]


@pytest.mark.parametrize(
    ("line", "metric"),
    [
        ("Ep {} | Epsilon 0.5 | score: {}\n", "score"),
        ("8/8 [======] - ETA: 0s - loss: {1} - val_loss: {0}.5\n", "loss"),
    ],
)
def test_terse_consoles_are_runs(tmp_path, line, metric):
    write(tmp_path / "cout.txt", "".join(map(line.format, EPOCHS, LOSS)))
    assert rt.read(tmp_path)[metric].to_list() == LOSS


@pytest.mark.parametrize("names", [("train_summaries", "eval_summaries"), ("tb_train", "tb_eval")])
def test_a_container_for_each_split_is_a_part(tmp_path, names):
    logs = {
        f"a/{name}/log.csv": table("epoch,loss", EPOCHS, own) for name, own in zip(names, (LOSS, HELD), strict=True)
    }
    assert runs(write_tree(tmp_path, logs)) == ["a"]
    assert_is(rt.read(tmp_path / "a"), {"epoch": EPOCHS, "train/loss": LOSS, "eval/loss": HELD})


def test_a_container_for_each_split_may_hold_runs(tmp_path):
    names = ["test_logs/a", "train_logs/a", "train_logs/b"]
    assert runs(write_tree(tmp_path, {f"{name}/log.csv": table("epoch,loss", EPOCHS, LOSS) for name in names})) == names


def test_a_folder_of_final_scores_belongs_to_the_only_run_beside_it(tmp_path):
    history, scores = table("epoch,loss", EPOCHS, LOSS), '{"accuracy": 0.9}'
    files = {"a/model/log.csv": history, "a/results/metrics.json": scores}
    files |= {"b/x/log.csv": history, "b/y/log.csv": history, "b/results/metrics.json": scores}
    sweep = rt.read_sweep(write_tree(tmp_path, files), columns="accuracy")
    assert_is(sweep, {"run": ["a/model", "b/results", "b/x", "b/y"], "accuracy": [0.9, 0.9, None, None]})


def test_the_parameters_of_a_pipeline_lie_beside_dvclive(tmp_path):
    write_tree(tmp_path, {"params.yaml": "lr: 0.1\n", "dvclive/plots/metrics/loss.tsv": "step\tloss\n0\t0.5\n"})
    assert_has(rt.read_sweep(tmp_path), {"run": ["dvclive"], "config/lr": [0.1]})


NO_RUNS = {
    "split.json": json.dumps({"train": [[0, 1], [2, 0], [3, 1]], "val": [[1, 0], [4, 1]]}),
    "indexes.json": json.dumps({"train": [0, 2, 3], "val": [1, 4]}),
    "api.log": "".join(f"ep={n} status=200 errors={n % 2} latency=0.{n}\n" for n in EPOCHS),
    "server.log": "".join(map("packet loss: {}\nspeed test error: {}\n".format, LOSS, HELD)),
    "eval.log": "".join(map("loss: {} test_acc: {}\n".format, LOSS, HELD)),
    "eval_log.csv": "epoch,test_loss\n0,0.5\n",
}


@pytest.mark.parametrize("name", NO_RUNS)
def test_what_only_resembles_a_short_history_is_no_run(tmp_path, name):
    assert runs(write_tree(tmp_path, {f"a/{name}": NO_RUNS[name], "b/train.log": CONSOLE})) == ["b"]


def test_pairs_beside_a_history_of_their_length_are_no_points(tmp_path):
    write(tmp_path / "history.json", json.dumps({"loss": LOSS, "val_acc": [[70, 91.5], [72, 92.5], [75, 93.5]]}))
    assert rt.read(tmp_path).row(0) == (1.5, [70, 91.5])


def test_a_long_table_without_a_counter_stays_the_main_log_beside_a_console(tmp_path):
    write_tree(tmp_path, {"metrics.csv": table("tokens,loss", [10, 20, 30], HELD), "train.log": CONSOLE})
    assert rt.read(tmp_path)["loss"].to_list() == HELD


def test_a_log_that_was_left_empty_gives_way_to_the_console(tmp_path):
    write_tree(tmp_path, {"metrics.jsonl": "", "train.log": CONSOLE})
    os.utime(tmp_path / "metrics.jsonl", (0, 0))
    assert rt.read(tmp_path)["loss"].to_list() == LOSS


def test_final_scores_change_no_parameter(tmp_path):
    scores = {"metrics.json": '{"f1": 0.5, "config": {"lr": 9}}', "results.csv": "accuracy,n\n0.9,7\n"}
    write_tree(tmp_path, {"train.log": CONSOLE, "config.json": '{"lr": 0.1}', **scores})
    assert_has(rt.read_sweep(tmp_path), {"config/lr": [0.1], "f1": [0.5], "accuracy": [0.9], "loss": [0.5]})


def test_settings_among_final_scores_may_be_grouped(tmp_path):
    summary = {"model": {"hidden_dim": 8, "weights": 99}, "training_config": {"warmup": 2}, "accuracy": 0.9}
    write_tree(tmp_path, {"train.log": CONSOLE, "summary.json": json.dumps(summary)})
    assert_is(
        rt.read_sweep(tmp_path, columns="config/*"), {"run": ["."], "config/hidden_dim": [8], "config/warmup": [2]}
    )


@pytest.mark.parametrize(
    ("text", "parameters"),
    [
        ("lr,clip_value\n0.1,0.5\n", {"lr": 0.1, "clip_value": 0.5}),
        ("optimizer,adam\nlr,0.1\n", {"optimizer": "adam", "lr": 0.1}),
        ("Parameter,Setting\nlr,0.1\nseed,3\n", {"lr": 0.1, "seed": 3}),
        ("My run\nname;value;remark;\nlr;0.1;low, but fine;\nseed;3;;\n", {"lr": 0.1, "seed": 3}),
        ("lr,optimizer\n0.1,adam\n0.2,sgd\n", {}),
        ("name,numel\nhidden.weight,64\nout.weight,8\n", {}),
    ],
)
def test_which_way_a_table_of_parameters_runs(tmp_path, text, parameters):
    row = rt.read_sweep(write_tree(tmp_path, {"train.log": CONSOLE, "params.csv": text})).row(0, named=True)
    assert {name[7:]: value for name, value in row.items() if name.startswith("config/")} == parameters


def test_the_seed_above_several_seeds_is_none_of_theirs(tmp_path):
    write_tree(tmp_path, {"config.yaml": "seed: 42\nlr: 0.1\n", "seed_1/train.log": CONSOLE})
    assert rt.read_sweep(tmp_path).columns == ["run", "config/lr", "epoch", "loss"]


def test_settings_in_every_line_are_not_those_of_the_first(tmp_path):
    write(tmp_path / "metrics.jsonl", json_lines(*({**row, "params": {"lr": row["epoch"]}} for row in RECORDS)))
    assert rt.read_sweep(tmp_path).columns == ["run", "epoch", "loss", "params/lr"]


def test_two_containers_for_training_are_two_runs(tmp_path):
    names = ["train_log", "train_logs"]
    assert runs(write_tree(tmp_path, {f"{name}/log.csv": table("epoch,loss", EPOCHS, LOSS) for name in names})) == names


def test_settings_between_bars(tmp_path):
    write(tmp_path / "train.log", "Device: cuda  |  Model: tiny  |  Image size: 32\nBuilding the model:\n" + CONSOLE)
    assert rt.read_sweep(tmp_path, columns="config/*").row(0) == (".", "tiny", 32)


@pytest.mark.parametrize(
    ("content", "metric"),
    [
        ('{"group": [1, 2, 3], "loss": [2.5, 1.5, 0.5], "pool_size": [16, 16, 16]}', "loss"),
        ('[{"generation": 1, "best_fit": 2.5}, {"generation": 2, "best_fit": 0.5}]', "best_fit"),
    ],
)
def test_a_history_may_have_sizes_in_it_or_only_a_fitness(tmp_path, content, metric):
    write(tmp_path / "history.json", content)
    assert rt.read_sweep(tmp_path)[metric].to_list() == [0.5]


def test_a_summary_with_a_row_for_each_seed_is_no_history(tmp_path):
    write(tmp_path / "cv_summary.csv", "seed,epoch,val_f1\n1,53,0.5\n2,64,0.25\n3,70,0.75\n")
    write(tmp_path / "seed_1/history.csv", "epoch,val_f1\n1,0.25\n2,0.5\n")
    assert rt.read_sweep(tmp_path)["run"].to_list() == ["seed_1"]


HISTORY = "epoch,loss\n1,2.5\n2,1.5\n3,0.75\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("history_partial.csv", HISTORY.removesuffix("3,0.75\n")),
        ("history copy.csv", HISTORY),
        ("videos/ppo_rollout.csv", "step,action,reward\n0,1,0.5\n1,2,0.25\n"),
        ("probe_metrics.csv", "epoch,top1,top5,auc\n1,0.25,0.5,0.5\n2,0.5,0.75,0.75\n"),
        ("generations.csv", "generation_id,prompt,reward\n" + "".join(f"{n},hi,0.{n}\n" for n in range(9))),
        ("timing/folds.csv", "iter,mean_fit_time\n1,0.25\n2,0.5\n"),
    ],
)
def test_a_copy_a_rollout_further_scores_or_timings_leave_a_history_the_one_run(tmp_path, name, content):
    write_tree(tmp_path, {"history.csv": HISTORY, name: content})
    assert rt.read_sweep(tmp_path).select("run", "loss").rows() == [(".", 0.75)]


def test_the_lists_in_a_file_of_losses_may_have_any_names(tmp_path):
    write(tmp_path / "loss_history.json", '{"lstm": [2.5, 1.5, 0.5], "gru": [2.25, 1.25, 0.25]}')
    assert rt.read_sweep(tmp_path).select("lstm", "gru").rows() == [(0.5, 0.25)]


@pytest.mark.parametrize(("name", "column"), [("replay_history.csv", "action"), ("training_summary.csv", "seed")])
def test_episodes_may_each_have_an_action_or_a_seed(tmp_path, name, column):
    write(tmp_path / name, f"episode,{column},reward\n1,7,0.5\n2,8,1.5\n3,9,2.5\n")
    assert rt.read_sweep(tmp_path)["reward"].to_list() == [2.5]


@pytest.mark.parametrize("header", ["epoch,loss", "epoch, loss", "# epoch,loss"])
@pytest.mark.parametrize("delimiter", ["\t", " "])
def test_names_with_commas_may_head_numbers_without(tmp_path, header, delimiter):
    path = write(tmp_path / "train_log.txt", header + "\n")
    follower = rt.follow(path, 5)
    write(path, table(header, EPOCHS, LOSS, delimiter=delimiter))
    follower.update()
    for frame in (rt.read(tmp_path), rt.tail(path, 3), follower.frame()):
        assert_is(frame, {"epoch": EPOCHS, "loss": LOSS})


@pytest.mark.parametrize(
    ("name", "printed", "expected"),
    [
        ("a3c.log", HELD, ["a3c.log", "dqn.log"]),
        ("stdout.log", LOSS, ["."]),
        ("slurm-7.out", HELD, ["."]),
        ("dqn_batches.log", HELD, ["."]),
        ("dqn_console.log", HELD, ["."]),
    ],
)
def test_a_table_in_a_log_file_leaves_the_consoles_of_other_trainings_their_runs(tmp_path, name, printed, expected):
    console = "".join(f"epoch {epoch} loss={loss}\n" for epoch, loss in enumerate(printed, 1))
    assert runs(write_tree(tmp_path, {"dqn.log": table("epoch,loss", EPOCHS, LOSS), name: console})) == expected


@pytest.mark.parametrize(
    "others", [["train/push/dqn.csv"], ["train/push/log.csv", "train/reach/a.csv", "train/reach/b.csv"]]
)
def test_trainings_that_are_kept_under_train_are_no_parts_of_the_one_above(tmp_path, others):
    write_tree(tmp_path, {"ppo.csv": HISTORY} | dict.fromkeys(others, table("epoch,loss", EPOCHS, HELD)))
    assert len(runs(tmp_path)) == 1 + len(others)
    assert rt.read(tmp_path).columns == ["epoch", "loss"]


def test_a_short_table_of_losses_does_not_beat_a_long_one_of_scores(tmp_path):
    scores = table("epoch,acc,f1", EPOCHS, LOSS, HELD)
    write_tree(tmp_path, {"loss.csv": "step,loss\n1,2.5\n2,1.5\n", "resnet_metrics.csv": scores})
    assert rt.read(tmp_path).columns == ["epoch", "acc", "f1"]


@pytest.mark.parametrize("validated", ["3.5", ""])
def test_a_history_may_count_the_images_seen_and_lack_its_validation(tmp_path, validated):
    write(tmp_path / "loss.csv", f"images_seen,train_loss,val_loss\n64,2.5,{validated}\n128,1.5,{validated}\n")
    assert rt.read(tmp_path)["train_loss"].to_list() == [2.5, 1.5]


def test_whole_rewards_need_no_column_named_so_in_a_file_that_is(tmp_path):
    write(tmp_path / "training_rewards.csv", table("Episode,Baseline,Hybrid", EPOCHS, [25, 10, 34], [11, 23, 12]))
    assert rt.read(tmp_path)["Hybrid"].to_list() == [11, 23, 12]


def test_a_follower_that_meets_a_first_epoch_with_a_list_goes_on_in_json(tmp_path):
    records = [{**record, "scores": [0.5, 0.25]} for record in RECORDS]
    write(tmp_path / "log.txt", json_lines(*records[:1]))
    follower = rt.follow(tmp_path)
    assert follower.frame().to_dicts() == records[:1]
    append(tmp_path / "log.txt", json_lines(*records[1:]).encode())
    follower.update()
    assert follower.frame().to_dicts() == records


def test_a_console_with_a_number_after_its_ending_has_no_settings_of_the_one_without(tmp_path):
    second = "Namespace(lr=0.25)\n" + CONSOLE.replace("5\n", "25\n")
    write_tree(tmp_path, {"net.log": "Namespace(lr=0.5, seed=1)\n" + CONSOLE, "net.log2": second})
    assert_has(rt.read_sweep(tmp_path), {"config/lr": [0.5, 0.25], "config/seed": [1, None]})
