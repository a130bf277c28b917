import json
import math

import pandas as pd
import pytest

import runtail as rt
from places import CASES, LOGS
from runtail.compat import load_results_to_df


def add_trial(folder, parameters, *results, ending="", name="result.json"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "params.json").write_text(json.dumps(parameters, indent=2))
    (folder / name).write_text("".join(json.dumps(result) + "\n" for result in results) + ending)


def test_a_real_sweep_agrees_with_pandas_and_json():
    rows = []
    for folder in sorted(path.parent for path in (LOGS / "tune-asha").glob("*/result.json")):
        texts = [(folder / "params.json").read_text(), *(folder / "result.json").read_text().splitlines()[-1:]]
        parts = [pd.json_normalize(json.loads(text), sep=":").iloc[0].to_dict() for text in texts]
        rows.append({name: value for part in parts for name, value in part.items()})
    frame = load_results_to_df(LOGS / "tune-asha")
    assert (len(frame), frame["reward"][5]) == (9, 142.25)
    pd.testing.assert_frame_equal(frame, pd.DataFrame(rows).replace("null", math.nan), check_like=True)


def test_the_last_result_updates_the_parameters(tmp_path):
    parameters = {"net": {"act": "relu", "init": {"gain": 2}}, "lr": 0.1, "none": {}}
    add_trial(tmp_path, parameters, {"early": 1}, {"config": {"lr": 0.3}, "lr": 0.2})
    (row,) = load_results_to_df(tmp_path).to_dict("records")
    assert list(row.items()) == [("lr", 0.2), ("net:act", "relu"), ("net:init:gain", 2), ("config:lr", 0.3)]


def test_values_stay_pythons_own(tmp_path):
    values = [[1, 2.5], [[16, [4, 4]], {"a": None}], [], "[1]", "auto", 32, 2**70, "007"]
    for trial, value in enumerate(values):
        add_trial(tmp_path / str(trial), {"given": value}, {"logged": value})
    frame = load_results_to_df(tmp_path)
    assert repr(frame["given"].tolist()) == repr(frame["logged"].tolist()) == repr(values)


def test_which_folders_count_and_in_what_order(tmp_path):
    for name in ("t_10", "t_2", "t_2/checkpoint_1", ".hidden/a/b"):
        add_trial(tmp_path / name, {"name": name})
    add_trial(tmp_path / "other", {"name": "other"}, {"x": 1}, name="eval[1].log")
    add_trial(tmp_path / "orphan", {}, {"x": 1})
    (tmp_path / "orphan" / "params.json").unlink()
    assert load_results_to_df(tmp_path)["name"].tolist() == [".hidden/a/b", "t_2", "t_2/checkpoint_1", "t_10"]
    assert load_results_to_df(tmp_path, "eval[1].log").to_dict("records") == [{"name": "other", "x": 1}]


def test_a_trial_that_never_reported_keeps_its_parameters():
    frame = load_results_to_df(CASES / "ray-trial-never-reported")
    assert (frame["lr"][1], frame["loss"].isna().tolist()) == (9.0, [False, True])


@pytest.mark.parametrize("padding", [0, 8170, 8180, 100_000])
@pytest.mark.parametrize(("ending", "loss"), [("", 2), ("\n\r\n", 2), ('{"loss": 3', 2), ('{"loss": 3}', 3)])
def test_the_last_whole_result_counts_however_long(tmp_path, padding, ending, loss):
    add_trial(tmp_path, {}, *({"loss": step, "pad": "x" * padding} for step in range(3)), ending=ending)
    assert load_results_to_df(tmp_path)["loss"].tolist() == [loss]


def test_the_end_of_a_long_torn_line_is_no_result(tmp_path):
    add_trial(tmp_path, {}, {"loss": 1}, ending='{"info":' + " " * 9000 + '{"loss": 9}')
    assert load_results_to_df(tmp_path)["loss"].tolist() == [1]


def test_damage_is_named_in_one_warning(tmp_path):
    add_trial(tmp_path / "a", {"lr": 1}, {"loss": 0.5}, ending="{broken\n[1]\n")
    add_trial(tmp_path / "b", [], {"loss": 0.1})
    with pytest.warns(rt.LogWarning, match=r"result\.json: 2 line.*params\.json: not a JSON object") as caught:
        assert load_results_to_df(tmp_path).to_dict("records") == [{"lr": 1, "loss": 0.5}]
    assert len(caught) == 1


def test_a_missing_folder_is_an_empty_frame_and_a_warning(tmp_path):
    with pytest.warns(rt.LogWarning, match="absent"):
        assert load_results_to_df(tmp_path / "absent").empty


def test_tunes_text_for_nan_is_nan_outside_the_parameters(tmp_path):
    add_trial(tmp_path, {"device": "null"}, {"loss": "null", "config": {"device": "null"}})
    (row,) = load_results_to_df(tmp_path).to_dict("records")
    assert math.isnan(row.pop("loss"))
    assert row == {"device": "null", "config:device": "null"}
