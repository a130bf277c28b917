import json
import math
import pickle
import random
import subprocess
import sys

import gymnasium as gym
import networkx as nx
import numpy as np
import polars as pl
import pytest

from runtail.spaces import Box, ObservationSpec, Scalar, Sequence

JSON = Sequence(opaque_data_format="json://")
GRAPH = Sequence(opaque_data_format="json://networkx/MultiDiGraph")
PAIR = Box(0, 9, (2,))


def decode(space, cells, dtype=None):
    return ObservationSpec("obs", space).decode_column(pl.Series("obs", cells, dtype))


def check(space, cells, dtype=None):
    return ObservationSpec("obs", space).check(pl.Series("obs", cells, dtype)).rows()


@pytest.mark.parametrize(
    ("space", "inside", "outside"),
    [
        (Box([0, -1], [1, 1]), [[0, -1], np.ones(2)], [[2, 0], [0, math.nan], [0], 0, "ab", [0, None], [0, [0]]]),
        (Box(0, 0.1, (1,), np.float32), [[0.1], np.float32([0.1])], [[0.11], [1e300]]),
        (Box(0, 255, (1,), np.uint8), [[255], [3.0]], [[256], [-1], [0.5], [2**70], [10**400]]),
        (Scalar(dtype=int), [2**63 - 1, -(2**63), np.int8(1)], [2**63, 1.5, math.inf, "1", None, [1]]),
        (Scalar(0.5, 2.5, int), [1, 2], [0, 3]),
        (Scalar(0), [0, math.inf, 10**30], [-1e-9, math.nan]),
        (Sequence((1, 2)), ["a", "éé"], ["", "abc", b"a", ["a"]]),
        (Sequence(dtype=bytes), [b""], [""]),
        (Sequence((0, 2), int, scalar_range=Scalar(0, 5)), [[], [0, 5]], [[6], [0.5], [1, 1, 1], [[1]], 1, "1"]),
    ],
    ids=repr,
)
def test_contains(space, inside, outside):
    assert [value for value in inside if not space.contains(value)] == []
    assert [value for value in outside if value in space] == []
    assert eval(repr(space), {**globals(), "inf": math.inf}) == space


def test_impossible_spaces_are_refused():
    with pytest.raises(ValueError, match="element 1 cannot be at least 3"):
        Box([0, 3], 2)
    with pytest.raises(TypeError, match="dtype"):
        Scalar(dtype=str)
    with pytest.raises(TypeError, match="numeric dtype"):
        Sequence(scalar_range=Scalar())
    with pytest.raises(TypeError, match="from_gymnasium"):
        ObservationSpec("obs", gym.spaces.Discrete(2))


def test_specs_are_values():
    spec = ObservationSpec("obs", PAIR, default_value=np.zeros(2))
    assert {spec} == {pickle.loads(pickle.dumps(spec))}
    assert spec != ObservationSpec("obs", Box(0, 8, (2,)))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (gym.spaces.Box(-np.inf, np.float32([1, 2])), Box(-math.inf, [1, 2], dtype=np.float32)),
        (gym.spaces.Box(0, 255, (2, 3), np.uint8), Box(0, 255, (2, 3), np.uint8)),
        (gym.spaces.Box(0, 1, (), np.float64), Scalar(0, 1)),
        (gym.spaces.Discrete(3, start=-1), Scalar(-1, 1, int)),
        (gym.spaces.MultiDiscrete([2, 3], start=[1, 0]), Box([1, 0], [2, 2], dtype=int)),
        (gym.spaces.MultiBinary([2, 2]), Box(0, 1, (2, 2), np.int8)),
        (gym.spaces.Text(5, min_length=2), Sequence((2, 5))),
        (gym.spaces.Sequence(gym.spaces.Discrete(4), stack=True), Sequence(dtype=int, scalar_range=Scalar(0, 3))),
    ],
    ids=repr,
)
def test_gymnasium_spaces_convert_both_ways(theirs, ours):
    spec = ObservationSpec.from_gymnasium(theirs, "obs", index=2)
    assert spec == ObservationSpec("obs", ours, index=2)
    back = spec.to_gymnasium()
    assert ObservationSpec.from_gymnasium(back).space == ours
    theirs.seed(0)
    for sample in (theirs.sample() for _ in range(20)):
        assert ours.contains(sample)
        assert back.contains(sample)


def test_open_ended_spaces_reach_gymnasium():
    assert ObservationSpec("n", Scalar(0, dtype=int)).to_gymnasium().contains(np.array(2**63 - 1))
    assert ObservationSpec("text", Sequence()).to_gymnasium().contains("two words")


