"""Consoles in which only a line above them tells the rows of a validation from those of training."""

import pytest

import runtail as rt
from live_logs import append
from reading import write


def rounds(training, held_out, batches=1, epochs=4):
    """Each epoch's losses are its number, and a half more in the validation."""
    for epoch in range(epochs):
        yield training.format(epoch) + "\n"
        yield from (f"step {step} - loss: {epoch}.0\n" for step in range(batches))
        yield held_out.format(epoch) + "\n"
        yield f"step 0 - loss: {epoch}.5\n"


@pytest.mark.parametrize("batches", [1, 100])
@pytest.mark.parametrize(
    ("training", "held_out", "name"),
    [
        ("=== training epoch {} ===", "=== validate epoch {} ===", "validate/loss"),
        ("TRAINING:", "VALIDATION:", "validation/loss"),
        ("Epoch {}/4", "Eval begin...", "eval/loss"),
        ("12:00:00,120 - INFO - trainer - Start training", "12:00:00.120 INFO Testing on the data", "testing/loss"),
    ],
)
def test_a_banner_sets_a_validation_apart(tmp_path, training, held_out, name, batches):
    path = write(tmp_path / "job.log", "".join(rounds(training, held_out, batches)))
    whole = rt.read(path)
    assert whole["loss"].drop_nulls().to_list() == [float(epoch) for epoch in range(4) for _ in range(batches)]
    assert whole[name].drop_nulls().to_list() == [0.5, 1.5, 2.5, 3.5]
    assert rt.tail(path, 1)[name].to_list() == [3.5]
    assert rt.tail(path, 2, having="loss")["loss"].to_list() == whole["loss"].drop_nulls().to_list()[-2:]


def test_a_follower_learns_the_banners_as_they_come(tmp_path):
    path = write(tmp_path / "job.log", "", age=0)
    follower = rt.follow(path, 100, on_bad_lines="skip")
    for line in rounds("Training", "Validation", batches=2):
        append(path, line.encode())
        follower.poll()
    assert follower.frame()["validation/loss"].drop_nulls().to_list() == [0.5, 1.5, 2.5, 3.5]


@pytest.mark.parametrize(
    "epoch",
    [
        "step {0}0 loss: 1.5\nTraining done\nstep 0 loss: 1.25\nValidation done\n",
        "Training\nstep {0}0 loss: 1.5\nEvaluating\nstep {0}5 loss: 1.25\n",
        "Epoch {0}\nloss: 1.5\nEvaluating\nloss: 1.25, val_acc: 0.5\n",
        "Epoch {0}\n[{0}, 100] loss: 1.5\nEvaluating\n[{0}, 200] loss: 1.25\n",
        "Epoch {0}\nloss: 1.5\nEvaluating\nval_acc: 0.5\nloss: 1.25\n",
        "Epoch {0}\nloss: 1.5\nValidating\nTrain: loss: 1.25\n",
        "Epoch {0}\nloss: 1.5\nValidating\nloss: 1.25\nVal: loss: 2.5\n",
        "Epoch {0}\nbatch 1 loss: 1.5\nValidating\nEpoch {0} loss: 1.25\n",
        "[rank0]: Training\n[rank0]: loss: 1.5\n[rank0]: Validation\n[rank1]: loss: 1.25\n",
        "Epoch {0}\nloss: 1.5\nValidating\nloss: 1.25, vloss: 2.5\n",
        "Epoch {0}\nloss: 1.5\ntest: 1000\nloss: 1.25\n",
    ],
)
def test_other_lines_that_name_a_split_are_no_banners(tmp_path, epoch):
    path = write(tmp_path / "job.log", "".join(epoch.format(number) for number in range(1, 4)))
    assert rt.read(path)["loss"].drop_nulls().to_list() == [1.5, 1.25] * 3


@pytest.mark.parametrize(
    "between", ["Fine-tuning all layers\n", "Epoch 5, lr 0.01\n", "", "\r1/9 [00:01<00:08, 1.0it/s, loss=9.5]\n"]
)
def test_a_banner_is_not_about_the_rows_after_its_block(tmp_path, between):
    later = between + "step 0 - loss: 9.5\n"
    path = write(tmp_path / "job.log", "".join(rounds("Training", "Validation", batches=20, epochs=20)) + later)
    assert rt.read(path)["validation/loss"].count() == 20
    assert rt.read(path)["loss"][-1] == rt.tail(path, 1)["loss"][0] == 9.5


def test_epochs_that_are_each_a_heading_and_a_loss_are_no_table(tmp_path):
    path = write(tmp_path / "job.log", "Epoch 1/10\nloss: 1.5\nEpoch 2/10\nloss: 1.25\n")
    assert rt.read(path).rows() == rt.read(tmp_path).rows() == [(1, 1.5), (2, 1.25)]


def test_a_tag_says_on_what_a_model_is_evaluated(tmp_path):
    epoch = "Epoch {}\n[TRAIN] Eval metrics: loss: 1.5\n[TEST] Eval metrics: loss: 2.5\n"
    frame = rt.read(write(tmp_path / "job.log", epoch.format(1) + epoch.format(2)))
    assert frame.select("eval/loss", "test/loss").rows() == [(1.5, None), (None, 2.5)] * 2
