"""Where a run's parameters are found: in files of other names, around the run, and in its name."""

import json
import random
import shutil

import pytest

import runtail as rt
from event_records import text_record
from opened import opened
from places import DATA
from reading import assert_has, assert_is, assert_same, monitor, warns, write, write_tree
from runtail import _core, _scan

LOG = "step,loss\n0,0.5\n"
HPARAMS = next((DATA / "cases/tb-hparams-differ/run_a").iterdir())


def parameters(root, **options):
    rows = rt.read_sweep(root, columns="config/*", **options).to_dicts()
    return {row.pop("run"): {name[7:]: own for name, own in row.items() if own is not None} for row in rows}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/opt.yaml": "imgsz: 320", "a/hyp.yaml": "lr0: 0.02"}, {"imgsz": 320, "lr0": 0.02}),
        ({"a/params/agent.yaml": "n: 3", "a/params/env.yaml": "dt: 5", "a/params/env.pkl": "x"}, {"n": 3, "dt": 5}),
        ({"configuration.yaml": "walker: {batch: 48}"}, {"walker/batch": 48}),
        ({"a/args.json": '{"lr": 0.1}'}, {"lr": 0.1}),
        ({"a/args.json": '{"lr": 0.1}', "a/config.json": '{"width": 8}'}, {"width": 8, "lr": 0.1}),
        ({"a/args.txt": "Namespace(lr=1e-3, net=(8, 8), on=None)"}, {"lr": 0.001, "net": [8, 8]}),
        (
            {"a/args.txt": "{'act': <class 'ReLU'>, 'opt': {'name': 'a, b'}}"},
            {"act": "<class 'ReLU'>", "opt/name": "a, b"},
        ),
        ({"a/commandline_args.txt": '{"amp": true}'}, {"amp": True}),
        ({"a/args.txt": "--lr 0.1\n--name=x y\n--amp\n"}, {"lr": 0.1, "name": "x y", "amp": True}),
        ({"a/opt.txt": "--- Options ---\n  n: 1\n  n: 4  \t[default: 1]\nroot = 'c:/d'\n"}, {"n": 4, "root": "c:/d"}),
        ({"a/settings.txt": "These are notes, and no settings: none.\nn = 1"}, {"n": 1}),
        ({"a/debug.json": '{"initial_lr": "0.01", "name": "3d"}'}, {"initial_lr": 0.01, "name": "3d"}),
        ({"a/debug.json": "[1, 2]", "a/args.yaml": "n: 1"}, {"n": 1}),
        ({f"a/checkpoint-{step}/adapter_config.json": f'{{"r": {step}}}' for step in (9, 10)}, {"r": 10}),
        ({"a/config.toml": "", "a/params.toml": "n = 0x10"}, {"n": 16}),
        ({"a/config.yaml": "wandb_version: 1\n_wandb: {value: {v: 1}}\nopt: {value: {lr: 1}}"}, {"opt/lr": 1}),
        ({"a/config.json": '{"lr": {"desc": null, "value": 0.5}}'}, {"lr": 0.5}),
        ({"a/config.yaml": "clip: {value: 2}"}, {"clip/value": 2}),
        ({"a/config.yaml": "clip: {value: 2, desc: x}\nlr: 1"}, {"clip/value": 2, "clip/desc": "x", "lr": 1}),
    ],
)
def test_parameters_where_people_keep_them(tmp_path, files, expected):
    assert parameters(write_tree(tmp_path, {"a/metrics.csv": LOG, **files})) == {"a": expected}