def test_spaces_without_a_counterpart_are_refused():
    with pytest.raises(TypeError, match="each member"):
        ObservationSpec.from_gymnasium(gym.spaces.Dict(a=gym.spaces.Discrete(2)))
    with pytest.raises(TypeError, match="Sequence"):
        ObservationSpec.from_gymnasium(gym.spaces.Sequence(gym.spaces.MultiBinary(2)))
    with pytest.raises(TypeError, match="bytes"):
        ObservationSpec("raw", Sequence(dtype=bytes)).to_gymnasium()


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        ([[1, 2], [3, 4]], pl.List(pl.Int64)),
        ([[1, 2], [3, 4]], pl.Array(pl.Float32, 2)),
        (["[1, 2.0]", "[3,4]"], None),
        (["[1. 2.]", "[ 3.e+00\r\n  4.e+00]"], None),
        (["[np.float32(1.0), 2]", "[np.int64(3), np.uint8(4)]"], None),
    ],
)
@pytest.mark.parametrize("target", [np.float64, np.float32, np.uint8])
def test_a_box_decodes_from_lists_and_text(cells, dtype, target):
    array = decode(Box(0, 1, (2,), target), cells, dtype)
    assert (array.tolist(), array.dtype) == ([[1, 2], [3, 4]], target)


@pytest.mark.parametrize("shape", [(), (1,), (40,), (3, 4), (2, 2, 3)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.bool_])
def test_whatever_numpy_prints_comes_back(shape, dtype):
    rng = np.random.default_rng(0)
    values = rng.integers(-3, 4, (30, *shape)) * 10.0 ** rng.integers(-9, 9, (30, *shape))
    if np.dtype(dtype).kind == "f":
        values.flat[:3] = [np.nan, np.inf, -np.inf]
    values = values.astype(dtype)
    with np.printoptions(floatmode="unique"):
        printed = [str(row) for row in values]
    for cells in (printed, [json.dumps(row.tolist()) for row in values], values.tolist()):
        np.testing.assert_array_equal(decode(Box(0, 1, shape, dtype), cells), values, strict=True)


def test_a_list_column_is_decoded_and_checked_without_visiting_its_cells(monkeypatch):
    values = np.arange(12.0).reshape(6, 2) / 2
    whole = pl.Series(values).cast(pl.List(pl.Float64))
    series = pl.concat([whole.slice(4), pl.Series([None], dtype=whole.dtype), whole.slice(1, 2)], rechunk=False)
    monkeypatch.delattr(pl.Series, "to_list")
    spec = ObservationSpec("obs", PAIR)
    np.testing.assert_array_equal(spec.decode_column(series), [*values[4:], [np.nan] * 2, *values[1:3]])
    np.testing.assert_array_equal(spec.decode_column(whole.slice(1, 2)), values[1:3])
    assert spec.check(series).is_empty()


def test_list_columns_agree_with_their_text():
    rng = random.Random(0)
    numbers = [0.0, 1.0, 2.0, 3.0] * 6 + [-1.0, 0.5, 300.0, 1e300, math.nan, None]

    def outcome(space, cells, dtype):
        try:
            return repr(decode(space, cells, dtype).tolist()), check(space, cells, dtype)
        except ValueError as error:
            return str(error), check(space, cells, dtype)

    for _ in range(400):
        width = rng.randint(0, 3)
        space = Box(0, 2, (width,), rng.choice([np.float64, np.float32, np.int64, np.uint8]))
        widths = rng.choices([width, width + 1, None], [10, 1, 1], k=rng.randint(0, 4))
        cells = [None if each is None else rng.choices(numbers, k=each) for each in widths]
        text = [None if cell is None else json.dumps(cell) for cell in cells]
        assert outcome(space, cells, pl.List(pl.Float64)) == outcome(space, text, pl.String)


def test_a_column_without_values_keeps_its_rows():
    assert decode(PAIR, [], pl.Float64).shape == (0, 2)
    np.testing.assert_array_equal(decode(PAIR, [None], pl.Float64), [[np.nan, np.nan]])


def test_a_bare_number_is_an_array_of_one():
    assert decode(Box(0, 9, (1,), int), [3.0, 4.0]).tolist() == [[3], [4]]
    assert [row.tolist() for row in decode(Sequence(dtype=float), ["3.0", "[1, 2]"])] == [[3], [1, 2]]


def test_other_kinds_decode_into_lists():
    assert decode(Sequence(), ["[1]", None]) == ["[1]", None]
    assert decode(Sequence(dtype=bytes), [b"\0"]) == [b"\0"]
    assert decode(JSON, ['{"a": "..."}', None]) == [{"a": "..."}, None]
    assert decode(JSON, [[1, 2]]) == [[1, 2]]
    np.testing.assert_equal(decode(Sequence(dtype=float), ["[]", None, "[1. 2.]"]), [[], None, [1, 2]])


def test_an_undirected_graph_runs_both_ways():
    (graph,) = decode(GRAPH, [json.dumps(nx.node_link_data(nx.path_graph(2), edges="links"))])
    assert (type(graph), list(graph.edges())) == (nx.MultiDiGraph, [(0, 1), (1, 0)])


