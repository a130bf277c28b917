"""Independent readers: the rules for results, stated over json, csv, PyYAML and TensorBoard's own loader."""

import csv
import io
import json
import re
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl
import yaml

from reading import NAN, assert_has, spelled

KINDS = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64, str: pl.String}
INTEGER = re.compile(r"[-+]?(0|[1-9]\d*)")
FLOAT = re.compile(r"[-+]?(((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?|nan|inf)")


class Cell(NamedTuple):
    """A CSV cell's value, and the text that a String column would hold."""

    value: object
    text: str


def flatten(record, prefix=""):
    flat = {}
    for key, value in record.items():
        flat |= flatten(value, f"{prefix}{key}/") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def json_rows(path):
    rows = [flatten(json.loads(line)) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    if path.name != "result.json":
        return rows
    return [{k: NAN if v == "null" and not k.startswith("config/") else v for k, v in row.items()} for row in rows]


def trainer_state_rows(path):
    return [flatten(row) for row in json.loads(path.read_text(encoding="utf-8"))["log_history"]]


def csv_cell(name, text):
    text = text.strip(" \t")
    if text in ("", "None", "NA"):
        return None
    if name == "trial_id":
        return text
    if text in ("True", "False"):
        return Cell(text == "True", text)
    if INTEGER.fullmatch(text):
        return Cell(int(text), text)
    return Cell(float(text), text) if FLOAT.fullmatch(text) else text


def csv_rows(text, delimiter=","):
    """The header, and the rows that have as many cells."""
    lines = (line for line in io.StringIO(text, newline="") if "\0" not in line)
    header, *records = filter(None, csv.reader(lines, delimiter=delimiter))
    header = [name.strip() or f"column_{position}" for position, name in enumerate(header, 1)]
    whole = (record for record in records if len(record) == len(header))
    return header, [{name: csv_cell(name, cell) for name, cell in zip(header, cells, strict=True)} for cells in whole]


@dataclass
class Worker:
    name: str
    t_start: float
    modified: float
    header: list
    rows: list

    def restarts_at(self, index):
        before, after = self.rows[index - 1]["t"], self.rows[index]["t"]
        return index > 0 and before - after > max(1, before / 10)


def read_worker(path):
    comment, _, table = path.read_bytes().decode().partition("\n")
    header, rows = csv_rows(table)
    rows = [row | {"r": float(row["r"].value), "l": row["l"].value, "t": float(row["t"].value)} for row in rows]
    name = path.name.removesuffix("monitor.csv").removesuffix(".")
    return Worker(name, json.loads(comment[1:])["t_start"], path.stat().st_mtime, header, rows)


def natural(name):
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def idle_since_the_resume(workers):
    newest = max(workers, key=lambda worker: worker.modified)
    if not any(newest.restarts_at(index) for index in range(len(newest.rows))):
        return set()
    return {worker.name for worker in workers if worker.modified < newest.modified - newest.rows[-1]["t"]}


def merged_episodes(folder):
    """Takes the latest episode of any worker, again and again. One that comes to a restart waits for the others."""
    workers = [read_worker(path) for path in sorted(folder.glob("*monitor.csv"), key=lambda path: natural(path.name))]
    origin = min(worker.t_start for worker in workers)
    left = {worker.name: len(worker.rows) for worker in workers}
    waiting = idle_since_the_resume(workers)

    def latest(worker):
        return worker.rows[left[worker.name] - 1]["t"] + (worker.t_start - origin)

    episodes = []
    while any(left.values()):
        ready = [worker for worker in workers if left[worker.name] and worker.name not in waiting]
        if not ready:
            waiting.clear()
            continue
        worker = max(reversed(ready), key=latest)
        episodes.append(worker.rows[left[worker.name] - 1] | {"t": latest(worker), "worker": worker.name})
        left[worker.name] -= 1
        if worker.restarts_at(left[worker.name]):
            waiting.add(worker.name)
    return episodes[::-1]


def event_rows(folder):
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
    from tensorboard.compat.proto.event_pb2 import SessionLog
    from tensorboard.util.tensor_util import make_ndarray

    steps, plugins = {}, {}
    for path in sorted(folder.glob("*tfevents*")):
        for event in EventFileLoader(str(path)).Load():
            if event.session_log.status == SessionLog.START:
                steps = {step: row for step, row in steps.items() if step < event.step}
            for value in event.summary.value:
                if plugins.setdefault(value.tag, value.metadata.plugin_data.plugin_name) == "scalars":
                    row = steps.setdefault(event.step, {"step": event.step})
                    row |= {"wall_time": event.wall_time, value.tag: float(make_ndarray(value.tensor).item())}
    return [steps[step] for step in sorted(steps)]


def written_points(path):
    """Each scalar of one event file as its step, time, tag and value, from TensorBoard's loader of raw records."""
    from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.util.tensor_util import make_ndarray

    points, plugins = [], {}
    for event in map(Event.FromString, RawEventFileLoader(str(path)).Load()):
        for value in event.summary.value:
            if value.HasField("simple_value"):
                points.append((event.step, event.wall_time, value.tag, value.simple_value))
            elif plugins.setdefault(value.tag, value.metadata.plugin_data.plugin_name) == "scalars":
                points.append((event.step, event.wall_time, value.tag, float(make_ndarray(value.tensor).item())))
    return points


def written_rows(folder):
    """Neighbours of one step share a row until a tag repeats, and the files merge from the end by time."""
    files = []
    for path in sorted(folder.glob("*tfevents*")):
        files.append(rows := [])
        for step, wall_time, tag, number in written_points(path):
            if not rows or rows[-1]["step"] != step or tag in rows[-1]:
                rows.append({"step": step})
            rows[-1] |= {"wall_time": wall_time, tag: number}
    merged = []
    while files := [rows for rows in files if rows]:
        merged.append(max(reversed(files), key=lambda rows: rows[-1]["wall_time"]).pop())
    return merged[::-1]


def assert_points(frame, rows):
    """The frame holds these rows of event files. Its tags may be in any order, and a tail may have empty ones."""
    assert set(frame.columns) >= {"step", "wall_time", *(name for row in rows for name in row)}
    assert_has(frame, {name: [row.get(name) for row in rows] for name in frame.columns})


class TagsAsData(yaml.SafeLoader):
    def construct_tagged(self, tag, node):
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node, deep=True)
        items = self.construct_sequence(node, deep=True)
        return dict(items[0]) if tag.endswith("OrderedDict") else items