def test_toml_keeps_its_order_and_its_types(tmp_path):
    text = 'z = 1_000\nlr = 1e-3\ntop = +inf\nday = 2026-01-02\n[net]\nsizes = [8, 8]\nact = "re\\"lu"\nbias = true\n'
    frame = rt.read_sweep(write_tree(tmp_path, {"metrics.csv": LOG, "config.toml": text}), columns="config/*")
    expected = {"z": 1000, "lr": 0.001, "top": float("inf"), "day": "2026-01-02"}
    expected |= {"net/sizes": [8, 8], "net/act": 're"lu', "net/bias": True}
    assert_is(frame, {"run": ["."]} | {f"config/{name}": [value] for name, value in expected.items()})


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("args.json", "[1]", "not a JSON object"), ("config.toml", "a = 1\nb = " + "[" * 9999, "at line 2")],
    ids=["json", "toml"],
)
def test_a_file_that_cannot_be_read_costs_no_other_source(tmp_path, name, text, cause):
    with warns(name, cause):
        frame = rt.read_sweep(write_tree(tmp_path, {"metrics.csv": LOG, name: text, "opt.yaml": "n: 1"}))
    assert_has(frame, {"loss": [0.5], "config/n": [1]})


def test_all_sources_merge_and_the_nearest_to_the_log_wins(tmp_path):
    def settings(name, **more):
        return json.dumps({"winner": name, name: 1, **more})

    sources = {
        "lightning": ("job/run/hparams.yaml", settings("lightning")),
        "hydra": ("job/.hydra/config.yaml", settings("hydra")),
        "events": ("job/run/events.out.tfevents.1.host", text_record("args", settings("events"))),
        "adapter": ("job/run/checkpoint-5/adapter_config.json", settings("adapter")),
        "python": ("job/run/config.py", "winner = 'python'\npython = 1\n"),
        "model": ("job/run/config.json", settings("model", transformers_version=None)),
    }
    write_tree(tmp_path, {"job/run/metrics.csv": LOG, **dict(sources.values())})
    for name, (path, _) in [*sources.items()]:
        assert parameters(tmp_path) == {"job/run": {"winner": name, **dict.fromkeys(sources, 1)}}
        (tmp_path / path).unlink()
        del sources[name]


CONFIG_PY = r'''
"""lr = 5 # isn't code"""
import os
_base_ = ['other.py']
optim = dict(  # it's SGD
    optimizer=dict(lr=2e-2, type='SGD', betas=(.9, 1.)), clip=compute(), tag="a#b)")
steps: int = 10_000
name = r'a\b'
width = 1
width = \
    8
depth = 2
depth = width * 2
path = os.system('touch ran') + 'x'
sizes = [1] + [2]
cfg.TRAIN.amp = True
def build():
    local = 1
class Config:
    batch = 32
    def method(self):
        inner = 1
'''


def test_only_the_literals_of_a_python_file_count_and_nothing_is_run(tmp_path, monkeypatch):
    files = {"vis_data/scalars.json": '{"step": 1}\n', "vis_data/config.py": CONFIG_PY}
    monkeypatch.chdir(write_tree(tmp_path, files))
    optimizer = {"optim/optimizer/lr": 0.02, "optim/optimizer/type": "SGD", "optim/optimizer/betas": [0.9, 1.0]}
    others = {"optim/tag": "a#b)", "steps": 10_000, "name": "a\\b", "width": 8, "TRAIN.amp": True, "batch": 32}
    assert parameters(tmp_path, merge_subfolders=True) == {".": optimizer | others}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["config.py", "args.txt"])
def test_any_text_leaves_the_run_its_row(tmp_path, name):
    pieces = ["a=", "dict(", "N(", *"()[]{}'\"\\#,:=\n é1.", "'''", "class A:\n", "1e999", "(" * 99]
    for seed in range(200):
        write(tmp_path / f"{seed}/{name}", "".join(random.Random(seed).choices(pieces, k=seed % 20)))
        write(tmp_path / f"{seed}/metrics.csv", LOG)
    assert rt.read_sweep(tmp_path)["loss"].to_list() == [0.5] * 200


def test_the_scalars_beside_a_json_history_are_parameters_unless_they_are_results(tmp_path):
    settings = {"depth": 9, "lr": 0.1, "criterion": "mse", "loss_weight": 2}
    document = {**settings, "best_epoch": 2, "test_acc": 0.5, "args": {"seed": 1}, "loss": [2.0, 1.0]}
    assert parameters(write_tree(tmp_path, {"history.json": json.dumps(document)})) == {".": {**settings, "seed": 1}}


