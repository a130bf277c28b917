"""Specs from real protobuf messages, compiled by protoc from tests/data/protos."""

import json
import math

import networkx as nx
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, json_format, message_factory

from places import DATA
from runtail.spaces import Box, ObservationSpec, Scalar, Sequence

FILES = descriptor_pb2.FileDescriptorSet.FromString((DATA / "protos" / "descriptors.binpb").read_bytes()).file
MESSAGES = message_factory.GetMessages(FILES)
ObservationSpace, Observation = MESSAGES["v021.ObservationSpace"], MESSAGES["v021.Observation"]
LaterSpace = MESSAGES["v023.ObservationSpace"]

FORMS = {
    "message": lambda message: message,
    "bytes": lambda message: message.SerializeToString(),
    "json": lambda message: json.loads(json_format.MessageToJson(message)),
    "snake_case": lambda message: json_format.MessageToDict(message, preserving_proto_field_name=True),
}
JSON, GRAPH = "json://", "json://networkx/MultiDiGraph"
INT64 = np.iinfo(np.int64)


@pytest.fixture(params=FORMS)
def form(request):
    return FORMS[request.param]


def between(low, high):
    return {"min": {"value": low}, "max": {"value": high}}


def spec_of(form, **fields):
    return ObservationSpec.from_proto(3, form(ObservationSpace(name="obs", **fields)))


def node_link(edges_key):
    edges = [{"source": 0, "target": 1, "key": key, "flow": key + 5} for key in (0, 1)]
    return json.dumps({"nodes": [{"id": 0, "text": "add"}, {"id": 1}], edges_key: edges})


# The declaration, its space, an observation, and its value. Graphs follow below.
KINDS = {
    "json": (
        {"opaque_data_format": JSON, "string_size_range": between(2, 99)},
        Sequence((2, 99), str, opaque_data_format=JSON),
        {"string_value": '{"a": [1, null]}'},
        {"a": [1, None]},
    ),
    "int64 box": (
        {"int64_range_list": {"range": [between(-1, 5), {}]}},
        Box([-1, INT64.min], [5, INT64.max], dtype=np.int64),
        {"int64_list": {"value": [0, INT64.max]}},
        np.array([0, INT64.max]),
    ),
    "double box": (
        {"double_range_list": {"range": [between(-0.5, 0.5), {"min": {}}]}},
        Box([-0.5, 0], [0.5, math.inf]),
        {"double_list": {"value": [0.1, math.inf]}},
        np.array([0.1, math.inf]),
    ),
    "string": ({"string_size_range": {}}, Sequence((0, None), str), {"string_value": "é"}, "é"),
    "binary": (
        {"binary_size_range": between(1, 4)},
        Sequence((1, 4), bytes),
        {"binary_value": b"\xfb\xff"},
        b"\xfb\xff",
    ),
    "int": ({"scalar_int64_range": {"max": {}}}, Scalar(INT64.min, 0, int), {"scalar_int64": 0}, 0),
    "float": ({"scalar_double_range": {}}, Scalar(-math.inf, math.inf), {"scalar_double": 2.0}, 2.0),
    "double sequence": (
        {"double_sequence": {"length_range": {"max": {"value": 3}}, "scalar_range": between(0, 1)}},
        Sequence((0, 3), float, scalar_range=Scalar(0, 1)),
        {"double_list": {}},
        np.array([]),
    ),
}


@pytest.mark.parametrize(("fields", "space", "observation", "expected"), KINDS.values(), ids=KINDS)
def test_each_kind(form, fields, space, observation, expected):
    spec = spec_of(form, **fields, default_value=observation, deterministic=True)
    assert (spec.id, spec.index, spec.deterministic, spec.platform_dependent) == ("obs", 3, True, False)
    assert spec.space == space
    for value in (spec.translate(form(Observation(**observation))), spec.default_value):
        np.testing.assert_equal(value, expected)
        assert type(value) is type(expected)
        assert getattr(value, "dtype", None) == getattr(expected, "dtype", None)
        assert spec.to_string(value) == (json.dumps(expected, indent=2) if type(value) is dict else str(expected))


@pytest.mark.parametrize("edges_key", ["links", "edges"])
def test_graphs_under_either_name_for_their_edges(form, edges_key):
    spec = spec_of(form, opaque_data_format=GRAPH, string_size_range={}, platform_dependent=True)
    graph = spec.translate(form(Observation(string_value=node_link(edges_key))))
    assert spec.platform_dependent
    assert type(graph) is nx.MultiDiGraph
    assert graph.nodes[0] == {"text": "add"}
    assert list(graph.edges(data="flow")) == [(0, 1, 5), (0, 1, 6)]
    text = spec.to_string(graph)
    assert text.startswith('{\n  "')
    assert nx.utils.graphs_equal(nx.node_link_graph(json.loads(text), edges="edges"), graph)


