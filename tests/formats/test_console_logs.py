import json
import pickle

import pytest

import runtail as rt
from commands import exit_status
from places import DATA
from reading import INF, NAN, assert_is, assert_same, refuses, spelled, warns, write, write_tree

LOGS = DATA / "trackers" / "console"
PRINTED = json.loads((LOGS / "expected.json").read_text())["runs"]
# The column that the writer's step is in, where it prints one.
STEPS = {
    "logging-equals": "step",
    "logging-colons": "epoch",
    "keras": "epoch",
    "fairseq": "num_updates",
    "sb3": "time/total_timesteps",
}


def filled(frame):
    return [{name: value for name, value in row.items() if value is not None} for row in frame.to_dicts()]


def as_floats(rows):
    """A column is of integers until a row shows that it is not."""
    return [{name: repr(float(value)) for name, value in row.items()} for row in rows]


def rows(tmp_path, text, **options):
    return filled(rt.read(write(tmp_path / "job.out", text, age=1), format="text", **options))


@pytest.mark.parametrize("run", PRINTED, ids=lambda run: run["name"])
def test_real_writers_give_what_they_were_asked_to_print(run):
    path = LOGS / run["folder"] / "train.log"
    frame = rt.read(path)
    step = next((step for writer, step in STEPS.items() if run["name"].startswith(writer)), None)
    for name, points in run["metrics"].items():
        assert spelled(map(float, frame[name].drop_nulls())) == spelled(float(value) for _, value in points)
        if step:
            assert frame.drop_nulls(name)[step].to_list() == [step for step, _ in points]
    assert set(frame.columns) - set(run["metrics"]) <= {step, "epoch", "update"}
    for n in [1, 3, 7]:
        assert as_floats(filled(rt.tail(path, n))) == as_floats(filled(frame.tail(n)))


@pytest.mark.parametrize("run", PRINTED, ids=lambda run: run["name"])
def test_a_follower_gets_each_row_once_wherever_the_writer_pauses(tmp_path, run):
    whole, path = (LOGS / run["folder"] / "train.log"), tmp_path / "slurm-1.out"
    content, follower, handed = whole.read_bytes(), rt.follow(path, 3), []
    with path.open("wb", buffering=0) as file:
        for start in range(0, len(content), 61):
            file.write(content[start : start + 61])
            handed += filled(follower.poll())
    assert (as_floats(handed), follower.rewrites) == (as_floats(filled(rt.read(whole))), 0)
    assert pickle.loads(pickle.dumps(follower)).poll().is_empty()


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("[2026-01-02 03:04:05,678][__main__][INFO] - step=5 lr=3e-4 loss=-inf", {"step": 5, "lr": 3e-4, "loss": -INF}),
        ("I0102 03:04:05.678 91 solver.cpp:228] Iteration 100, loss = 0.5", {"iteration": 100, "loss": 0.5}),
        ("Train Epoch: 3 [640/60000 (1%)]\tLoss: 0.25", {"Epoch": 3, "Loss": 0.25}),
        ("Test set: Average loss: 0.5, Accuracy: 90/100 (90%)", {"test/Average loss": 0.5, "test/Accuracy": 0.9}),
        ("Epoch [3/10], Step [100/600], Loss: 0.5", {"epoch": 3, "step": 100, "Loss": 0.5}),
        (
            "Epoch: [3][ 10/500]\tTime  0.25 ( 0.3)\tLoss 1.5 (1.7)\tAcc@1  70.5",
            {"Epoch": 3, "batch": 10, "Time": 0.25, "Loss": 1.5, "Acc@1": 70.5},
        ),
        ("step 20: train loss 4.25, val loss 4.5", {"step": 20, "train loss": 4.25, "val loss": 4.5}),
        (
            "step 7 | loss: 3.5 | lr 5.0e-04 | dt: 20.5ms | tok/sec: 1,200",
            {"step": 7, "loss": 3.5, "lr": 5e-4, "dt": 20.5, "tok/sec": 1200},
        ),
        ("step:10/500 train_loss:3.5 time:120ms", {"step": 10, "train_loss": 3.5, "time": 120}),
        ("| epoch 001 | loss 1.500 | wps 900", {"epoch": 1, "loss": 1.5, "wps": 900}),
        (
            "train_loss=0.5 acc=0.75 | val_loss=1.5 acc=0.25",
            {"train_loss": 0.5, "acc": 0.75, "val_loss": 1.5, "val/acc": 0.25},
        ),
        ("val Loss: 0.5 Acc: 75.5%", {"val Loss": 0.5, "val/Acc": 75.5}),
        ("mmengine - INFO - Epoch(val) [12][5/5]    coco/mAP: 0.5", {"epoch": 12, "val/coco/mAP": 0.5}),
        ("loss=1 loss=2", {"loss": 1, "loss_2": 2}),
        ("time: 1.5 s iou (weighted): 0.5.", {"time": 1.5, "iou (weighted)": 0.5}),
        ("loss=tensor(0.5, device='cuda:0') acc: np.float64(nan)", {"loss": 0.5, "acc": NAN}),
        (
            "{'a': {'b': np.float32(0.5)}, 'c': [1, 2], 'id': '007', 'to': 'x/lr=3', 'd': '1e-3'}",
            {"a/b": 0.5, "d": 0.001},
        ),
        ("\x1b[1;32mloss\x1b[0m: \x1b[33m0.5\x1b[0m \x1b]0;a=1\x07", {"loss": 0.5}),
        ("\ufeff损失\uff1a0.5\uff0c轮次\uff1a3", {"损失": 0.5, "轮次": 3}),
        ("loss=3\rloss=2\rloss=1\r\r", {"loss": 1}),
    ],
)
def test_the_named_numbers_of_a_line(tmp_path, line, row):
    assert repr(rows(tmp_path, line + "\n")) == repr([row])


