"""The stores that are folders of plain files: MLflow's file store, Sacred, DVCLive and trackio's inbox."""

import csv
import gzip
import json
import shutil

import polars as pl
import pytest

import runtail as rt
from places import DATA
from reading import (
    NAN,
    assert_has,
    assert_is,
    assert_same,
    refuses,
    spelled,
    warns,
    whatever_it_warns,
    write,
    write_tree,
)

STORES = DATA / "trackers"
RUN_ID = "0123456789abcdef0123456789abcdef"


def expected_runs(store):
    return json.loads((STORES / store / "expected.json").read_text())["runs"]


def points(frame, metric):
    return spelled((step, float(value)) for step, value in frame.select("step", metric).drop_nulls().rows())


def as_logged(logged):
    return spelled((step, float(value)) for step, value in logged)


def mlflow_run(root, metrics, name=RUN_ID, meta="status: 1\n", **files):
    meta = f"experiment_id: '0'\n{meta}run_id: '{name}'\n"
    return write_tree(
        root / name, {"meta.yaml": meta, **{f"metrics/{key}": text for key, text in metrics.items()}, **files}
    )


def sacred_run(folder, metrics, **files):
    own = {"run.json": '{"status": "RUNNING"}', "config.json": '{"seed": 1}', "cout.txt": ""}
    return write_tree(folder, {**own, "metrics.json": json.dumps(metrics, indent=2), **files})


@pytest.mark.parametrize("store", ["mlflow-files", "sacred", "dvclive"])
def test_every_point_that_the_real_writer_logged_is_read(store):
    sweep = rt.read_sweep(STORES / store, last=None)
    for run in expected_runs(store):
        folder = STORES / store / run["folder"]
        frame, logged = rt.read(folder), run["metrics"] | run["extra"].get("on_disk", {})
        assert {name: points(frame, name) for name in logged} == {name: as_logged(own) for name, own in logged.items()}
        assert_same(rt.tail(folder, frame.height), frame)
        assert_has(rt.tail(folder, 2, columns="step"), {"step": frame["step"].to_list()[-2:]})
        in_sweep = sweep.filter(run=run["folder"])
        is_deleted = run["extra"].get("lifecycle_stage") == "deleted"
        assert in_sweep.height == (0 if is_deleted else frame.height)


@pytest.mark.parametrize("store", ["sacred", "dvclive"])
def test_parameters_are_those_of_the_writer(store):
    rows = rt.read_sweep(STORES / store, columns="config/*").rows_by_key("run", named=True, unique=True)
    parameters = {run["folder"]: run["params"] for run in expected_runs(store)}
    assert rows == {run: {f"config/{name}": value for name, value in own.items()} for run, own in parameters.items()}


def test_mlflow_gives_ids_names_states_and_typed_parameters():
    root, runs = STORES / "mlflow-files", expected_runs("mlflow-files")
    active = [run for run in runs if run["extra"]["lifecycle_stage"] == "active"]
    sweep = rt.read_sweep(root)
    assert sorted(sweep.select("run", "run_id", "run_name").rows()) == sorted(
        (run["folder"], run["id"], run["name"]) for run in active
    )
    assert_has(
        sweep.filter(run_name="baseline"),
        {
            "config/batch_size": [32],
            "config/optimizer.eps": [1e-08],
            "config/optimizer/name": ["adam"],
            "config/layers": [[64, 64]],
            "config/amp": [True],
            "config/notes": [None],
            "config/schedule": ["{'kind': 'cosine'}"],
        },
    )
    named = rt.status(root, stalled_after=1e12).join(sweep.select("run", "run_name"), on="run")
    states = dict(named.select("run_name", "status").rows())
    assert [states[name] for name in ["baseline", "crashed", "still-running"]] == ["finished", "failed", "running"]
    assert set(rt.list_runs(root).drop_nulls("format")["format"]) == {"mlflow"}
    best = rt.rank(root, "val/acc", mode="max", top=1)
    assert best["run"].to_list() == [next(run["folder"] for run in active if run["name"] == "baseline")]


def test_sacred_gives_its_ids_names_and_states():
    assert_has(rt.read_sweep(STORES / "sacred"), {"run_id": [*"12345"], "run_name": ["vision"] * 5})
    states = rt.status(STORES / "sacred", stalled_after=1e12)["status"].to_list()
    assert [states[0], *states[2:]] == ["finished", "failed", "failed", "running"]


