"""SwanLab's runs, as five of its versions wrote them. `train.py`, beside the runs, is the script that they ran."""

import json
import shutil

import pytest

import runtail as rt
from places import DATA
from reading import INF, NAN, assert_has, assert_same, refuses, spelled, warns, write

STORES = DATA / "trackers" / "swanlab"
SLICED, JSON, PROTOBUF = "0.4.12", "0.7.20", "0.10.7"
VERSIONS = [SLICED, "0.6.2", JSON, "0.8.5", PROTOBUF]


def baseline(root):
    return min(root.glob("run-*"))


def copied(version, folder):
    return baseline(shutil.copytree(STORES / version, folder / "swanlog"))


def slice_of(steps):
    points = ({"index": step, "data": step / 4, "create_time": "2030-01-01T00:00:00+00:00"} for step in steps)
    return "".join(json.dumps(point) + "\n" for point in points)


@pytest.mark.parametrize("version", VERSIONS)
def test_every_scalar_is_read(version):
    frame = rt.read(baseline(STORES / version))
    logged = {
        "train/loss": [0.5 / 2**epoch for epoch in range(6)],
        "zero": [0.0] * 6,
        "odd": [0.5, NAN, INF, -1.0, 1e-30, 2.0],
        "val/acc": [None, None, 0.25, None, None, 0.625],
    }
    assert frame.columns == ["step", "wall_time", *logged]
    assert_has(frame, {"step": [0, 10, 20, 30, 40, 50], **logged})
    assert frame["wall_time"].is_between(1.7e9, 1.9e9).all()
    for n in range(1, 8):
        assert_same(rt.tail(baseline(STORES / version), n), frame.tail(n))


@pytest.mark.parametrize("version", VERSIONS)
def test_a_sweep_has_each_runs_name_config_and_state(version):
    root = STORES / version
    sweep = rt.read_sweep(root)
    assert sweep["run"].to_list() == sorted(path.name for path in root.glob("run-*"))
    config = {"lr": [0.5, 0.25], "eval": ["no"] * 2, "optimizer/name": ["adam"] * 2, "added": [7, 7]}
    assert_has(sweep, {f"config/{name}": values for name, values in config.items()})
    assert_has(sweep, {"run_name": ["baseline", "crashed"], "val/acc": [0.625] * 2, "config/layers": [[64, 64]] * 2})
    assert version == "0.6.2" or all(run.endswith(run_id) for run, run_id in sweep.select("run", "run_id").rows())
    assert rt.status(root)["status"].to_list() == ["finished", "failed"]
    assert rt.rank(root, "train/loss", mode="min")["score"].to_list() == [0.25 / 32, 0.5 / 32]
    listed = rt.list_runs(root).select("format", "parameters").rows()
    assert listed == [("swanlab", [f"{run}/files/config.yaml"]) for run in sweep["run"]]


@pytest.mark.parametrize("version", [JSON, PROTOBUF])
def test_a_follower_meets_a_real_file_as_it_grows(version, tmp_path):
    (original,) = baseline(STORES / version).glob("*.swanlab")
    content, follower = original.read_bytes(), rt.follow(tmp_path, 3)
    half = len(content) // 2
    for start in range(0, len(content), 97):
        with (tmp_path / original.name).open("ab") as file:
            file.write(content[start : start + 97])
        follower.update()
        assert spelled(follower.frame().rows()) == spelled(rt.tail(tmp_path, 3).rows())
        if start <= half < start + 97:
            assert_has(rt.status(tmp_path), {"status": ["running"]})
    assert_same(follower.frame(), rt.tail(original, 3))
    assert follower.rewrites == 0


def test_the_slices_of_a_metric_are_read_and_followed_in_turn(tmp_path):
    run = copied(SLICED, tmp_path)
    follower = rt.follow(run, 3)
    follower.poll()
    for count in range(2, 12):
        write(run / f"logs/0/{count}000.log", slice_of([count * 100, count * 100 + 1]))
    steps = [count * 100 + offset for count in range(2, 12) for offset in (0, 1)]
    assert_has(rt.read(run).slice(6), {"step": steps, "train/loss": [step / 4 for step in steps]})
    assert_has(follower.poll(), {"step": steps})
    assert_has(rt.read_sweep(run), {"step": [1101], "train/loss": [1101 / 4], "val/acc": [0.625]})
    write(run / "logs/0/12000.log", "Traceback\n" + slice_of([2000]))
    with warns("12000.log", "not a point of SwanLab"):
        assert_has(rt.tail(run, 2), {"step": [1101, 2000]})


def test_slices_without_their_index_are_named_by_their_folders(tmp_path):
    run = copied(SLICED, tmp_path)
    (run.parent / "runs.swanlab").unlink()
    (run / "logs/0").rename(run / "logs/train%2Floss")
    assert rt.read(run).columns == ["step", "wall_time", "1", "2", "3", "train/loss"]


@pytest.mark.parametrize("ruin", [lambda content: content[:5000], lambda content: bytes(len(content))])
def test_a_damaged_index_is_named(ruin, tmp_path):
    run = copied(SLICED, tmp_path)
    index = run.parent / "runs.swanlab"
    write(index, ruin(index.read_bytes()))
    with warns("runs.swanlab", "damaged"):
        assert_has(rt.read_sweep(run), {"0": [0.5 / 32]})


def test_slices_are_found_in_the_working_directory_and_in_a_renamed_folder(tmp_path, monkeypatch):
    run = copied(SLICED, tmp_path)
    with monkeypatch.context() as patch:
        patch.chdir(run)
        assert_same(rt.read("."), rt.read(run))
    assert rt.read(run.rename(run.with_name("baseline"))).columns == ["step", "wall_time", "0", "1", "2", "3"]


def test_reading_the_index_leaves_nothing_beside_it(tmp_path):
    root = copied(SLICED, tmp_path).parent
    before = sorted(root.iterdir())
    assert rt.read_sweep(root).height == 2
    assert sorted(root.iterdir()) == before


def test_the_folders_of_one_id_are_one_run(tmp_path):
    run = copied(PROTOBUF, tmp_path)
    shutil.copytree(run, run.with_name(f"run-20300101_000000-{run.name.rpartition('-')[2]}"))
    assert rt.read_sweep(run.parent)["run_name"].to_list() == ["baseline", "crashed"]


def test_a_later_version_is_refused(tmp_path):
    with refuses("version 3 of SwanLab's run file"):
        rt.read(write(tmp_path / "run-abc.swanlab", b":SWL\xd6\xe1\x03"))
