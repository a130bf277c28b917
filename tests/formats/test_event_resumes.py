"""Event files of a run that was started again: later attempts, restart markers, and followers of both."""

import pytest
from tensorboardX import SummaryWriter

import runtail as rt
from event_records import FIRST, SECOND, THIRD, attempt, restart, scalars
from live_logs import append
from places import DATA
from reading import assert_has, assert_is, assert_same, warns, whatever_it_warns, write, write_tree


def loss_of(frame):
    return [int(loss) for loss in frame["loss"].drop_nulls()]


def assert_live(run, expected):
    """Reads, tails, followers and analyses all leave these losses."""
    assert loss_of(rt.read(run)) == loss_of(rt.read(run, order="step")) == expected
    assert loss_of(rt.tail(run, 2, having="loss")) == expected[-2:]
    assert loss_of(rt.follow(run, 2, having="loss").frame()) == expected[-2:]
    for scope in (1, 3, "mean"):
        counted = expected if scope == "mean" else expected[-scope:]
        score = rt.rank(run, "loss", mode="min", scope=scope)["score"][0]
        assert score == pytest.approx(sum(counted) / len(counted))


@pytest.mark.parametrize("names", [(FIRST, SECOND), (SECOND, FIRST)], ids=["in name order", "against it"])
def test_a_later_attempt_replaces_the_earlier_one_from_its_first_step_on(names, tmp_path):
    write_tree(tmp_path, dict(zip(names, [attempt(100, range(8)), attempt(200, [3, 5])], strict=True)))
    assert_live(tmp_path, [100, 101, 102, 203, 205])
    assert loss_of(rt.read(tmp_path, order="written")) == [*range(100, 108), 203, 205]


def test_each_tag_is_replaced_from_its_own_first_step(tmp_path):
    # Lightning logs `hp_metric` at step 0 again, although it goes on from a checkpoint.
    dead = attempt(100, [0], "hp_metric") + attempt(100, range(4)) + attempt(110, [3], "eval")
    write_tree(tmp_path, {FIRST: dead, SECOND: attempt(200, [0], "hp_metric") + attempt(200, [2])})
    frame = rt.read(tmp_path)
    assert {tag: frame[tag].drop_nulls().to_list() for tag in ("loss", "eval", "hp_metric")} == {
        "loss": [100, 101, 202],
        "eval": [113],
        "hp_metric": [200],
    }


def test_an_attempt_that_goes_on_where_the_last_stopped_loses_nothing(tmp_path):
    write_tree(tmp_path, {FIRST: attempt(100, range(3)), SECOND: attempt(200, [3, 4])})
    assert loss_of(rt.read(tmp_path)) == [100, 101, 102, 203, 204]


def test_what_an_attempt_replaced_stays_so_after_the_next(tmp_path):
    write_tree(tmp_path, {FIRST: attempt(100, range(9)), SECOND: attempt(200, [2, 3]), THIRD: attempt(300, [6])})
    assert_live(tmp_path, [100, 101, 202, 203, 306])


def test_files_that_were_written_side_by_side_replace_nothing(tmp_path):
    write_tree(tmp_path, {FIRST: attempt(100, [0, 2, 4, 6]), SECOND: attempt(102, [1, 3])})
    assert loss_of(rt.read(tmp_path)) == [100, 102, 104, 103, 106, 105]


def test_resuming_twice_from_one_checkpoint_is_no_new_training(tmp_path):
    write_tree(tmp_path, {FIRST: attempt(100, range(5)), SECOND: attempt(200, [2, 3]), THIRD: attempt(300, [2, 3, 4])})
    assert_live(tmp_path, [100, 101, 302, 303, 304])


def test_a_marker_at_the_very_end_replaces_even_the_last_row(tmp_path):
    write_tree(tmp_path, {FIRST: attempt(100, range(5)) + restart(2, 200)})
    assert loss_of(rt.tail(tmp_path, 1)) == loss_of(rt.follow(tmp_path, 1).frame()) == [101]


