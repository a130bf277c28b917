"""Folders and files whose names suggest a part or a log, and that hold something else."""

import json

import pytest
from tensorboardX import SummaryWriter

import runtail as rt
from event_records import FIRST, VERSION, losses, scalars
from live_logs import append
from reading import assert_has, monitor, write_tree

LOSS = [2.5, 1.5, 0.75, 0.625]
TABLE = "epoch,loss\n" + "".join(f"{epoch},{loss}\n" for epoch, loss in enumerate(LOSS, 1))
CONSOLE = "".join(f"Epoch {epoch}/4 loss: {loss}\n" for epoch, loss in enumerate(LOSS, 1))
EVENTS = losses(*enumerate(LOSS, 1))
HISTORIES = {"history.csv": TABLE, "train.log": CONSOLE, "logs/train.log": CONSOLE, f"tb/{FIRST}": EVENTS}

SCORES = json.dumps({"accuracy": 0.875, "f1": 0.5})
PREDICTIONS = "id,label,pred\n1,0,1\n2,1,1\n3,0,0\n"
STATUS = json.dumps({"epoch": 4, "status": "done", "loss": 0.625})
NO_HISTORIES = [
    ("metrics.json", SCORES),
    ("metrics.json", json.dumps({"folds": {"first": {"by_class": {"cat": 0.5}}}}, indent=2)),
    ("result.json", SCORES),
    ("scalars.json", SCORES),
    ("progress.json", STATUS),
    ("results.csv", PREDICTIONS),
    ("results.csv", "class,precision,recall\n0,0.5,0.25\n1,0.75,0.5\n"),
]
ANNEXES = [
    ("eval/metrics.json", SCORES),
    ("results/metrics.json", SCORES),
    ("best_model/metrics.json", SCORES),
    ("checkpoints/epoch_4/metrics.json", SCORES),
    ("predictions/results.csv", PREDICTIONS),
]


def runs(root, files):
    return rt.read_sweep(write_tree(root, files))["run"].to_list()


@pytest.mark.parametrize("split", ["train", "test", "eval"])
@pytest.mark.parametrize(("name", "log"), [(FIRST, EVENTS), ("history.csv", TABLE)], ids=["events", "table"])
@pytest.mark.parametrize("trainings", [["exp"], ["baseline-01", "baseline-02", "large"]], ids=len)
def test_the_trainings_in_a_folder_named_like_a_split_are_a_run_each(tmp_path, split, name, log, trainings):
    sweep = rt.read_sweep(write_tree(tmp_path, {f"{split}/{own}/{name}": log for own in trainings}))
    assert sweep["run", "loss"].rows() == [(f"{split}/{own}", LOSS[-1]) for own in trainings]


def test_the_evaluations_beside_such_trainings_are_no_parts_of_the_folder_above(tmp_path):
    files = {f"{folder}/{FIRST}": EVENTS for folder in ("train/a", "train/b", "val/a")}
    assert runs(tmp_path, {**files, f"test/a/{FIRST}": VERSION}) == ["train/a", "train/b", "val/a"]


@pytest.mark.parametrize(
    "folders",
    [
        ["train/loss", "train/accuracy"],
        ["train/loss_generator", "train/loss_critic"],
        ["train/first", "val/first"],
        ["train", "eval/squad", "eval/glue"],
        ["train/rank0", "train/rank1"],
    ],
    ids=["metrics", "add_scalars", "one training", "tasks", "ranks"],
)
def test_the_folders_below_the_splits_of_one_training_stay_its_parts(tmp_path, folders):
    assert runs(tmp_path, {f"{folder}/{FIRST}": EVENTS for folder in folders}) == ["."]


@pytest.mark.parametrize("tag", ["train", "train/gan", "train/GAN losses"])
def test_add_scalars_under_the_name_of_a_split_is_one_run(tmp_path, tag):
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_scalars(tag, {"recon": 0.5, "kld": 0.25}, 1)
    assert runs(tmp_path, {}) == ["."]