NOISE = """\
saved /data/runs/lr=0.1/seed=3 and C:\\runs\\seed=3 and epoch=3-step=100.ckpt to runs/seed=3
see https://example.org/runs?id=7&page=2 or tcp://10.0.0.1:29500, node1:29500, port=8080, ip: 10.0.0.1
date: 2026-01-02 day=01/02/2026 time: 03:04:05 eta: 0:01:02 Started: 27 Dec 2026 at 03:04
device: cuda:0, torch: 2.1.0, CUDA Version: 12.2, commit: 12e4567a, pointer=0x7f00, size: 5M
python train.py --lr=0.1 --epochs=3
WARNING: 3 files are missing
begin training epoch 1
Epoch 2: val_loss improved from 0.61 to 0.52, saving model
  (fc): Linear(in_features=16, out_features=2, bias=True)
 40%|####      | 4/10 [00:01<00:02, 3.50it/s]
/lib/loss.py:95: UserWarning: 8 workers, max=2
  warnings.warn(message, stacklevel=2)
Traceback (most recent call last):
  File "train.py", line 88, in <module>
    loss = 0.5 * error
  File "model.py", line 7, in forward
    result = run(
        lr=0.1,
[rank1]:   File "model.py", line 7, in forward
[rank1]:     size = 5
KeyError: 3
torch.OutOfMemoryError: CUDA out of memory, free: 2.5 GiB, size=20
"""


def test_paths_addresses_dates_and_tracebacks_yield_no_columns(tmp_path):
    path = write(tmp_path / "slurm-7.out", f"loss=1\n{NOISE}    loss=2\n{NOISE}")
    for frame in [rt.read(path), rt.tail(path, 2), rt.follow(path).frame()]:
        assert_is(frame, {"loss": [1, 2]})


def test_only_one_indented_line_after_a_warning_is_source_code(tmp_path):
    lines = "".join(f"    step {step} loss={step}.5 (smoothed)\n" for step in range(3))
    path = write(tmp_path / "job.out", "/lib/conv.py:5: UserWarning: slow\n  return conv(loss=9.5)\n" + lines)
    for n in (1, 2, 3, 4):
        assert rt.tail(path, n)["loss"].to_list() == [0.5, 1.5, 2.5][-n:]
    assert rt.read(path)["loss"].to_list() == [0.5, 1.5, 2.5]


def test_a_bar_gives_a_row_for_each_count_and_keeps_what_is_printed_after_it(tmp_path):
    bar = "\rEpoch 1: {0}0%|#| {0}/10 [00:01<00:02, 3.50it/s, loss={1}]".format
    text = bar(1, 9) + bar(1, 8) + bar(2, 7) + "acc=1\n" + bar(3, "6, lr=0.00")[:-1] + "\n"
    assert rows(tmp_path, text) == [
        {"epoch": 1, "loss": 8},
        {"epoch": 1, "loss": 7},
        {"acc": 1},
        {"epoch": 1, "loss": 6},
    ]


