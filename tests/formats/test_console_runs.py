"""Console output as a run's log: where its rows start, what counts them, and who printed them."""

import pickle

import polars as pl
import pytest

import runtail as rt
from reading import write, write_tree

SOURCE = """\
import sys, time
@dataclass
class Settings:
    steps: int = 4
step = 0
best_loss = 9.5
step = 1
best_loss = 8.5
def validate():
    val_loss = 0.0
print(f"step:{step} val_loss:{val_loss:.3f}")
==========
"""
STAMP = "2026-03-01 12:00:00,120"

# What each kind of job prints, and the rows that it means.
JOBS = {
    "source on top": (
        SOURCE + "step:0/2 val_loss:4.5 train_time:0ms\nstep:1/2 train_time:20ms\nstep:2/2 train_time:40ms\n",
        [{"step": 0, "val_loss": 4.5, "train_time": 0}, {"step": 1, "train_time": 20}, {"step": 2, "train_time": 40}],
    ),
    "settings on top": (
        "epoch: 90\nlr: 0.1\n{'epochs': 90, 'lr': 0.1}\nstep 5: loss 2.5\nstep 10: loss 1.5\n",
        [{"step": 5, "loss": 2.5}, {"step": 10, "loss": 1.5}],
    ),
    "step, name, value": (
        "0 val 4.5\n0 quiz 0.25\n0 train 4.25\n1 train 3.5\n",
        [{"step": 0, "val": 4.5}, {"step": 0, "quiz": 0.25}, {"step": 0, "train": 4.25}, {"step": 1, "train": 3.5}],
    ),
    "unnamed epoch and step": (
        "[1,   200] loss: 2.5\n[1,   400] loss: 1.5\n3 workers, speed: 0.5\n",
        [
            {"epoch": 1, "step": 200, "loss": 2.5},
            {"epoch": 1, "step": 400, "loss": 1.5},
            {"epoch": 1, "step": 400, "speed": 0.5},
        ],
    ),
    "absl, with a checkpoint's step": (
        "".join(
            f"I0301 12:00:00.120000 1400 train.py:57] {line}\n"
            for line in ["[Train 10/20] {'loss': 2.5}", "[Train 20/20] {'loss': 1.5}"]
        )
        + "Saving at step: 20\nSaving at step: 21\nL2 loss 0.5\nL2 loss 0.25\n",
        [
            {"step": 10, "loss": 2.5},
            {"step": 20, "loss": 1.5},
            {"step": 21, "L2 loss": 0.5},
            {"step": 21, "L2 loss": 0.25},
        ],
    ),
    "batch number": (
        "Batch Number 1 Loss: 2.5\nBatch Number 2 Loss: 1.5\n",
        [{"batch": 1, "Loss": 2.5}, {"batch": 2, "Loss": 1.5}],
    ),
    "darknet": (
        "Learning Rate: 0.01, Decay: 0.5\n 1: 9.5, 9.25 avg loss, 0.01 rate, 64 images\n"
        " 2: 8.5, 9.0 avg loss, 0.01 rate, 128 images\n",
        [
            {"step": 1, "avg loss": 9.25, "rate": 0.01, "images": 64},
            {"step": 2, "avg loss": 9.0, "rate": 0.01, "images": 128},
        ],
    ),
    "llm.c": (
        "| batch size B | 4 |\nstep  1/9 | loss 9.5 (+nanz)| 41.5% bf16 MFU | 900 tok/s\nval loss 9.25\n",
        [{"step": 1, "loss": 9.5, "bf16 MFU": 41.5, "tok/s": 900}, {"step": 1, "val loss": 9.25}],
    ),
    "llm.c's file": ("s:0 tel:9.5\ns:1 trl:8.5\n", [{"step": 0, "tel": 9.5}, {"step": 1, "trl": 8.5}]),
    "megatron": (
        " iteration   10/  90 | elapsed time per iteration (ms): 20.5 | lm loss: 2.5E+00 |"
        " number of nan iterations:   0 |\n validation loss at iteration 10 | lm loss value: 3.5E+00 |\n",
        [
            {"iteration": 10, "elapsed time per iteration (ms)": 20.5, "lm loss": 2.5, "nan iterations": 0},
            {"iteration": 10, "validation/lm loss value": 3.5},
        ],
    ),
    "torchtitan": (
        f"[rank0]:[titan] {STAMP} - root - INFO - step:  1  loss:  8.5  memory:  2.5GiB(3.12%)  tps: 3,500\n",
        [{"step": 1, "loss": 8.5, "memory": 2.5, "tps": 3500, "worker": "0"}],
    ),
    "verl": (
        "(Runner pid=7) step:1 - length/min:50 - actor/pg_loss:-0.5 - timing_s/step:2.5\n",
        [{"step": 1, "length/min": 50, "actor/pg_loss": -0.5, "timing_s/step": 2.5}],
    ),
    "mlx": (
        "Iter 1: Val loss 2.5\nIter 10: Train loss 2.25, It/sec 1.5\nIter 20: Train loss 2.0, It/sec 1.5\n",
        [
            {"iter": 1, "Val loss": 2.5},
            {"iter": 10, "Train loss": 2.25, "It/sec": 1.5},
            {"iter": 20, "Train loss": 2.0, "It/sec": 1.5},
        ],
    ),
    "nnu-net": (
        "".join(f"{STAMP}: \nepoch:  {n}\n{STAMP}: train loss : -0.{n}\n{STAMP}: lr: 0.01\n" for n in (4, 5)),
        [
            {"epoch": 4, "train loss": -0.4},
            {"epoch": 4, "lr": 0.01},
            {"epoch": 5, "train loss": -0.5},
            {"epoch": 5, "lr": 0.01},
        ],
    ),
    "timm": (
        "Train: 3 [  50/100 ( 50%)]  Loss: 2.5 (2.75)\nTest: [  9/9]  Acc@1: 40.5 (41.0)\n",
        [{"epoch": 3, "Loss": 2.5}, {"epoch": 3, "test/Acc@1": 40.5}],
    ),
    "batches under a heading": (
        "Epoch 1/2\nbatch 9 loss 2.5\nval loss 3.5\nEpoch 2/2\nlr: 0.5\nbatch 9 loss 1.5\nBest epoch: 1\nacc: 0.5\n",
        [
            {"epoch": 1, "batch": 9, "loss": 2.5},
            {"epoch": 1, "batch": 9, "val loss": 3.5},
            {"epoch": 2, "lr": 0.5},
            {"epoch": 2, "batch": 9, "loss": 1.5},
            {"epoch": 2, "batch": 9, "Best epoch": 1},
            {"epoch": 2, "batch": 9, "acc": 0.5},
        ],
    ),
    "an epoch that is named after its batches": (
        "loss 3.5\nloss 2.5\nloss 1.5\nEpoch 1 acc 0.5\nloss 0.5\n",
        [{"loss": 3.5}, {"loss": 2.5}, {"loss": 1.5}, {"epoch": 1, "acc": 0.5}, {"loss": 0.5}],
    ),
    "a finished bar as a heading": (
        "".join(f"\rEpoch {n}: 100%|##| 9/9 [00:01<00:00, 9.00it/s]\nloss: 0.{n}\n" for n in (1, 2)),
        [{"epoch": 1, "loss": 0.1}, {"epoch": 2, "loss": 0.2}],
    ),
    "settings that repeat": (
        "lr: 0.1\nlr: 0.2\nlr: 0.3\n" + "loss_scale: 1.5\n" * 3 + "step 1 loss 2.5\nstep 2 loss 1.5\n",
        [{"step": 1, "loss": 2.5}, {"step": 2, "loss": 1.5}],
    ),
    "a framed heading": (
        "-----Iteration: 10-----\nLoss: 2.5\n-----Iteration: 20-----\nLoss: 1.5\n",
        [{"Iteration": 10, "Loss": 2.5}, {"Iteration": 20, "Loss": 1.5}],
    ),
    "an ordinal": (
        "now at step: 1st\nloss:2.5\nnow at step: 2nd\nloss:1.5\n",
        [{"step": 1, "loss": 2.5}, {"step": 2, "loss": 1.5}],
    ),
    "mmengine": (
        "03/01 12:00:00 - mmengine - INFO - Iter(train) [ 50/900]  lr: 1.0e-02  eta: 0:01:02  loss: 2.5\n"
        "03/01 12:00:09 - mmengine - INFO - Iter(val) [ 9/9]  mIoU: 40.5\n",
        [{"iter": 50, "lr": 0.01, "loss": 2.5}, {"iter": 50, "val/mIoU": 40.5}],
    ),
    "detectron2": (
        "SOLVER:\n  BASE_LR: 0.02\n[03/01 12:00:00 d2.utils.events]:  eta: 0:17:09  iter: 19  total_loss: 1.5\n",
        [{"iter": 19, "total_loss": 1.5}],
    ),
    "speechbrain": (
        "epoch: 1, lr: 1.00e+00 - train loss: 2.5 - valid loss: 1.5, valid WER: 20.5\n",
        [{"epoch": 1, "lr": 1.0, "train loss": 2.5, "valid loss": 1.5, "valid WER": 20.5}],
    ),
    "a spaced verb": ("loss of epoch 0 is : 2.5\n", [{"epoch": 0, "loss": 2.5}]),
    "counters after a split": (
        "lstm-{train:epoch1,step2,train_loss: 2.5}\n",
        [{"epoch": 1, "step": 2, "train_loss": 2.5}],
    ),
    "an epoch after its split": (
        "Train 900, Test 100\nTrain 0, loss: 2.5\nTest 0, loss: 3.5\nTrain 1, loss: 1.5\n",
        [{"epoch": 0, "loss": 2.5}, {"epoch": 0, "test/loss": 3.5}, {"epoch": 1, "loss": 1.5}],
    ),
    "a count of samples after a split": (
        "Train 100, loss: 2.5, epoch: 1\nTrain 100, loss: 1.5, epoch: 2\nTest 900, acc: 0.5\n",
        [{"epoch": 1, "loss": 2.5}, {"epoch": 2, "loss": 1.5}, {"epoch": 2, "test/acc": 0.5}],
    ),
    "a summary that quotes the log": (
        'step 1: loss 2.5\nstep 2: loss 1.5\n[\n  "step 1: loss 2.5",\n  "step 2: loss 1.5"\n]\n',
        [{"step": 1, "loss": 2.5}, {"step": 2, "loss": 1.5}],
    ),
    "mindspore": ("epoch: 1 step: 9, loss is 2.5\n", [{"epoch": 1, "step": 9, "loss": 2.5}]),
    "a clause before the number": (
        "Mean loss at step 10: 2.5\nMean loss at step 20: 1.5\nAccuracy on the test set is 0.5\nloss is 3\n",
        [{"step": 10, "Mean loss": 2.5}, {"step": 20, "Mean loss": 1.5}, {"step": 20, "test/Accuracy": 0.5}],
    ),
    "a counter after an at sign": (
        "Train loss @epoch 1: 2.5\nTrain loss @epoch 2: 1.5\n",
        [{"epoch": 1, "Train loss": 2.5}, {"epoch": 2, "Train loss": 1.5}],
    ),
    "scores that a resume prints before it goes on": (
        "from round 3\nacc: 0.25\nacc: 0.5\nacc: 0.75\nRound 4: loss 2.5\nRound 5\nRound 6: loss 1.5\n",
        [
            *({"round": 3, "acc": acc} for acc in (0.25, 0.5, 0.75)),
            {"round": 4, "loss": 2.5},
            {"round": 6, "loss": 1.5},
        ],
    ),
    "an arrow and a spread": ("Epoch 1 loss -> 2.5, reward=1.5+/-0.25\n", [{"epoch": 1, "loss": 2.5, "reward": 1.5}]),
    "a dash and a share": ("Epoch 1 - loss - 2.5 acc: 1/4=0.25\n", [{"epoch": 1, "loss": 2.5, "acc": 0.25}]),
    "a counter in one word with its number": (
        "Epoch1 loss: 3.5\nepoch_2 loss: 2.5\nEpoch(3/9) loss: 1.5\n",
        [{"epoch": 1, "loss": 3.5}, {"epoch": 2, "loss": 2.5}, {"epoch": 3, "loss": 1.5}],
    ),
    "a counter after its number": (
        "1st epoch, loss: 2.5\nAfter 2 training epochs, loss: 1.5\nNo gain after 7 epochs\nacc: 0.5\n",
        [{"epoch": 1, "loss": 2.5}, {"epoch": 2, "loss": 1.5}, {"epoch": 2, "acc": 0.5}],
    ),
    "batches in brackets": (
        "Epoch: [1][10/90] loss: 2.5\nEpoch:[1/1](20/90), loss: 1.5\n",
        [{"Epoch": 1, "batch": 10, "loss": 2.5}, {"Epoch": 1, "batch": 20, "loss": 1.5}],
    ),
    "whole rewards": (
        "Episode 1 ended with reward 12\nepisode=2, reward=[30.]\n",
        [{"episode": 1, "reward": 12}, {"episode": 2, "reward": 30}],
    ),
    "losses that differ in the word before": (
        "step=1 total loss=2.5 critic loss=1.5\n",
        [{"step": 1, "loss": 2.5, "critic loss": 1.5}],
    ),
    "a dev set": (
        "[train] step:1 loss:2.5\n[dev] loss:3.5\n",
        [{"step": 1, "loss": 2.5}, {"step": 1, "dev/loss": 3.5}],
    ),
    "loguru": (f"{STAMP} | INFO | __main__:train:58 - step=1 loss=2.5\n", [{"step": 1, "loss": 2.5}]),
    "srun's labels": (
        "".join(f" {task}: step={step} loss={task}.5\n" for step in (1, 2) for task in (0, 1)),
        [{"step": step, "loss": task + 0.5, "worker": str(task)} for step in (1, 2) for task in (0, 1)],
    ),
    "a bar between a line and its end": (
        "step=1 loss=2.5\r 10%|#| 1/9 [00:01<00:01, 4.00it/s]\nstep=2 loss=1.5\n",
        [{"step": 1, "loss": 2.5}, {"step": 2, "loss": 1.5}],
    ),
}


