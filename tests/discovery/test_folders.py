"""Logs that are found by content, runs of several files or folders, and the listing that explains them."""

import json
import pickle
import random

import numpy as np
import polars as pl
import pytest
from tensorboardX import SummaryWriter

import runtail as rt
from commands import exit_status
from reading import assert_has, assert_is, assert_same, json_lines, monitor, refuses, warns, write, write_tree

HISTORY = {"epoch": [1, 2, 3], "loss": [1.5, 0.75, 0.5]}
RECORDS = [dict(zip(HISTORY, row, strict=True)) for row in zip(*HISTORY.values(), strict=True)]
TABLE = "epoch,loss\n1,1.5\n2,0.75\n3,0.5\n"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 2048\n"


def runs(root, **options):
    return rt.read_sweep(root, **options)["run"].to_list()


def passed_over(root, **options):
    return [reason for own in rt.list_runs(root, **options)["passed_over"].to_list() for reason in own]


def other_logs(root):
    return rt.list_runs(root)["other_logs"].to_list()


def assert_lawful(path, **options):
    """Every tail, the follower's window, the sweep and the scan agree with the whole read, which is returned."""
    whole = rt.read(path, **options)
    for n in range(1, whole.height + 2):
        for tail in (rt.tail(path, n, **options), rt.follow(path, window=n, **options).frame()):
            expected = whole.tail(n)
            assert tail.to_dicts() == expected.select(tail.columns).to_dicts()
            assert all(expected[name].count() == 0 for name in expected.columns if name not in tail.columns)
    for sweep in (rt.read_sweep(path, last=None, **options), rt.scan_sweep(path, **options).collect()):
        assert_same(sweep.select(whole.columns), whole)
    return whole


def write_events(folder, **tags):
    with SummaryWriter(str(folder)) as writer:
        for tag, values in tags.items():
            for step, value in enumerate(values):
                writer.add_scalar(tag, value, step)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("history.csv", TABLE),
        ("log.txt", json_lines(*RECORDS)),
        ("log.txt", TABLE.replace(",", "\t")),
        ("train.log", "epoch    loss\n    1     1.5\n    2    0.75 \n    3     0.5\n"),
        ("fit.dat", "# epoch loss\n1 1.5\n2 0.75\n3 0.5\n"),
        ("20240102_030405.log.json", json_lines(*RECORDS)),
        ("history.json", json.dumps(RECORDS)),
        ("history.json", json.dumps(RECORDS, indent=2)),
        ("history.json", json.dumps(HISTORY)),
        ("metrics.json", json.dumps(HISTORY) + "\n"),
        ("metrics.json", json.dumps(HISTORY, indent=1)),
        ("out.json", json.dumps({"config": {"layers": [8, 8]}, "best": 0.5, "history": HISTORY}, indent=2)),
        ("out.json", json.dumps({"seeds": [1], "history": RECORDS}, indent=2)),
    ],
)
def test_a_log_is_found_whatever_its_name_and_shape(tmp_path, name, content):
    write_tree(tmp_path, {name: content, "notes.txt": "Try again, with less\n", "labels.csv": "id,label\n1,0\n2,1\n"})
    assert_is(assert_lawful(tmp_path), HISTORY)
    assert_is(rt.read(tmp_path / name), HISTORY)


def test_a_long_object_of_lists_on_one_line_is_rows_but_such_a_first_line_is_not(tmp_path):
    line = json.dumps({"loss": list(range(30_000)), "val": {"loss": list(range(30_000))}})
    assert_is(rt.tail(write(tmp_path / "a" / "h.json", line).parent, 1), {"loss": [29_999], "val/loss": [29_999]})
    assert rt.read(write(tmp_path / "h.json", f"{line}\n{line}\n")).height == 2


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"a": [1, 2, 3], "b": [1]}, "differ in length"),
        ({"lr": 0.5}, "no list"),
        ({"loss": {"steps": [1], "timestamps": ["now"], "values": [2]}}, "Sacred"),
    ],
)
def test_a_document_without_one_reading_is_refused(tmp_path, document, cause):
    with refuses(cause):
        rt.read(write(tmp_path / "history.json", json.dumps(document, indent=2)))


