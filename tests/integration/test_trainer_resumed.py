"""A real Trainer, on a tiny model with random weights, that is killed between two checkpoints and resumed."""

import json
import os
import signal
import subprocess
import sys

import pytest

import runtail as rt
from loopback import require_loopback_only

STEPS, KILLED_AT, CHECKPOINT = 30, 17, 10

# It prints each loss that it logs. The second attempt sees other data, so that its losses differ from the first one's.
JOB = f"""
import json, os, signal, sys

import torch
import transformers

output, is_resumed = sys.argv[1], sys.argv[2] == "resume"
transformers.set_seed(int(is_resumed))
config = transformers.GPT2Config(vocab_size=32, n_positions=8, n_embd=8, n_layer=1, n_head=1)
data = [{{"input_ids": ids, "labels": ids}} for ids in torch.randint(32, (64, 8))]


class Witness(transformers.TrainerCallback):
    def on_log(self, args, state, control, logs, **_):
        if "loss" in logs:
            print("LOSS", json.dumps([state.global_step, logs["loss"]]), flush=True)

    def on_step_begin(self, args, state, control, **_):
        if state.global_step == {KILLED_AT} and not is_resumed:
            # The event writer has a thread of its own, whose queue a kill would lose.
            trainer.pop_callback(transformers.integrations.TensorBoardCallback).tb_writer.close()
            os.kill(os.getpid(), signal.SIGKILL)


arguments = transformers.TrainingArguments(
    output,
    max_steps={STEPS},
    save_steps={CHECKPOINT},
    logging_steps=1,
    learning_rate=0.003,
    seed=7,
    per_device_train_batch_size=2,
    report_to="tensorboard",
    disable_tqdm=True,
    use_cpu=True,
)
model = transformers.GPT2LMHeadModel(config)
trainer = transformers.Trainer(model, arguments, train_dataset=data, callbacks=[Witness()])
trainer.train(resume_from_checkpoint=is_resumed)
"""


def train(output, how):
    """The exit status of one attempt, and its loss at each step."""
    require_loopback_only()
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    job = subprocess.run([sys.executable, "-c", JOB, output, how], env=environment, stdout=subprocess.PIPE, text=True)
    lines = (line.removeprefix("LOSS ") for line in job.stdout.splitlines() if line.startswith("LOSS "))
    return job.returncode, dict(map(json.loads, lines))


def assert_is_one_run(root, losses):
    """Event files hold 32-bit floats."""
    (run,) = rt.read_sweep(root).to_dicts()
    assert (run["run"], run["step"], run["loss"]) == ("tiny", max(losses), pytest.approx(losses[max(losses)]))
    assert (run["config/learning_rate"], run["config/seed"], run["config/n_embd"]) == (0.003, 7, 8)
    curve = rt.read(root / "tiny", having="loss")
    assert curve["step"].to_list() == [*losses]
    assert curve["loss"].to_list() == pytest.approx([*losses.values()])


def test_a_killed_and_resumed_training_is_one_run(tmp_path):
    status, first = train(tmp_path / "tiny", "start")
    assert (status, [*first]) == (-signal.SIGKILL, [*range(1, KILLED_AT + 1)])
    assert_is_one_run(tmp_path, first)
    follower = rt.follow(tmp_path / "tiny", STEPS, having="loss")

    status, second = train(tmp_path / "tiny", "resume")
    assert (status, [*second]) == (0, [*range(CHECKPOINT + 1, STEPS + 1)])
    assert second[KILLED_AT] != pytest.approx(first[KILLED_AT])
    assert_is_one_run(tmp_path, first | second)
    follower.update()
    assert follower.frame()["loss"].to_list() == pytest.approx([*(first | second).values()])
