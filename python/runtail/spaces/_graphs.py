"""Graphs to and from node-link JSON."""

from importlib import import_module
from types import ModuleType
from typing import Any

from runtail._extras import needs_extra


def from_node_link(data: object) -> Any:
    """A `MultiDiGraph`. An undirected graph's edges run both ways."""
    networkx = _networkx()
    if not isinstance(data, dict):
        raise ValueError(f"a node-link graph is a JSON object, not {type(data).__name__}")
    # networkx wrote "links" until 3.6, and "edges" since.
    edges = "edges" if data.get("links") is None else "links"
    for key in ("nodes", edges):
        if not isinstance(data.get(key), list):
            raise ValueError(f"it is no node-link graph: it has no list of {key!r}")
    try:
        graph = networkx.node_link_graph(data, directed=True, multigraph=True, edges=edges)
        return graph if isinstance(graph, networkx.MultiDiGraph) else networkx.MultiDiGraph(graph)
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"it is no node-link graph: a node or an edge is malformed ({error!r})") from error


def to_node_link(graph: Any) -> Any:
    return _networkx().node_link_data(graph, edges="edges")


def _networkx() -> ModuleType:
    with needs_extra("graphs"):
        return import_module("networkx")
