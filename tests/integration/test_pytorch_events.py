"""Event files as PyTorch writes them."""

import pytest
import torch
from torch.utils.tensorboard import SummaryWriter

import runtail as rt
from plain_readers import assert_rows, event_rows
from reading import assert_has


@pytest.mark.parametrize(
    "style", [{}, {"new_style": True}, {"new_style": True, "double_precision": True}], ids=["old", "new", "double"]
)
def test_every_point_comes_back_as_tensorboard_reads_it(style, tmp_path):
    with SummaryWriter(tmp_path, max_queue=1000) as writer:
        for step in range(10_050):
            writer.add_scalar("loss", 1 / (step + 1), step, **style)
            if step % 1000 == 0:
                writer.add_scalar("eval/score", step / 7, step, **style)
                writer.add_histogram("weights", torch.arange(100.0), step)
                writer.add_image("frame", torch.zeros(3, 8, 8), step)
                writer.add_text("note", "text", step)
                writer.add_tensor("tensor", torch.ones(3), step)
    rows = event_rows(tmp_path)
    assert len(rows) == 10_050
    assert_rows(rt.read(tmp_path), rows)
    assert_rows(rt.tail(tmp_path, 50), rows[-50:])


def test_purge_step_voids_what_the_crashed_run_logged_after_its_checkpoint(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for step in range(10):
            writer.add_scalar("loss", step, step)
    with SummaryWriter(tmp_path, purge_step=2) as writer:
        writer.add_scalar("loss", 20, 2)
    assert_has(rt.read(tmp_path), {"step": [0, 1, 2], "loss": [0.0, 1.0, 20.0]})


def test_groups_of_scalars_are_parts_of_the_run_and_a_named_trial_is_its_own(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_hparams({"lr": 0.1, "depth": 3, "act": "relu", "unset": None}, {"score": 0.5}, run_name="trial")
        writer.add_scalars("loss", {"train": 1.0, "val": 2.0}, 1)
    expected = {
        "run": [".", "trial"],
        "config/lr": [None, 0.1],
        "config/depth": [None, 3.0],
        "config/act": [None, "relu"],
        "loss/train": [1.0, None],
        "loss/val": [2.0, None],
        "score": [None, 0.5],
    }
    assert_has(rt.read_sweep(tmp_path), expected)
