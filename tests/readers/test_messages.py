"""What a log's names put into a warning or an error cannot steer the terminal that shows it."""

import sys

import pytest

import runtail as rt
from reading import write


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no control character in a name")
def test_control_characters_in_a_name_are_spelled_out(tmp_path):
    write(tmp_path / "a\x1b[2J\r\x9b\u202e" / "metrics.jsonl", '{"step": 1}\nbroken\n{"step": 2}\n')
    with pytest.warns(rt.LogWarning) as warned:
        rt.read_sweep(tmp_path, last=None)
    with pytest.raises(rt.LogError) as raised:
        rt.read_sweep(tmp_path, last=None, on_bad_lines="error")
    for message in (str(warned[0].message), str(raised.value)):
        assert r"a\x1b[2J\r\x9b\u202e" in message
        assert all(line.isprintable() for line in message.split("\n"))
