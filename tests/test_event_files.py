"""TensorBoard event files, from tensorboardX and from TensorBoard's own writer."""

import io

import numpy as np
import polars as pl
import pytest
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.scalar.metadata import create_summary_metadata
from tensorboard.summary import Writer
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboardX import SummaryWriter

import runtail as rt
from reading import INF, NAN, assert_has, assert_is, assert_same, refuses, warns, write, write_tree

readers = pytest.mark.parametrize("read", [rt.read, rt.tail])
FIRST, SECOND = "events.out.tfevents.1000.host.1.0", "events.out.tfevents.2000.host.2.0"


def record(**fields):
    stream = io.BytesIO()
    RecordWriter(stream).write(Event(**fields).SerializeToString())
    return stream.getvalue()


def scalars(step, values, wall_time=1.0):
    summary = Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()])
    return record(step=step, wall_time=wall_time, summary=summary)


def losses(*points):
    return b"".join(scalars(step, {"loss": loss}) for step, loss in points)


def restart(step):
    return record(step=step, session_log=SessionLog(status=SessionLog.START))


VERSION = record(file_version="brain.Event:2")


@readers
def test_one_row_per_step_ascending(read, tmp_path):
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_scalar("train/loss", 0.1, 10, walltime=100.5)
        writer.add_scalar("train/loss", NAN, 0, walltime=101.5)
        writer.add_scalar("eval/score", 3, 10, walltime=102.5)
        writer.add_scalar("train/loss", -INF, 2**40, walltime=103.5)
    expected = {
        "step": [0, 10, 2**40],
        "wall_time": [101.5, 102.5, 103.5],
        "train/loss": [NAN, float(np.float32(0.1)), -INF],
        "eval/score": [None, 3.0, None],
    }
    assert_is(read(tmp_path), expected)
    assert_is(read(next(tmp_path.iterdir())), expected)


def test_only_scalars_become_columns(tmp_path):
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_histogram("weights", np.arange(100), 1)
        writer.add_text("note", "0.5", 2)
        writer.add_pr_curve("pr", np.array([0, 1]), np.array([0.2, 0.8]), 3)
        writer.add_scalar("loss", 0.5, 5, walltime=1.0)
    image = Summary.Value(tag="image", image=Summary.Image(encoded_image_string=bytes(3 << 20)))
    write(tmp_path / FIRST, VERSION + record(step=4, summary=Summary(value=[image])))
    assert_is(rt.read(tmp_path), {"step": [5], "wall_time": [1.0], "loss": [0.5]})


def test_tensorboards_own_writer(tmp_path):
    writer = Writer(str(tmp_path))
    for step in range(3):
        writer.add_scalar("loss", step / 4, step)
    writer.close()
    assert_has(rt.read(tmp_path), {"step": [0, 1, 2], "loss": [0.0, 0.25, 0.5]})


@pytest.mark.parametrize(
    ("tensor", "value"),
    [
        (TensorProto(dtype="DT_FLOAT", tensor_content=np.float32(0.5).tobytes()), 0.5),
        (TensorProto(dtype="DT_DOUBLE", tensor_content=np.float64(0.1).tobytes()), 0.1),
        (TensorProto(dtype="DT_FLOAT", float_val=[0.5]), 0.5),
        (TensorProto(dtype="DT_DOUBLE", double_val=[0.1]), 0.1),
    ],
    ids=["float bytes", "double bytes", "float_val", "double_val"],
)
def test_tensor_scalars_may_have_metadata_on_their_first_value_only(tensor, value, tmp_path):
    first = Summary.Value(tag="loss", tensor=tensor, metadata=create_summary_metadata(None, None))
    later = Summary.Value(tag="loss", tensor=tensor)
    events = record(step=1, summary=Summary(value=[first])) + record(step=2, summary=Summary(value=[later]))
    assert_has(rt.read(write(tmp_path / FIRST, VERSION + events)), {"loss": [value, value]})
    assert_has(rt.tail(tmp_path, 1), {"step": [2], "loss": [value]})


def test_nothing_is_sampled(tmp_path):
    steps = list(range(12_000))
    write(tmp_path / FIRST, VERSION + losses(*zip(steps, steps, strict=True)))
    assert rt.read(tmp_path)["loss"].to_list() == steps


def test_the_latest_value_wins_and_files_apply_in_name_order(tmp_path):
    write(tmp_path / SECOND, VERSION + losses((2, 5), (2, 6)))
    write(tmp_path / FIRST, VERSION + losses((1, 1), (2, 2), (3, 3)) + scalars(2, {"acc": 0.5}))
    with warns("2 of the points lost their step", 'order="written"'):
        assert_has(rt.read(tmp_path), {"loss": [1.0, 6.0, 3.0], "acc": [None, 0.5, None]})
    with warns("2 of the points lost their step"):
        assert_has(rt.tail(tmp_path, 2), {"loss": [6.0, 3.0], "acc": [0.5, None]})


