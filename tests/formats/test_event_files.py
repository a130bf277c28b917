"""TensorBoard event files, from tensorboardX and from TensorBoard's own writer."""

from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.scalar.metadata import create_summary_metadata
from tensorboard.summary import Writer
from tensorboardX import SummaryWriter

import runtail as rt
from event_records import FIRST, SECOND, VERSION, image, losses, record, restart, scalars, value
from reading import INF, NAN, assert_has, assert_is, assert_same, refuses, warns, write, write_tree

readers = pytest.mark.parametrize("read", [rt.read, rt.tail])


@readers
def test_by_step_there_is_one_row_for_each_step_ascending(read, tmp_path):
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
    assert_is(read(tmp_path, order="step"), expected)
    assert_is(read(next(tmp_path.iterdir()), order="step"), expected)


def test_only_scalars_become_columns(tmp_path):
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_histogram("weights", np.arange(100), 1)
        writer.add_text("note", "0.5", 2)
        writer.add_pr_curve("pr", np.array([0, 1]), np.array([0.2, 0.8]), 3)
        writer.add_scalar("loss", 0.5, 5, walltime=1.0)
    write(tmp_path / FIRST, VERSION + image(4, bytes(3 << 20)))
    assert_is(rt.read(tmp_path), {"step": [5], "wall_time": [1.0], "loss": [0.5]})


def test_tensorboards_own_writer(tmp_path):
    writer = Writer(str(tmp_path))
    for step in range(3):
        writer.add_scalar("loss", step / 4, step)
    writer.close()
    assert_has(rt.read(tmp_path), {"step": [0, 1, 2], "loss": [0.0, 0.25, 0.5]})


@pytest.mark.parametrize(
    ("tensor", "number"),
    [
        (TensorProto(dtype="DT_FLOAT", tensor_content=np.float32(0.5).tobytes()), 0.5),
        (TensorProto(dtype="DT_DOUBLE", tensor_content=np.float64(0.1).tobytes()), 0.1),
        (TensorProto(dtype="DT_FLOAT", float_val=[0.5]), 0.5),
        (TensorProto(dtype="DT_DOUBLE", double_val=[0.1]), 0.1),
    ],
    ids=["float bytes", "double bytes", "float_val", "double_val"],
)
def test_tensor_scalars_may_have_metadata_on_their_first_value_only(tensor, number, tmp_path):
    first = Summary.Value(tag="loss", tensor=tensor, metadata=create_summary_metadata(None, None))
    later = Summary.Value(tag="loss", tensor=tensor)
    events = record(step=1, summary=Summary(value=[first])) + record(step=2, summary=Summary(value=[later]))
    assert_has(rt.read(write(tmp_path / FIRST, VERSION + events)), {"loss": [number, number]})
    assert_has(rt.tail(tmp_path, 1), {"step": [2], "loss": [number]})


# Each type, the field that lists its elements, and two values that only that type holds.
NUMERIC_TYPES = {
    "float32": ("DT_FLOAT", "float_val", [-(2.0**127), 2.0**-149]),
    "float64": ("DT_DOUBLE", "double_val", [0.1, -1e300]),
    "float16": ("DT_HALF", "half_val", [-65504.0, 2.0**-24]),
    "bfloat16": ("DT_BFLOAT16", "half_val", [-(2.0**100), 1.0078125]),
    "bool": ("DT_BOOL", "bool_val", [False, True]),
    "int8": ("DT_INT8", "int_val", [-128, 127]),
    "int16": ("DT_INT16", "int_val", [-(2**15), 2**15 - 1]),
    "int32": ("DT_INT32", "int_val", [-(2**31), 2**31 - 1]),
    "int64": ("DT_INT64", "int64_val", [-(2**63), 2**53]),
    "uint8": ("DT_UINT8", "int_val", [0, 255]),
    "uint16": ("DT_UINT16", "int_val", [0, 2**16 - 1]),
    "uint32": ("DT_UINT32", "uint32_val", [0, 2**32 - 1]),
    "uint64": ("DT_UINT64", "uint64_val", [0, 2**63 + 2**11]),
}