def test_a_trainer_has_the_arguments_of_its_latest_attempt(tmp_path):
    files = {
        "checkpoint-5/trainer_state.json": '{"log_history": [{"step": 5, "loss": 0.5}]}',
        "checkpoint-5/config.json": '{"architectures": ["GPT2"], "n_embd": 8, "seed": 0}',
        "runs/Jan31_23-00-00_host/events.out.tfevents.1769900400.host": text_record("args", '{"seed": 1}'),
        "runs/Feb01_01-00-00_host/events.out.tfevents.1769907600.host": text_record("args", '{"seed": 2}'),
    }
    assert parameters(write_tree(tmp_path, files))["."] == {"seed": 2, "architectures": ["GPT2"], "n_embd": 8}


def test_a_trainer_without_event_files_has_the_parameters_of_its_copy_in_wandb(tmp_path):
    root = shutil.copytree(DATA / "trainer-on-slurm", tmp_path / "project", ignore=shutil.ignore_patterns("runs"))
    truth = json.loads((root / "truth.json").read_text())
    rates = {run: own["learning_rate"] for run, own in parameters(root).items()}
    assert rates == {f"outputs/{run}": own["parameters"]["learning_rate"] for run, own in truth.items()}


def test_the_parameters_are_the_same_whichever_log_has_the_rows(tmp_path):
    write_tree(tmp_path, {"monitor.csv": monitor((1.0, 1, 1.0)), "progress.csv": LOG})
    assert_has(rt.read_sweep(tmp_path, having="loss"), {"loss": [0.5], "config/env_id": ["Toy-v0"]})


def test_a_tune_trial_opens_only_its_two_files(tmp_path):
    names = ["progress.csv", "events.out.tfevents.1.host", "stdout.log", "config.py"]
    files = {"t/params.json": '{"n": 1}', "t/result.json": '{"loss": 1}\n', ".hydra/config.yaml": "a: 1"}
    write_tree(tmp_path, files | {f"t/{name}": "" for name in names})
    with opened(tmp_path) as paths:
        assert parameters(tmp_path) == {"t": {"n": 1}}
    assert {*map(str, paths)} == {"t/params.json", "t/result.json"}


def test_nothing_above_the_root_is_read(tmp_path):
    write_tree(tmp_path, {"train/metrics.csv": LOG, "configuration.yaml": "a: 1", "config.json": '{"b": 1}'})
    assert rt.read_sweep(tmp_path / "train").columns == ["run", "step", "loss"]


@pytest.mark.parametrize(("given", "expected"), [(2048, 2048), (-1, 100)])
def test_what_the_command_line_of_rl_zoo_set_wins(tmp_path, given, expected):
    files = {
        "0.monitor.csv": monitor((1.0, 1, 1.0)),
        "Toy/args.yml": f"n_timesteps: {given}\nhyperparams: {{gamma: 0.5}}\nenv_kwargs: null",
        "Toy/config.yml": "n_timesteps: 100\ngamma: 0.9",
    }
    assert_has(rt.read_sweep(write_tree(tmp_path, files)), {"config/n_timesteps": [expected], "config/gamma": [0.5]})


def test_a_monitor_names_the_environment_of_its_run(tmp_path):
    log = monitor((1.0, 1, 1.0))
    files = {"a/monitor.csv": log, "b/monitor.csv": log.replace("Toy-v0", "None"), "c/monitor.csv": log}
    found = parameters(write_tree(tmp_path, {**files, "c/config.json": '{"n": 1}'}))
    assert found == {"a": {"env_id": "Toy-v0"}, "b": {}, "c": {"n": 1, "env_id": "Toy-v0"}}


def test_hparams_alone_make_a_run_and_checkpoints_of_ray_train_do_not(tmp_path):
    logs = ["checkpoint_2026-03-01_12-00-00.123456/checkpoint", "checkpoint_2026-03-01_12-00-00", "checkpoint_1_2"]
    write_tree(tmp_path, {"a/hparams.yaml": "n: 1"} | {f"{name}/metrics.csv": LOG for name in logs})
    assert parameters(tmp_path) == {"a": {"n": 1}, "checkpoint_1_2": {}}