def test_many_files_over_the_same_steps_leave_the_last(tmp_path):
    write_tree(tmp_path, {f"events.out.tfevents.{n}": attempt(100 * n, range(5)) for n in range(1, 201)})
    with warns("replaces this training", "194 more"):
        assert loss_of(rt.read(tmp_path)) == [*range(20_000, 20_005)]


@pytest.mark.parametrize("steps", [[100, 200], [103, 198]], ids=["the same steps", "steps set by episodes"])
def test_a_new_training_leaves_nothing_of_the_old_one(steps, tmp_path):
    old = attempt(1000, range(100, 900, 100)) + attempt(1010, [400, 800], "eval")
    write_tree(tmp_path, {FIRST: old, SECOND: attempt(2000, [600, 900], "eval"), THIRD: attempt(3000, steps)})
    with warns("replaces this training"):
        history = rt.read(tmp_path)
    assert (history.columns, loss_of(history)) == (["step", "wall_time", "loss"], [3000 + step for step in steps])
    with whatever_it_warns():
        for n in (1, 3, 5):
            assert_same(rt.tail(tmp_path, n), history.tail(n))
            assert_same(rt.follow(tmp_path, n).frame().select(history.columns), history.tail(n))
        assert not any("eval" in name for name in rt.summarize(tmp_path).columns)
        assert rt.status(tmp_path)["attempts"].to_list() == [1]


def test_an_evaluation_that_is_run_again_replaces_only_its_own_curve(tmp_path):
    trained = attempt(100, range(8)) + attempt(110, [4, 8], "eval")
    write_tree(tmp_path, {FIRST: trained, SECOND: attempt(200, [4, 8], "eval")})
    history = rt.read(tmp_path)
    assert (loss_of(history), history["eval"].drop_nulls().to_list()) == ([*range(100, 108)], [204, 208])


def test_stable_baselines_resumed_from_an_earlier_checkpoint():
    root, metric = DATA / "sb3-resumed-from-checkpoint", "rollout/ep_rew_mean"
    assert rt.rank(root, metric, mode="max")["score"][0] == pytest.approx(30.3012, abs=1e-4)
    frame = rt.read(root / "PPO_1", columns=["step", metric], having=metric)
    assert frame["step"].to_list() == [*range(256, 1256, 256), *range(1256, 2537, 256)]


def test_a_marker_replaces_only_what_was_written_before_it(tmp_path):
    # Two ranks resume. The one that logs nothing has the last name.
    files = {FIRST: attempt(100, range(6)), SECOND: restart(3, 198) + attempt(200, [3, 4]), THIRD: restart(3, 199)}
    assert loss_of(rt.read(write_tree(tmp_path, files))) == [100, 101, 102, 203, 204]
    assert_live(tmp_path, [100, 101, 102, 203, 204])


@pytest.mark.parametrize("time", [0.0, 100.0], ids=["no time", "a tie"])
def test_names_decide_where_times_cannot(time, tmp_path):
    points = scalars(1, {"loss": 1}, 100.0) + scalars(2, {"loss": 2}, 100.0)
    assert_live(write_tree(tmp_path / "after", {FIRST: points, SECOND: restart(2, time)}), [1])
    assert_live(write_tree(tmp_path / "before", {FIRST: restart(2, time), SECOND: points}), [1, 2])


def test_a_marker_at_the_end_of_a_long_file_replaces_its_last_points(tmp_path):
    write(tmp_path / FIRST, attempt(100, range(1000)) + restart(500, 2000))
    assert_live(tmp_path, [*range(100, 600)])


def test_the_marker_that_a_closed_writer_repeats_when_it_is_used_again_replaces_nothing(tmp_path):
    writer = SummaryWriter(str(tmp_path), purge_step=1)
    for step in range(3):
        writer.add_scalar("loss", step, step)
    writer.close()
    # Within the same second it would write over its own file.
    next(tmp_path.iterdir()).rename(tmp_path / FIRST)
    writer.add_scalar("loss", 3, 3)
    writer.close()
    assert loss_of(rt.read(tmp_path)) == [0, 1, 2, 3]