@pytest.mark.parametrize("is_listed", [False, True], ids=["as bytes", "listed"])
@pytest.mark.parametrize("name", NUMERIC_TYPES)
def test_a_scalar_may_be_of_any_numeric_type(name, is_listed, tmp_path):
    dtype, field, numbers = NUMERIC_TYPES[name]

    def tensor(number):
        # A bfloat16 is the upper half of a float32.
        content = np.float32(number).tobytes()[2:] if name == "bfloat16" else np.array(number, name).tobytes()
        listed = int.from_bytes(content, "little") if field == "half_val" else number
        return TensorProto(dtype=dtype, **{field: [listed]} if is_listed else {"tensor_content": content})

    metadata = create_summary_metadata(None, None)
    points = [value(step, tag="x", tensor=tensor(number), metadata=metadata) for step, number in enumerate(numbers * 2)]
    assert_has(rt.read(write(tmp_path / FIRST, b"".join(points))), {"x": [*map(float, numbers * 2)]})


@pytest.mark.parametrize("order", ["step", "written"])
def test_one_number_of_another_plugin_is_no_scalar_even_if_only_its_first_value_says_so(order, tmp_path):
    number = TensorProto(dtype="DT_FLOAT", float_val=[0.5])
    first = value(0, tag="weights", tensor=number, metadata={"plugin_data": {"plugin_name": "tensor"}})
    later = (losses((step, step)) + value(step, tag="weights", tensor=number) for step in range(500))
    write(tmp_path / FIRST, first + b"".join(later))
    assert_is(rt.tail(tmp_path, 1, order=order), {"step": [499], "wall_time": [1.0], "loss": [499.0]})


def test_nothing_is_sampled(tmp_path):
    steps = list(range(12_000))
    write(tmp_path / FIRST, VERSION + losses(*zip(steps, steps, strict=True)))
    assert rt.read(tmp_path)["loss"].to_list() == steps


def test_by_step_the_latest_value_wins_and_names_decide_a_tie_in_time(tmp_path):
    write(tmp_path / SECOND, VERSION + losses((2, 5), (2, 6)))
    write(tmp_path / FIRST, VERSION + losses((1, 1), (2, 2), (3, 3)) + scalars(2, {"acc": 0.5}))
    with warns("2 of the points lost their step", 'order="current"'):
        assert_has(rt.read(tmp_path, order="step"), {"loss": [1.0, 6.0, 3.0], "acc": [None, 0.5, None]})
    with warns("2 of the points lost their step"):
        assert_has(rt.tail(tmp_path, 2, order="step"), {"loss": [6.0, 3.0], "acc": [0.5, None]})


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


def test_a_renamed_tag_that_meets_a_tag_of_that_name_repeats_it(tmp_path):
    write(tmp_path / FIRST, VERSION + scalars(1, {"step": 7, "tag/step": 8}))
    assert_has(rt.read(tmp_path), {"tag/step": [7.0, 8.0]})


def test_options_apply_to_merged_rows(tmp_path):
    path = write(tmp_path / "renamed", VERSION + losses((1, 1), (2, 2), (3, 3)) + scalars(2, {"eval/acc": 0.5}))
    options = {"format": "tensorboard", "order": "step", "schema_overrides": {"step": pl.Float64}}
    assert_is(
        rt.tail(path, 1, columns=["eval/*", "step"], having="eval/acc", **options), {"eval/acc": [0.5], "step": [2.0]}
    )
    assert_is(rt.tail(path, 2, columns="eval/acc", **options), {"eval/acc": [0.5, None]})


def test_a_value_that_does_not_fit_its_pin_is_named(tmp_path):
    write(tmp_path / FIRST, VERSION + losses((1, 1), (2, 0.5)))
    with warns('0.5 does not fit "loss"'):
        assert_has(rt.read(tmp_path, schema_overrides={"loss": pl.Int64}), {"loss": [1]})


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


@readers
@pytest.mark.parametrize("order", ["step", "written"])
@pytest.mark.parametrize("padding", [0, 100_000], ids=["small", "large"])
def test_records_inside_an_image_are_no_points(read, order, padding, tmp_path):
    inner = VERSION + b"".join(scalars(step, {"inner": step}) for step in range(7, 11))
    before, outer = VERSION + losses((1, 1)), image(2, bytes(padding) + inner)
    # Each cut leaves the outer record unfinished, with inner ones that look like the file's end.
    for missing in range(0, len(inner), 4):
        write(tmp_path / FIRST, before + outer[: len(outer) - missing], age=0)
        frame = read(tmp_path, order=order, on_bad_lines="error")
        assert_is(frame, {"step": [1], "wall_time": [1.0], "loss": [1.0]})


