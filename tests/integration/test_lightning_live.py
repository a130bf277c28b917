"""Followers against Lightning's CSVLogger, which truncates metrics.csv and sorts its columns anew for each new key."""

import multiprocessing

import lightning
import pytest
import torch
from lightning.fabric.loggers import CSVLogger as FabricLogger
from lightning.pytorch.loggers import CSVLogger
from polars.testing import assert_frame_equal

import runtail as rt


def logged(frame):
    return [{name: value for name, value in row.items() if value is not None} for row in frame.to_dicts()]


def metrics(step):
    # Each new key sorts before the others, and so moves every column.
    return {"loss": step / 2, f"key{999 - step // 20}": step}


def log_steps(logger, steps):
    for step in range(steps):
        logger.log_metrics(metrics(step), step)
        logger.save()
        yield step


@pytest.mark.parametrize("logger_class", [CSVLogger, FabricLogger], ids=["trainer", "fabric"])
def test_each_row_arrives_once(tmp_path, logger_class):
    logger = logger_class(tmp_path, version=0)
    follower, sweep = rt.follow(logger.log_dir, 30), rt.follow_sweep(tmp_path)
    for step in log_steps(logger, 70):
        assert logged(follower.poll()) == [{**metrics(step), "step": step}]
        assert_frame_equal(follower.frame(), rt.tail(logger.log_dir, 30))
        assert (sweep.update(), sweep.frame()["step"].to_list()) == (1, [step])
    assert follower.rewrites == 0


def log_all(folder):
    list(log_steps(CSVLogger(folder, name="run", version=0), 1000))


@pytest.mark.filterwarnings("ignore::runtail.LogWarning")
def test_the_logger_in_another_process(tmp_path):
    path = tmp_path / "run" / "version_0" / "metrics.csv"
    expected = [{**metrics(step), "step": step} for step in range(1000)]
    follower, rows = rt.follow(path), []
    writer = multiprocessing.get_context("fork").Process(target=log_all, args=(tmp_path,))
    writer.start()
    while writer.is_alive():
        rows += logged(follower.poll())
        if rows:
            # The very last cell may be cut.
            for row in logged(rt.tail(path, 5))[:-1]:
                assert row == expected[row["step"]]
    assert rows + logged(follower.poll()) == expected


class Line(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch):
        self.log("train_loss", loss := self.layer(batch).square().mean())
        return loss

    def validation_step(self, batch):
        self.log("val_loss", self.layer(batch).square().mean())

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


@pytest.mark.filterwarnings("ignore:.*does not have many workers")
def test_a_trainer_is_followed_from_its_own_callback(tmp_path):
    logger = CSVLogger(tmp_path)
    follower, rows = rt.follow(logger.log_dir), []

    class Poll(lightning.Callback):
        def on_train_batch_start(self, *_):
            rows.extend(logged(follower.poll()))

    quiet = dict.fromkeys(["enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    trainer = lightning.Trainer(
        accelerator="cpu", logger=logger, callbacks=[Poll()], max_epochs=3, log_every_n_steps=1, **quiet
    )
    batches = torch.utils.data.DataLoader(torch.ones(4, 1))
    trainer.fit(Line(), batches, batches)
    assert any("val_loss" in row for row in rows)
    assert rows + logged(follower.poll()) == logged(rt.read(logger.log_dir))
    assert (follower.stats("val_loss").count, follower.stats("train_loss").count, follower.rewrites) == (3, 12, 0)
