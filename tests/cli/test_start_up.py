"""What is imported when, each case in a process of its own."""

import os
import pickle
import subprocess
import sys
import textwrap

import pytest

import runtail as rt
from places import LOGS
from runtail import _core
from runtail._cli import _COMMANDS
from runtail._frames import to_cells, to_frame

RUN = str(LOGS / "sb3-resumed")
REPORT_HEAVY_IMPORTS = "\nprint(sorted({'polars', 'numpy'} & sys.modules.keys()))"


def output_of(script, stdin=b""):
    prelude = f"import os, sys\nimport runtail as rt\nRUN = {RUN!r}\n"
    done = subprocess.run([sys.executable, "-c", prelude + script], input=stdin, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return done.stdout.decode().splitlines()


def test_a_follower_in_a_training_loop_imports_neither_polars_nor_numpy():
    script = """
        import pickle
        for follower in rt.follow(RUN, 20), pickle.load(sys.stdin.buffer):
            print(follower.update(), round(follower.mean("r")), follower.stats("r").count)
    """
    lines = output_of(textwrap.dedent(script) + REPORT_HEAVY_IMPORTS, pickle.dumps(rt.follow(RUN, 20)))
    assert lines == ["0 265 20", "0 265 20", "[]"]


def test_help_and_plain_tables_import_neither_polars_nor_numpy():
    tables = [["tail", RUN], ["tail", RUN, "--follow"], ["ls", str(LOGS)]]
    calls = [["--help"], ["--version"], *([name, "--help"] for name in _COMMANDS), ["tail", "missing"], *tables]
    script = f"""
        import contextlib, io, time
        from runtail._cli import main

        def interrupt(seconds):
            raise KeyboardInterrupt

        time.sleep = interrupt
        for arguments in {calls!r}:
            out = io.StringIO()
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(out), contextlib.suppress(SystemExit):
                main(arguments)
            assert out.getvalue() and not {{"polars", "numpy"}} & sys.modules.keys(), arguments
    """
    assert output_of(textwrap.dedent(script) + REPORT_HEAVY_IMPORTS) == ["[]"]


def test_names_that_are_not_loaded_yet_can_be_listed_imported_and_inspected():
    script = """
        import pydoc, typing
        assert set(rt.__all__) <= set(dir(rt))
        assert typing.get_type_hints(rt.Follower.poll)["return"] is sys.modules["polars"].DataFrame
        assert "polars" in str(typing.get_type_hints(rt._options.Options)["schema_overrides"])
        from runtail import *
        assert all(globals()[name] is getattr(rt, name) for name in rt.__all__)
        assert "read_sweep(root" in pydoc.plain(pydoc.render_doc(rt))
        print(hasattr(rt, "reed"))
    """
    assert output_of(textwrap.dedent(script)) == ["False"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_that_is_forked_while_threads_import_polars_can_read():
    script = """
        import signal, threading, time, warnings
        warnings.simplefilter("ignore")
        for first_use in rt.follow(RUN).frame, lambda: rt.tail(RUN), lambda: rt.rank:
            threading.Thread(target=first_use).start()
        while "polars" not in sys.modules:
            time.sleep(0.001)
        if os.fork() == 0:
            signal.alarm(20)
            os._exit(rt.tail(RUN, 7).height)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert output_of(textwrap.dedent(script)) == ["7"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_waits_for_an_import_that_makes_a_logger():
    script = """
        import signal, threading, time, warnings
        warnings.simplefilter("ignore")
        is_importing = threading.Event()

        class SlowLibrary:
            def find_spec(self, name, *_):
                if name == "runtail._follow":
                    import logging
                    is_importing.set()
                    time.sleep(0.1)
                    logging.getLogger("library")

        sys.meta_path.insert(0, SlowLibrary())
        threading.Thread(target=lambda: rt.follow).start()
        is_importing.wait()
        signal.alarm(20)
        if os.fork() == 0:
            signal.alarm(20)
            os._exit(rt.follow(RUN, 7).stats("r").count)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert output_of(textwrap.dedent(script)) == ["7"]


def test_the_first_read_may_come_as_the_process_ends():
    assert output_of("import atexit, threading\natexit.register(lambda: print(rt.tail(RUN, 7).height))") == ["7"]


def test_cells_are_the_values_that_polars_gives(tmp_path):
    lines = [
        '{"*": 1, "x": 0.5, "ok": true, "text": "a rather long 日本語 text", "deep": [[1], []], "none": null}',
        '{"*": 9223372036854775807, "x": -Infinity, "names": ["a", null], "flags": [false], "rates": [0.1, 2]}',
    ]
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "metrics.jsonl").write_text("\n".join(lines * 5_000) + "\n", encoding="utf-8")
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "metrics.jsonl").write_text(lines[0] + "\n", encoding="utf-8")
    several_chunks = _core.read_sweep(tmp_path, None, None, {})
    assert isinstance(several_chunks, _core.Chunks)
    for result in several_chunks, _core.read(tmp_path / "a", 3, {}):
        frame = to_frame(result)
        assert len(result) == frame.height
        assert repr(to_cells(result)) == repr(frame.to_dict(as_series=False))