APART = {"merge_subfolders": False}
PARTS = {
    "keras/config.json": '{"n": 1}',
    "keras/train/metrics.csv": LOG,
    "keras/logs/validation/metrics.csv": LOG,
    "keras/tb/PPO_1/metrics.csv": LOG,
    "keras/other/metrics.csv": LOG,
    "logged/config.json": '{"n": 2}',
    "logged/metrics.csv": LOG,
    "logged/deep/down/metrics.csv": LOG,
    "logged/eval/metrics.csv": LOG,
    "logged/eval/args.json": '{"n": 3}',
    "project/config.json": '{"n": 4}',
    "project/logs/a/metrics.csv": LOG,
    "project/logs/b/metrics.csv": LOG,
}


def test_a_part_takes_the_parameters_of_its_whole(tmp_path):
    assert {run: own.get("n") for run, own in parameters(write_tree(tmp_path, PARTS), **APART).items()} == {
        "keras/logs/validation": 1,
        "keras/other": None,
        "keras/tb/PPO_1": None,
        "keras/train": 1,
        "logged": 2,
        "logged/deep/down": None,
        "logged/eval": 3,
        "project/logs/a": None,
        "project/logs/b": None,
    }


def test_a_part_that_another_machine_reads_alone_has_the_same_parameters(tmp_path):
    whole = rt.read_sweep(write_tree(tmp_path, PARTS), last=None, **APART)
    for index, address in enumerate(_core.Sweep(tmp_path, APART).addresses()):
        (alone,) = _scan.batches(_core.Sweep(tmp_path, APART, only=[address]), whole.schema)
        assert_same(alone, whole[index])


def test_hparams_in_event_files_reach_the_parts_below_and_the_folder_above(tmp_path):
    for folder in ("keras", "added/1700000009.125", "many/1700000009.125", "many/1700000010.5"):
        write(tmp_path / folder / HPARAMS.name, HPARAMS.read_bytes())
    found = parameters(
        write_tree(tmp_path, {f"{run}/metrics.csv": LOG for run in ("keras/train", "added", "many")}), **APART
    )
    assert found["keras/train"] == found["added"] == found["keras"] != {}
    assert found["many"] == {}


@pytest.mark.parametrize("file", ["a/params/env.yaml", "a/train/args.json", "a/config.yaml", "a/configuration.yaml"])
def test_a_follower_sees_parameters_appear_change_and_vanish(tmp_path, file):
    follower = rt.follow_sweep(write_tree(tmp_path, {"a/train/metrics.csv": LOG}))
    for value in (1, 22):
        write(tmp_path / file, f'{{"n": {value}}}')
        follower.update()
        assert_has(follower.frame(), {"config/n": [value]})
    (tmp_path / file).unlink()
    follower.update()
    assert follower.frame().columns == ["run", "step", "train/loss"]


@pytest.mark.parametrize(
    ("names", "run", "expected"),
    [
        ("{env}__{algo}__{seed}__*", "Toy-v4__ppo_x__1__17/first", {"env": "Toy-v4", "algo": "ppo_x", "seed": 1}),
        ("*/é{lr}_{id}", "a/b/é1e-05_007", {"lr": 1e-05, "id": "007"}),
        ("key=value", "algo=ppo/lr=0.01_batch_size=32", {"algo": "ppo", "lr": 0.01, "batch_size": 32}),
        ("key=value", "act=leaky_relu,a.b=-1/x/lr=1e-3-wd=0", {"act": "leaky_relu", "a.b": -1, "lr": 0.001, "wd": 0}),
        ("key=value", "train_867ba_00003_3_top_k=2,on=True_2026-12-25_16-23-34", {"top_k": 2, "on": True}),
        ("key=value", "opt=2_layer_1_size=8,beta_1=0.5", {"opt": 2, "layer_1_size": 8, "beta_1": 0.5}),
    ],
)
def test_parameters_in_names(tmp_path, names, run, expected):
    found = parameters(write_tree(tmp_path, {f"{run}/metrics.csv": LOG}), names=names)[run]
    assert repr(found) == repr(expected)


