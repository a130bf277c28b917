"""The orders of event files in every reader, follower and command, and what becomes of points that share a step."""

import pickle

import polars as pl
import pytest

import runtail as rt
from event_records import FIRST, SECOND, VERSION, attempt, losses, restart, scalars
from live_logs import append
from places import DATA, LOGS
from reading import NAN, assert_has, assert_is, assert_same, warns, write, write_tree

RETURN = "charts/episodic_return"
# Three episodes end at step 8, and a later point goes back to step 4.
POINTS = [(8, "r", 1), (8, "l", 10), (8, "r", 2), (8, "l", 20), (8, "r", 3), (16, "r", 4), (4, "r", 5)]
WRITTEN = {
    "step": [8, 8, 8, 16, 4],
    "wall_time": [101.0, 103.0, 104.0, 105.0, 106.0],
    "r": [1.0, 2.0, 3.0, 4.0, 5.0],
    "l": [10.0, 20.0, None, None, None],
}


@pytest.fixture
def run(tmp_path):
    records = (scalars(step, {tag: number}, 100.0 + index) for index, (step, tag, number) in enumerate(POINTS))
    return write(tmp_path / "sweep" / "run" / FIRST, VERSION + b"".join(records)).parent


READERS = {
    "read": rt.read,
    "tail": rt.tail,
    "read_sweep": lambda run, **options: rt.read_sweep(run.parent, last=None, **options).drop("run"),
    "read_sweep's tails": lambda run, **options: rt.read_sweep(run.parent, last=9, **options).drop("run"),
    "scan_sweep": lambda run, **options: rt.scan_sweep(run.parent, **options).collect().drop("run"),
    "follow": lambda run, **options: rt.follow(run, **options).frame(),
    "a pickled follower": lambda run, **options: pickle.loads(pickle.dumps(rt.follow(run, **options))).poll(),
    "follow_sweep": lambda run, **options: rt.follow_sweep(run.parent, last=9, **options).frame().drop("run"),
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_neighbours_of_one_step_share_a_row_until_a_tag_repeats(read, run):
    assert_is(read(run), WRITTEN)
    assert_is(read(run, order="written"), WRITTEN)


@pytest.mark.parametrize("name", [name for name in READERS if name not in ("scan_sweep", "a pickled follower")])
def test_by_step_every_reader_counts_the_points_that_it_loses(name, run):
    with warns(FIRST, "3 of the points lost their step", 'order="current"'):
        assert_has(
            READERS[name](run, order="step"), {"step": [4, 8, 16], "r": [5.0, 3.0, 4.0], "l": [None, 20.0, None]}
        )


def test_only_points_that_were_asked_for_and_differ_count_as_lost(run):
    with warns("1 of the points"):
        rt.read(run, columns="l", order="step")
    assert_has(rt.tail(run, 1, order="step"), {"r": [4.0]})
    write(run / FIRST, losses((1, 5), (1, 5), (2, NAN), (2, NAN)))
    assert_has(rt.read(run, order="step"), {"loss": [5.0, NAN]})


def test_a_point_that_loses_its_step_is_no_bad_line(run):
    with warns("3 of the points"):
        rt.read(run, order="step", on_bad_lines="error")


def test_the_rows_do_not_depend_on_the_columns_asked_for(run):
    assert_is(rt.read(run, columns="l"), {"l": WRITTEN["l"]})
    assert_is(rt.tail(run, 1, having="l", columns="r"), {"r": [2.0]})


def test_files_merge_by_time_and_nothing_is_void(tmp_path):
    files = {FIRST: attempt(101, [0, 1, 2]) + restart(0, 104), SECOND: attempt(100, [0, 1]) + attempt(200, [0])}
    whole = rt.read(write_tree(tmp_path, files), order="written")
    # At the time 101 both files have a point, and their names decide.
    assert_has(whole, {"wall_time": [100.0, 101.0, 101.0, 102.0, 103.0, 200.0], "step": [0, 0, 1, 1, 2, 0]})
    for n in range(1, 8):
        assert_same(rt.tail(tmp_path, n, order="written"), whole.tail(n))


def test_a_tail_does_not_look_at_the_middle_of_a_file(tmp_path):
    half = attempt(100, range(2000))
    write(tmp_path / FIRST, VERSION + half + b"damage" + half)
    assert_has(rt.tail(tmp_path, 2, on_bad_lines="error"), {"step": [1998, 1999]})
    assert_has(rt.read_sweep(tmp_path, last=1, on_bad_lines="error"), {"step": [1999]})
    assert_has(rt.rank(tmp_path, "loss", mode="min", scope=2, on_bad_lines="error"), {"score": [2098.5]})
    assert rt.follow(tmp_path, 2, on_bad_lines="error").mean("step") == 1998.5
    with warns("1 bad"):
        rt.read(tmp_path, order="written")


def test_a_follower_hands_over_every_point_and_again_a_row_that_grows(run):
    follower = rt.follow(run, 2)
    follower.poll()
    append(run / FIRST, scalars(4, {"r": 6}) + scalars(4, {"r": 7}))
    assert_has(follower.poll(), {"r": [6.0, 7.0]})
    append(run / FIRST, scalars(4, {"l": 70}))
    assert_has(follower.poll(), {"r": [7.0], "l": [70.0]})
    assert_same(follower.frame(), rt.tail(run, 2))
    assert (follower.mean("r"), follower.rewrites) == (6.5, 0)


def test_other_formats_ignore_the_order():
    assert_same(rt.read(LOGS / "sb3-resumed", order="step"), rt.read(LOGS / "sb3-resumed"))


@pytest.mark.parametrize("order", ["live", "Written", None])
def test_an_unknown_order_is_refused(order, run):
    with pytest.raises((ValueError, TypeError), match="order"):
        rt.read(run, order=order)


def test_the_commands_that_show_rows_take_the_order(runtail, run, tmp_path):
    out = tmp_path / "out.parquet"
    runtail("tail", run, "-o", out)
    assert_is(pl.read_parquet(out), WRITTEN)
    runtail("sweep", run.parent, "--order", "written", "-o", out)
    assert_has(pl.read_parquet(out), {"step": [4], "r": [5.0]})
    runtail("export", run.parent, out, "--order", "written")
    assert_is(pl.read_parquet(out).drop("run"), WRITTEN)


def test_the_commands_that_judge_count_every_point(runtail, run):
    def last_line(*arguments):
        return runtail(*arguments, "--to", "csv").splitlines()[-1]

    assert last_line("rank", run.parent, "r", "--max", "--scope", "mean") == "run,3.0"
    assert last_line("wait", run, "--until", "r = 5", "-c", "step", "--timeout", 0) == "4,5.0"
    write(run.parent / "other" / FIRST, scalars(4, {"r": 4}))
    assert last_line("diff", run, run.parent / "other", "-c", "r") == "r,5.0,4.0"


@pytest.mark.parametrize(("scope", "score"), [("last", 5.0), (4, 3.5), ("mean", 3.0), ("best", 1.0)])
def test_rank_counts_every_point_and_takes_the_last_written(scope, score, run):
    assert_has(rt.rank(run.parent, "r", mode="min", scope=scope), {"score": [score]})


@pytest.mark.parametrize(("points", "has_diverged"), [([(9, 1), (5, NAN)], True), ([(1, 1), (9, NAN), (5, 2)], False)])
def test_status_takes_the_last_written(points, has_diverged, tmp_path):
    write(tmp_path / FIRST, losses(*points))
    assert_has(rt.status(tmp_path), {"diverged": [has_diverged]})


@pytest.mark.parametrize(
    ("name", "episodes", "steps", "mean"),
    [("Acrobot-v1__ppo__3__1700000540", 63, 44, -377.6032), ("CartPole-v1__ppo__2__1700000120", 112, 104, 51.7232)],
)
def test_episodes_of_parallel_environments_all_count(name, episodes, steps, mean):
    run = DATA / "cleanrl-style" / name
    assert rt.read(run, having=RETURN).height == episodes
    assert rt.rank(run, RETURN, mode="max", scope="mean")["score"][0] == pytest.approx(mean, abs=1e-3)
    with warns("lost their step"):
        assert rt.read(run, order="step", having=RETURN).height == steps