def test_a_follower_drops_the_attempt_that_a_new_file_replaces(tmp_path):
    write(tmp_path / FIRST, attempt(100, range(10)))
    follower = rt.follow(tmp_path, 3)
    follower.poll()
    write(tmp_path / SECOND, attempt(200, [4]), age=0)
    assert loss_of(follower.poll()) == [204]
    assert (loss_of(follower.frame()), follower.rewrites) == ([102, 103, 204], 0)
    append(tmp_path / SECOND, scalars(5, {"loss": 205}, 201))
    assert loss_of(follower.poll()) == [205]


def test_a_file_that_writes_again_was_no_earlier_attempt(tmp_path):
    write_tree(tmp_path, {FIRST: attempt(100, [0, 2, 4]), SECOND: attempt(200, [1])})
    follower = rt.follow(tmp_path)
    append(tmp_path / FIRST, attempt(300, [6]))
    follower.update()
    assert loss_of(follower.frame()) == [100, 102, 104, 201, 306]
    assert_same(follower.frame(), rt.read(tmp_path))


def test_a_follower_reads_only_the_new_points_wherever_their_steps_lie(tmp_path):
    log = write(tmp_path / FIRST, attempt(100, range(1000)))
    follower = rt.follow(tmp_path, 3)
    follower.poll()
    # A follower that read the file again would meet this damage.
    with log.open("r+b") as file:
        file.seek(log.stat().st_size // 2)
        file.write(b"damage")
    append(log, scalars(2, {"accuracy": 0.5}, 2000) + scalars(998, {"accuracy": 0.75}, 2001))
    assert_is(follower.poll().drop("wall_time"), {"step": [2, 998], "accuracy": [0.5, 0.75]})
    assert (loss_of(follower.frame()), follower.rewrites) == ([1099], 0)


def test_by_step_a_row_that_gains_the_column_of_having_brings_its_other_points(tmp_path):
    log = write(tmp_path / FIRST, attempt(50, [1], "eval") + attempt(100, range(100)))
    follower = rt.follow(tmp_path, 1, having="eval", order="step")
    follower.poll()
    append(log, attempt(300, [40], "eval"))
    assert_has(follower.poll(), {"step": [40], "eval": [340.0], "loss": [140.0]})


@pytest.mark.parametrize("order", ["current", "written"])
@pytest.mark.parametrize("window", [3, 100], ids=["outside the window", "inside it"])
def test_deleting_an_old_file_costs_a_follower_no_new_step(order, window, tmp_path):
    write_tree(tmp_path, {FIRST: attempt(100, range(5)), SECOND: attempt(200, range(5, 10))})
    follower = rt.follow(tmp_path, window, order=order)
    follower.poll()
    (tmp_path / FIRST).unlink()
    append(tmp_path / SECOND, attempt(300, range(10, 30)))
    with whatever_it_warns():  # It cannot know that the old file gained nothing before it went.
        rows = follower.poll()
    # A window that loses rows is loaded again, and so is handed over again.
    assert rows["step"].to_list() == [*range(10 if window == 3 else 5, 30)]
    assert_same(follower.frame(), rt.tail(tmp_path, window, order=order))


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ([{"loss": [49, 99], "val_step": [0, 1]}, {"val_step": [0, 1]}], {"loss": 2, "val_step": 2}),
        ([{"test/acc": [0, 1]}, {"loss": [0, 1, 2]}, {"test/acc": [0, 1]}], {"loss": 3, "test/acc": 2}),
        ([{"loss": [0, 1, 2], "val_acc": [1, 2, 3]}, {"loss": [0, 1], "val_acc": [4, 5]}], {"loss": 2, "val_acc": 5}),
    ],
    ids=["validated after the fit", "evaluated before and after", "resumed with its batches counted anew"],
)
def test_a_counter_that_starts_again_is_not_enough_for_a_new_training(files, kept, tmp_path):
    for number, (name, curves) in enumerate(zip([FIRST, SECOND, THIRD], files, strict=False), 1):
        write_tree(tmp_path, {name: b"".join(attempt(1000 * number, steps, tag) for tag, steps in curves.items())})
    with whatever_it_warns():
        history = rt.read(tmp_path)
    assert {tag: history[tag].count() for tag in kept} == kept
