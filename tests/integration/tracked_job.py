"""Following a real tracker's job, which waits for a line on its standard input before it ends."""

import time

import runtail as rt


def rows_until_it_ends(job, root, follower, sweep, *, deadline, pause):
    """Every row that `follower` hands over. The job is let go once it has been seen running."""
    rows = []
    while job.poll() is None:
        assert time.monotonic() < deadline
        rows += follower.poll().to_dicts()
        sweep.update()
        if rows and not job.stdin.closed:
            assert rt.status(root)["status"].to_list() == ["running"]
            job.stdin.write(b"\n")
            job.stdin.close()
        time.sleep(pause)
    return rows + follower.poll().to_dicts()