@pytest.mark.parametrize("order", ["step", "written"])
def test_a_whole_image_that_holds_a_long_event_file_fools_no_tail(order, tmp_path):
    inner = b"".join(scalars(step, {"inner": step}) for step in range(1000))
    for after, expected in [(b"", [1.0]), (losses((3, 3)), [1.0, 3.0])]:
        write(tmp_path / FIRST, VERSION + losses((1, 1)) + image(2, inner) + after)
        assert_is(rt.tail(tmp_path, 2, order=order).drop("step", "wall_time"), {"loss": expected})


def test_a_record_that_claims_more_than_the_file_has_hides_what_follows_until_it_is_there(tmp_path):
    torn = VERSION + losses((1, 1)) + image(2, bytes(1000))[:100]
    with warns("unfinished", f"byte {len(torn) - 100}"):
        assert_has(rt.read(write(tmp_path / FIRST, torn + losses((3, 3)))), {"step": [1]})
    with warns("1 bad"):
        frame = rt.read(write(tmp_path / FIRST, torn + losses(*((step, 0) for step in range(3, 50)))))
    assert frame["step"].to_list() == [1, *range(3, 50)]


@pytest.mark.parametrize(("size", "is_checked"), [(16_000, True), (17_000, False)])
def test_only_a_small_image_is_checked_for_damage(size, is_checked, tmp_path):
    damaged = bytearray(image(2, bytes(size)))
    damaged[size // 2] ^= 1
    write(tmp_path / FIRST, VERSION + losses((1, 1)) + damaged + losses((3, 3)))
    with warns("1 bad") if is_checked else nullcontext():
        assert_has(rt.read(tmp_path), {"step": [1, 3]})


def test_megabytes_of_headers_without_their_records_are_one_bad_line(tmp_path):
    # Checking each against the megabyte that it claims would take minutes.
    false_header = image(0, bytes(1 << 20))[:12]
    write(tmp_path / FIRST, VERSION + losses((1, 1)) + false_header * 200_000 + losses((2, 2)))
    with warns("1 bad"):
        assert_has(rt.read(tmp_path), {"step": [1, 2]})


@pytest.mark.parametrize("ending", [".csv", ".json"])
def test_an_export_named_after_an_event_file_is_not_one(ending, tmp_path):
    exported = {".csv": "Wall time,Step,Value\n1.0,1,9.0\n", ".json": "[[1.0, 1, 9.0]]"}[ending]
    write_tree(tmp_path, {FIRST: VERSION + losses((1, 1)), FIRST + ending: exported})
    assert_has(rt.read(tmp_path), {"loss": [1.0]})
    assert_has(rt.read_sweep(tmp_path), {"run": ["."], "loss": [1.0]})


def test_one_unreadable_file_is_a_warning(tmp_path):
    write_tree(tmp_path, {FIRST: VERSION + losses((1, 1)), SECOND: "version https://git-lfs.github.com/spec/v1\n"})
    with warns(SECOND):
        assert_has(rt.read(tmp_path), {"loss": [1.0]})


def test_hparams_are_parameters_beside_those_of_files(tmp_path):
    hparams = record(summary=hparams_pb({"lr": 0.1, "optimizer": "adam", "bias": False, "depth": 0}))
    write(tmp_path / FIRST, VERSION + hparams + losses((1, 1)))
    expected = {"config/lr": [0.1], "config/optimizer": ["adam"], "config/bias": [False], "config/depth": [0.0]}
    assert_has(rt.read_sweep(tmp_path), {**expected, "loss": [1.0]})
    assert rt.read(tmp_path).columns == ["step", "wall_time", "loss"]

    write(tmp_path / "metrics.csv", "step,acc\n1,0.25\n2,0.5\n")
    assert_has(rt.read_sweep(tmp_path), {**expected, "acc": [0.5]})
    write(tmp_path / "hparams.yaml", "seed: 1\n")
    assert_has(rt.read_sweep(tmp_path), {**expected, "config/seed": [1], "acc": [0.5]})


def test_add_hparams_makes_a_run_of_its_own(tmp_path):
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_hparams({"lr": 0.1, "act": "relu"}, {"score": 0.5}, name="trial")
    summary = rt.read_sweep(tmp_path).filter(run="trial")
    assert_has(summary, {"config/lr": [0.1], "config/act": ["relu"], "score": [0.5]})
