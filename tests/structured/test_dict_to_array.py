from collections import Counter

import numpy as np
import pytest

from runtail.compat import dict_to_array


def test_with_a_size_it_gives_one_dict_per_environment():
    infos = {"score": [3, 4], "won": [True, False], "_won": [True, False]}
    assert dict_to_array(infos, 2) == [{"score": 3, "won": True}, {"score": 4}]
    assert dict_to_array({}, 0) == []
    with pytest.raises(ValueError, match="2 entries for 1"):
        dict_to_array(infos, 1)


@pytest.mark.parametrize("groups", [[], [5, 2, 5], [70_000] * 70_000 + [3]], ids=["none", "few", "wide"])
def test_group_counts_scatter(groups):
    array = dict_to_array(Counter(groups))
    dense = np.zeros(70_001, int)
    dense[array["k"]] = array["v"]
    assert np.array_equal(dense, np.bincount(np.array(groups, int), minlength=70_001))


@pytest.mark.parametrize(
    "d",
    [
        {9: 0, 1: 0.9},
        {np.int16(1): np.uint8(200), 70_000: -1},
        {2**70: 2**53 + 1, 1: 0.5},
        {"b": "x", "a much longer key": "a much longer value"},
        {"a\0": None, "a": 1},
        {(0, 1): [1, 2], (1, 0): [3, 4]},
    ],
)
def test_every_item_survives_in_order(d):
    array = dict_to_array(d)
    assert array.dtype.names == ("k", "v")
    assert array.tolist() == list(d.items())


def test_array_values_make_a_wider_field():
    assert dict_to_array({0: np.array([1, 2]), 1: np.array([0.5, 4])})["v"].tolist() == [[1, 2], [0.5, 4]]


def test_signed_and_unsigned_keys_stay_integers():
    array = dict_to_array({np.uint64(1): 3, 2: 5})
    assert (array["k"].dtype.kind, array.tolist()) == ("i", [(1, 3), (2, 5)])
