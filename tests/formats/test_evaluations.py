"""The evaluations.npz of Stable-Baselines3's EvalCallback, against NumPy's own reader."""

import io
import json
import zipfile

import numpy as np
import pytest

import runtail as rt
from places import DATA
from reading import INF, NAN, assert_has, assert_is, monitor, refuses, warns, write, write_tree

STORE = DATA / "trackers" / "sb3-evaluations"


def archive(save=np.savez, **arrays):
    save(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def evaluations(count):
    steps = np.arange(1, count + 1)
    return archive(timesteps=steps * 10, results=np.outer(steps, [1.0, 2.0]), ep_lengths=np.outer(steps, [3, 5]))


@pytest.mark.parametrize("run", json.loads((STORE / "expected.json").read_text())["runs"], ids=lambda run: run["id"])
def test_real_evaluations_give_every_episode(run):
    frame, arrays = rt.read(STORE / run["folder"]), np.load(STORE / run["folder"] / "evaluations.npz")
    assert frame.columns == ["timesteps", "mean_reward", "mean_ep_length", *run["metrics"]]
    for name, points in run["metrics"].items():
        assert [[step, value] for step, row in frame.select("timesteps", name).iter_rows() for value in row] == points
    means = {"mean_reward": arrays["results"].mean(1).tolist(), "mean_ep_length": arrays["ep_lengths"].mean(1).tolist()}
    assert_has(frame, means)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "f2", "i8", "i4", "i1", "u2", "?"])
@pytest.mark.parametrize("order", "CF")
def test_every_layout_of_numbers_is_read_exactly(tmp_path, save, dtype, order):
    results = np.array([[0.1, 0, 3], [4, 5.7, 100]]).astype(dtype, order=order)
    frame = rt.read(write(tmp_path / "evaluations.npz", archive(save, results=results, timesteps=[1, 2])))
    means = results.astype(float).mean(1).tolist()
    assert_is(frame, {"timesteps": [1, 2], "mean_reward": means, "results": results.tolist()})


def test_rewards_may_be_infinite_and_have_an_axis_of_their_own(tmp_path):
    content = archive(timesteps=[1, 2], results=[[[INF], [1.0]], [[NAN], [-0.0]]])
    frame = rt.read(write(tmp_path / "evaluations.npz", content))
    assert_has(frame, {"mean_reward": [INF, NAN], "results": [[INF, 1.0], [NAN, -0.0]]})


def test_pickled_objects_are_refused_by_name_and_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    path = write(tmp_path / "evaluations.npz", archive(timesteps=[1], results=np.array([Trap()], object)))
    with refuses('the array "results" holds pickled objects'):
        rt.read(path)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("odd", [[[True]], ["a", "b"], 1.5, np.zeros((2, 2, 2)), np.zeros(2, "i4,f4")])
def test_an_array_that_does_not_fit_the_rows_is_left_out_by_name(tmp_path, odd):
    path = write(tmp_path / "evaluations.npz", archive(timesteps=[1, 2], successes=odd))
    with warns('the array "successes"', "left out"):
        assert_is(rt.tail(path, 1), {"timesteps": [2]})


def with_npy(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as zipped:
        zipped.writestr("timesteps.npy", content)
    return buffer.getvalue()


def with_header(text):
    return with_npy(b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (archive(images=np.zeros(3)), 'no list of "timesteps"'),
        (b"step,loss\n", "no zip archive"),
        (evaluations(3)[:-30], "cut short"),
        (evaluations(3).replace(np.int64([10, 20]).tobytes(), np.int64([10, 21]).tobytes()), "damaged"),
        (with_npy(b"\x93NUMPY\x04\x00"), "a version of NumPy's format that runtail does not know"),
        (with_header("{'descr': '<i8', 'fortran_order': False, 'shape': (99999999999999,)}"), "damaged"),
        (with_header("(" * 60_000), 'no list of "timesteps"'),
    ],
    ids=["other", "text", "cut", "flipped", "version", "boastful", "deep"],
)
def test_what_is_no_evaluations_is_refused_with_its_cause(tmp_path, content, cause):
    with refuses(cause):
        rt.read(write(tmp_path / "evaluations.npz", content))


def test_it_is_a_folders_log_only_where_there_is_no_other(tmp_path):
    others = {"named/0.monitor.csv": monitor((1, 2, 3)), "own/train_log.csv": "step,loss\n1,0.5\n2,0.4\n3,0.3\n"}
    write_tree(tmp_path, others | {f"{name}/evaluations.npz": evaluations(2) for name in ["alone", "named", "own"]})
    formats = dict(rt.list_runs(tmp_path).select("run", "format").iter_rows())
    assert formats == {"alone": "evaluations", "named": "monitor", "own": "csv"}
    assert_has(rt.summarize(tmp_path, log="evaluations.npz"), {"mean_reward": [3.0] * 3})
    assert_has(rt.rank(tmp_path, "mean_reward", mode="max"), {"score": [3.0] * 3})


def test_a_follower_waits_out_each_rewrite(tmp_path):
    path = tmp_path / "evaluations.npz"
    follower, steps = rt.follow(tmp_path), []
    for content in map(evaluations, [1, 2, 4]):
        for written in (b"", content[:100], content):
            path.write_bytes(written)
            steps += [row["timesteps"] for row in follower.poll().to_dicts()]
    assert (steps, follower.rewrites) == ([10, 20, 30, 40], 0)