def test_keras_has_its_epoch_across_other_lines_and_evaluate_has_none(tmp_path):
    text = (
        "Epoch 7/9\na warning\n1/2 [=>..] - ETA: 1s - loss: 9.0\n2/2 [====] - ETA: 0s - loss: 8.0\n"
        "2/2 [====] - 1s 5ms/step - loss: 0.5\n5/5 - 0s - loss: 0.25\n"
    )
    assert rows(tmp_path, text) == [{"epoch": 7, "loss": 0.5}, {"loss": 0.25}]
    assert filled(rt.tail(tmp_path / "job.out", 2)) == [{"epoch": 7, "loss": 0.5}, {"loss": 0.25}]


def test_a_callback_of_keras_does_not_make_two_rows_of_an_epoch(tmp_path):
    text = (
        "Epoch 1/9\n2/2 ━━━ 0s 9ms/step - loss: 0.5\nEpoch 1: saving model\n"
        "2/2 ━━━ 1s 9ms/step - loss: 0.5 - val_loss: 1.0\n"
        "Epoch 2/9\n2/2 ━━━ 0s 9ms/step - loss: 0.25\nEpoch 2: early stopping\n5/5 ━━━ 0s 1ms/step - loss: 2.0\n"
    )
    assert rows(tmp_path, text) == [
        {"epoch": 1, "loss": 0.5, "val_loss": 1.0},
        {"epoch": 2, "loss": 0.25},
        {"loss": 2.0},
    ]


def test_a_cut_number_or_table_is_reported(tmp_path):
    with warns("may be cut"):
        assert_is(rt.read(write(tmp_path / "a.log", "loss=1.5\nloss=0.")), {"loss": [1.5]})
    with warns("table is unfinished"):
        assert_is(rt.read(write(tmp_path / "b.log", "-----\n| a | 1 |\n-----\n-----\n| a | 2 |\n")), {"a": [1]})


