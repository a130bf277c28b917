"""Writes large TensorBoard event files, framed as PyTorch frames them. Its own writer would take many minutes."""

import random
import struct
from functools import cache
from pathlib import Path

from crc32c import crc32c

START = 1767225600
GROUPS = ["train", "eval", "rollout", "losses", "grad_norm/encoder"]
IMAGE_BYTES = 200_000


def tag(number: int) -> str:
    return f"{GROUPS[number % len(GROUPS)]}/metric_{number}"


def write_run(folder: Path, tags: int, steps: int, image_every: int | None = None) -> None:
    """One file, with a random float32 for each tag at each step, and a record for each point."""
    draw = random.Random(folder.name)
    # A point's float is the last four bytes of its summary, so all that comes before is made once.
    openings = [_summary(tag(number), b"\x15" + bytes(4))[:-4] for number in range(tags)]
    folder.mkdir(parents=True)
    with open(folder / f"events.out.tfevents.{START}.host.1.0", "wb") as out:
        out.write(_record(START, _field(3, b"brain.Event:2")))
        for step in range(steps):
            at_step = _integer(2, step)
            for number, opening in enumerate(openings):
                out.write(_record(START + step + number / 1e4, at_step + opening + struct.pack("<f", draw.random())))
            if image_every and step % image_every == 0:
                image = _integer(1, 256) + _integer(2, 256) + _integer(3, 3) + _field(4, draw.randbytes(IMAGE_BYTES))
                out.write(_record(START + step + 0.5, at_step + _summary("samples", _field(4, image))))


def _record(wall_time: float, fields: bytes) -> bytes:
    event = struct.pack("<Bd", 9, wall_time) + fields
    return _header(len(event)) + event + _masked_crc(event)


@cache
def _header(length: int) -> bytes:
    packed = struct.pack("<Q", length)
    return packed + _masked_crc(packed)


def _masked_crc(data: bytes) -> bytes:
    crc = crc32c(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _summary(name: str, value: bytes) -> bytes:
    """An event's `summary` field, holding one value."""
    return _field(5, _field(1, _field(1, name.encode()) + value))


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _integer(number: int, value: int) -> bytes:
    """Protobuf leaves out a field whose value is 0."""
    return _varint(number << 3) + _varint(value) if value else b""


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
