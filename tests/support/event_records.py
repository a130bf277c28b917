"""The bytes of event files, made by TensorBoard's own encoder."""

import io

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.summary.writer.record_writer import RecordWriter

FIRST, SECOND, THIRD = (f"events.out.tfevents.{number}000.host.{number}.0" for number in (1, 2, 3))


def record(**fields):
    stream = io.BytesIO()
    RecordWriter(stream).write(Event(**fields).SerializeToString())
    return stream.getvalue()


def value(step, **fields):
    """An event with one value of any kind."""
    return record(step=step, wall_time=1.0, summary=Summary(value=[Summary.Value(**fields)]))


def scalars(step, values, wall_time=1.0):
    summary = Summary(value=[Summary.Value(tag=tag, simple_value=number) for tag, number in values.items()])
    return record(step=step, wall_time=wall_time, summary=summary)


def losses(*points):
    """Pairs of a step and a loss, all written at one time."""
    return b"".join(scalars(step, {"loss": loss}) for step, loss in points)


def attempt(began, steps, tag="loss"):
    """A point each second from the time `began`. Its value is `began` plus its step, which shows who logged it."""
    return b"".join(scalars(step, {tag: began + step}, began + index) for index, step in enumerate(steps))


def image(step, content):
    return value(step, tag="image", image=Summary.Image(encoded_image_string=content))


def restart(step, wall_time=0.0):
    return record(step=step, wall_time=wall_time, session_log=SessionLog(status=SessionLog.START))


VERSION = record(file_version="brain.Event:2")


def text_record(tag, content):
    """As `add_text` writes it."""
    return value(0, tag=f"{tag}/text_summary", tensor=TensorProto(dtype="DT_STRING", string_val=[content.encode()]))