def test_a_file_beats_a_name_and_names_that_do_not_fit_are_counted(tmp_path):
    write_tree(
        tmp_path, {f"{run}/metrics.csv": LOG for run in ("s1", "s2", "s3/x", "t")} | {"s2/args.json": '{"n": 9}'}
    )
    with warns("names= does not fit 2 runs", '"s3/x"'):
        assert parameters(tmp_path, names="s{n}") == {"s1": {"n": 1}, "s2": {"n": 9}, "s3/x": {}, "t": {}}
    shutil.move(tmp_path / "t", tmp_path / "a=leaky_relu_batch_size=2")
    with warns("4 runs", "unclear where the value ends"):
        rt.read_sweep(tmp_path, names="key=value")


@pytest.mark.parametrize("names", ["", "seed", "{a", "a}", "{}", "{a}_{a}"])
def test_a_template_needs_distinct_fields(tmp_path, names):
    with pytest.raises(ValueError, match="names must be"):
        rt.read_sweep(tmp_path, names=names)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"model.yml": "lr: 0.1\n", "environment.yml": "name: torch\n"}, {"config/lr": 0.1}),
        ({"small.yml": "lr: 0.1\n", "large.yml": "lr: 0.2\n"}, {}),
        ({"secrets.yaml": "api_key: abc\n"}, {}),
        ({"sweep.yaml": "lr: {min: 0.1, max: 1}\n"}, {}),
        ({"classes.yaml": "- cat\n- dog\n"}, {}),
        ({"final_model/adapter_config.json": '{"r": 8}'}, {"config/r": 8}),
        (
            {"log.txt": "Namespace(config_file='a')\nSOLVER:\n  BASE_LR: 0.1\n  A: 1\n  B: 2\n  C: 3\n"},
            {"config/config_file": "a", "config/BASE_LR": 0.1, "config/A": 1, "config/B": 2, "config/C": 3},
        ),
    ],
    ids=[
        "the only YAML file",
        "one of several",
        "no settings",
        "a search space",
        "a list",
        "beside an adapter's weights",
        "printed after the arguments",
    ],
)
def test_parameters_under_names_of_their_own(files, expected, tmp_path):
    write_tree(tmp_path, {"metrics.csv": "step,loss\n1,0.5\n2,0.25\n", **files})
    assert rt.read_sweep(tmp_path).select("^config/.*$").to_dicts() == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("printed", "settings"),
    [
        (
            "tied:1 embed_lr:0.5 head_lr:0.25\nat train.py:7\ntokens:512 iterations:20 warmup:2\n"
            "teacher: head_lr:1 depth:5 width:2\n",
            {"tied": 1, "embed_lr": 0.5, "head_lr": 0.25, "tokens": 512, "iterations": 20, "warmup": 2},
        ),
        (
            "Clip ratio: 0.2\nActor model learning rate: 0.5\nGamma: 0.9\nHidden units: 64\n",
            {"Clip ratio": 0.2, "Actor model learning rate": 0.5, "Gamma": 0.9, "Hidden units": 64},
        ),
    ],
)
def test_settings_are_found_in_tight_pairs_and_under_long_names(tmp_path, printed, settings):
    write(tmp_path / "train.log", printed + "step 1: loss 2.5\nstep 2: loss 1.5\n")
    assert parameters(tmp_path) == {".": settings}