def filled(frame):
    return [{name: value for name, value in row.items() if value is not None} for row in frame.to_dicts()]


@pytest.mark.parametrize("name", ["job.log", "job.out", "job.err", "job.txt"])
@pytest.mark.parametrize("job", JOBS)
def test_a_job_gives_its_rows_with_no_option(tmp_path, job, name):
    text, rows = JOBS[job]
    path = write(tmp_path / name, text)
    assert filled(rt.read(path)) == rows
    for n in range(1, len(rows) + 2):
        assert filled(rt.tail(path, n)) == rows[-n:]


@pytest.mark.parametrize("job", JOBS)
def test_a_follower_ends_with_the_rows_of_a_read(tmp_path, job):
    text, rows = JOBS[job]
    path = tmp_path / "job.log"
    follower = rt.follow(path, 20)
    with path.open("wb", buffering=0) as file:
        for line in text.encode().splitlines(keepends=True):
            file.write(line)
            follower.poll()
    assert (filled(follower.frame()), follower.rewrites) == (rows, 0)


def test_a_heading_reaches_a_tail_far_below_it(tmp_path):
    redraws = "\r 10%|#| 1/9 [00:01<00:01, 4.00it/s]" * 20
    text = "".join(
        f"Epoch {epoch}\n" + "".join(f"{redraws}\nbatch {batch} loss {batch}.5\n" for batch in range(300))
        for epoch in (1, 2, 3)
    )
    path = write(tmp_path / "job.log", text)
    rows = [(epoch, batch, batch + 0.5) for epoch in (1, 2, 3) for batch in range(300)]
    assert rt.read(path).rows() == rows
    assert rt.tail(path, 2).rows() == rt.follow(path, 2).frame().rows() == rows[-2:]