def test_each_series_keeps_its_order_wherever_its_step_goes(tmp_path):
    metrics = {
        "a": "1000 1.0 5\n2000 2.0 -1\n3000 3.0 5\n",
        "b": "4000 nan 5\r\n5000 7 8589934592 digits 1f2e\n6000 9.5\n",
    }
    assert_is(
        rt.read(mlflow_run(tmp_path, metrics)),
        {
            "step": [5, -1, 5, 2**33, 0],
            "wall_time": [1.0, 2.0, 4.0, 5.0, 6.0],
            "a": [1.0, 2.0, 3.0, None, None],
            "b": [None, None, NAN, 7.0, 9.5],
        },
    )


def test_a_metric_of_mlflow_may_have_any_name(tmp_path):
    names = ["meta.yaml", "step", "metrics/mAP50", "metrics/meta.yaml", "with space"]
    run = mlflow_run(tmp_path / "metrics", dict.fromkeys([*names, ".DS_Store"], "1700000000000 0.5 3\n"))
    assert sorted(rt.read(run).columns[2:]) == sorted(name.replace("step", "metric/step") for name in names)
    assert_is(rt.read(run / "metrics/metrics/mAP50"), {"step": [3], "wall_time": [1.7e9], "metrics/mAP50": [0.5]})


def test_a_name_of_mlflow_may_look_like_that_of_a_hidden_or_a_compressed_file(tmp_path):
    names, line = [".5_recall", ".hidden/a", "size", "size.gz", "size.zst"], "1000 0.5 3\n"
    litter = dict.fromkeys([".size.swp", ".size.Ab12Cd", "._size", ".nfs0001", ".ipynb_checkpoints/size"], line)
    litter |= dict.fromkeys([".keep", ".fuse_hidden0001", ".size.crc", ".syncthing.size.tmp"], line)
    packed = dict.fromkeys(["packed.gz", ".5_recall.gz"], gzip.compress(line.encode()))
    parameters = {f"params/{name}": "7" for name in names}
    run = mlflow_run(tmp_path, dict.fromkeys(names, line) | litter | packed, **parameters)
    assert rt.read(run).to_dicts() == [{"step": 3, "wall_time": 1.0} | dict.fromkeys([*names, "packed"], 0.5)]
    assert_has(rt.read_sweep(run), {f"config/{name}": [7] for name in names})


def test_fractional_steps_and_times_in_files(tmp_path):
    assert rt.read(mlflow_run(tmp_path, {"a": "1000.5 1.0 0.5\n2000 2.0 1\n"})).rows() == [(0.5, 1.0005, 1), (1, 2, 2)]
    write(tmp_path / "inbox/a/00000000.jsonl", inbox_line(1).replace('"step": 1', '"step": 0.5'))
    assert_has(rt.read(tmp_path / "inbox" / "abc"), {"step": [0.5]})


def test_an_old_or_renamed_run_of_mlflow_and_one_without_metrics(tmp_path):
    old = {"meta.yaml": "experiment_id: 0\nname: ''\nrun_uuid: abc\n", "tags/mlflow.runName": "it's: old"}
    write_tree(tmp_path / "kept", {**old, "params/lr": "0.5\n"})
    write_tree(tmp_path, {"meta.yaml": "experiment_id: '0'\nname: Default\n", "tags/note": "x"})
    assert rt.read(tmp_path / "kept").is_empty()
    assert_has(
        rt.read_sweep(tmp_path), {"run": ["kept"], "run_id": ["abc"], "run_name": ["it's: old"], "config/lr": [0.5]}
    )


def test_a_damaged_line_or_file_of_mlflow_costs_only_itself(tmp_path):
    run = mlflow_run(
        tmp_path, {"a": "1000 1.0 0\n\0\0\0\n1000 2.0 1\n1000 3.0 1", "b": "version https://git-lfs.github.com\n"}
    )
    with warns("line 2", "no line end", "Git LFS"):
        assert_has(rt.read(run), {"step": [0, 1], "a": [1.0, 2.0]})


def test_a_log_among_the_artifacts_of_mlflow_is_one_more_log_of_that_run(tmp_path):
    mlflow_run(tmp_path, {"a": "1000 1.0 0\n"}, **{"artifacts/metrics.csv": "x\n1\n", "params/metrics.csv": "x\n"})
    assert rt.read_sweep(tmp_path)["run"].to_list() == [RUN_ID]
    assert rt.read_sweep(tmp_path, columns=["a", "x"]).row(0) == (RUN_ID, 1.0, 1)