def test_the_format_decides_before_the_shape(form):
    assert spec_of(form, opaque_data_format=JSON, scalar_int64_range={}).translate({"stringValue": "[1]"}) == [1]
    other = spec_of(form, opaque_data_format="llvm://ir", string_size_range={})
    assert (other.space.opaque_data_format, other.translate({"stringValue": "[1]"})) == ("llvm://ir", "[1]")


@pytest.mark.parametrize("encoding", [JSON, GRAPH])
@pytest.mark.parametrize("default", [None, {}, {"string_value": ""}])
def test_a_json_space_needs_no_default(form, encoding, default):
    assert spec_of(form, opaque_data_format=encoding, default_value=default).default_value is None


def test_a_length_is_never_negative(form):
    assert spec_of(form, double_sequence={}).space.size_range == (0, None)
    assert spec_of(form, string_size_range=between(-math.inf, math.inf)).space.size_range == (0, None)


@pytest.mark.parametrize("limit", [math.inf, float(INT64.max), 1e300])
def test_extreme_integer_bounds_do_not_overflow(form, limit):
    box = spec_of(form, int64_range_list={"range": [between(-limit, limit)]}).space
    scalar = spec_of(form, scalar_int64_range=between(-limit, limit)).space
    assert (box.low.item(), box.high.item()) == (scalar.min, scalar.max) == (INT64.min, INT64.max)


@pytest.mark.parametrize("observation", [{"scalar_double": 1.5}, {}])
def test_a_value_in_the_wrong_arm_is_refused(form, observation):
    with pytest.raises(TypeError, match="must set scalar_int64"):
        spec_of(form, scalar_int64_range={}).translate(form(Observation(**observation)))


def test_a_default_in_the_wrong_arm_is_refused(form):
    with pytest.raises(TypeError, match="default value of 'obs' must set scalar_int64, but sets scalar_double"):
        spec_of(form, scalar_int64_range={}, default_value={"scalar_double": 1.5})


def test_to_string_leaves_nothing_out():
    spec = spec_of(FORMS["message"], double_sequence={})
    assert spec.to_string(np.arange(2000)).strip("[]").split() == [str(number) for number in range(2000)]


def test_an_unknown_shape_is_a_type_error(form):
    with pytest.raises(TypeError, match="'obs' has no known shape"):
        spec_of(form)


@pytest.mark.parametrize(
    "fields",
    [
        {"space": {"int64_value": {"max": 4}}},
        {"space": {"space_list": {"space": [{"int64_value": {}}]}}},
        {"space": {}, "deterministic": True},
        {"space": {}, "default_observation": {}},
        {"default_observation": {"int64_value": 1}},
    ],
)
def test_the_later_schema_is_refused_by_name(form, fields):
    with pytest.raises(TypeError, match=r"v0\.2\.3"):
        ObservationSpec.from_proto(0, form(LaterSpace(name="obs", **fields)))


@pytest.mark.parametrize(
    ("proto", "error", "message"),
    [
        (b"\xff\xff", ValueError, "no ObservationSpace"),
        (b"\x0a\x01\xff\x22\x00", ValueError, "name|no ObservationSpace"),
        ("{}", TypeError, "not str"),
        (Observation(), TypeError, "of Observation is"),
        ({"scalarInt64Range": {}, "deterministic": "false"}, ValueError, "'deterministic' must be of type bool"),
        ({"scalarInt64Range": {}, "defaultValue": {"scalarInt64": 1.5}}, ValueError, "type int64"),
        ({"scalarInt64Range": {}, "defaultValue": {"scalarInt64": str(2**63)}}, ValueError, "type int64"),
        ({"binarySizeRange": {}, "defaultValue": {"binaryValue": "a b"}}, ValueError, "type bytes"),
        ({"scalarInt64Range": {"min": 3}}, ValueError, "ScalarLimit must be a dict"),
        ({"int64RangeList": {"range": {}}}, ValueError, "must be a list"),
        ({"scalarInt64Range": between("NaN", 1)}, ValueError, "NaN"),
    ],
)
def test_a_malformed_message_names_its_fault(proto, error, message):
    with pytest.raises(error, match=message):
        ObservationSpec.from_proto(0, proto)


def test_a_plain_spec_translates_into_its_own_shape_and_dtype():
    spec = ObservationSpec("image", Box(0, 255, (2, 1), np.uint8))
    image = spec.translate(Observation(int64_list={"value": [1, 255]}))
    assert (image.tolist(), image.dtype) == ([[1], [255]], np.uint8)
    with pytest.raises(ValueError, match="element 1 is 256, which does not fit uint8"):
        spec.translate(Observation(int64_list={"value": [1, 256]}))