def test_a_restored_follower_does_not_repeat_a_redrawn_bar(tmp_path):
    bars = [f"\rEpoch 1: {n}0%|#| {n}/9 [00:01<00:01, 4.00it/s, loss={n}]" for n in range(1, 7)]
    path = write(tmp_path / "job.log", "")
    follower, losses = rt.follow(path, format="text"), []
    for bar in [*bars, "\n"]:
        with path.open("ab") as file:
            file.write(bar.encode())
        losses += [row["loss"] for row in follower.poll().to_dicts()]
        follower = pickle.loads(pickle.dumps(follower))
    assert losses == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("first", ["Running on node1, job 12", "DEVICES=0,1,2", '{"lr": 0.1}', '{\n  "lr": 0.1\n}'])
@pytest.mark.parametrize(
    "preamble",
    ["", "  (0): Conv2d(8, 8, stride=(1, 1))\n" * 200, "\r 10%|#| 1/9 [00:01<00:01, 4.00it/s]" * 200 + "\n"],
    ids=["nothing", "model", "bar"],
)
def test_a_first_line_does_not_make_a_table_of_it(tmp_path, first, preamble):
    path = write(tmp_path / "job.out", f"{first}\n{preamble}Epoch 1: loss=2.5\nEpoch 2: loss=1.5\n")
    assert rt.read(path).rows() == [(1, 2.5), (2, 1.5)]