@pytest.mark.parametrize(
    "folders",
    [["train/PPO_1"], ["eval/squad", "eval/glue"], ["train/gen", "train/critic", "val/gen", "val/critic"]],
    ids=len,
)
def test_a_parameter_file_keeps_the_folders_below_its_splits_together(tmp_path, folders):
    write_tree(tmp_path, {"config.yaml": "lr: 0.5", **{f"{folder}/{FIRST}": EVENTS for folder in folders}})
    assert_has(rt.read_sweep(tmp_path), {"run": ["."], "config/lr": [0.5]})


def test_the_scores_of_a_task_hide_no_console(tmp_path):
    write_tree(tmp_path, {"train.log": CONSOLE, "eval/squad/metrics.json": SCORES})
    assert_has(rt.read_sweep(tmp_path), {"run": ["."], "loss": LOSS[-1:]})


@pytest.mark.parametrize("above", ["train", "logs"])
def test_a_follower_takes_trainings_apart_as_soon_as_they_show_to_be_several(tmp_path, above):
    follower = rt.follow_sweep(write_tree(tmp_path, {f"{above}/base/{FIRST}": VERSION}))
    assert follower.frame()["run"].to_list() == ["."]
    append(tmp_path / above / "base" / FIRST, scalars(1, {"loss": 0.5}))
    write_tree(tmp_path, {f"{above}/large/{FIRST}": EVENTS})
    follower.update()
    assert follower.frame()["run", "loss"].rows() == [(f"{above}/base", 0.5), (f"{above}/large", LOSS[-1])]


def test_the_hparams_of_an_older_trainer_are_no_run(tmp_path):
    events = VERSION + scalars(1, {"train/loss": 2.5, "train/epoch": 0.5})
    attempt = "runs/Jul09_15-21-15_host"
    assert runs(tmp_path, {f"{attempt}/{FIRST}": events, f"{attempt}/1688890875.893596/{FIRST}": VERSION}) == ["."]


@pytest.mark.parametrize("history", HISTORIES)
@pytest.mark.parametrize(("name", "content"), NO_HISTORIES + ANNEXES, ids=lambda own: own[:20])
def test_a_usual_name_hides_no_history_and_makes_no_second_run(tmp_path, history, name, content):
    files = {f"{run}/{own}": text for run in "ab" for own, text in [(history, HISTORIES[history]), (name, content)]}
    sweep = rt.read_sweep(write_tree(tmp_path, files))
    assert [run[0] for run in sweep["run"]] == ["a", "b"]
    assert rt.read(tmp_path / sweep["run"][0])["loss"].to_list() == LOSS


@pytest.mark.parametrize("history", HISTORIES)
@pytest.mark.parametrize(("name", "content"), [NO_HISTORIES[0], *NO_HISTORIES[4:]], ids=lambda own: own[:20])
def test_a_usual_name_above_the_trainings_is_no_run(tmp_path, history, name, content):
    assert len(runs(tmp_path, {name: content, **{f"{run}/{history}": HISTORIES[history] for run in "ab"}})) == 2


@pytest.mark.parametrize("history", HISTORIES)
@pytest.mark.parametrize("scores", ["metrics.json", "best_model/metrics.json"])
def test_scores_that_give_way_stay_with_their_run(tmp_path, history, scores):
    write_tree(tmp_path, {history: HISTORIES[history], scores: SCORES})
    assert rt.read_sweep(tmp_path, columns=["accuracy"])["accuracy"].to_list() == [0.875]


@pytest.mark.parametrize("scores", ["metrics.json", "results/metrics.json"])
@pytest.mark.parametrize(("history", "content"), [("slurm/7.out", CONSOLE), ("output/history.csv", TABLE)])
def test_scores_under_any_names_stay_with_the_only_run_near_them(tmp_path, scores, history, content):
    write_tree(tmp_path, {history: content, scores: json.dumps({"ate": 0.5, "rpe": 0.25})})
    assert rt.read_sweep(tmp_path, columns=["ate", "loss"])["ate", "loss"].rows() == [(0.5, LOSS[-1])]


@pytest.mark.parametrize("folder", ["final_model", "model_2", "baseline"])
def test_scores_beside_a_training_may_be_another_one(tmp_path, folder):
    assert len(runs(tmp_path, {"large/history.csv": TABLE, f"{folder}/metrics.json": SCORES})) == 2