def test_the_config_that_mmcv_saves_is_that_of_the_last_launch(tmp_path):
    log = '{"iter": 1, "loss": 2.5}\n{"iter": 2, "loss": 1.5}\n'
    first, last = "20210111_185653.log.json", "20210112_060456.log.json"
    write_tree(tmp_path, {first: log, last: log.replace(".5", ".25"), "rcnn.py": "optimizer = dict(lr=0.02)\n"})
    assert rt.read_sweep(tmp_path).select("run", "config/optimizer/lr").rows() == [(first, None), (last, 0.02)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("meta_tags.csv", 'key,value\r\nlr,0.1\r\nlayers,"[2, 3]"\r\n', {"lr": 0.1, "layers": [2, 3]}),
        ("params.csv", "lr,0.1\nseed,7\n", {"lr": 0.1, "seed": 7}),
        ("config.csv", ",lr,net\n0,0.1,gru\n", {"lr": 0.1, "net": "gru"}),
        ("params.csv", "lr,seed,width\n0.1,1,8\n0.2,2,8\n", {}),
        ("params.csv", "name,type,value\nlr,float,0.1\nseed,int,7\n", {"lr": 0.1, "seed": 7}),
        ("params.csv", "name,lr,seed\ngru,0.1,7\n", {"name": "gru", "lr": 0.1, "seed": 7}),
        ("params.csv", "lr,0.1\nseed,7\nSaved on Monday, 3 May, at noon\n", {"lr": 0.1, "seed": 7}),
        ("summary.csv", "name,mean,std\nlr,0.1,0.01\nloss,0.5,0.1\n", {}),
        ("parameters.csv", "0.5,0.25\n0.75,0.125\n", {}),
        ("run_summary.csv", "Item,Value\nLearning rate,0.1\nBest loss,0.5\n", {"Learning rate": 0.1}),
        ("setting.txt", "Batch size: 8\nPlease note: it is slow\n", {"Batch size": 8}),
    ],
)
def test_settings_in_a_small_table_or_under_names_with_spaces(tmp_path, name, content, expected):
    write_tree(tmp_path, {"metrics.csv": LOG, name: content})
    row = rt.read_sweep(tmp_path).row(0, named=True)
    assert {key[7:]: own for key, own in row.items() if key.startswith("config/")} == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"metadata.json": {"label_smoothing": 0.1, "max_steps": 9, "size": 7}},
            {"label_smoothing": 0.1, "max_steps": 9},
        ),
        ({"results.json": {"training": {"lr": 0.1, "epochs_trained": 7}, "test": {"f1": 0.5}}}, {"lr": 0.1}),
        ({"all_results.json": {"train_loss": 0.5}, "train_results.json": {"beta": 0.1}}, {"beta": 0.1}),
        ({"gru.json": {"model_config": {"cells": 8}}}, {"cells": 8}),
        ({"final_results.txt": "Accuracy: 0.9\n--- Model ---\nLearning rate:   0.1\n"}, {"Learning rate": 0.1}),
        ({"summary.json": {"small": {"lr": 0.1}, "large": {"lr": 0.2}}}, {}),
        ({"configs/ocr.yaml": "lr: 0.1"}, {"lr": 0.1}),
        ({"configs/ocr.yaml": "lr: 0.1", "configs/other.yaml": "lr: 0.2"}, {}),
        ({"configs/base.yaml": "lr: 0.1", "results.json": {"config": {"lr": 0.5}}}, {"lr": 0.5}),
        ({"data_manifest.json": {"seed": 42}, "results.json": {"seed": 3, "train": {"seed": 9}}}, {"seed": 3}),
        ({"model_info.json": {"model": "gru"}, "results.json": {"lr": 0.5}}, {"model": "gru", "lr": 0.5}),
        ({"summary.json": {"f_beta": 0.5, "last_lr": 0.1, "saved_model": "a.pt", "n_layers": 2}}, {"n_layers": 2}),
        (
            {"metadata.json": {"args": {"hfToken": "a", "db": "s3://me:word@example.com", "max_token": 8}}},
            {"max_token": 8},
        ),
        ({"job.log": "lr=0.5 seed=1 WANDB_API_KEY=abc\nstep 1 loss=2.5\nstep 2 loss=1.5\n"}, {"lr": 0.5, "seed": 1}),
        ({"description.txt": "A FIRST TRY\n\nBATCH_SIZE = 64\n", "eval.txt": "seed: 3\n"}, {"BATCH_SIZE": 64}),
        ({"main.txt": "Parameters: {'lr': 0.5, 'clip': 2}\nFrames: 300\n"}, {"lr": 0.5, "clip": 2}),
        ({"summary.json": {"gradient_accumulation_steps": 2}}, {"gradient_accumulation_steps": 2}),
        ({"job.log": "net=NetConfig(depth=2, width=8) run=RunConfig(lr=0.5, seed=1)\n"}, {"lr": 0.5, "seed": 1}),
        ({"meta_data.json": {"parameters": {"gamma": 0.5}}}, {"gamma": 0.5}),
        ({"args.txt": "python main.py -gamma 0.5 -phush --shift -1 --lr $LR"}, {"gamma": 0.5, "shift": -1}),
        ({"cmd.sh": "python a.py --lr 1\npython a.py --lr=0.5 \\\n  --login abc 2> seed=2\n"}, {"lr": 0.5}),
        ({"cmd.sh": "python prep.py --seed 1 && python -m net.train --seed 2; echo done"}, {"seed": 2}),
        (
            {"cmd.sh": "python train.py --lr 0.5 # was --lr 1\n  # python train.py --lr 2\npython plot.py --lr 3"},
            {"lr": 0.5},
        ),
        ({"cmd.sh": "python a.py --lr 0.5\npython b.py --lr 3"}, {}),
        (
            {"cmd.sh": "python -m launch --port 1 /test/a.py --name 'q|k#2' --lr 0.5 data 1>log\ncp a.py out"},
            {"lr": 0.5},
        ),
        ({"vocab.json": {"seed": 1, "batch": 2}, "lstm.json": {"lr": 0.1}}, {}),
    ],
)
def test_known_settings_are_taken_from_files_of_other_names(tmp_path, files, expected):
    texts = {name: own if isinstance(own, str) else json.dumps(own) for name, own in files.items()}
    write_tree(tmp_path, {"gru_history.csv": LOG + "1,0.25\n", **texts})
    row = rt.read_sweep(tmp_path).row(0, named=True)
    assert {key[7:]: own for key, own in row.items() if key.startswith("config/")} == expected