def test_printed_lists_do_not_make_a_table_of_it(tmp_path):
    lists = f"{STAMP} - ids: [{', '.join('7' * 50)}]\n" * 30
    path = write(tmp_path / "job.log", f"{STAMP} - start\n{lists}Epoch 1: loss=2.5\nEpoch 2: loss=1.5\n")
    assert rt.read(path).rows() == [(1, 2.5), (2, 1.5)]


def test_a_table_stays_one_though_its_rows_read_like_names_and_numbers(tmp_path):
    path = write(tmp_path / "log.txt", "epoch\tsplit\tloss\n1\ttrain\t2.5\n1\tval\t3.5\n")
    assert rt.read(path).rows() == [(1, "train", 2.5), (1, "val", 3.5)]


@pytest.mark.parametrize(
    "text",
    [
        SOURCE,
        "".join(f"{STAMP} INFO request={n} status=200 latency=0.{n}\n" for n in range(9)),
        "".join(f"Step {n}/9 : RUN make\n#{n} DONE 0.{n}s\n[{n}/9] Building size: {n}.5\n" for n in range(9)),
    ],
    ids=["source", "server", "build"],
)
def test_other_output_has_no_metric_against_a_counter(tmp_path, text):
    rows = filled(rt.read(write(tmp_path / "job.log", text)))
    assert rows
    assert not [row for row in rows if {"step", "epoch"} & set(row) and any("loss" in name for name in row)]