def test_final_scores_give_way_to_monitors(tmp_path):
    workers = {f"{worker}.monitor.csv": monitor((worker + 0.5, 5, worker + 1.0)) for worker in (0, 1)}
    assert_has(rt.read(write_tree(tmp_path, {**workers, "result.json": SCORES})), {"r": [0.5, 1.5]})


def test_renamed_monitors_are_a_run_each(tmp_path):
    names = ["monitor.csv", "monitor_a2c.csv", "monitor_ppo.csv"]
    files = {
        name: monitor((own + 0.5, 5, 1.0), (own + 0.75, 5, 2.0), t_start=1000.0 * own + 1)
        for own, name in enumerate(names)
    }
    assert rt.read_sweep(write_tree(tmp_path, files))["run", "r"].rows() == list(
        zip(names, [0.75, 1.75, 2.75], strict=True)
    )


@pytest.mark.parametrize("name", ["progress.json", "scalars.json"])
def test_a_document_may_have_a_name_that_is_usual_for_lines(tmp_path, name):
    assert_has(rt.read(write_tree(tmp_path, {name: json.dumps({"loss": LOSS}, indent=2)})), {"loss": LOSS})


def test_a_counter_in_the_name_of_a_training_does_not_make_it_a_view_of_another(tmp_path):
    files = {"bert.csv": TABLE, "gpt_3_epochs.csv": TABLE.replace("2.5", "3.5")}
    assert runs(tmp_path, files) == list(files)


def test_consoles_may_be_numbered_after_their_ending(tmp_path):
    files = {"a/unet.log": CONSOLE, "a/unet.log2": CONSOLE.replace("2.5", "3.5")}
    assert runs(tmp_path, files) == list(files)


def test_a_console_that_counts_epochs_needs_no_known_metric(tmp_path):
    lines = [f"(epoch: {n}, iters: 100) G_GAN: {x} G_L1: {2 * x} D_real: {x / 2}\n" for n, x in enumerate(LOSS, 1)]
    assert_has(rt.read(write_tree(tmp_path, {"slurm-7.out": "".join(lines)})), {"G_GAN": LOSS})


@pytest.mark.parametrize(("row", "count"), [("1,0.5", 2), ("3,0.5", 1)], ids=["first epoch", "best epoch"])
def test_one_epoch_under_the_columns_of_a_history_beside_it_is_a_run(tmp_path, row, count):
    assert len(runs(tmp_path, {"deep_results.csv": TABLE, "wide_results.csv": f"epoch,loss\n{row}\n"})) == count


def test_an_export_of_a_monitor_is_no_second_run(tmp_path):
    episodes = monitor((0.5, 5, 1.0), (0.75, 5, 2.0))
    assert runs(tmp_path, {"monitor.csv": episodes, "monitor_clean.csv": episodes, "monitor_stats.json": SCORES}) == [
        "."
    ]


def test_lists_of_one_accuracy_are_a_history(tmp_path):
    history = json.dumps({"train_accuracy": [0.75], "val_accuracy": [0.5]}, indent=2)
    write_tree(tmp_path, {"training_history.json": history, "evaluation_metrics.json": SCORES})
    assert_has(rt.read(tmp_path), {"val_accuracy": [0.5]})


@pytest.mark.parametrize(("epoch", "count"), [(0, 2), (3, 1)])
def test_a_version_whose_first_step_is_late_resumes_only_if_its_epoch_is_too(tmp_path, epoch, count):
    earlier = "epoch,step,loss\n" + "".join(f"{own},{15 * own},0.5\n" for own in range(5))
    later = f"epoch,step,loss\n{epoch},49,0.25\n{epoch + 1},64,0.125\n"
    assert len(runs(tmp_path, {"version_0/metrics.csv": earlier, "version_1/metrics.csv": later})) == count


def test_a_file_without_an_ending_is_a_run_only_among_the_consoles_of_several(tmp_path):
    files = {"ppo.log": CONSOLE, "sac_lr3": CONSOLE.replace("2.5", "3.5"), "stdout": CONSOLE, "model_1": b"PK\0\0"}
    assert runs(tmp_path, files) == ["."]
    assert runs(tmp_path, {"dqn.log": CONSOLE.replace("2.5", "4.5")}) == ["dqn.log", "ppo.log", "sac_lr3"]
    assert rt.read(tmp_path / "sac_lr3")["loss"].to_list() == [3.5, *LOSS[1:]]


