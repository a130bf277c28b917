import random

import gymnasium
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from runtail.nested import Splitter

FRAME = pl.DataFrame({"step": [1, 2], "train/loss": [0.5, 0.4], "eval/loss": [None, 0.6], "trainer": ["a", "b"]})


def test_parts_follow_the_order():
    assert Splitter("b", "a").split({"a": 1, "b": 2}) == (2, 1)
    assert Splitter(2, 0, 1).split(("a", "b", "c")) == ("c", "a", "b")
    assert Splitter().split(["a", "b"]) == ("a", "b")


def test_the_rest_is_dropped_or_kept():
    assert Splitter("b", rest="drop").split({"a": 1, "b": 2}) == (2,)
    assert Splitter("b", rest="keep").split({"a": 1, "b": 2}) == (2, {"a": 1})
    assert Splitter(-1, rest="keep").split(("a", "b", "c")) == ("c", ("a", "b"))


def test_indices_with_gaps_merge_into_a_dict_so_that_none_shifts():
    assert Splitter(2, 0, rest="drop").merge("c", "a") == {2: "c", 0: "a"}


def test_mappings_and_tuples_round_trip():
    rng = random.Random(0)
    for _ in range(500):
        size, rest = rng.randint(1, 6), rng.choice(["error", "keep"])
        values = [rng.choice([None, (), {}, rng.random()]) for _ in range(size)]
        indices = rng.sample(range(size), size if rest == "error" else rng.randint(1, size))
        for container, order in [
            (tuple(values), [index - rng.choice([0, size]) for index in indices]),
            (tuple(values), []),
            (dict(zip("abcdef", values, strict=False)), ["abcdef"[index] for index in indices]),
        ]:
            splitter = Splitter(*order, rest=rest)
            parts = splitter.split(container)
            assert all(part is container[key] for part, key in zip(parts, order, strict=False))
            assert splitter.merge(*parts) == container


def test_a_frame_splits_by_whole_prefix():
    train, evaluation, rest = Splitter("train", "eval", rest="keep").split(FRAME, keep="step")
    assert train.to_dict(as_series=False) == {"step": [1, 2], "loss": [0.5, 0.4]}
    assert evaluation.to_dict(as_series=False) == {"step": [1, 2], "loss": [None, 0.6]}
    assert rest.columns == ["step", "trainer"]


def test_the_longest_prefix_wins():
    frame = pl.DataFrame({"a.x": [1], "a.b.x": [2]})
    assert [part.to_dicts() for part in Splitter("a", "a.b", key_sep=".").split(frame)] == [[{"x": 1}], [{"x": 2}]]


def test_a_lazy_frame_splits_lazily():
    splitter = Splitter("train", rest="drop")
    (part,) = splitter.split(FRAME.lazy(), keep="step")
    assert_frame_equal(part.collect(), splitter.split(FRAME, keep="step")[0])
    with pytest.raises(TypeError, match="collect"):
        splitter.merge(part)


def test_merge_finds_the_kept_columns():
    splitter = Splitter("train", "eval", rest="keep")
    assert_frame_equal(splitter.merge(*splitter.split(FRAME, keep="step")), FRAME)


def test_merge_takes_no_empty_column_for_a_kept_one():
    frame = pl.DataFrame({"a/x": [None], "b/x": [None]})
    splitter = Splitter("a", "b")
    assert_frame_equal(splitter.merge(*splitter.split(frame)), frame)


def test_frames_round_trip():
    rng = random.Random(1)
    for _ in range(100):
        prefixes = rng.sample(["a", "ab", "a/b", "c"], rng.randint(1, 4))
        kept = rng.sample(["step", "a/time"], rng.randint(0, 2))
        names = [f"{prefix}/{leaf}" for prefix in prefixes for leaf in rng.sample(["x", "y/z", "*", "^.*$"], 2)]
        names += kept + rng.sample(["x", "other/x"], rng.randint(0, 2))
        height = rng.randint(0, 2)
        frame = pl.DataFrame({name: [rng.randint(0, 1) for _ in range(height)] for name in names})
        splitter = Splitter(*prefixes, rest="keep")
        merged = splitter.merge(*splitter.split(frame, keep=kept), keep=kept)
        assert merged.to_dict(as_series=False) == frame.to_dict(as_series=False)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: Splitter("a", "a"), ValueError, "duplicate 'a'"),
        (lambda: Splitter(["a", "b"]), TypeError, "argument of its own"),
        (lambda: Splitter(rest="ignore"), ValueError, "'ignore'"),
        (lambda: Splitter("z").split({"a": 1}), KeyError, "unknown key 'z'"),
        (lambda: Splitter("a").split({"a": 1, "b": 2}), ValueError, r"keys \['b'\]"),
        (lambda: Splitter().split({"a": 1}), ValueError, "needs an order"),
        (lambda: Splitter(0, 2).split((1, 2)), IndexError, "index 2"),
        (lambda: Splitter(1, -1).split((1, 2)), ValueError, "duplicate"),
        (lambda: Splitter(0).split((1, 2)), ValueError, r"indices \[1\]"),
        (lambda: Splitter("a").split((1,)), TypeError, "'a'"),
        (lambda: Splitter().split("abc"), TypeError, "type str"),
        (lambda: Splitter().split(3), TypeError, "type int"),
        (lambda: Splitter().split((1,), keep="step"), TypeError, "keep"),
        (lambda: Splitter().split(FRAME), ValueError, "needs an order"),
        (lambda: Splitter(0).split(FRAME), TypeError, "prefix"),
        (lambda: Splitter("test").split(FRAME), KeyError, "'test/'"),
        (lambda: Splitter("train", "eval").split(FRAME, keep="step"), ValueError, r"columns \['trainer'\]"),
        (lambda: Splitter("train").split(FRAME, keep="epoch"), KeyError, "'epoch'"),
        (lambda: Splitter("a").split(pl.DataFrame({"x": [1], "a/x": [2]}), keep="x"), ValueError, "'a/x'"),
        (lambda: Splitter("a", "b").merge(1), ValueError, "2 parts, not 1"),
        (lambda: Splitter("a", rest="keep").merge(1, {"a": 2}), ValueError, r"\['a'\]"),
        (lambda: Splitter("a", rest="keep").merge(1, 2), TypeError, "last part"),
        (lambda: Splitter("a", "b").merge(FRAME, FRAME.head(1)), ValueError, "number of rows"),
        (lambda: Splitter("a", "b").merge(FRAME, FRAME.reverse(), keep="step"), ValueError, "differ in the kept"),
        (lambda: Splitter("a", "b").merge(FRAME, FRAME.drop("step"), keep="step"), KeyError, "'step'"),
        (lambda: Splitter("train", rest="keep").merge(pl.DataFrame({"loss": [1, 2]}), FRAME), ValueError, "two parts"),
    ],
)
def test_errors_name_the_cause(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()


def test_a_dict_space_splits_into_its_spaces():
    a, b = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(3)
    assert Splitter("b", "a").split(gymnasium.spaces.Dict(a=a, b=b)) == (b, a)