@pytest.mark.parametrize(
    ("head", "parameters"),
    [
        (
            f"{STAMP} INFO Namespace(lr=0.1, data='a, (b)', dims=[8, 4], resume=None, device=device(type='cpu'))\n",
            {"lr": 0.1, "data": "a, (b)", "dims": [8, 4], "device/type": "cpu"},
        ),
        ("{'cat': 0, 'dog': 1}\nargs: {'lr': 1e-3,\n 'net': {'deep': True}}\n", {"lr": 0.001, "net/deep": True}),
        ("Namespace(hook=exit(3), act=<class 'ReLU'>)\n", {"hook": "exit(3)", "act": "<class 'ReLU'>"}),
        (
            "  lr ...... 0.1\n  seed .... 7\n  fp16 .... True\n  name .... a b\n",
            {"lr": 0.1, "seed": 7, "fp16": True, "name": "a b"},
        ),
        (
            "Overriding config with a.py:\n# small\nseed = 7\nname='a' # short\n\nlr = 1e-3\nlayers = 2 * 3\n"
            "Overriding: seed = 8\n",
            {"seed": 8, "name": "a", "lr": 0.001, "layers": "2 * 3"},
        ),
        (
            'class Adam:\n    """\n    Takes:\n    lr: a rate\n    a: b\n    c: d\n    e: f\n    """\n'
            "class Settings:\n    lr : float = 0.1\n    seed: int = 7\n    a: int = 1\n    b = 2\n",
            {"lr": 0.1, "seed": 7, "a": 1, "b": 2},
        ),
        (
            f"{STAMP} INFO Config:\nnet:\n  name: a\n  sizes:\n  - 8\noptim:\n  name: b\n  lr: 0.1\nseed: 7\n",
            {"net/name": "a", "optim/name": "b", "optim/lr": 0.1, "seed": 7},
        ),
        (
            "Settings:\n  Batch size: 8\n  Learning rate: 0.1\n  Device: cpu\n  Number of layers: 2\n",
            {"Batch size": 8, "Learning rate": 0.1, "Device": "cpu", "Number of layers": 2},
        ),
        (f"{STAMP} INFO starting with lr=0.1, seed=7, net=small\n", {"lr": 0.1, "seed": 7, "net": "small"}),
        ("main.<locals>.Hyperparameters(lr=0.1, seed=7)\n", {"lr": 0.1, "seed": 7}),
        ("{'Accuracy': tensor(0.5), 'Matrix': 'none'}\n", {}),
        (
            "start: {'cpus': 2, 'gpus': 1}\n(Runner pid=7) {'actor': {'lr': 0.1,\n(Runner pid=7)  'kl': 2}, 'n': 4}\n",
            {"actor/lr": 0.1, "actor/kl": 2, "n": 4},
        ),
        (
            "+---+---+\n| learning rate (LR) | 0.1 |\n| layers | 2 |\n+---+---+\n| heads | 4 |\n| device | a |\n",
            {"learning rate (LR)": 0.1, "layers": 2, "heads": 4, "device": "a"},
        ),
        ("Batch size: 8\nloading\nOptimizer: Adam (lr=0.1, decay=0.5)\n", {"Batch size": 8, "lr": 0.1, "decay": 0.5}),
        ("[info] epochs: 3, base lr: 0.1, net: small\n", {"epochs": 3, "base lr": 0.1, "net": "small"}),
        (
            "Learning rate: 0.1, Batch size: 8\nbuilt (4.3M) width=16\n",
            {"Learning rate": 0.1, "Batch size": 8, "width": 16},
        ),
        ("epochs: 90, top1: 76.5, top5: 92.5\nlr=0.1 epochs=3 seed=1\n", {"lr": 0.1, "epochs": 3, "seed": 1}),
        ("Seed set to 7\n" + "".join(f"{kind}PU available: False, used: False\n" for kind in "GTH"), {"Seed": 7}),
        (
            "  Num examples = 9\n  Num Epochs = 3\n  Total batch size (w. parallel & more) = 8\n  Total steps = 4\n",
            {"Num examples": 9, "Num Epochs": 3, "Total batch size (w. parallel & more)": 8, "Total steps": 4},
        ),
        (
            "{'hidden': 64, 'heads': 8}\nloading\nLearning rate: 0.5\nsize: 3\n",
            {"hidden": 64, "heads": 8, "Learning rate": 0.5},
        ),
        ("Net(\n  (norm): BatchNorm(8, momentum=0.1, affine=True)\n)\ndef step(x, lr=0.5):\n", {}),
        (
            "".join(
                f"{STAMP} - INFO:   --{own}\n" for own in ["seed 7", "arch vgg", "lr 0.5", "login abc", "amp True"]
            ),
            {"seed": 7, "arch": "vgg", "lr": 0.5, "amp": True},
        ),
        (
            "".join(f"[03/01 12:00] {own}\n" for own in ["seed : 7", "-" * 9, "a : 1", "b : 2", "-" * 9, "c : 3"]),
            {"seed": 7, "a": 1, "b": 2, "c": 3},
        ),
        ("seed: 7\na: 1\nb: 2\nUserWarning: slow\n", {"seed": 7, "a": 1, "b": 2}),
        ("seed: 1\nextra: --seed 5\na: 1\nb: 2\n", {"seed": 1, "extra": "--seed 5", "a": 1, "b": 2}),
        (
            f"seed: 1\nhub: hf_{'aB' * 17}\ndb_uri: root:abc@db/x\nrun: hf_run20260301120000\nbase: net:v1@main\n",
            {"seed": 1, "run": "hf_run20260301120000", "base": "net:v1@main"},
        ),
        (
            "seed: 1\nnet: hf_AutoModelForCausalLM\ndsname: imagenet2012\nimage_uri: torch:2.1@sha256:ab\n",
            {"seed": 1, "net": "hf_AutoModelForCausalLM", "dsname": "imagenet2012", "image_uri": "torch:2.1@sha256:ab"},
        ),
        ("+ python prepare.py --seed 42\n", {}),
        ("Applying LoRA (r=4, alpha=8)\nStarting, num_rounds=2\n", {"lora_r": 4, "lora_alpha": 8, "num_rounds": 2}),
        (
            "epochs: 3\nBest epoch: 2\nlr: 0.5\nunits: 4\nbest_of: 2\n",
            {"epochs": 3, "lr": 0.5, "units": 4, "best_of": 2},
        ),
        (
            "Batch size: 8\nlr: 0.5\nunits: 4\nSeed: 1\nBatch size (eval): 64\nThroughput (img/s): 512\n",
            {"Batch size": 8, "lr": 0.5, "units": 4, "Seed": 1, "Batch size (eval)": 64},
        ),
        (
            "{'lr': 0.5, 'units': 4}\nwarmup took: 3.5\nUserWarning: try batch_size=64\nResumed, last_lr=0.25\n",
            {"lr": 0.5, "units": 4},
        ),
        ("INFO (main): Starting with lr=0.5 (resume=False)\n", {"lr": 0.5}),
        ("", {}),
    ],
)
def test_settings_before_the_first_row_are_parameters(tmp_path, head, parameters):
    write(tmp_path / "job.log", head + "{'epoch': 1, 'loss': 2.5}\n{'epoch': 2, 'loss': 1.5}\n")
    (row,) = filled(rt.read_sweep(tmp_path, log="*.log"))
    found = {name.removeprefix("config/"): value for name, value in row.items() if name.startswith("config/")}
    assert (found, row["loss"]) == (parameters, 1.5)


