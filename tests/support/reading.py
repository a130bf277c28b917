"""Writing small logs, and checking what comes back."""

import json
import os
import time
import warnings
from contextlib import contextmanager

import pytest

import runtail as rt

NAN, INF = float("nan"), float("inf")
AN_HOUR = 3600


def write(path, content, age=AN_HOUR):
    """Writes exactly these bytes, as last modified `age` seconds ago: by default, a finished log."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(path, (time.time() - age,) * 2)
    return path


def write_tree(root, files):
    for name, content in files.items():
        write(root / name, content)
    return root


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def monitor(*rows, t_start=1000.0, header="r,l,t"):
    """A monitor file as Stable-Baselines3 writes it. A row is a tuple of cells, or a line."""
    lines = [header, *(row if isinstance(row, str) else ",".join(map(str, row)) for row in rows)]
    return f"#{json.dumps({'t_start': t_start, 'env_id': 'Toy-v0'})}\n" + "".join(line + "\r\n" for line in lines)


def spelled(values):
    """As text, 1, 1.0 and True differ, as do 0.0 and -0.0, and NaN equals itself."""
    return [repr(value) for value in values]


def assert_has(frame, columns):
    """The frame has these columns, with exactly these values and Python types."""
    __tracebackhide__ = True
    assert [name for name in columns if name not in frame.columns] == []
    assert {name: spelled(frame[name].to_list()) for name in columns} == {
        name: spelled(values) for name, values in columns.items()
    }


def assert_is(frame, columns):
    """As `assert_has`, in this order and with no others."""
    __tracebackhide__ = True
    assert frame.columns == list(columns)
    assert_has(frame, columns)


def assert_same(frame, other):
    __tracebackhide__ = True
    assert frame.schema == other.schema
    assert_is(frame, other.to_dict(as_series=False))


@contextmanager
def warns(*fragments):
    """Expects one LogWarning, which holds every fragment."""
    __tracebackhide__ = True
    with pytest.warns(rt.LogWarning) as caught:
        yield caught
    (message,) = [str(warning.message) for warning in caught if warning.category is rt.LogWarning]
    assert all(str(fragment) in message for fragment in fragments), message


@contextmanager
def refuses(*fragments):
    """Expects a LogError which holds every fragment."""
    __tracebackhide__ = True
    with pytest.raises(rt.LogError) as caught:
        yield caught
    assert all(str(fragment) in str(caught.value) for fragment in fragments), str(caught.value)


@contextmanager
def whatever_it_warns():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rt.LogWarning)
        yield