@pytest.mark.parametrize(
    ("files", "run"),
    [
        ({"meta.yaml": "author: me\n", "metrics/metrics.csv": "loss\n1\n"}, "metrics"),
        ({"run.json": "{}", "config.json": "{}", "metrics.json": '{"loss": 1}\n'}, "."),
        ({"plots/metrics/loss.png": "", "metrics.json": '{"loss": 1}\n'}, "."),
    ],
)
def test_a_folder_with_the_same_names_is_no_trackers(tmp_path, files, run):
    assert_is(rt.read_sweep(write_tree(tmp_path, files)), {"run": [run], "loss": [1]})


def test_followers_get_new_rows_new_metrics_and_a_row_that_has_grown(tmp_path):
    follower, sweep = rt.follow(tmp_path / RUN_ID, 2), rt.follow_sweep(tmp_path)
    run = mlflow_run(tmp_path, {"a": "1000 1.0 0\n2000 2.0 1\n3000 3."})
    assert_has(follower.poll(), {"step": [0, 1], "a": [1.0, 2.0]})
    write(run / "metrics/a", "1000 1.0 0\n2000 2.0 1\n3000 3.5 2\n")
    assert_has(follower.poll(), {"step": [2], "a": [3.5]})
    write(run / "metrics/val/b", "4000 0.5 1\n")
    assert_has(follower.poll(), {"step": [1], "a": [2.0], "val/b": [0.5]})
    assert (follower.poll().height, follower.rewrites) == (0, 0)
    assert_same(follower.frame(), rt.tail(run, 2))
    sweep.update()
    assert_has(sweep.frame(), {"run_id": [RUN_ID], "a": [3.5]})


def test_sacred_unwraps_numpy_and_never_unpickles(tmp_path):
    wrapped = {"dtype": "float64", "py/object": "numpy.float64", "value": 0.5}
    times = ["1970-01-01T00:00:01", "1970-01-01T00:00:02.250000", "1970-01-01T01:00:03+01:00", None]
    metric = {"steps": [0.5, 1, 2, 3], "timestamps": times, "values": [wrapped, NAN, 2, {"py/reduce": []}]}
    config = json.dumps({"net": {"sizes": {"py/tuple": [1, 2]}}, "lr": wrapped})
    sacred_run(tmp_path, {"loss": metric}, **{"config.json": config})
    with warns("pickled object"):
        sweep = rt.read_sweep(tmp_path, last=None)
    assert_has(sweep, {"step": [0.5, 1.0, 2.0], "wall_time": [1.0, 2.25, 3.0], "loss": [0.5, NAN, 2.0]})
    assert_has(sweep.head(1), {"config/net/sizes": [[1, 2]], "config/lr": [0.5]})


def test_the_result_of_sacred_is_in_a_runs_row_its_summary_and_its_rank(tmp_path):
    results = [0.5, 0.25, None, None, None]
    for frame in (rt.read_sweep(STORES / "sacred"), rt.summarize(STORES / "sacred")):
        assert frame["result"].to_list() == results
    assert rt.rank(STORES / "sacred", "result", mode="min")["score"].to_list() == [0.25, 0.5, None, None, None]
    pickled = {"py/reduce": []}
    for name, result in {"1": {"acc": 0.5, "top": {"5": 1}, "loss": pickled}, "2": pickled}.items():
        sacred_run(tmp_path / name, {}, **{"run.json": json.dumps({"result": result}, indent=2)})
    assert rt.read_sweep(tmp_path, columns="result*").rows() == [("1", 0.5, 1), ("2", None, None)]
    assert_is(rt.read(tmp_path / "1", log="result"), {"result/acc": [0.5], "result/top/5": [1]})


def test_a_sacred_run_that_only_printed_its_metrics_has_those_once_it_is_over(tmp_path):
    printed = "INFO - Started\nEpoch [0/2] Loss: 1.5\nEpoch [1/2] Loss: 0.5\n"
    sacred_run(tmp_path / "1", {}, **{"cout.txt": printed, "run.json": '{"status": "FAILED", "result": 0.25}'})
    sacred_run(tmp_path / "2", {}, **{"cout.txt": printed})
    sacred_run(tmp_path / "3", {}, **{"cout.txt": "GPUs: 2\n"})
    write(sacred_run(tmp_path / "4", {}, **{"cout.txt": printed}) / "run.json", '{"status": "RUNNING"}', age=0)
    expected = {
        "run_id": [*"1234"],
        "config/seed": [1] * 4,
        "Loss": [0.5, 0.5, None, None],
        "result": [0.25, *[None] * 3],
    }
    assert_has(rt.read_sweep(tmp_path), expected)
    assert rt.read(tmp_path / "1").rows() == rt.follow(tmp_path / "1", 5).frame().rows() == [(0, 1.5), (1, 0.5)]
    assert rt.read(tmp_path / "3").is_empty()
    assert rt.status(tmp_path)["status"][0] == "failed"


