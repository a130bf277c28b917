import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from places import LOGS
from runtail import _scan
from runtail._cli import main
from uneven_sweep import write_uneven_sweep

TUNE = LOGS / "tune-asha"


def export(*arguments):
    return main(["export", *map(str, arguments)])


@pytest.fixture
def earlier(tmp_path):
    """An export that a failed one must leave as it is."""
    out = tmp_path / "history.parquet"
    assert export(LOGS / "sb3-seeds", out) == 0
    content = out.read_bytes()
    yield out
    assert out.read_bytes() == content


@pytest.mark.parametrize("name", ["tune-asha", "sb3-seeds", "uneven"])
def test_the_file_holds_the_whole_history(name, tmp_path, capsys):
    root = write_uneven_sweep(tmp_path / name) if name == "uneven" else LOGS / name
    out = tmp_path / "history[1].parquet"
    out.write_text("replaced")
    assert export(root, out) == 0
    expected = rt.read_sweep(root, last=None)
    assert_frame_equal(pl.read_parquet(out.read_bytes()), expected, check_exact=True)
    assert capsys.readouterr().err == f"runtail: wrote {expected.height:,} rows to {out}\n"


def test_columns_are_picked(tmp_path):
    assert export(TUNE, tmp_path / "out.parquet", "--columns", "reward,config/optim/lr") == 0
    expected = rt.read_sweep(TUNE, last=None, columns=["reward", "config/optim/lr"])
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), expected)


def test_runs_without_rows_give_a_file_without_rows(tmp_path):
    (tmp_path / "params.json").write_text('{"lr": 0.1}')
    assert export(tmp_path, tmp_path / "out.parquet") == 0
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), rt.read_sweep(tmp_path, last=None))


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt(), 130), (ConnectionError("cut off"), 1)])
def test_an_interrupted_export_leaves_nothing(earlier, monkeypatch, error, status):
    def interrupted(sweep, schema, batches=_scan.batches):
        yield next(batches(sweep, schema))
        raise error

    monkeypatch.setattr(_scan, "batches", interrupted)
    assert export(TUNE, earlier) == status
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_killed_export_leaves_nothing_that_reads_as_parquet(earlier):
    program = """if True:
        import os, sys
        from runtail import _cli, _scan

        def dying(sweep, schema, batches=_scan.batches):
            yield from batches(sweep, schema)
            os._exit(9)

        _scan.batches = dying
        _cli.main(sys.argv[1:])
    """
    assert subprocess.run([sys.executable, "-c", program, "export", TUNE, earlier]).returncode == 9
    (leftover,) = set(earlier.parent.iterdir()) - {earlier}
    assert leftover.match(".*.partial")
    assert not leftover.read_bytes()[4:].endswith(b"PAR1")


def test_a_place_that_cannot_be_written_is_named(tmp_path, capsys):
    (tmp_path / "folder.parquet").mkdir()
    assert export(TUNE, tmp_path / "folder.parquet") == 1
    assert "is a folder" in capsys.readouterr().err
    assert export(TUNE, tmp_path / "absent" / "out.parquet") == 1
    assert "no such folder" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        export(TUNE, tmp_path / "result.json")
    assert "must end in .parquet" in capsys.readouterr().err


def test_an_export_that_could_read_nothing_fails(earlier, capsys):
    assert export(TUNE, earlier, "--log", "results.json") == 1
    assert "no row could be read" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_a_private_export_stays_private_when_it_is_replaced(tmp_path):
    (out := tmp_path / "history.parquet").touch(0o600)
    assert export(TUNE, out) == 0
    assert out.stat().st_mode & 0o777 == 0o600
