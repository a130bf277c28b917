"""CompilerGym's messages, in any of their three forms, as plain dicts of the fields that are set."""

import base64
import reprlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from runtail._extras import needs_extra

Fields = dict[str, Any]


class Field(NamedTuple):
    number: int
    type: str
    repeated: bool = False
    in_oneof: bool = False


SCHEMA: dict[str, dict[str, Field]] = {
    "ObservationSpace": {
        "name": Field(1, "string"),
        "int64_range_list": Field(2, "ScalarRangeList", in_oneof=True),
        "double_range_list": Field(3, "ScalarRangeList", in_oneof=True),
        "string_size_range": Field(4, "ScalarRange", in_oneof=True),
        "binary_size_range": Field(5, "ScalarRange", in_oneof=True),
        "opaque_data_format": Field(6, "string"),
        "deterministic": Field(7, "bool"),
        "platform_dependent": Field(8, "bool"),
        "default_value": Field(9, "Observation"),
        "scalar_int64_range": Field(10, "ScalarRange", in_oneof=True),
        "scalar_double_range": Field(11, "ScalarRange", in_oneof=True),
        "double_sequence": Field(12, "SequenceSpace", in_oneof=True),
    },
    "Observation": {
        "int64_list": Field(1, "Int64List", in_oneof=True),
        "double_list": Field(2, "DoubleList", in_oneof=True),
        "string_value": Field(3, "string", in_oneof=True),
        "binary_value": Field(4, "bytes", in_oneof=True),
        "scalar_int64": Field(5, "int64", in_oneof=True),
        "scalar_double": Field(6, "double", in_oneof=True),
    },
    "ScalarRange": {"min": Field(1, "ScalarLimit"), "max": Field(2, "ScalarLimit")},
    "ScalarLimit": {"value": Field(1, "double")},
    "ScalarRangeList": {"range": Field(1, "ScalarRange", repeated=True)},
    "SequenceSpace": {"length_range": Field(1, "ScalarRange"), "scalar_range": Field(2, "ScalarRange")},
    "Int64List": {"value": Field(1, "int64", repeated=True)},
    "DoubleList": {"value": Field(1, "double", repeated=True)},
}


def read_message(message_type: str, proto: Any) -> Fields:
    """Read a protobuf message, its bytes or its JSON dict. Only the first two need protobuf."""
    if isinstance(proto, Mapping):
        return _checked(message_type, proto)
    if hasattr(proto, "SerializeToString"):
        names = {field.number: name for name, field in SCHEMA[message_type].items()}
        for field in proto.DESCRIPTOR.fields:
            if names.get(field.number, field.name) != field.name:
                raise _other_schema(message_type, f"field {field.number} of {proto.DESCRIPTOR.name} is {field.name!r}")
        proto = proto.SerializeToString()
    if not isinstance(proto, bytes | bytearray | memoryview):
        raise TypeError(f"expected an {message_type} message, its bytes or its JSON dict, not {type(proto).__name__}")
    return _checked(message_type, _parse(message_type, bytes(proto)))


def _other_schema(message_type: str, evidence: str) -> TypeError:
    return TypeError(
        f"not the {message_type} of CompilerGym v0.2.1 or v0.2.2: {evidence}. "
        "The schema of CompilerGym v0.2.3 and later is incompatible, and is not read"
    )


def _checked(message_type: str, given: object) -> Fields:
    """Hold a dict to the schema, giving each field its declared name and a Python value."""
    if not isinstance(given, Mapping):
        raise ValueError(f"{message_type} must be a dict, not {type(given).__name__}")
    schema, spellings = SCHEMA[message_type], _spellings(message_type)
    fields: Fields = {}
    for key, value in given.items():
        if key not in spellings:
            raise _other_schema(message_type, f"it has the unknown field {key!r}")
        if value is None:
            continue
        name = spellings[key]
        if not schema[name].repeated:
            fields[name] = _value(schema[name].type, value, key)
        elif isinstance(value, list | tuple):
            fields[name] = [_value(schema[name].type, item, key) for item in value]
        else:
            raise ValueError(f"{key!r} must be a list, not {type(value).__name__}")
    if len(arms := [name for name in fields if schema[name].in_oneof]) > 1:
        raise _other_schema(message_type, f"it sets {' and '.join(arms)}, which exclude each other")
    return fields