def test_several_lists_of_settings_add_up_unless_one_names_a_setting_again(tmp_path):
    lists = [
        "seed: 1\nbins: 50\nrings: 16\nradius: 8\n",
        "lr: 0.5\nmargin: 2\ndepth: 3\nwidth: 4\n",
        "lr: 0.125\nheads: 2\nblocks: 3\nunits: 4\n",
    ]
    write(tmp_path / "job.log", "Loading\n".join(lists) + "Training\nepoch 1 loss=2.5\nepoch 2 loss=1.5\n")
    row = rt.read_sweep(tmp_path).row(0, named=True)
    assert (row["config/bins"], row["config/lr"], "config/heads" in row) == (50, 0.5, False)


def test_a_quoted_zero_with_an_exponent_is_no_id(tmp_path):
    lines = [
        f"{{'loss': '0.5', 'learning_rate': '{rate}', 'step': {step}}}\n"
        for step, rate in enumerate(["1e-05", "0e+00"])
    ]
    assert rt.read(write(tmp_path / "job.out", "".join(lines)))["learning_rate"].to_list() == [1e-05, 0.0]


@pytest.mark.parametrize(
    ("prefix", "gap"), [("", "    "), ("[2026/03/01 12:00:00] - ", " \t "), ("12:00:00 | INFO | ", " | ")]
)
def test_a_table_among_other_output(tmp_path, prefix, gap):
    lines = ["Namespace(lr=0.1, seed=7)", *["Loading the data, which takes a while"] * 12]
    lines += [gap.join(["Epoch", "Time", "Train Loss", "Test Acc"]), "-" * 30]
    for epoch, loss in enumerate(["1.5", "0.75", "nan"]):
        lines += [gap.join([f"{epoch}/3", "01:30", loss, f"{epoch}.5%"]), "Saved 2 of 3"]
    path = write(tmp_path / "train.log", "".join(f"{prefix}{line}\n" for line in lines))
    expected = pl.DataFrame({"Epoch": [0, 1, 2], "Train Loss": [1.5, 0.75, float("nan")], "Test Acc": [0.5, 1.5, 2.5]})
    for place in (path, tmp_path):
        assert rt.read(place).equals(expected)
        assert rt.tail(place, 2).equals(expected.tail(2))
    assert rt.read_sweep(tmp_path, columns=["config/lr", "Test Acc"]).row(0) == (".", 0.1, 2.5)


