import copy
import random
from collections import defaultdict

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from polars.testing import assert_frame_equal

from runtail.nested import batch, flatten, infos_frame, unbatch, unflatten

LEAVES = [None, True, 0, -7, 70_000, 2**53 + 1, 2**70, 0.9, -1e300, "", "abc", b"x", [], [1, {"a": 2}], (1, 2), {}]


def random_tree(rng, keys, depth=3):
    return {
        key: random_tree(rng, keys, depth - 1) if depth and rng.random() < 0.4 else rng.choice(LEAVES)
        for key in rng.sample(keys, rng.randint(0, len(keys)))
    }


def plain(value):
    """In Python's own types, which compare integers with floats exactly."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def test_flatten_joins_keys_in_order_and_keeps_leaves():
    flat = flatten({"a": {"b": 1, "c": {"d": None}}, "e": [{"f": 1}], "g": {}, 3: {4: 5}})
    assert list(flat.items()) == [("a/b", 1), ("a/c/d", None), ("e", [{"f": 1}]), ("g", {}), ("3/4", 5)]


@pytest.mark.parametrize("key_sep", ["/", ".", "::"])
def test_flatten_and_unflatten_round_trip_without_touching_their_input(key_sep):
    rng = random.Random(0)
    for _ in range(300):
        tree = random_tree(rng, ["a", "b", "", "long key"])
        untouched = copy.deepcopy(tree)
        flat = flatten(tree, key_sep)
        assert unflatten(flat, key_sep) == tree == untouched
        assert flat == flatten(untouched, key_sep)


@pytest.mark.parametrize("mapping", [{"a/b": 1, "a": {"b": 2}}, {"a": {"b": 2}, "a/b": 2}])
def test_flatten_refuses_a_collision(mapping):
    with pytest.raises(ValueError, match="'a/b'"):
        flatten(mapping)


@pytest.mark.parametrize("leaf", [1, None, {}, {"c": 1}])
@pytest.mark.parametrize("direction", [list, reversed])
def test_unflatten_refuses_a_leaf_that_is_also_a_branch(leaf, direction):
    flat = dict(direction([("a", copy.copy(leaf)), ("a/b", 2)]))
    with pytest.raises(ValueError, match="'a' is a value"):
        unflatten(flat)
    assert flat["a"] == leaf


@pytest.mark.parametrize("function", [flatten, unflatten])
def test_flattening_needs_a_mapping_and_a_separator(function):
    with pytest.raises(TypeError, match="not list"):
        function([1])
    with pytest.raises(ValueError, match="key_sep"):
        function({}, "")


class Chatty(gym.Wrapper):
    """Reports infos of many types, some of them only now and then."""

    def step(self, action):
        obs, reward, terminated, truncated, _ = self.env.step(action)
        info = {"x": obs[0], "obs": obs, "side": "right" if action else "left"}
        if action:
            info["push"] = {"force": 10, "pole": {"angle": float(obs[2])} if obs[2] > 0 else {}}
        return obs, reward, terminated, truncated, info


def cartpoles(autoreset_mode=gym.vector.AutoresetMode.NEXT_STEP):
    makers = [lambda: Chatty(gym.make("CartPole-v1"))] * 3
    return RecordEpisodeStatistics(gym.vector.SyncVectorEnv(makers, autoreset_mode=autoreset_mode))


def play(envs, steps=120):
    envs.reset(seed=0)
    envs.action_space.seed(0)
    return [envs.step(envs.action_space.sample())[-1] for _ in range(steps)]


@pytest.mark.parametrize("mode", ["NEXT_STEP", "SAME_STEP"])
def test_unbatch_agrees_with_dict_info_to_list(mode):
    mode = gym.vector.AutoresetMode[mode]
    ours = [unbatch(infos, 3) for infos in play(cartpoles(mode))]
    theirs = play(DictInfoToList(cartpoles(mode)))
    for steps in (ours, theirs):
        episodes = [row["episode"] for rows in steps for row in rows if "episode" in row]
        assert len(episodes) > 5
        for episode in episodes:
            del episode["t"]  # Wall time.
    np.testing.assert_equal(ours, theirs)


def test_batch_gives_the_layout_of_a_vector_environment():
    for infos in play(cartpoles().env):
        rebuilt = batch(unbatch(infos, 3))
        np.testing.assert_equal(rebuilt, infos)
        assert all(rebuilt[key].dtype == value.dtype for key, value in infos.items() if key != "push")


def test_masked_entries_are_left_out():
    infos = {"episode": {"r": np.array([0.0, 13.0, 0.0])}, "_episode": np.array([False, True, False])}
    assert unbatch(infos) == [{}, {"episode": {"r": 13.0}}, {}]


def test_an_underscore_makes_a_mask_only_beside_its_key():
    assert unbatch({"_id": [7, 8]}) == [{"_id": 7}, {"_id": 8}]
    assert unbatch({"_id": [7, 8], "__id": [0, 1]}) == [{}, {"_id": 8}]


def test_strings_and_scalars_go_to_every_environment_whole():
    shared = {"name": "ab", "raw": b"xy", "none": None, "lr": np.array(0.5)}
    assert unbatch({**shared, "words": ("one", "two")}) == [{**shared, "words": "one"}, {**shared, "words": "two"}]


@pytest.mark.parametrize(
    ("infos", "size", "error", "message"),
    [
        ({"a": [1, 2], "b": {"c": [1]}}, None, ValueError, r"infos\['b'\]\['c'\] has 1 entries for 2"),
        ({"a": [1, 2, 3]}, 2, ValueError, "3 entries for 2"),
        ({"a": {"b": [1]}, "_a": [False, False]}, 2, ValueError, "1 entries for 2"),
        ({"a": [1, 2], "_a": [True]}, None, ValueError, r"mask infos\['_a'\]"),
        ({"a": [1, 2], "_a": [3, 4]}, None, ValueError, "named as a mask"),
        ({"a": "abc"}, None, ValueError, "pass size"),
        ({}, None, ValueError, "pass size"),
        ({}, -1, ValueError, "negative"),
        ({"a": {1, 2}}, 2, TypeError, "is a set"),
        ([{"a": 1}], None, TypeError, "not list"),
    ],
)
def test_unbatch_names_what_is_wrong(infos, size, error, message):
    with pytest.raises(error, match=message):
        unbatch(infos, size)


def test_unbatch_adds_nothing_to_a_defaultdict():
    infos = defaultdict(list, a=[1])
    assert unbatch(infos) == [{"a": 1}]
    assert list(infos) == ["a"]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0, 0.9], np.float64),
        ([True, False], bool),
        ([np.int16(1), 70_000], np.asarray(70_000).dtype),
        ([np.float32(0.5), np.float32(1)], np.float32),
        ([np.float32(0.5), 0.1], np.float64),
        ([np.array([1, 2]), np.array([0.5, 1])], np.float64),
        ([2**53 + 1, 0.5], object),
        ([np.uint64(2**64 - 1), -1], object),
        ([1, "1"], object),
        ([1, None], object),
        ([np.array([1]), np.array([1, 2])], object),
        ([[1, 2], [3, 4]], object),
    ],
)
def test_batch_promotes_without_changing_a_value(values, dtype):
    column = batch({"x": value} for value in values)["x"]
    assert column.dtype == dtype
    assert list(map(plain, column)) == list(map(plain, values))


def test_batch_refuses_a_key_that_a_mask_would_replace():
    with pytest.raises(ValueError, match="'_a'"):
        batch([{"a": 1}, {"_a": 2}])


def test_batch_and_unbatch_round_trip():
    rng = random.Random(1)
    for _ in range(500):
        rows = [random_tree(rng, ["a", "b", "__a", "_c", 5]) for _ in range(rng.randint(0, 4))]
        assert list(map(plain, unbatch(batch(rows), len(rows)))) == rows


def test_infos_frame_holds_the_episodes_that_gymnasium_counted():
    envs = cartpoles()
    frame = infos_frame(play(envs))
    assert frame.select("step", "env").rows() == [(step, env) for step in range(120) for env in range(3)]
    assert frame["episode/r"].drop_nulls().to_list() == list(envs.return_queue)
    assert frame.schema["episode/l"] == frame.schema["push/force"] == pl.Int64
    assert frame.schema["obs"] == pl.List(pl.Float64)
    assert frame["push/force"].is_not_null().equals(frame["side"].eq_missing("right"))


def test_infos_frame_keeps_rows_for_steps_without_infos():
    frame = infos_frame([{}, {"a": {"b": [1, 2], "_b": [False, True]}}, {}], key_sep=".")
    expected = {"step": [0, 0, 1, 1, 2, 2], "env": [0, 1] * 3, "a.b": [None, None, None, 2, None, None]}
    assert_frame_equal(frame, pl.DataFrame(expected))
    assert infos_frame([{}], size=2).rows() == [(0, 0), (0, 1)]
    assert_frame_equal(infos_frame([]), pl.DataFrame(schema={"step": pl.Int64, "env": pl.Int64}))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (0, 0.9, pl.Series([0.0, 0.9])),
        (np.float32("nan"), None, pl.Series([float("nan"), None])),
        (None, None, pl.Series([None, None], dtype=pl.Float64)),
        (np.True_, False, pl.Series([True, False])),
        (1, "x", pl.Series(["1", "x"])),
        (2**63, 1, pl.Series([str(2**63), "1"])),
        ([], (1, 0.5), pl.Series([[], [1.0, 0.5]], dtype=pl.List(pl.Float64))),
        (np.array([1]), np.array([0.5, 2]), pl.Series([[1.0], [0.5, 2.0]])),
        (np.eye(1, dtype=int), np.eye(1) / 2, pl.Series([[[1.0]], [[0.5]]])),
    ],
)
def test_infos_frame_widens_types_across_steps(first, second, expected):
    assert_frame_equal(infos_frame([{"x": [first]}, {"x": [second]}]).select("x"), expected.to_frame("x"))


def test_infos_frame_copies_from_a_reused_buffer():
    def steps(buffer):
        for step in range(2):
            buffer[:] = step
            yield {"x": buffer}

    assert infos_frame(steps(np.zeros((1, 2))))["x"].to_list() == [[0, 0], [1, 1]]


def test_infos_frame_renames_keys_that_it_uses_itself():
    assert infos_frame([{"step": [9], "env": {"id": [4]}}]).to_dicts() == [
        {"step": 0, "env": 0, "info/step": 9, "env/id": 4}
    ]


def test_infos_frame_names_the_step_that_is_wrong():
    with pytest.raises(ValueError, match=r"step 1: .* 3 entries for 2"):
        infos_frame([{"a": [1, 2]}, {"a": [1, 2, 3]}])