def test_a_pattern_names_the_columns(tmp_path, capsys):
    path = write(tmp_path / "job.txt", "noise=1\n\x1b[1m007\x1b[0m train 0.5\r008 train 0.25\n9 val\n")
    pattern = r"^(?P<step>\d+) (?P<split>\w+)( (?P<loss>\S+))?"
    assert_is(rt.read(path, pattern=pattern), {"step": [8, 9], "split": ["train", "val"], "loss": [0.25, None]})
    assert_same(rt.follow(path, pattern=pattern).frame(), rt.read(path, format="text", pattern=pattern))
    assert exit_status("tail", path, "--pattern", pattern, "-c", "step") == 0
    assert capsys.readouterr().out.split()[-1] == "9"
    with warns("no line matches"):
        assert_is(rt.read(path, pattern=r"x(?P<y>\d)"), {"y": []})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pattern": "(?P<a"}, "regular expression"),
        ({"pattern": r"(\d)"}, "names no column"),
        ({"pattern": "(?P<a>.)", "format": "csv"}, "only for"),
    ],
)
def test_a_wrong_pattern_is_refused(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        rt.read(tmp_path, **options)


def test_it_is_the_format_of_a_named_log_that_is_nothing_else(tmp_path):
    logs = {"a.log": "epoch,loss\n1,0.5\n", "b.out": '{"loss": 0.5}\n', "c.log": "run, 3 seeds\nepoch: 1, loss: 0.5\n"}
    write_tree(tmp_path, logs)
    assert [rt.read(tmp_path / name)["loss"].to_list() for name in logs] == [[0.5]] * 3
    with refuses("not a log that runtail knows"):
        rt.read(write(tmp_path / "notes.md", "loss=0.5\n"))
    with refuses("not a log that runtail knows"):
        rt.read(write(tmp_path / "a.out", b"\x7fELF\2\1\1\0\0\0"))
    with warns("no line has a named number"):
        assert rt.read(write(tmp_path / "pip.log", "Unpacking\nDone\n")).is_empty()


def test_a_sweep_takes_the_output_of_each_job_as_a_run(tmp_path):
    write_tree(tmp_path, {f"slurm-{job}.out": f"step=1 loss=9\nstep=2 loss={job}\n" for job in (1, 2)})
    assert_is(rt.read_sweep(tmp_path), {"run": ["slurm-1.out", "slurm-2.out"], "step": [2, 2], "loss": [1, 2]})
    assert rt.rank(tmp_path, "loss", mode="max", log="*.out")["run"].to_list() == ["slurm-2.out", "slurm-1.out"]


def test_a_bare_brace_in_a_pattern_is_explained(tmp_path):
    log = write(tmp_path / "train.log", "{'loss': 0.5}\n")
    with pytest.raises(ValueError, match=r"to match a brace, write \\{"):
        rt.read(log, pattern=r"{'loss': (?P<loss>\S+)}")
    assert rt.read(log, pattern=r"\{'loss': (?P<loss>\S+)\}").rows() == [(0.5,)]


def test_a_typographic_minus_is_a_sign(tmp_path):
    text = "step=1 reward=-0.4 loss: -2e-3\nstep=2 reward -1,200.5\n"
    expected = [{"step": 1, "reward": -0.4, "loss": -0.002}, {"step": 2, "reward": -1200.5}]
    assert rows(tmp_path, text.replace("=-", "=\N{MINUS SIGN}").replace(" -", " \N{MINUS SIGN}")) == expected


def test_lines_that_end_in_cr_alone_are_named_as_the_cause_of_few_rows(tmp_path):
    with warns("CR alone"):
        rt.read(write(tmp_path / "train.log", "step=1 loss=0.5\rstep=2 loss=0.25\r"), format="text")


def test_what_is_printed_as_final_is_no_point_of_the_curve(tmp_path):
    found = rows(tmp_path, "epoch 1 loss: 1.5\nepoch 2 loss: 0.5\n[FINAL] loss: 0.75\n")
    assert found[1:] == [{"epoch": 2, "loss": 0.5}, {"epoch": 2, "final/loss": 0.75}]


def test_a_trackers_id_as_lightnings_version_is_in_no_name(tmp_path):
    assert rows(tmp_path, "Epoch 1 v_num: knej train_loss: 0.5\n") == [{"epoch": 1, "train_loss": 0.5}]


@pytest.mark.parametrize(
    ("line", "counter", "metric"),
    [
        ("Episode {}\nMean reward over last 100 episodes: {}", "episode", "Mean reward"),
        ("Epoch {}\nBest validation MAE so far: {}", "epoch", "Best validation MAE"),
        ("Epoch: [{}][0/9]\tAcc@1 9.5 (9.5)\n * Acc@1 {} Acc@5 9.5", "Epoch", "val/Acc@1"),
        ("[{}]\ttraining's auc: 9.5\tvalid_1's auc: {}", "step", "valid_1's auc"),
        ("第{}轮 训练损失: {}", "epoch", "训练损失"),
        ("第 {}/9 个epoch, loss: {}", "epoch", "loss"),
        ("当前epoch:{}/9 | 当前损失值:{}", "当前epoch", "当前损失值"),
        ("----------\n  episode   |  {}\n  reward    |  {}\n----------", "episode", "reward"),
        ("第{}轮\nloss: {}\n最佳模型在 第1轮, acc: 0.5", "epoch", "loss"),
        ("Episode {} reward: {}\nreward over last 100 episodes: 9.5", "episode", "reward"),
        ("Epoch {} Train: * Acc@1 {}", "epoch", "Acc@1"),
        ("[final] epoch {} loss: {}", "epoch", "loss"),
        ("[train: {0}, 5 / 9] Loss: 9.5\n[val: {0}, 1 / 2] Loss: {1}", "epoch", "val/Loss"),
        ("Epoch {} Average loss: {}\nAverage loss over 5 folds: 9.5", "epoch", "Average loss"),
        ("训练 第{0}轮 loss: {1}\n第{0}轮, 测试集, loss: 9.5", "epoch", "loss"),
        ("Train Epoch{0} loss: 9.5\nVal Epoch{0} loss: {1}", "epoch", "val/loss"),
        ("Época {}/9 - Pérdida: {}", "Época", "Pérdida"),
    ],
)
def test_the_ways_in_which_people_print_a_history(tmp_path, line, counter, metric):
    points = [(1, 1.5), (2, 0.75), (3, 0.5)]
    write(tmp_path / "job.log", "".join(line.format(*point) + "\n" for point in points))
    assert rt.read(tmp_path, having=metric).select(counter, metric).rows() == points


def test_a_test_under_the_first_count_stays_though_it_does_not_come_again(tmp_path):
    found = rows(
        tmp_path, "Iteration 0, Testing\nTest accuracy = 0.25\nIteration 0, loss = 1.5\nIteration 5, loss = 0.5\n"
    )
    assert found[0] == {"iteration": 0, "Test accuracy": 0.25}