@pytest.mark.parametrize(
    ("space", "cell", "reason"),
    [
        (PAIR, str(np.arange(2000)), "left elements out.*progress.json"),
        (PAIR, "[0.1 0.2", "not one whole array"),
        (PAIR, "[1 2] [3 4]", "not one whole array"),
        (PAIR, "", "not one whole array"),
        (PAIR, "[" * 100_000, "not one whole array"),
        (PAIR, "[1 2]]", "found ']'"),
        (PAIR, "[1,,2]", "found ','"),
        (PAIR, "[1_0 2]", "found '1_0'"),
        (PAIR, "[print(1) 2]", "found 'print"),
        (PAIR, '["1", "2"]', "element 0 is not a number"),
        (PAIR, ["1", "2"], "element 0 is not a number"),
        (PAIR, "[[1 2] [3]]", "differ in length"),
        (PAIR, [1.0, None], "element 1 is null"),
        (PAIR, [1.0, 2.0, 3.0], r"shape is \(3,\), not \(2,\)"),
        (PAIR, 1.0, r"shape is \(\), not \(2,\)"),
        (Box(0, 9, (2,), np.int16), [1, 70_000], "70000, which does not fit int16"),
        (Box(0, 9, (2,), int), f"[{2**53 + 1}, 1.0]", "does not fit int64"),
        (Scalar(dtype=int), 0.9, "0.9, which does not fit int64"),
        (Sequence(), 12, "schema_overrides"),
        (Sequence(dtype=bytes), "YQ==", "not bytes"),
        (JSON, "{'a': 1}", "not JSON"),
        (GRAPH, "[]", "JSON object"),
        (GRAPH, '{"nodes": []}', "no list of 'edges'"),
        (GRAPH, '{"nodes": [], "links": [{}]}', "malformed"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_cell_that_cannot_be_decoded_is_named(space, cell, reason):
    with pytest.raises(ValueError, match=f"row 0 of 'obs': .*{reason}") as raised:
        decode(space, [cell])
    assert check(space, [None, cell]) == [(1, str(raised.value).removeprefix("row 0 of 'obs': "))]


def test_an_integer_array_has_no_room_for_null():
    with pytest.raises(ValueError, match=r"row 1 .* drop_nulls"):
        decode(Scalar(dtype=int), [1, None])


def test_check_gives_a_reason_for_each_value_outside():
    assert check(PAIR, [[0.0, 9.0], [0.0, 9.5], None, [-1.0, 0.0], [math.nan, 0.0], [1.0]]) == [
        (1, "element 1 is 9.5, above 9.0"),
        (3, "element 0 is -1.0, below 0.0"),
        (4, "element 0 is NaN"),
        (5, "its shape is (1,), not (2,)"),
    ]
    assert check(Scalar(0, 5, int), [5] * 2000 + [6]) == [(2000, "the value is 6, above 5")]
    assert check(Sequence((1, 2)), ["a"] * 2000 + [""]) == [(2000, "its length is 0, below 1")]
    assert check(Sequence((0, 3), opaque_data_format="json://"), ["[1]", "[12]"]) == [(1, "its length is 4, above 3")]
    assert ObservationSpec("obs", PAIR).check(pl.Series([[1, 2]])).schema == {"row": pl.Int64, "reason": pl.String}


WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["google", "networkx", "gymnasium", "pandas", "pyarrow"]))
import polars as pl
import runtail as rt

spec = rt.spaces.ObservationSpec.from_proto(0, {"int64RangeList": {"range": [{}]}})
print(spec.decode_column(pl.Series([[7]])), rt.compat.dict_to_array({1: 2}), rt.nested.infos_frame([{"a": [3]}]).rows())
graphs = rt.spaces.ObservationSpec.from_proto(0, {"opaqueDataFormat": "json://networkx/MultiDiGraph"})
for attempt in (lambda: spec.translate(b""), lambda: graphs.translate({"stringValue": "{}"}), spec.to_gymnasium):
    try:
        attempt()
    except ModuleNotFoundError as error:
        print(str(error).split()[-1])
"""


def test_protobuf_networkx_and_gymnasium_are_optional():
    result = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == [
        "[[7]] [(1, 2)] [(0, 0, 3)]",
        "'runtail[protobuf]'",
        "'runtail[graphs]'",
        "'runtail[gymnasium]'",
    ]


def test_a_column_named_like_a_pattern_decodes():
    spec = ObservationSpec("o", Box(0, 9, (2,)))
    assert spec.decode_column(pl.Series("^a.*$", [[1, 2], [3, 4]])).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("bounds", [(300, 400), (-5, -1)])
def test_a_range_beyond_the_dtype_is_refused(bounds):
    with pytest.raises(ValueError, match="no uint8 is at"):
        Scalar(*bounds, np.uint8)