@pytest.mark.parametrize("indent", [None, 2])
def test_lists_share_rows_only_if_they_are_equally_long(tmp_path, indent):
    history = {"val_loss": [7, 6], "loss": [1, 2, 3], "epoch": [0, 1], "classes": ["a", "b", "c", "d"]}
    write(tmp_path / "history.json", json.dumps(history, indent=indent))
    gap = [None] * 3
    assert_is(rt.read(tmp_path), {"loss": [1, 2, 3, None, None], "val_loss": [*gap, 7, 6], "epoch": [*gap, 0, 1]})
    assert_is(rt.read_sweep(tmp_path), {"run": ["."], "loss": [3], "val_loss": [6], "epoch": [1]})


def test_a_cut_document_never_gives_a_cut_number(tmp_path):
    with warns("cut short"):
        assert_is(rt.read(write(tmp_path / "h.json", '{\n"loss": [1.5, 0.75, 0.12')), {"loss": [1.5, 0.75]})


def test_a_follower_waits_for_a_log_by_content_and_follows_a_document(tmp_path):
    follower = rt.follow(tmp_path)
    write(tmp_path / "history.json", "")
    assert follower.update() == 0
    write(tmp_path / "history.json", json.dumps(RECORDS[:2]))
    assert follower.poll()["epoch"].to_list() == [1, 2]
    write(tmp_path / "history.json", json.dumps(RECORDS))
    assert follower.poll()["epoch"].to_list() == [3]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("predictions.csv", "index,target,loss\n0,1,0.2\n1,0,0.6\n", "no step"),
        ("indexed.csv", ",label,loss\n0,1,0.2\n1,0,0.6\n", "no step"),
        ("shuffled.csv", "step,loss\n3,1\n1,2\n2,3\n0,4\n", "no step"),
        ("sensor.csv", "step,acceleration\n1,0.5\n2,0.7\n", "named like a metric"),
        ("export.csv", "run,step,loss\na,1,0.5\na,2,0.7\n", "many runs"),
        ("history.csv", POINTER, "Git LFS pointer"),
        ("results.txt", " 0/2  1.5G  1.5  1.75\n 1/2  1.5G  0.75  1.25\n", "has_header=False"),
        ("train.csv", "Epoch: 1, loss: 1.5\nEpoch: 2, loss: 0.7\n", "console output"),
        ("log.txt", "Unpacking, please wait\nDone, with no errors\n", "not a log"),
    ],
)
def test_other_files_are_no_runs_and_every_answer_says_why(tmp_path, name, content, reason):
    write(tmp_path / name, content)
    for read in (rt.read, rt.read_sweep):
        with refuses(name, reason):
            read(tmp_path)
    ((run, format, files, parameters, (said,)),) = rt.list_runs(tmp_path).drop("other_logs", "consoles").rows()
    assert (run, format, files, parameters) == (".", None, [], [])
    assert said.startswith(f"{name}: ")
    assert reason in said


def test_a_pointer_under_a_usual_name_is_named_as_one(tmp_path):
    for name in ("metrics.csv", "result.json", "metrics.json", "trainer_state.json", "monitor.csv"):
        with refuses("Git LFS pointer"):
            rt.tail(write(tmp_path / name / name, POINTER).parent)


def test_a_data_set_costs_a_bounded_number_of_looks(tmp_path):
    write_tree(tmp_path, {f"{index}.json": '{"label": 1}' for index in range(100)} | {"training.csv": TABLE})
    assert rt.list_runs(tmp_path)["files"].to_list() == [["training.csv"]]
    *looked_at, rest = passed_over(tmp_path)
    assert len(looked_at) == 16
    assert "84 more files were not looked at" in rest


def test_a_table_without_a_header(tmp_path):
    path = write(tmp_path / "results.txt", "  0/2  1.5G  1.5  1.75\n  1/2  1.5G  0.75  1.25\n")
    with refuses("header is missing", "has_header=False"):
        rt.read(path)
    assert_has(assert_lawful(tmp_path, has_header=False), {"column_1": ["0/2", "1/2"], "column_3": [1.5, 0.75]})
    assert rt.read(path, has_header=False, new_columns=["epoch"]).columns[:2] == ["epoch", "column_2"]
    assert rt.read(write(tmp_path / "a.csv", TABLE), new_columns=["e"]).columns == ["e", "loss"]
    with refuses("5 names", "4 columns"):
        rt.read(path, has_header=False, new_columns=[*"abcde"])
    with refuses("repeats"):
        rt.read(tmp_path / "a.csv", new_columns=["loss"])
    with pytest.raises(ValueError, match="distinct"):
        rt.read(path, new_columns=["a", "a"])