def test_sacred_without_metrics_has_those_of_pymarl_or_none(tmp_path):
    info = {
        "return_mean": [1.5, 2.5],
        "return_mean_T": [10, 20],
        "won": [0.5],
        "won_T": [20],
        "sizes": [1],
        "best": {"a": 1},
    }
    run = sacred_run(tmp_path, {}, **{"info.json": json.dumps(info)})
    assert_is(rt.read(run), {"step": [10, 20], "return_mean": [1.5, 2.5], "won": [None, 0.5]})
    for name in ["info.json", "metrics.json"]:
        (run / name).unlink()
    assert rt.read(run).is_empty()
    assert_has(rt.read_sweep(run), {"config/seed": [1]})


def test_the_metrics_of_sacred_are_known_by_themselves(tmp_path):
    metric = {"steps": [*range(2000)], "values": [0.5] * 2000}
    assert rt.read(write(tmp_path / "metrics.json", json.dumps({"a": metric}, indent=2))).columns == ["step", "a"]
    own = write(
        tmp_path / "metrics.json", json.dumps({"a": {"steps": metric["steps"], "loss": metric["values"]}}, indent=2)
    )
    assert rt.read(own).columns == ["steps", "loss"]
    with refuses("not Sacred's metrics"):
        rt.read(own, format="sacred")


def test_dvclive_has_times_and_the_metrics_that_were_not_plotted(tmp_path):
    shutil.copytree(STORES / "dvclive" / "baseline", tmp_path, dirs_exist_ok=True)
    frame = rt.read(tmp_path / "dvclive")
    assert_has(frame, {"step": [*range(6)], "test/acc": [None] * 5 + [0.9]})
    assert frame["wall_time"].is_between(1.7e9, 1.9e9).all()
    assert rt.list_runs(tmp_path)["run"].to_list() == ["dvclive"]


def test_dvclive_keeps_text_and_survives_a_cut_summary(tmp_path):
    files = {
        "plots/metrics/phase.tsv": "step\tphase\r\n0\twarm up\r\n",
        "metrics.json": '{"best": "nan", "phase": "x"}',
    }
    assert_is(rt.read(write_tree(tmp_path, files)), {"step": [0], "phase": ["warm up"], "best": [NAN]})
    write(tmp_path / "metrics.json", '{"best": ')
    with warns("metrics.json"):
        assert rt.read(tmp_path).schema == {"step": pl.Int64, "phase": pl.String}


def test_dvclive_has_only_the_latest_value_of_a_metric_named_step(tmp_path):
    files = {
        "plots/metrics/train/loss.tsv": "step\tloss\n0\t2.5\n1\t1.5\n",
        "plots/metrics/train/step.tsv": "step\n40.0\n80.0\n",
        "metrics.json": '{"train": {"loss": 1.5, "step": 80.0}, "step": 1}',
    }
    assert rt.read(write_tree(tmp_path, files)).rows() == [(0, 2.5, None), (1, 1.5, 80.0)]


def test_dvclive_unquotes_text_also_in_a_tail(tmp_path):
    texts = ['say "hi"', "a\tb", "two\nlines", "a table:\n7\tseven\n8\teight", "plain"]
    with write(tmp_path / "plots/metrics/sample.tsv", "").open("w", newline="") as file:
        csv.writer(file, delimiter="\t").writerows([("step", "sample"), *enumerate(texts)])
    for n in range(1, 7):
        assert rt.tail(tmp_path, n).rows() == list(enumerate(texts))[-n:]


def test_dvclive_writes_yaml_1_2_and_names_that_start_with_a_point(tmp_path):
    write_tree(
        tmp_path, {"plots/metrics/.5.tsv": "step\t.5\n0\t1\n", "params.yaml": "eval: no\namp: On\nfp16: false\n"}
    )
    assert_has(
        rt.read_sweep(tmp_path), {".5": [1], "config/eval": ["no"], "config/amp": ["On"], "config/fp16": [False]}
    )


