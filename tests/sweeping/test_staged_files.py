"""An output is replaced whole or not at all, and a failure names the system's cause."""

import errno
import os
import subprocess
import sys

import polars as pl
import pytest

from places import LOGS
from runtail._cli import main
from runtail._files import staged

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes, devices and resource limits")


def test_the_earlier_file_stays_until_the_block_has_ended(tmp_path):
    (out := tmp_path / "out.csv").write_text("old")
    with staged(out) as file:
        file.write(b"new")
        file.flush()
        assert out.read_text() == "old"
    assert (out.read_text(), list(tmp_path.iterdir())) == ("new", [out])


@pytest.mark.parametrize("error", [KeyboardInterrupt(), FileNotFoundError(errno.ENOENT, "gone", "a log")])
def test_an_error_of_the_block_passes_unchanged_and_leaves_the_earlier_file(tmp_path, error):
    (out := tmp_path / "out.csv").write_text("old")
    with pytest.raises(type(error)) as caught, staged(out):
        raise error
    assert caught.value is error
    assert (out.read_text(), list(tmp_path.iterdir())) == ("old", [out])


@posix
def test_a_link_stays_a_link_and_a_private_file_is_never_open_to_others(tmp_path):
    (target := tmp_path / "target.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(target)
    with staged(link) as file:
        assert next(tmp_path.glob(".*.partial")).stat().st_mode & 0o777 == 0o600
        file.write(b"new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o600)


@posix
def test_standard_output_is_written_directly_whether_it_is_a_pipe_or_a_file(tmp_path):
    program = "from runtail._files import staged\nwith staged('/dev/stdout') as file: file.write(b'new')"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"new"
    (out := tmp_path / "out").write_text("old ")
    with out.open("ab") as appended:
        subprocess.run([sys.executable, "-c", program], stdout=appended, check=True)
    assert out.read_text() == "old new"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("rows", [1, 100_000])
def test_a_full_disk_says_so_whatever_polars_makes_of_it(rows):
    with pytest.raises(OSError, match="No space left on device: '/dev/full'"), staged("/dev/full") as file:
        pl.DataFrame({"step": range(rows)}).write_parquet(file)


@posix
def test_an_export_that_runs_out_of_room_at_any_point_names_the_cause(tmp_path):
    out = tmp_path / "history.parquet"
    assert main(["export", str(LOGS / "tune-asha"), str(out)]) == 0
    content = out.read_bytes()
    program = """if True:
        import os, resource, sys
        from runtail._cli import main

        for fifths in range(5):
            room = os.path.getsize(sys.argv[2]) * fifths // 5
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
            assert main(["export", *sys.argv[1:]]) == 1
    """
    done = subprocess.run([sys.executable, "-c", program, LOGS / "tune-asha", out], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, f"runtail: {out}: {os.strerror(errno.EFBIG)}\n" * 5)
    assert (out.read_bytes(), list(tmp_path.iterdir())) == (content, [out])