@pytest.mark.parametrize("kind", ["hyperparameters", "metadata", "results"])
def test_runs_that_are_files_have_each_the_settings_under_their_own_name(tmp_path, kind):
    for net, rate in [("cnn", 0.5), ("cnn_lstm", 0.25)]:
        write(tmp_path / f"{net}_training_log.csv", f"{LOG}1,{rate}\n")
        write(tmp_path / f"{net}_{kind}.json", json.dumps({"lr": rate}))
    assert parameters(tmp_path) == {"cnn_training_log.csv": {"lr": 0.5}, "cnn_lstm_training_log.csv": {"lr": 0.25}}


def test_full_may_name_an_ablation_with_settings_of_its_own(tmp_path):
    for name, rate in [("net", 0.5), ("net_full", 0.25)]:
        write(tmp_path / f"history_{name}.csv", f"{LOG}1,{rate}\n")
        write(tmp_path / f"config_{name}.json", json.dumps({"lr": rate}))
    assert parameters(tmp_path) == {"history_net.csv": {"lr": 0.5}, "history_net_full.csv": {"lr": 0.25}}


def test_a_history_in_an_output_folder_has_the_parameter_files_above_it(tmp_path):
    files = {"args.txt": "Namespace(lr=0.5)", "result_outputs/metrics.csv": LOG, "baseline/metrics.csv": LOG}
    assert parameters(write_tree(tmp_path, files)) == {"baseline": {}, "result_outputs": {"lr": 0.5}}


TRAINED = "epoch 1 loss=2.5\nepoch 2 loss=1.5\n"


@pytest.mark.parametrize(
    ("last", "rate"),
    [
        (TRAINED, 0.25),
        ("Traceback\n", 0.5),
        (f"{TRAINED}Namespace(lr=9, depth=2)\n{TRAINED}", 0.25),
        ("test accuracy: 0.5\n", 0.5),
    ],
)
def test_of_trainings_in_one_console_the_last_gives_the_arguments(tmp_path, last, rate):
    write(tmp_path / "train.log", f"Namespace(lr=1)\n{TRAINED}Namespace(lr=0.5)\n{TRAINED}Namespace(lr=0.25)\n{last}")
    assert parameters(tmp_path) == {".": {"lr": rate}}