def inbox_line(step, run="abc", **changes):
    time, config = f"2026-01-01T00:00:0{step}+00:00", None if step else {"lr": 0.5, "_Group": None}
    line = {"v": 1, "kind": "metric", "project": "p", "run": "first", "run_id": run, "metrics": {"loss": step / 2}}
    return (
        json.dumps({**line, "step": step, "timestamp": time, "config": config, "log_id": f"{run}{step}", **changes})
        + "\n"
    )


def test_the_inbox_of_trackio_gives_what_its_own_reader_does():
    root, runs = STORES / "trackio-inbox", expected_runs("trackio-inbox")
    last = rt.read_sweep(root).rows_by_key("run_id", named=True, unique=True)
    assert set(last) == {run["id"] for run in runs}
    for run in runs:
        row, frame = last[run["id"]], rt.read(root / "inbox" / run["id"])
        assert (row["run"], row["run_name"]) == (f"inbox/{run['id']}", run["name"])
        assert {name[7:]: row[name] for name in row if name.startswith("config/")} == run["params"]
        assert {name: points(frame, name) for name in run["metrics"]} == {
            name: as_logged(own) for name, own in run["metrics"].items()
        }
    assert rt.read_sweep(root / "inbox")["run"].to_list() == rt.read_sweep(root)["run_id"].to_list()
    assert rt.list_runs(root).drop_nulls("format")["format"].to_list() == ["trackio"] * len(runs)
    assert rt.scan_sweep(root).collect().height == rt.read_sweep(root, last=None).height
    assert rt.status(root).height == len(runs)


def test_the_inbox_is_followed_across_files_and_writers(tmp_path):
    follower, sweep = rt.follow(tmp_path / "inbox" / "abc"), rt.follow_sweep(tmp_path)
    write(tmp_path / "inbox/z/00000000.jsonl", inbox_line(0) + inbox_line(0, "other") + inbox_line(1, kind="system"))
    assert_has(follower.poll(), {"step": [0], "wall_time": [1767225600.0]})
    write(tmp_path / "inbox/z/00000001.jsonl", inbox_line(0) + inbox_line(1))
    write(tmp_path / "inbox/a/00000000.jsonl", inbox_line(2))
    assert_has(follower.poll(), {"step": [1, 2], "loss": [0.5, 1.0]})
    assert (follower.poll().height, follower.rewrites) == (0, 0)
    assert_same(follower.frame(), rt.tail(tmp_path / "inbox" / "abc", 3))
    sweep.update()
    assert_has(sweep.frame(), {"run": ["inbox/abc", "inbox/other"], "step": [2, 0], "config/lr": [0.5, 0.5]})


def test_writers_of_an_inbox_that_overlap_merge_by_time(tmp_path):
    write(tmp_path / "inbox/a/00000000.jsonl", inbox_line(1) + inbox_line(2))
    write(tmp_path / "inbox/b/00000000.jsonl", inbox_line(0) + inbox_line(3))
    assert_has(rt.read(tmp_path / "inbox" / "abc"), {"step": [0, 1, 2, 3]})


def test_a_damaged_a_later_and_a_foreign_inbox(tmp_path):
    file = write(tmp_path / "inbox/a/00000000.jsonl", inbox_line(0) + "Traceback\n" + inbox_line(1))
    with warns("00000000.jsonl, line 2"):
        assert_has(rt.read(tmp_path / "inbox" / "abc"), {"step": [0, 1]})
    with refuses("no such run"), whatever_it_warns():
        rt.read(tmp_path / "inbox" / "xyz")
    write(file, inbox_line(0, v=2))
    with refuses("version of trackio"):
        rt.read_sweep(tmp_path)
    write(file, '{"step": 1, "loss": 2}\n{"step": 2, "loss": 1}\n')
    assert rt.read_sweep(tmp_path)["run"].to_list() == ["inbox/a"]


@pytest.mark.parametrize(
    ("file", "named"),
    [("project/.aim/meta/index/CURRENT", "Aim's store"), ("project/metrics.parquet", "a Parquet file")],
)
def test_a_store_that_cannot_be_read_is_named(file, named, tmp_path, runtail):
    pl.DataFrame({"step": [1], "loss": [0.5]}).write_parquet(write(tmp_path / file, ""))
    for read, path in ((rt.read, tmp_path / "project"), (rt.read_sweep, tmp_path)):
        with refuses(named):
            read(path)
    assert named in runtail("ls", tmp_path)
    with refuses("Parquet"):
        rt.read(tmp_path / file)