def test_the_settings_of_many_starts_are_no_history(tmp_path):
    settings = "".join(f"--- Options ---\nnum_iter: {own}00\nlr: 0.{own}\nbatch_size: 8\n" for own in range(1, 9))
    assert rt.read(write_tree(tmp_path, {"opt.txt": settings, "log_train.txt": CONSOLE}))["loss"].to_list() == LOSS


def test_a_history_may_be_appended_to_the_settings(tmp_path):
    assert rt.read(write_tree(tmp_path, {"args.txt": "lr: 0.5\n" + CONSOLE}))["loss"].to_list() == LOSS


def test_a_renamed_monitor_takes_no_run_apart_that_has_other_logs(tmp_path):
    files = {"monitor.csv": monitor((0.5, 5, 1.0)), "monitor_old.csv": monitor((1.5, 5, 1.0), t_start=1.0)}
    assert runs(tmp_path, {**files, "progress.csv": TABLE}) == ["."]


@pytest.mark.parametrize(("whole", "stale"), [("history.csv", "log/history.csv"), ("log/history.csv", "history.csv")])
def test_a_copy_of_the_table_in_a_container_repeats_no_row(tmp_path, whole, stale):
    write_tree(tmp_path, {whole: TABLE, stale: TABLE.removesuffix("4,0.625\n")})
    assert rt.read(tmp_path)["loss"].to_list() == LOSS
    assert runs(tmp_path, {}) == ["."]


def test_catboost_is_one_run_whatever_its_objective_is_called(tmp_path):
    errors = "iter\tMultiClass\n" + "".join(f"{step}\t{loss}\n" for step, loss in enumerate(LOSS))
    events = VERSION + b"".join(scalars(step, {"MultiClass": loss}) for step, loss in enumerate(LOSS))
    files = {f"{split}_error.tsv": errors for split in ("learn", "test")}
    files |= {f"{split}/events.out.tfevents": events for split in ("learn", "test")}
    assert runs(tmp_path, files) == ["."]
    assert rt.read(tmp_path)["learn/MultiClass"].to_list() == LOSS


def test_the_folder_of_sb3s_logger_belongs_to_the_monitor_above_it(tmp_path):
    files = {"a/monitor.csv": monitor((7, 1, 1)), "a/sb3_logs/progress.csv": "time/total_timesteps,train/loss\n8,0.5\n"}
    assert runs(tmp_path, files) == ["a"]
    assert rt.read(tmp_path / "a", having="train/loss")["train/loss"].to_list() == [0.5]


def test_the_consoles_of_many_ranks_do_not_hide_the_history(tmp_path):
    write_tree(tmp_path, {"history.csv": TABLE} | {f"train_rank{rank}.log": "loading\n" for rank in range(20)})
    assert rt.read(tmp_path)["loss"].to_list() == LOSS


def test_many_consoles_of_evaluations_do_not_hide_those_of_trainings(tmp_path):
    files = {f"bench_{chr(letter)}.log": "loading\n" for letter in range(ord("a"), ord("z"))}
    files |= {"train_v1.log": CONSOLE, "train_v2.log": CONSOLE.replace("5\n", "51\n")}
    assert runs(tmp_path, files) == ["train_v1.log", "train_v2.log"]


def test_many_crashed_starts_do_not_hide_the_trainings_between_them(tmp_path):
    files = {
        f"net_{own}.log": "Traceback\n" if own % 4 else CONSOLE.replace("2.5", f"{own + 3}.5") for own in range(80)
    }
    assert runs(tmp_path, files) == [f"net_{own}.log" for own in range(0, 80, 4)]


@pytest.mark.parametrize(("metric", "apart"), [("reward", []), ("loss", ["eval"])])
def test_a_console_of_evaluation_episodes_is_no_run_beside_trainings(tmp_path, metric, apart):
    episodes = "".join(f"Episode {own} {metric}: {own}.5\n" for own in range(1, 5))
    assert runs(tmp_path, {"a/history.csv": TABLE, "eval/eval_a.log": episodes}) == ["a", *apart]