def test_a_config_that_is_printed_as_python(tmp_path):
    config = "model = dict(\n    depth=50)\noptimizer = dict(type='SGD', lr=0.5)\n"
    write(tmp_path / "log.txt", f"12:00 - mmdet - INFO - Config:\n{config}\n12:01 - mmdet - INFO - Go\n{TRAINED}")
    assert parameters(tmp_path) == {".": {"model/depth": 50, "optimizer/type": "SGD", "optimizer/lr": 0.5}}


@pytest.mark.parametrize("listing", ["lr,0.5\ndevice,cuda:0\n", "lr,device\n0.5,cuda:0\n"])
def test_a_listing_may_be_a_table(tmp_path, listing):
    write_tree(tmp_path, {"metrics.csv": LOG, "args.txt": listing})
    expected = {"run": ["."], "config/lr": [0.5], "config/device": ["cuda:0"]}
    assert_is(rt.read_sweep(tmp_path, columns="config/*"), expected)


def test_a_saved_command_gives_no_key_under_the_name_of_a_setting(tmp_path):
    write_tree(tmp_path, {"metrics.csv": LOG, "command.txt": "python train.py --model gru --api_key_model sk-1234\n"})
    assert_is(rt.read_sweep(tmp_path, columns="config/*"), {"run": ["."], "config/model": ["gru"]})


def test_a_console_gives_parameters_from_the_part_that_has_the_log(tmp_path):
    write_tree(tmp_path / "train", {"metrics.csv": LOG, "log.txt": "Namespace(lr=0.5, seed=1)\n"})
    assert_has(rt.read_sweep(tmp_path), {"run": ["."], "config/lr": [0.5]})


def test_a_summary_may_list_its_settings_with_dashes(tmp_path):
    write_tree(
        tmp_path, {"metrics.csv": "step,loss\n1,0.5\n2,0.25\n", "summary.txt": "- epochs: 30\n- Best epoch: 9\n"}
    )
    assert parameters(tmp_path) == {".": {"epochs": 30}}


def test_catboost_tells_its_budget(tmp_path):
    state = json.dumps({"meta": {"iteration_count": 200, "name": "experiment"}, "iterations": []})
    write_tree(tmp_path, {"learn_error.tsv": "iter\tRMSE\n0\t2.5\n1\t1.5\n", "catboost_training.json": state})
    assert parameters(tmp_path) == {".": {"iteration_count": 200}}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("[actor]\nlr = 0.5\n\n[critic]\nlr = 0.25\napi_key = abc\n", {"actor/lr": 0.5, "critic/lr": 0.25}),
        ("[flake8]\nmax-line-length = 100\n", {}),
    ],
)
def test_the_only_ini_file_counts_if_it_has_a_setting(tmp_path, settings, expected):
    row = rt.read_sweep(write_tree(tmp_path, {"metrics.csv": LOG, "setup.ini": settings})).row(0, named=True)
    assert {name.removeprefix("config/"): row[name] for name in row if name.startswith("config/")} == expected


def test_a_history_beside_the_checkpoints_takes_the_parameters_above_them(tmp_path):
    write_tree(tmp_path, {"checkpoints/metrics.csv": LOG, "config.json": '{"lr": 0.5}'})
    assert parameters(tmp_path) == {"checkpoints": {"lr": 0.5}}


def test_printed_settings_may_be_set_off_by_tabs(tmp_path):
    settings = {"clip": 5, "dropout": 0.5, "batch_size": 128, "lr": 0.25}
    printed = "".join(f"INFO - {name:12}:\t{value}\n" for name, value in settings.items())
    write_tree(tmp_path, {"train.log": printed + "step 1 loss: 0.5\nstep 2 loss: 0.25\n"})
    assert parameters(tmp_path) == {".": settings}
