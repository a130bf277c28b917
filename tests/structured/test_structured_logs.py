"""Nested containers and observation specs on the readers' frames."""

import json

import networkx as nx
import numpy as np
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from places import LOGS
from runtail.nested import Splitter, flatten
from runtail.spaces import Box, ObservationSpec, Sequence

ARRAYS = LOGS / "sb3-arrays"


@pytest.mark.parametrize("log", ["progress.csv", "progress.json"])
def test_sb3_arrays_come_back_exactly(log):
    decoded = ObservationSpec("obs", Box(0, 3, (3,), np.float32)).decode_column(rt.read(ARRAYS / log)["obs"])
    np.testing.assert_array_equal(decoded, np.float32([[0.1, 2, 3]]), strict=True)


def test_numpy_text_over_several_lines_of_a_monitor():
    decoded = ObservationSpec("obs", Box(0, 1, (12,))).decode_column(rt.read(ARRAYS / "0.monitor.csv")["obs"])
    np.testing.assert_allclose(decoded, [np.linspace(0, 1, 12)] * 5, atol=1e-8)


def test_an_elided_array_is_whole_in_the_log_that_the_error_names():
    spec = ObservationSpec("big", Box(0, 1999, (2000,), int))
    with pytest.raises(ValueError, match=r"progress\.json"):
        spec.decode_column(rt.read(ARRAYS / "progress.csv")["big"])
    assert spec.decode_column(rt.read(ARRAYS / "progress.json")["big"]).tolist() == [list(range(2000))]


def test_graphs_logged_as_text_or_as_objects(tmp_path):
    graphs = [nx.MultiDiGraph([(0, 1), (0, 1)], name="twice"), nx.empty_graph(1, nx.MultiDiGraph)]
    data = [nx.node_link_data(graph, edges="links") for graph in graphs]
    records = [*({"text": json.dumps(each), "object": each} for each in data), {"step": 2}]
    (tmp_path / "metrics.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    frame = rt.read(tmp_path)
    (part,) = Splitter("object", rest="drop").split(frame)
    spec = ObservationSpec("graph", Sequence(opaque_data_format="json://networkx/MultiDiGraph"))
    for column in (frame["text"], part.to_struct()):
        *decoded, absent = spec.decode_column(column)
        assert all(nx.utils.graphs_equal(*pair) for pair in zip(decoded, graphs, strict=True))
        assert absent is None


@pytest.mark.parametrize("key_sep", ["/", "."])
def test_flatten_names_values_as_the_readers_do(tmp_path, key_sep):
    record = {"a": {"b": 1, "c": {"d": None, "": "x"}}, "e": [1, 2]}
    (tmp_path / "metrics.jsonl").write_text(json.dumps(record) + "\n")
    assert rt.read(tmp_path, key_sep=key_sep).to_dicts() == [flatten(record, key_sep)]


def test_a_progress_log_splits_and_merges():
    frame = rt.read(LOGS / "sb3-seeds" / "seed0" / "progress.json")
    splitter = Splitter("rollout", "train", rest="keep")
    merged = splitter.merge(*splitter.split(frame, keep="time/total_timesteps"))
    assert_frame_equal(merged, frame, check_column_order=False)