def test_a_table_that_sums_up_a_training_gives_no_more_rows(tmp_path):
    lines = "epoch 1 loss=0.5\nepoch 2 loss=0.25\nepoch  loss\n1  0.5\n2  0.25\n"
    assert rt.read(write(tmp_path / "train.log", lines)).rows() == [(1, 0.5), (2, 0.25)]


def test_a_table_that_a_logger_has_printed_is_no_csv(tmp_path):
    lines = [
        "Namespace(lr=0.1, seed=7)",
        "Epoch  A  B  C  D  Loss",
        *(f"{epoch}  1  2  3  4  0.5" for epoch in range(9)),
    ]
    path = write(tmp_path / "train.log", "".join(f"[2026/03/01 12:00:00] - {line}\n" for line in lines))
    assert rt.read(path)["Epoch"].to_list() == list(range(9))


def test_each_row_is_read_under_the_last_names_above_it(tmp_path):
    text = """\
epochs  lr  batch_size
100  0.001  32
Global Step    Recon Loss    cp    KL Loss
          1           9.5     +        0.5
          2           8.5              N/A
50  2  1  0
class  precision  recall  f1
0  0.5  0.5  0.5
Global Step  Train Acc  n  Test Acc
3  0.75  7  0.25
"""
    path = write(tmp_path / "train.log", text)
    rows = [(1, 9.5, 0.5, None, None, None), (2, 8.5, None, None, None, None), (3, None, None, 0.75, 7, 0.25)]
    assert rt.read(path, format="text").rows() == rows
    assert rt.tail(path, 1, format="text").to_dicts() == [
        {"Global Step": 3, "Train Acc": 0.75, "n": 7, "Test Acc": 0.25}
    ]


@pytest.mark.parametrize(
    ("printed", "name"),
    [
        ("Mean Reward (last 100)", "Mean Reward"),
        ("Avg reward (last {step} episodes)", "Avg reward"),
        ("reward(100 ep)", "reward(100 ep)"),
    ],
)
def test_a_metric_may_have_its_window_after_its_name(tmp_path, printed, name):
    lines = [f"Timestep: {step}, {printed.format(step=step)}: {step / 4}\n" for step in (10, 30)]
    write(tmp_path / "job.log", "Gamma: 0.9\n" + "".join(lines))
    assert rt.read(tmp_path).to_dict(as_series=False) == {"Timestep": [10, 30], name: [2.5, 7.5]}


