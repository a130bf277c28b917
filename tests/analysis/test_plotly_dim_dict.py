import numpy as np
import pandas as pd
import plotly.graph_objects as go
import polars as pl
import pytest

from runtail.compat import generate_plotly_dim_dict

either_frame = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])


def dimension(make, values, name="^a*$"):
    result = generate_plotly_dim_dict(make({name: values}), name)
    assert result["label"] == go.Parcoords(dimensions=[result]).dimensions[0].label == name
    return {key: list(value) for key, value in result.items() if key != "label"}


@either_frame
@pytest.mark.parametrize("values", [[0.1, 0.5], [3, 1], [True, False]])
def test_numbers_pass_through(make, values):
    assert dimension(make, values) == {"values": values}


@either_frame
@pytest.mark.parametrize(
    ("values", "codes", "texts"),
    [
        (["tanh", "relu", "tanh"], [0, 1, 0], ["tanh", "relu"]),
        (["b", None, "missing", None], [0, 1, 2, 1], ["b", "missing", "missing"]),
        ([[64, 64], [8], None, [64, 64]], [0, 1, 2, 0], ["[64, 64]", "[8]", "missing"]),
    ],
)
def test_other_values_get_codes_in_order_of_appearance(make, values, codes, texts):
    assert dimension(make, values) == {"values": codes, "tickvals": list(range(len(texts))), "ticktext": texts}


def test_mixed_types_stay_apart():
    assert dimension(pd.DataFrame, [1, "1", "auto", float("nan"), {"k": 1}, 1])["values"] == [0, 1, 2, 3, 4, 0]


def test_the_other_types_of_pandas():
    assert dimension(pd.DataFrame, pd.Categorical(["b", "a", "b"]))["ticktext"] == ["b", "a"]
    for dtype in ("Int64", "boolean"):
        values = dimension(pd.DataFrame, pd.array([1, None], dtype))["values"]
        assert pd.isna(values).tolist() == [False, True]


def test_long_arrays_that_differ_in_the_middle_get_different_codes():
    arrays = [np.zeros(2001), np.eye(1, 2001, 1000)[0]]
    assert generate_plotly_dim_dict(pd.DataFrame({"x": arrays}), "x")["values"] == [0, 1]


def test_tags_in_a_name_stay_text():
    name = "<a href='x'>lr</a>"
    assert generate_plotly_dim_dict(pl.DataFrame({name: [1]}), name)["label"] == "&lt;a href='x'&gt;lr&lt;/a&gt;"