LAYOUTS = {
    "ranks": (
        {"log_rank0.csv": "epoch,itr,loss\n1,0,4\n1,1,3\n2,0,2\n", "log_rank1.csv": "epoch,itr,loss\n1,0,5\n1,1,6\n"},
        {"epoch": [1, 1, 1, 1, 2], "itr": [0, 0, 1, 1, 0], "loss": [4, 5, 3, 6, 2], "worker": [*"01010"]},
    ),
    "attempts": (
        {"fit_2024-01-02_0900.csv": TABLE, "fit_2024-01-10_1400.csv": "epoch,loss\n3,0.4\n4,0.25\n"},
        {"epoch": [1, 2, 3, 4], "loss": [1.5, 0.75, 0.4, 0.25]},
    ),
    "splits": (
        {"train_log.csv": "epoch,step,loss\n1,1,4\n1,2,3\n2,3,2\n2,4,1\n", "eval_log.csv": "epoch,loss\n1,7\n2,6\n"},
        {
            "epoch": [1, 1, 2, 2],
            "train/step": [1, 2, 3, 4],
            "train/loss": [4, 3, 2, 1],
            "eval/loss": [None, 7, None, 6],
        },
    ),
    "torchrl": (
        {"scalars/fit.csv": "64,1.5\n128,0.75\n", "scalars/eval/score.csv": "128,2.0\n"},
        {"step": [64, 128], "fit": [1.5, 0.75], "eval/score": [None, 2.0]},
    ),
    "downloads": (
        {"a.csv": "Wall time,Step,Value\n5.0,1,0.5\n7.0,2,0.25\n", "b.csv": "Wall time,Step,Value\n6.0,2,8.0\n"},
        {"wall_time": [5.0, 7.0], "step": [1, 2], "a": [0.5, 0.25], "b": [None, 8.0]},
    ),
    "named metrics": (
        {"loss.csv": TABLE, "acc.csv": "epoch,acc\n2,0.5\n3,0.75\n"},
        {"epoch": [1, 2, 3], "acc": [None, 0.5, 0.75], "loss": [1.5, 0.75, 0.5]},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_that_make_one_run(tmp_path, layout):
    files, expected = LAYOUTS[layout]
    assert_is(assert_lawful(write_tree(tmp_path, files)), expected)
    assert runs(tmp_path) == ["."]
    assert sorted(rt.list_runs(tmp_path)["files"][0]) == sorted(files)


def test_savetxt_files_are_paired_by_position_only_if_they_are_equally_long(tmp_path):
    np.savetxt(tmp_path / "loss.txt", [1.5, 0.75])
    np.savetxt(tmp_path / "val_loss.txt", [2.0, 1.0])
    assert_is(assert_lawful(tmp_path), {"loss": [1.5, 0.75], "val_loss": [2.0, 1.0]})
    np.savetxt(tmp_path / "loss.txt", [1.5, 0.75, 0.5])
    with warns("no rows are paired"):
        assert_is(rt.read(tmp_path), {"loss": [1.5, 0.75, 0.5, None, None], "val_loss": [None, None, None, 2.0, 1.0]})


@pytest.mark.parametrize(
    "names", [("seed0.csv", "seed1.csv"), ("lora_r8.csv", "lora_r16.csv"), ("20240102_0900.csv", "20240103_0900.csv")]
)
def test_logs_side_by_side_are_a_run_each(tmp_path, names):
    write_tree(tmp_path, dict.fromkeys(names, TABLE))
    assert runs(tmp_path) == runs(tmp_path, log="*.csv") == list(names)
    assert_is(rt.read(tmp_path / names[1]), HISTORY)
    with refuses("2 runs", *names, "read_sweep"):
        rt.read(tmp_path)


def test_a_history_that_was_saved_twice_is_one_run(tmp_path):
    write_tree(tmp_path, {"history.csv": TABLE, "history.json": json.dumps(HISTORY)})
    assert runs(tmp_path) == ["."]
    assert other_logs(tmp_path) == [["history.json"]]


@pytest.mark.parametrize("seed", range(10))
def test_a_join_keeps_every_value_in_its_order_and_at_its_step(tmp_path, seed):
    rng = random.Random(seed)
    logged = {
        split: [(rng.randrange(6), rng.random()) for _ in range(rng.randrange(1, 9))] for split in ("train", "val")
    }
    for split, points in logged.items():
        write(tmp_path / split / "metrics.jsonl", json_lines(*({"step": s, "loss": loss} for s, loss in points)))
    whole = assert_lawful(tmp_path)
    for split, points in logged.items():
        assert whole.select("step", f"{split}/loss").drop_nulls().rows() == points
    assert assert_lawful(tmp_path, having="val/loss").height == len(logged["val"])


def test_a_join_carries_every_type_and_obeys_pins(tmp_path):
    rows = [{"step": 1, "ok": True, "tag": "007", "sizes": [1, None], "x": 1}, {"step": 2, "x": "oops"}]
    write_tree(tmp_path, {"train/metrics.jsonl": json_lines(*rows), "val/metrics.jsonl": json_lines({"step": 1})})
    with warns("skipped 1 bad line"):
        frame = rt.read(tmp_path, schema_overrides={"train/x": pl.Float64})
    assert_is(
        frame, {"step": [1], "train/ok": [True], "train/tag": ["007"], "train/sizes": [[1, None]], "train/x": [1.0]}
    )


def test_parts_without_a_common_step_come_one_after_another(tmp_path):
    write_tree(tmp_path, {"train/metrics.csv": "step,loss\n1,2\n", "val/metrics.csv": TABLE})
    assert_has(rt.read(tmp_path), {"train/loss": [2, None, None, None], "val/loss": [None, *HISTORY["loss"]]})


def test_a_follower_of_a_join_hands_over_each_change_once_even_after_pickling(tmp_path):
    write_tree(tmp_path, {"train.csv": TABLE, "val.csv": "epoch,loss\n1,9\n2,8\n"})
    follower = rt.follow(tmp_path)
    assert follower.poll().height == 3
    write(tmp_path / "val.csv", "epoch,loss\n1,9\n2,8\n3,7")
    assert follower.update() == 0
    stored = pickle.dumps(follower)
    write(tmp_path / "val.csv", "epoch,loss\n1,9\n2,8\n3,7.5\n")
    for each in (follower, pickle.loads(stored)):
        assert each.poll().rows() == [(3, 0.5, 7.5)]
        assert (each.update(), each.rewrites) == (0, 0)
        assert_same(each.frame(), rt.read(tmp_path))
    write(tmp_path / "train.csv", "epoch,loss\n1,3\n2,2\n")
    write(tmp_path / "val.csv", "epoch,loss\n1,6\n2,5\n")
    with warns("replaced"):
        assert (follower.update(), follower.rewrites) == (2, 1)


def test_keras_folders_are_one_run_unless_they_are_wanted_apart(tmp_path):
    write_events(tmp_path / "a" / "train", epoch_loss=[2.0, 1.0])
    write_events(tmp_path / "a" / "validation", epoch_loss=[3.0, 2.5])
    assert runs(tmp_path, merge_subfolders=False) == ["a/train", "a/validation"]
    assert runs(tmp_path) == ["a"]
    expected = {"step": [0, 1], "train/epoch_loss": [2.0, 1.0], "validation/epoch_loss": [3.0, 2.5]}
    assert_has(rt.read(tmp_path / "a"), expected)
    assert_has(assert_lawful(tmp_path / "a"), expected)
    assert rt.rank(tmp_path, "validation/epoch_loss", mode="min")["score"].to_list() == [2.5]


def test_add_scalars_and_add_hparams_merge_into_their_run(tmp_path):
    with SummaryWriter(str(tmp_path / "a")) as writer:
        for step in range(2):
            writer.add_scalar("fit", 1.0 + step, step)
            writer.add_scalars("error", {"seen": 3.0 + step}, step)
        writer.add_hparams({"rate": 0.125}, {"fit": 9.0, "final": 0.5}, global_step=1)
    write_events(tmp_path / "a" / "error_held", error=[5.0, 6.0])  # As PyTorch names the folder.
    merged = rt.read_sweep(tmp_path, last=None)
    assert merged["run", "config/rate"].unique().rows() == [("a", 0.125)]
    values = {name: merged[name].drop_nulls().to_list() for name in merged.columns[4:]}
    assert values == {"fit": [1.0, 2.0, 9.0], "final": [0.5], "error/seen": [3.0, 4.0], "error/held": [5.0, 6.0]}


def test_a_container_may_hold_the_folders_of_add_scalars(tmp_path):
    write(tmp_path / "history.csv", "epoch,loss\n1,0.5\n2,0.25\n")
    write_events(tmp_path / "tensorboard", fit=[1.0, 2.0])
    write_events(tmp_path / "tensorboard" / "error_held", error=[5.0, 6.0])
    assert_has(rt.read_sweep(tmp_path), {"run": ["."], "loss": [0.25]})
    assert rt.read(tmp_path, having="error/held")["error/held"].to_list() == [5.0, 6.0]


@pytest.mark.parametrize("container", [".summary/0", "tb/PPO_1", "logs"])
def test_a_container_adds_no_prefix(tmp_path, container):
    write_events(tmp_path / "a" / container, reward=[1.0, 2.0])
    write(tmp_path / "a" / "config.json", '{"rollout": 16}')
    assert_has(rt.read_sweep(tmp_path), {"run": ["a"], "config/rollout": [16], "reward": [2.0]})
    assert_has(rt.read(tmp_path / "a"), {"reward": [1.0, 2.0]})


@pytest.mark.parametrize(
    "files",
    [
        {"test/metrics.csv": TABLE, "baseline/metrics.csv": TABLE},
        {"logs/a/metrics.csv": TABLE, "logs/b/metrics.csv": TABLE},
        {"train/metrics.csv": TABLE, "train/params.json": "{}"},
    ],
)
def test_runs_in_their_own_right_are_never_merged(tmp_path, files):
    write_tree(tmp_path, files)
    assert runs(tmp_path) == runs(tmp_path)
    with refuses("read_sweep"):
        rt.read(tmp_path)


def test_a_job_keeps_its_evaluation_and_its_events_as_other_logs(tmp_path):
    write_tree(tmp_path, {"a/0.monitor.csv": monitor((1.0, 5, 1.0)), "a/eval/0.monitor.csv": monitor((9.0, 5, 2.0))})
    write_events(tmp_path / "a" / "tb" / "PPO_1", fps=[7.0])
    assert_has(rt.read_sweep(tmp_path), {"run": ["a"], "r": [1.0]})
    assert_has(rt.read_sweep(tmp_path, log="eval/*monitor.csv"), {"run": ["a"], "r": [9.0]})
    found = rt.read_sweep(tmp_path, having="fps")
    assert_has(found, {"run": ["a"], "fps": [7.0]})
    assert not {"r", "worker"} & {*found.columns}
    assert len(other_logs(tmp_path)[0]) == 2


def test_final_scores_are_another_log_of_the_run(tmp_path, runtail):
    write_tree(tmp_path, {"metrics.json": '{"test": 0.9}', "history.csv": TABLE})
    assert_is(rt.read(tmp_path), HISTORY)
    assert_is(rt.follow(tmp_path).frame(), HISTORY)
    assert_is(rt.read(tmp_path, having="test"), {"test": [0.9]})
    assert rt.rank(tmp_path, "test", mode="max")["score"].to_list() == [0.9]
    with warns("loss"):
        assert rt.read(tmp_path, having="loss", log="metrics.json").is_empty()
    runtail("plot", tmp_path, "loss", "-o", tmp_path / "curve.html")
    assert (tmp_path / "curve.html").exists()


def test_a_usual_name_that_is_no_log_gives_way(tmp_path):
    write_tree(tmp_path, {"result.json": json.dumps({"best": 0.5}, indent=2), "history.csv": TABLE})
    for read in (rt.read, rt.read_sweep):
        assert read(tmp_path)["loss"][-1] == 0.5
    assert rt.list_runs(tmp_path)["files"].to_list() == [["history.csv"]]


def test_a_bad_line_is_no_reason_to_read_another_log(tmp_path):
    write_tree(tmp_path, {"metrics.csv": "step,acc\n1,2\n3\n4,5\n", "history.csv": TABLE})
    with refuses("metrics.csv, line 3"):
        rt.read(tmp_path, on_bad_lines="error")


def test_ls_shows_runs_then_reasons(tmp_path, capsys):
    files = {"a/train/metrics.csv": TABLE, "a/val/metrics.csv": TABLE, "a/args.yaml": "lr: 1", "data/\x1b.csv": "x,y\n"}
    write_tree(tmp_path, files)
    assert exit_status("ls", tmp_path) == 0
    assert capsys.readouterr() == (
        "run  format  files                         parameters\n"
        "a    csv     train/metrics.csv and 1 more  args.yaml\n"
        "\n"
        "Passed over:\n"
        "  data/\\x1b.csv: fewer than two rows\n",
        "",
    )
    assert exit_status("ls", tmp_path, "--no-merge-subfolders") == 0
    assert "a/val " in capsys.readouterr().out


def test_a_folder_on_the_way_to_the_parts_is_no_run(tmp_path):
    write_tree(tmp_path, {"a/logs/train/metrics.csv": TABLE, "a/logs/val/metrics.csv": TABLE})
    assert runs(tmp_path) == ["a"]


def test_a_run_with_only_parameters_can_be_opened(tmp_path):
    write(tmp_path / "a" / "params.json", '{"lr": 1}')
    assert runs(tmp_path) == ["a"]
    assert rt.read(tmp_path / "a").is_empty()
    write(tmp_path / "a" / "out.csv", "1,2.5\n2,1.5\n")
    with warns("out.csv", "has_header=False"):
        assert rt.tail(tmp_path / "a").is_empty()


def test_an_error_names_what_lies_below(tmp_path):
    write(tmp_path / "a" / "b" / "results.txt", " 0/2  1.5  1.75\n 1/2  0.75  1.25\n")
    with refuses("results.txt", "has_header=False"):
        rt.read_sweep(tmp_path)
    write(tmp_path / "tuned" / "history.csv", TABLE)
    with refuses("tuned", "read_sweep"):
        rt.read(tmp_path)


def test_a_sweep_follower_notices_a_file_that_becomes_a_log(tmp_path):
    write(tmp_path / "a" / "fit.csv", "epoch,loss\n1,1.5\n")
    follower = rt.follow_sweep(tmp_path)
    assert follower.frame().is_empty()
    write(tmp_path / "a" / "fit.csv", TABLE)
    assert follower.update() == 1
    assert_has(follower.frame(), {"run": ["a"], "loss": [0.5]})


SCORES = "model,val_loss\ncnn,0.5\nmlp,0.7\n"


@pytest.mark.parametrize("read", [rt.read, rt.read_sweep, rt.summarize])
def test_final_scores_under_a_log_s_name_never_beat_the_history_beside_them(tmp_path, read):
    write_tree(tmp_path, {"metrics.csv": SCORES, "history.csv": TABLE})
    assert read(tmp_path)["loss"][-1] == 0.5


@pytest.mark.parametrize(
    ("own", "options"),
    [(TABLE, {}), (SCORES, {"log": "metrics.csv"}), (SCORES, {"having": "val_loss"})],
)
def test_a_usual_name_is_read_if_it_is_a_history_or_is_asked_for(tmp_path, own, options):
    write_tree(tmp_path, {"history.csv": TABLE, "metrics.csv": own})
    assert rt.read(tmp_path, **options).height == own.count("\n") - 1


def test_final_scores_do_not_hide_the_runs_beside_them(tmp_path):
    write_tree(tmp_path, {"metrics.json": '{\n"f1": 0.5\n}', "history_a.csv": TABLE, "history_b.csv": TABLE})
    assert runs(tmp_path) == ["history_a.csv", "history_b.csv"]


def test_a_history_may_repeat_its_run_s_name_in_every_row(tmp_path):
    write_tree(tmp_path, {"history.csv": "run,epoch,loss\ncnn,1,2\ncnn,2,1\n"})
    assert rt.read(tmp_path)["loss"].to_list() == [2, 1]


def test_a_log_of_batches_beside_the_splits_is_another_log_of_their_run(tmp_path):
    write_tree(tmp_path, {"train.log": TABLE, "val.log": TABLE, "train_batch.log": "iter,loss\n1,2\n2,1\n"})
    runs = rt.list_runs(tmp_path)
    assert runs["run", "files"].rows() == [(".", ["train.log", "val.log"])]
    assert other_logs(tmp_path) == [["train_batch.log"]]


@pytest.mark.parametrize("name", ["train_log.txt", "train.log"])
@pytest.mark.parametrize("line", ["epoch {} loss=0.5\n", "(epoch: {}, iters: 100) loss: 0.5\n"])
def test_a_folder_of_console_output_is_a_run(tmp_path, name, line):
    write_tree(tmp_path, {name: "".join(map(line.format, range(3)))})
    assert rt.read(tmp_path)["loss"].to_list() == [0.5] * 3


@pytest.mark.parametrize(
    "files",
    [
        {"history.csv": TABLE, "run_config.json": '{"lr": 0.1}'},
        {"history.csv": TABLE, "training_args.yaml": "lr: 0.1\n"},
        {"history.csv": TABLE, "opts.json": '{"lr": 0.1}'},
        {"history.json": '{"train_loss": [2, 1], "config": {"lr": 0.1}}'},
    ],
)
def test_parameters_of_home_made_runs(tmp_path, files):
    write_tree(tmp_path, files)
    assert rt.read_sweep(tmp_path)["config/lr"].to_list() == [0.1]


def test_a_metric_with_an_unusual_name_is_known_by_the_steps_of_its_sibling(tmp_path):
    files = {
        "loss.csv": "1,100,0.5\n2,200,0.25\n",
        "environment.csv": "1,100,20.0\n2,200,30.0\n",
        "time_step.csv": "1,100,0.125\n2,200,0.375\n",
        "points.csv": "1,7,0.5\n2,9,0.25\n",
    }
    write_tree(tmp_path, files)
    expected = {"epoch": [1, 2], "step": [100, 200], "environment": [20.0, 30.0], "loss": [0.5, 0.25]}
    assert rt.read(tmp_path).to_dict(as_series=False) == expected | {"time_step": [0.125, 0.375]}
    assert [reason.partition(":")[0] for reason in passed_over(tmp_path)] == ["points.csv"]


def test_bare_values_with_an_unusual_name_need_a_split_and_the_length_of_their_sibling(tmp_path):
    values = "0.5\n0.25\n"
    others = {"weights.txt": values, "test_preds.txt": values, "val_rows.txt": "3\n7\n", "y_test.txt": values * 2}
    write_tree(tmp_path, {"train_losses.txt": values, "train_matches.txt": values, **others})
    assert rt.read(tmp_path).columns == ["train_losses", "train_matches"]


def test_a_list_of_text_stays_beside_lists_of_values_and_of_records(tmp_path):
    history = {"loss": [2, 1], "val_history": [{"auc": 0.5}, {"auc": 0.75}], "phase": ["warm", "cold"]}
    write(tmp_path / "history.json", json.dumps(history))
    assert_has(rt.read(tmp_path), {"loss": [2, 1], "val_history/auc": [0.5, 0.75], "phase": ["warm", "cold"]})


def test_a_few_evaluations_do_not_displace_the_history(tmp_path):
    history = {"loss": [3, 2, 1], "reward": [1, 2, 3], "val_return": [{"episode": 2, "return": 0.5}] * 2}
    write(tmp_path / "history.json", json.dumps(history))
    with warns("val_return"):
        assert_is(rt.read(tmp_path), {"loss": [3, 2, 1], "reward": [1, 2, 3]})


@pytest.mark.parametrize(("scores", "value"), [("0.5", 0.5), ("np.float32(0.5)", 0.5), ("0.5, 0.75", None)])
def test_a_printed_list_of_one_score_is_that_score(tmp_path, scores, value):
    write(tmp_path / "train.log", f"train_loss -0.25\nPseudo dice [{scores}]\n")
    assert rt.read(tmp_path / "train.log").row(-1, named=True).get("Pseudo dice") == value