def test_a_console_that_is_named_after_training_may_call_its_losses_anything(tmp_path):
    printed = "epoch 1 total=2.5 flow=1.5\nepoch 2 total=1.5 flow=0.5\n"
    write_tree(tmp_path, {"train_flow.log": printed, "train_vae.log": "epoch 1 loss=2.5\nepoch 2 loss=1.5\n"})
    write(tmp_path / "export.log", printed)
    assert rt.read_sweep(tmp_path)["run"].to_list() == ["train_flow.log", "train_vae.log"]


@pytest.mark.parametrize(
    "bar",
    ["{share:3}%|███| {done}/400 [00:01<00:00, 9.5it/s]", "{share}% ━━━ {done}/400 9.5it/s 1.2s"],
    ids=["tqdm", "own"],
)
def test_a_detector_prints_a_bar_after_each_row_of_its_tables(tmp_path, bar):
    def drawn(*versions):
        counts = [(50, 200), (100, 399), (100, 400), (100, 400)]
        shown = zip([versions[0]] * 2 + [versions[-1]] * 2, counts, strict=True)
        return "".join(f"\r{text}: {bar.format(share=share, done=done)}" for text, (share, done) in shown) + "\n"

    text = "Starting training for 3 epochs...\n"
    for epoch in (1, 2, 3):
        text += "\n      Epoch    GPU_mem   box_loss       Size\n"
        text += drawn(*(f"        {epoch}/3       1.5G       {loss}        640" for loss in (9.25, 4.5 - epoch)))
        text += drawn("      Class     Images      Box(P      mAP50  mAP50-95)")
        text += f"        all         10        0.5      0.{epoch}25       0.25\n"
        text += "        cat          5       0.75      0.875        0.5\n"
    text += "Validating best.pt...\n" + drawn("      Class     Images      Box(P      mAP50  mAP50-95)")
    text += "        all         10       0.75      0.875        0.5\n"
    write(tmp_path / "finetune.log", text + "Speed: 0.1ms preprocess, 0.0ms loss, 0.5ms postprocess per image\n")
    log = rt.read(tmp_path)
    assert log.select("Epoch", "box_loss", "val/mAP50").rows() == [
        *[(1, 3.5, None), (1, None, 0.125)],
        *[(2, 2.5, None), (2, None, 0.225)],
        *[(3, 1.5, None), (3, None, 0.325)],
    ]
    assert rt.follow(tmp_path / "finetune.log").poll().equals(log)
    assert rt.tail(tmp_path, 1).select("Epoch", "val/P", "val/mAP50-95").rows() == [(3, 0.5, 0.25)]


@pytest.mark.parametrize("first", [0, 5000])
def test_the_first_validation_of_nanogpt_counts_however_late_the_second_comes(tmp_path, first):
    steps = "".join(f"iter {first + step}: loss 2.5, time 9.50ms\n" for step in range(300))
    validations = [f"step {first + step}: train loss 2.5, val loss {loss}\n" for step, loss in [(0, 3.5), (300, 1.5)]]
    write(tmp_path / "log.txt", steps.join(validations))
    assert rt.read(tmp_path)["val loss"].drop_nulls().to_list() == [3.5, 1.5]


def test_one_name_of_a_metric_among_dozens_of_settings_does_not_make_them_a_row(tmp_path):
    settings = {"lr": 0.5, "avg_loss": 0} | {f"option_{number}": number for number in range(30)}
    write_tree(tmp_path, {"train_log.txt": f"NEW RUN\n{settings}\n", "metrics.csv": "step,loss\n1,2.5\n2,1.5\n"})
    assert rt.read_sweep(tmp_path).select("config/lr", "loss").rows() == [(0.5, 1.5)]


def test_a_table_may_have_its_names_and_its_numbers_in_tuples(tmp_path):
    lines = [
        "epoch (val_ndcg, val_hr) (test_ndcg, test_hr)",
        "20 (0.5, 0.75) (0.25, 1.0)",
        "40 (0.625, 1.0) (0.5, 1.0)",
    ]
    write(tmp_path / "log.txt", "".join(f"{line}\n" for line in lines))
    assert filled(rt.tail(tmp_path, 1)) == [
        {"epoch": 40, "val_ndcg": 0.625, "val_hr": 1, "test_ndcg": 0.5, "test_hr": 1}
    ]