def test_a_restart_marker_voids_every_tag_from_its_step_on(tmp_path):
    before = losses(*((step, step) for step in range(1, 50))) + scalars(3, {"acc": 0.5})
    write_tree(tmp_path, {FIRST: VERSION + before, SECOND: VERSION + restart(3) + losses((3, 30))})
    assert_is(rt.read(tmp_path).drop("wall_time"), {"step": [1, 2, 3], "loss": [1.0, 2.0, 30.0]})
    assert_same(rt.tail(tmp_path, 2), rt.read(tmp_path).tail(2))


def test_purge_step_of_a_real_writer(tmp_path):
    with SummaryWriter(str(tmp_path), filename_suffix=".a") as writer:
        for step in range(5):
            writer.add_scalar("loss", step, step)
    with SummaryWriter(str(tmp_path), filename_suffix=".b", purge_step=2) as writer:
        writer.add_scalar("loss", 20, 2)
    assert_has(rt.read(tmp_path), {"step": [0, 1, 2], "loss": [0.0, 1.0, 20.0]})


def test_tags_named_like_the_first_columns_get_a_prefix(tmp_path):
    write(tmp_path / FIRST, VERSION + scalars(-1, {"step": 7, "wall_time": 8, "损失": 9}))
    expected = {"step": [-1], "wall_time": [1.0], "tag/step": [7.0], "tag/wall_time": [8.0], "损失": [9.0]}
    assert_is(rt.read(tmp_path), expected)


def test_options_apply_to_merged_rows(tmp_path):
    path = write(tmp_path / "renamed", VERSION + losses((1, 1), (2, 2), (3, 3)) + scalars(2, {"eval/acc": 0.5}))
    options = {"format": "tensorboard", "schema_overrides": {"step": pl.Float64}}
    assert_is(
        rt.tail(path, 1, columns=["eval/*", "step"], having="eval/acc", **options), {"eval/acc": [0.5], "step": [2.0]}
    )
    assert_is(rt.tail(path, 2, columns="eval/acc", **options), {"eval/acc": [0.5, None]})


def test_a_file_cut_at_any_byte_gives_its_whole_records(tmp_path):
    records = [VERSION, losses((1, 1)), losses((2, 2))]
    content = b"".join(records)
    for cut in range(len(content) + 1):
        whole = [step for step in (1, 2) if len(b"".join(records[: step + 1])) <= cut]
        frame = rt.read(write(tmp_path / FIRST, content[:cut], age=0), on_bad_lines="error")
        assert frame["step"].to_list() == whole
    with warns("unfinished"):
        rt.read(write(tmp_path / FIRST, content[:-1]), on_bad_lines="error")


def test_damage_to_any_byte_of_a_record_costs_that_record(tmp_path):
    before, victim, after = VERSION + losses((1, 1)), losses((2, 2)), losses((3, 3), (4, 4))
    for position in range(len(victim)):
        damaged = bytearray(victim)
        damaged[position] ^= 0x40
        path = write(tmp_path / FIRST, before + damaged + after)
        with warns("1 bad", f"byte {len(before)}"):
            assert_has(rt.read(path), {"loss": [1.0, 3.0, 4.0]})
        with refuses(path, f"byte {len(before)}"):
            rt.read(path, on_bad_lines="error")


@pytest.mark.parametrize("gap", [bytes(5000), losses((2, 2))[:20], b"?"], ids=["zeros", "a torn record", "a byte"])
def test_reading_resumes_at_the_next_valid_record(gap, tmp_path):
    write(tmp_path / FIRST, VERSION + losses((1, 1)) + gap + losses((3, 3), (4, 4)))
    with warns("1 bad"):
        assert_has(rt.read(tmp_path), {"step": [1, 3, 4]})


def test_one_unreadable_file_is_a_warning(tmp_path):
    write_tree(tmp_path, {FIRST: VERSION + losses((1, 1)), SECOND: "version https://git-lfs.github.com/spec/v1\n"})
    with warns(SECOND):
        assert_has(rt.read(tmp_path), {"loss": [1.0]})


def test_hparams_are_the_parameters_of_last_resort(tmp_path):
    hparams = record(summary=hparams_pb({"lr": 0.1, "optimizer": "adam", "bias": False, "depth": 0}))
    write(tmp_path / FIRST, VERSION + hparams + losses((1, 1)))
    expected = {"config/lr": [0.1], "config/optimizer": ["adam"], "config/bias": [False], "config/depth": [0.0]}
    assert_has(rt.read_sweep(tmp_path), {**expected, "loss": [1.0]})
    assert rt.read(tmp_path).columns == ["step", "wall_time", "loss"]

    write(tmp_path / "metrics.csv", "acc\n0.5\n")
    assert_has(rt.read_sweep(tmp_path), {**expected, "acc": [0.5]})
    write(tmp_path / "hparams.yaml", "seed: 1\n")
    assert_is(rt.read_sweep(tmp_path), {"run": ["."], "config/seed": [1], "acc": [0.5]})


def test_add_hparams_makes_a_run_of_its_own(tmp_path):
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_hparams({"lr": 0.1, "act": "relu"}, {"score": 0.5}, name="trial")
    summary = rt.read_sweep(tmp_path).filter(run="trial")
    assert_has(summary, {"config/lr": [0.1], "config/act": ["relu"], "score": [0.5]})
