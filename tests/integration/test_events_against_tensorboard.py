"""Event files of real writers, against TensorBoard's loader of raw records and against its data server."""

import runpy
import shutil

import numpy as np
import pytest
import tensorboardX
import torch.utils.tensorboard

import runtail as rt
from places import CORPUS, DATA, LOGS, ROOT
from plain_readers import assert_points, written_rows
from reading import spelled, whatever_it_warns

data_server = runpy.run_path(str(ROOT / "benches" / "data_server.py"))
WRITERS = {
    "pytorch": (torch.utils.tensorboard.SummaryWriter, {}),
    "pytorch-tensors": (torch.utils.tensorboard.SummaryWriter, {"new_style": True}),
    "tensorboardx": (tensorboardX.SummaryWriter, {}),
}
# The first and the last step of each attempt.
HISTORIES = {
    "once": [(0, 300)],
    "gone-on": [(0, 100), (101, 300)],
    "behind-the-crash": [(0, 300), (120, 180)],
    "three-times": [(0, 200), (150, 300), (70, 90)],
    "from-scratch": [(0, 300), (0, 20)],
}


def train(folder, make_writer, style, attempts):
    generator = np.random.default_rng(0)
    for number, (first, last) in enumerate(attempts):
        with make_writer(str(folder), filename_suffix=f".{number}", max_queue=1000) as writer:
            for step in range(first, last + 1):
                writer.add_scalar("loss", generator.normal(), step, **style)
                for _ in range(generator.poisson(0.7)):
                    writer.add_scalar("episode/return", generator.normal(), step, **style)
                    writer.add_scalar("episode/length", generator.integers(500), step, **style)
                if step % 50 == 0:
                    writer.add_scalar("eval", generator.choice([np.nan, np.inf, 0.1]), step, **style)
                    writer.add_histogram("weights", generator.normal(size=100), step)
                    writer.add_image("frame", generator.random((3, 100, 100)), step)
                    writer.add_text("note", "text", step)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("events")
    for writer, (make_writer, style) in WRITERS.items():
        for history, attempts in HISTORIES.items():
            train(root / writer / history, make_writer, style, attempts)
    for found in filter(None, [LOGS, DATA / "cleanrl-style", DATA / "sb3-resumed-from-checkpoint", CORPUS]):
        for path in found.rglob("*tfevents*"):
            copy = root / path.relative_to(found.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
    return root


def runs_under(root):
    runs = sorted({path.parent for path in root.rglob("*tfevents*")})
    assert len(runs) > len(WRITERS) * len(HISTORIES)
    return runs


def test_as_written_the_points_are_those_of_the_raw_records(root):
    for run in runs_under(root):
        rows = written_rows(run)
        assert_points(rt.read(run, order="written"), rows)
        for n in (1, 10, 100):
            assert_points(rt.tail(run, n, order="written"), rows[-n:])


def test_by_step_the_points_are_those_that_the_data_server_shows(root):
    shown = data_server["load"](root).points.partition_by("run", "tag", as_dict=True)
    for run in runs_under(root):
        with whatever_it_warns():
            frame = rt.read(run, order="step")
        name = run.relative_to(root).as_posix()
        assert set(frame.columns[2:]) == {tag for own, tag in shown if own == name}, name
        for tag in frame.columns[2:]:
            ours, theirs = frame["step", tag].drop_nulls(), shown[name, tag]["step", "value"]
            # Of a longer series the server keeps a sample, with its last point.
            assert theirs.height == min(ours.height, 1000), (name, tag)
            assert spelled(ours.filter(ours["step"].is_in(theirs["step"].to_list())).rows()) == spelled(theirs.rows())
            with whatever_it_warns():
                last = rt.rank(run, tag, mode="max", columns="step")["step"]
            assert last.to_list() == [theirs["step"][-1]], (name, tag)