@cache
def _spellings(message_type: str) -> dict[str, str]:
    """Protobuf's JSON allows both the declared name and its camelCase."""
    spellings = {}
    for name in SCHEMA[message_type]:
        head, *words = name.split("_")
        spellings[name] = spellings[head + "".join(map(str.capitalize, words))] = name
    return spellings


def _int64(value: int | float | str) -> int:
    number = int(value)
    if (isinstance(value, float) and number != value) or not -(2**63) <= number < 2**63:
        raise ValueError
    return number


def _bytes(value: bytes | str) -> bytes:
    if isinstance(value, bytes):
        return value
    # Protobuf's JSON allows either alphabet, with or without padding.
    return base64.b64decode(value + "=" * (-len(value) % 4), altchars="-_", validate=True)


# For each scalar type: the Python types that may spell it, and how to read them.
_SCALARS: dict[str, tuple[set[type], Callable[[Any], Any]]] = {
    "bool": ({bool}, bool),
    "bytes": ({bytes, str}, _bytes),
    "double": ({int, float, str}, float),
    "int64": ({int, float, str}, _int64),
    "string": ({str}, str),
}


def _value(field_type: str, value: object, key: str) -> Any:
    if field_type in SCHEMA:
        return _checked(field_type, value)
    spelt_as, read = _SCALARS[field_type]
    with suppress(ValueError, OverflowError):
        if type(value) in spelt_as:
            return read(value)
    raise ValueError(f"{key!r} must be of type {field_type}, and is {reprlib.repr(value)}")


def _parse(message_type: str, data: bytes) -> Fields:
    message_class = _message_classes()[message_type]
    try:
        message = message_class.FromString(data)
    except _protobuf("message").DecodeError as error:
        raise ValueError(f"the bytes are no {message_type} message") from error
    # The later schema reuses field numbers, so its bytes parse too, but leave fields that nothing here declares.
    size = message.ByteSize()
    message.DiscardUnknownFields()
    if message.ByteSize() != size:
        raise _other_schema(message_type, "it has unknown fields")
    return _set_fields(message_type, message)


def _set_fields(message_type: str, message: Any) -> Fields:
    fields: Fields = {}
    for descriptor, value in message.ListFields():
        field = SCHEMA[message_type][descriptor.name]
        items = value if field.repeated else [value]
        items = [_set_fields(field.type, item) for item in items] if field.type in SCHEMA else list(items)
        fields[descriptor.name] = items if field.repeated else items[0]
    return fields


@cache
def _message_classes() -> Mapping[str, Any]:
    """The schema as proto2 without its oneofs: a zero is still present, and a second arm cannot hide the first."""
    file = _protobuf("descriptor_pb2").FileDescriptorProto(name="observation.proto", syntax="proto2")
    for message_type, fields in SCHEMA.items():
        declared = file.message_type.add(name=message_type).field
        for name, field in fields.items():
            label = "LABEL_REPEATED" if field.repeated else "LABEL_OPTIONAL"
            if field.type in SCHEMA:
                declared.add(name=name, number=field.number, label=label, type="TYPE_MESSAGE", type_name=field.type)
            else:
                declared.add(name=name, number=field.number, label=label, type=f"TYPE_{field.type.upper()}")
    classes: Mapping[str, Any] = _protobuf("message_factory").GetMessages([file])
    return classes


def _protobuf(module: str) -> ModuleType:
    with needs_extra("protobuf"):
        return import_module(f"google.protobuf.{module}")
