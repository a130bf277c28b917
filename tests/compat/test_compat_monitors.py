"""The drop-ins for SB3's helpers. tests/integration holds them to SB3's own."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import runtail as rt
from live_logs import json_monitor, monitor
from places import CASES, LOGS
from runtail.compat import LoadMonitorResultsError, get_monitor_files, load_results, ts2xy, window_func

WORKERS = CASES / "sb3-last-n-across-envs"


def test_episodes_of_all_workers_in_order():
    frame = load_results(WORKERS)
    assert frame.dtypes.to_dict() == {"index": np.int64, "r": np.float64, "l": np.int64, "t": np.float64}
    assert isinstance(frame.index, pd.RangeIndex)
    assert frame.tail(3).to_numpy().tolist() == [[1, 2, 10, 12], [1, 5, 20, 13], [2, 3, 10, 14]]


def test_num_lines_gives_the_last_episodes_and_counts_from_there():
    frame = load_results(WORKERS, 3)
    assert frame.to_numpy().tolist() == [[0, 2, 10, 12], [0, 5, 20, 13], [1, 3, 10, 14]]
    assert ts2xy(frame, "timesteps")[0].tolist() == [10, 30, 40]
    for everything in (-1, 99):
        pd.testing.assert_frame_equal(load_results(WORKERS, everything), load_results(WORKERS))


def test_extras_are_what_pandas_would_read(tmp_path):
    text = "r,l,t,won,level,lives,sure\n1.5,2,3.5,True,cave,3,True\n2.5,2,4.5,False,None,,\n"
    (tmp_path / "monitor.csv").write_text('#{"t_start": 0}\n' + text)
    expected = pd.read_csv(tmp_path / "monitor.csv", skiprows=1, na_values="None").reset_index()
    pd.testing.assert_frame_equal(load_results(tmp_path), expected)


def test_extras_may_have_the_names_of_the_columns_that_are_added(tmp_path):
    for worker in (0, 1):
        (tmp_path / f"{worker}.monitor.csv").write_text(f'#{{"t_start": 0}}\nr,l,t,index,worker\n1,2,{worker},7,8\n')
    assert load_results(tmp_path).iloc[1].to_dict() == {"level_0": 0, "r": 1, "l": 2, "t": 1, "index": 7, "worker": 8}


def test_the_frame_can_be_changed():
    frame = load_results(CASES / "sb3-windows-crcrlf")
    frame.loc[0, "r"] = 99
    assert frame["r"].tolist() == [99, 2, 3]


def test_no_episodes_yet():
    frame = load_results(CASES / "sb3-header-only-file")
    assert (list(frame.columns), len(frame)) == (["index", "r", "l", "t"], 0)
    assert [axis.tolist() for axis in ts2xy(frame, "timesteps")] == [[], []]


def test_a_torn_row_is_no_episode():
    with pytest.warns(rt.LogWarning):
        assert load_results(CASES / "sb3-torn-last-row")["r"].tolist() == [1, 2]


def test_a_resume_keeps_its_order():
    assert load_results(CASES / "sb3-appended-resume")["r"].tolist() == [1, 2, 3, 4]
    assert load_results(LOGS / "sb3-resumed", 100)["r"].mean() == pytest.approx(117.9, abs=0.05)


@pytest.mark.parametrize("other_log", ["result.json", "progress.csv"])
def test_legacy_json_monitors_count_and_other_logs_do_not(tmp_path, other_log):
    (tmp_path / other_log).write_text('{"r": 99}\n')
    (tmp_path / "0.monitor.json").write_bytes(json_monitor([1, 3]))
    assert load_results(tmp_path)["l"].tolist() == [1, 3]
    (tmp_path / "1.monitor.csv").write_bytes(monitor([2]))
    assert load_results(tmp_path)[["index", "l"]].to_numpy().tolist() == [[0, 1], [0, 2], [1, 3]]
    assert load_results(tmp_path, log="1.*")["l"].tolist() == [2]


def test_a_folder_is_taken_literally(tmp_path, monkeypatch):
    folder = shutil.copytree(WORKERS, tmp_path / "lr=[0.1]*")
    (folder / "._0.monitor.csv").write_bytes(b"\0\5\26\7")
    assert get_monitor_files(folder) == [str(folder / "0.monitor.csv"), str(folder / "1.monitor.csv")]
    monkeypatch.chdir(folder)
    assert get_monitor_files("") == ["0.monitor.csv", "1.monitor.csv"]
    assert len(load_results(folder)) == len(load_results("")) == 5


@pytest.mark.parametrize("path", [CASES / "csv-padded-cells", CASES / "absent", WORKERS / "0.monitor.csv"])
def test_no_monitor_files(path):
    assert get_monitor_files(path) == []
    with pytest.raises(LoadMonitorResultsError, match=path.name):
        load_results(path)


def test_each_axis():
    frame = pd.DataFrame({"r": [1.0, 2.0], "l": [10, 5], "t": [1800.0, 7200.0]})
    axes = {rt.compat.X_TIMESTEPS: [10, 15], rt.compat.X_EPISODES: [0, 1], rt.compat.X_WALLTIME: [0.5, 2]}
    for axis, x in axes.items():
        assert [values.tolist() for values in ts2xy(frame, axis)] == [x, [1, 2]]
    with pytest.raises(NotImplementedError, match="'steps'"):
        ts2xy(frame, "steps")


def test_sliding_windows():
    x, y = np.array([10, 20, 30]), np.array([1.0, 3.0, 8.0])
    for window, expected in {1: [x, y], 2: [[20, 30], [2, 5.5]], 3: [[30], [4]], 4: [[], []]}.items():
        np.testing.assert_array_equal(window_func(x, y, window, np.mean), expected)
    for window in (0, 5):
        with pytest.raises(ValueError, match="does not fit 3 values"):
            window_func(x, y, window, np.mean)


def last_line_without(package, expression):
    script = f"import sys; sys.modules[{package!r}] = None; import runtail as rt; print({expression})"
    result = subprocess.run([sys.executable, "-c", script], cwd=LOGS, capture_output=True, text=True)
    return (result.stdout or result.stderr).splitlines()[-1]


def test_pyarrow_is_not_needed():
    frames = "rt.compat.load_results('sb3-arrays').shape, len(rt.compat.load_results_to_df('tune-asha'))"
    assert last_line_without("pyarrow", frames) == "(5, 5) 9"


def test_pandas_is_needed_only_for_frames():
    assert last_line_without("pandas", "len(rt.compat.get_monitor_files('sb3-resumed'))") == "4"
    assert "[pandas]" in last_line_without("pandas", "rt.compat.load_results('sb3-resumed')")


def test_the_callbacks_name_their_extra():
    assert "[sb3]" in last_line_without("stable_baselines3", "rt.sb3")
