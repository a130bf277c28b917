import json
import math
import random
import signal
import subprocess
import sys
from itertools import accumulate

import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from live_logs import append
from places import DATA
from reading import assert_has, json_lines, warns, write, write_tree

SLURM = DATA / "trainer-on-slurm"


def curve(count, level=2.0, seed=0):
    draw = random.Random(seed)
    return [level + math.exp(-step / 300) + draw.gauss(0, 0.02) for step in range(count)]


def table(**columns):
    rows = enumerate(zip(*columns.values(), strict=True))
    return ",".join(["step", *columns]) + "\n" + "".join(",".join(map(str, [step, *row])) + "\n" for step, row in rows)


def events(root, **options):
    return rt.incidents(root, **options)["kind", "step", "metric"].rows()


def test_trainings_on_slurm():
    found = rt.incidents(SLURM)
    assert found.columns == ["run", "kind", "step", "metric", "value", "evidence"]
    assert [(run.removeprefix("outputs/"), *rest) for run, *rest in found["run", "kind", "step"].rows()] == [
        ("lr1e-1_seed0", "diverged", 185),
        ("lr1e-1_seed1", "failed", 130),
        ("lr3e-3_seed0", "resumed", 105),
        ("lr3e-3_seed0", "resumed", 205),
        ("lr3e-3_seed0", "spike", 225),
        ("lr3e-3_seed1", "failed", 280),
        ("lr3e-4_seed1", "resumed", 105),
    ]
    assert found["evidence"][0] == "grad_norm is NaN from here on; so is loss from step 190 and eval_loss from step 200"
    assert found["metric", "value"].row(4) == ("loss", pytest.approx(4.4677, abs=1e-4))
    assert "with grad_norm from" in found["evidence"][4]
    assert found["evidence"][4].endswith("recovered at step 230")


def test_a_spike_is_one_incident_however_long_it_lasts(tmp_path):
    loss, norm = curve(2000), curve(2000, seed=1)
    loss[700:720] = [value + 1.5 for value in loss[700:720]]
    norm[699] += 0.25
    loss[1500:] = [value + 2 for value in loss[1500:]]
    write(tmp_path / "metrics.csv", table(loss=loss, grad_norm=norm))
    assert events(tmp_path) == [("spike", 700, "loss"), ("spike", 1500, "loss")]
    first, second = rt.incidents(tmp_path)["evidence"]
    assert ("with grad_norm" in first, first.endswith("recovered at step 720")) == (True, True)
    assert second.endswith("not recovered since")


def test_a_warm_up_a_drop_and_a_constant_are_no_spikes(tmp_path):
    rising = [min(step / 100, 1) for step in range(500)]
    dropping = [value - (step >= 300) for step, value in enumerate(curve(500))]
    write(tmp_path / "metrics.csv", table(grad_norm=rising, loss=dropping, aux_loss=[0.0] * 500))
    assert rt.incidents(tmp_path).is_empty()


def test_columns_name_other_metrics_each_with_its_direction(tmp_path):
    values = curve(600)
    values[200], values[400] = 9, -9
    write(tmp_path / "metrics.csv", table(reward=values, entropy=values, loss_scale=values))
    assert events(tmp_path) == []
    assert events(tmp_path, columns="reward") == [("spike", 400, "reward")]
    assert events(tmp_path, columns="entropy") == [("spike", 200, "entropy"), ("spike", 400, "entropy")]
    with warns('"rewrad"', '"reward"'):
        assert events(tmp_path, columns="rewrad") == []


@pytest.mark.parametrize(
    ("loss", "norm", "expected"),
    [
        ([1, "nan", 1, "inf", "nan"], [1] * 5, [("diverged", 3, "loss")]),
        ([1, "nan", "nan", "nan", 1], [1] * 5, []),
        ([1] * 5, [1, 1, 1, 1, "inf"], []),
        ([1, 1, 1, 1, 0.0], [1, 1, 1, 1, "nan"], [("diverged", 4, "loss")]),
        (["nan"] * 5, [1] * 5, [("diverged", 0, "loss")]),
    ],
)
def test_divergence_is_for_good(tmp_path, loss, norm, expected):
    write(tmp_path / "metrics.csv", table(loss=loss, grad_norm=norm, val_loss=["nan"] * 5))
    assert events(tmp_path) == expected


def test_a_slowdown_is_sustained(tmp_path):
    seconds = [2.5 if 600 <= step < 700 else 300 if step % 250 == 0 else 1 for step in range(1200)]
    write(tmp_path / "metrics.csv", table(loss=curve(1200), timestamp=accumulate(seconds)))
    assert_has(rt.incidents(tmp_path), {"kind": ["slowdown"], "step": [600], "value": [2.5]})


def test_resumes_of_each_kind(tmp_path):
    def rows(steps):
        return "step,loss\n" + "".join(f"{step},0.5\n" for step in steps)

    files = {"header/metrics.csv": rows(range(9)) + rows(range(6, 12)), "folds/metrics.csv": rows(range(9)) * 2}
    files |= {"dated/log_20260101_120000.csv": rows(range(9)), "dated/log_20260102_120000.csv": rows(range(7, 12))}
    write_tree(tmp_path, files)
    assert rt.incidents(tmp_path)["run", "kind", "step"].rows() == [("dated", "resumed", 7), ("header", "resumed", 6)]
    assert rt.status(tmp_path)["run", "attempts"].rows() == [("dated", 2), ("folds", 1), ("header", 2)]


@pytest.mark.parametrize("name", ["metrics.csv", "metrics.jsonl"])
def test_threads_change_nothing(tmp_path, name):
    loss, spiked = curve(150_000), sorted(random.Random(0).sample(range(1000, 149_000, 200), 300))
    for step in spiked:
        loss[step] += 1
    loss[149_500:] = [math.nan] * 500
    lines = json_lines(*({"step": step, "loss": value} for step, value in enumerate(loss)))
    write(tmp_path / name, table(loss=loss) if name.endswith("csv") else lines)
    assert events(tmp_path, n_threads=1) == [
        *(("spike", step, "loss") for step in spiked),
        ("diverged", 149_500, "loss"),
    ]
    assert_frame_equal(rt.incidents(tmp_path, n_threads=4), rt.incidents(tmp_path, n_threads=1))


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_following_prints_each_new_incident_once(tmp_path):
    loss = curve(400)
    loss[100] = 9
    path = write(tmp_path / "metrics.csv", table(loss=loss))
    command = [sys.executable, "-m", "runtail", "incidents", tmp_path, "-f", "--to", "jsonl", "--interval", "0.05"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert json.loads(process.stdout.readline())["step"] == 100
            append(path, b"400,nan\n")
            assert json.loads(process.stdout.readline())["kind"] == "diverged"
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stdout.read() == ""


def test_repeats_folds_and_gaps_are_no_incidents(tmp_path):
    repeated = [0.6 + 0.1 * math.sin(step // 100) for step in range(1000)]
    write(tmp_path / "bar/metrics.csv", table(val_loss=repeated, test_loss=[0.5, *["nan"] * 9] * 100))
    fold = table(loss=curve(900))
    write(tmp_path / "folds/metrics.csv", fold + fold.split("\n", 1)[1])
    assert events(tmp_path) == []