TagsAsData.add_multi_constructor("tag:yaml.org,2002:python/", TagsAsData.construct_tagged)


def parameters(path):
    text = path.read_text(encoding="utf-8")
    return flatten(json.loads(text) if path.suffix == ".json" else yaml.load(text, TagsAsData), "config/")


def scalar_type(values):
    """The one type that holds them all, or None."""
    kinds = {type(value) for value in values if value is not None}
    if any(type(value) is int and not -(2**63) <= value < 2**63 for value in values):
        return None
    if not kinds or kinds == {int, float}:
        return float
    return kinds.pop() if len(kinds) == 1 and kinds <= KINDS.keys() else None


def converted(value, kind):
    if isinstance(value, list):
        return [converted(item, kind) for item in value]
    return None if value is None else kind(value)


def assert_column(column, cells):
    values = [cell.value if isinstance(cell, Cell) else cell for cell in cells]
    present = [value for value in values if value is not None]
    lists = bool(present) and all(isinstance(value, list) for value in present)
    if kind := scalar_type([item for value in present for item in value] if lists else present):
        assert column.dtype == (pl.List(KINDS[kind]) if lists else KINDS[kind]), column.name
        assert spelled(column.to_list()) == spelled(converted(value, kind) for value in values), column.name
        return
    assert column.dtype == pl.String, column.name
    for text, cell in zip(column, cells, strict=True):
        if isinstance(cell, Cell):
            assert text == cell.text, column.name
        else:
            assert repr(text if cell is None or isinstance(cell, str) else json.loads(text)) == repr(cell), column.name


def assert_rows(frame, rows, names=None):
    """The frame holds these rows, typed by the rules, in first-seen order of columns unless `names` gives one."""
    assert frame.columns == (names or list(dict.fromkeys(name for row in rows for name in row)))
    assert frame.height == len(rows)
    for column in frame:
        assert_column(column, [row.get(column.name) for row in rows])
