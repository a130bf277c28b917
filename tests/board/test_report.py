import json
import math
import re
from collections import Counter

import polars as pl
import pytest

from boards import lines_of
from places import CASES, DATA, LOGS
from reading import write
from runtail._analysis import guess
from runtail._cli import main
from sweeps import ASHA, GRIDWORLDS, write_run, write_values


@pytest.fixture
def report(tmp_path):
    """The data behind a report. tests/integration shows it to a browser."""

    def build(root, *flags):
        assert main(["report", str(root), *flags, "-o", str(tmp_path / "out.html")]) == 0
        page = (tmp_path / "out.html").read_text(encoding="utf-8")
        data = json.loads(re.search('type="application/json">(.*?)</script>', page)[1])
        return data | data["ranking"] | {"warnings": data["state"]["warnings"]}

    return build


def answer(data, metric, by=None, smooth=None):
    """What a panel draws, if the panels are not split."""
    return next(own for key, own in data["panels"]["answers"] if key == [metric, None, 0, by, smooth])


def names(data):
    return [metric["name"] for metric in data["state"]["metrics"]]


def test_a_tune_sweep_needs_no_arguments(report, capsys):
    data = report(ASHA)
    assert data["summary"] == "9 runs ranked by reward (last), highest first"
    assert data["summary"] in capsys.readouterr().err
    assert Counter((run["status"], run["diverged"]) for run in data["state"]["runs"]) == {
        ("failed", False): 2,
        ("finished", False): 6,
        ("finished", True): 1,
    }
    assert names(data) == ["reward", "eval/reward", "learner/grad_norm"]
    assert (answer(data, "reward")["axis"], len(answer(data, "reward")["lines"])) == ("timesteps", 8)
    assert ["reward", "dense"] in data["runs"][0][1]["parameters"]


def test_monitors_are_judged_by_many_episodes(report):
    data = report(LOGS / "sb3-seeds", "r", "--columns", "train/value_*,l")
    assert data["summary"] == "3 runs ranked by r (mean of the last 100), highest first"
    assert (names(data)[:3], data["figures"]) == (["r", "train/value_loss", "l"], [])
    assert answer(data, "r", smooth=25)["axis"] == "timesteps"


def test_every_guess_can_be_overruled(report):
    flags = "eval/reward --min --scope best -x training_iteration -c timesteps --by config/optim/name --smooth 0.5"
    data = report(ASHA, *flags.split())
    assert data["summary"] == "9 runs ranked by eval/reward (best), lowest first"
    assert (names(data)[:2], data["state"]["opening"]["by"]) == (["eval/reward", "timesteps"], "optim/name")
    bands = answer(data, "timesteps", "optim/name", 0.5)
    assert (bands["axis"], len(bands["lines"])) == ("training_iteration", 2)


def test_a_bad_line_is_on_the_page(report):
    assert "skipped 1 bad line" in report(CASES / "jsonl-broken-middle-line", "step")["warnings"][0]


def test_a_crowd_gets_curves_for_its_best_runs(report, tmp_path):
    data = report(write_values(tmp_path / "sweep", "loss", **{f"r{n}": [-n, -n] for n in range(110)}))
    assert ([*lines_of(answer(data, "loss"))], len(data["state"]["runs"])) == (
        [f"r{n}" for n in range(109, 9, -1)],
        110,
    )


def test_a_long_run_keeps_its_spike(report, tmp_path):
    data = report(write_values(tmp_path / "sweep", "loss", a=[99 if n == 12_345 else n % 2 for n in range(30_000)]))
    line = lines_of(answer(data, "loss"))["a"]
    assert (len(line["x"]) < 7_000, line["x"][line["y"].argmax()], line["x"][-1]) == (True, 12_345, 29_999)


@pytest.mark.parametrize(
    "secret",
    [
        "wandb_api_key: hush{}",
        "hub: {{token: hush{}}}",
        "gemini_key_2: hush0123456789{}",
        "db: pg://me:hush/{}@host/db",
        "repo: https://hush{}@example.com/net.git",
        "api_key: {{value: hush{}}}",
        "db_password_prod: hush{}",
        "argv: [--api_key, hush{}]",
        "cmd: python train.py --hf_token hush{}",
    ],
)
@pytest.mark.parametrize("endings", ["11", "12"])
def test_a_secret_among_the_parameters_is_not_passed_on(report, tmp_path, secret, endings):
    root = write_values(tmp_path / "sweep", "loss", a=[1, 2], b=[2, 3])
    for run, ending in zip("ab", endings, strict=True):
        write(root / run / "config.yaml", f"{secret.format(ending)}\nhf_image_key: camera_{run}\n")
    page = json.dumps(report(root))
    assert ("hush" in page, "camera_b" in page) == (False, True)


def test_runs_that_differ_in_what_seems_a_secret_stay_apart(report, tmp_path):
    root = write_values(tmp_path / "sweep", "loss", a=[1, 2], b=[2, 3])
    for run in "ab":
        write(root / run / "config.yaml", f"private_key: {run}\n")
    assert "hidden 2" in json.dumps(report(root))


def test_a_secret_in_the_line_of_a_death_is_not_passed_on(report, tmp_path):
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1\nOSError: no https://me:hush@example.com/x\n'
    write(tmp_path / "sweep/a/metrics.csv", "step,loss\n1,2\n2,1\n")
    write(tmp_path / "sweep/a/train.log", trace)
    page = json.dumps(report(tmp_path / "sweep"))
    assert ("hush" in page, "seems to hold a secret" in page) == (False, True)


def test_what_a_job_has_printed_is_not_passed_on(report, tmp_path):
    write(write_values(tmp_path / "sweep", "loss", a=[1, 2]) / "a/train.log", "export HF_TOKEN=hush\n")
    assert "hush" not in json.dumps(report(tmp_path / "sweep"))


@pytest.mark.parametrize(
    ("names", "metric", "mode"),
    [
        ("episode_reward_max episode_len_mean episode_reward_mean timesteps_total", "episode_reward_mean", "max"),
        ("time/fps train/loss rollout/ep_rew_mean", "rollout/ep_rew_mean", "max"),
        ("epoch step train_loss val_loss", "val_loss", "min"),
        ("loss learning_rate eval_runtime eval_loss", "eval_loss", "min"),
        ("Epoch MaxEpRet AverageEpRet LossPi", "AverageEpRet", "max"),
        ("config/loss wall_time pid energy", "energy", None),
        ("run_id trial_id jobid RunID ppid local_rank batch_idx seed reward_model_id energy", "energy", None),
    ],
)
def test_the_metric_that_is_guessed(names, metric, mode):
    best = guess.metrics(pl.DataFrame(dict.fromkeys(names.split(), 1.0)))[0]
    assert (best, guess.mode(best, {})) == (metric, mode)


@pytest.mark.parametrize(
    ("metric", "order", "is_doubted"),
    [("val/cross_entropy", "lowest", False), ("ValError", "lowest", False), ("sharpness", "highest", True)],
)
def test_a_direction_that_the_name_does_not_tell_is_a_warning(report, tmp_path, metric, order, is_doubted):
    data = report(write_values(tmp_path / "sweep", metric, a=[1], b=[2]), metric)
    assert data["summary"].endswith(f"{order} first")
    assert ["--max or --min" in line for line in data["warnings"]] == [True] * is_doubted


def test_a_metric_that_is_named_like_an_id_is_known_by_its_fractions():
    assert guess.metrics(pl.DataFrame({"loss_id": 0.5, "mean_rank": 2.5, "task_id": 3, "run_id": "7"})) == [
        "loss_id",
        "mean_rank",
    ]


@pytest.mark.parametrize(("sign", "order"), [(1, "lowest"), (-1, "highest")])
def test_a_direction_that_the_name_does_not_tell_is_the_way_most_runs_move(report, tmp_path, sign, order):
    settling = [sign * value for value in [*range(50, 0, -1), *[0] * 150]]
    data = report(write_values(tmp_path / "sweep", "energy", a=settling, b=settling, c=settling[::-1]))
    assert (data["summary"], data["warnings"]) == (f"3 runs ranked by energy (last), {order} first", [])


def test_hundreds_of_parameters_leave_a_short_page(report, tmp_path):
    for run in range(2):
        write_run(tmp_path, f"sweep/{run}", [{"loss": run}], {f"p{index}": run for index in range(300)})
    data = report(tmp_path / "sweep")
    (warning,), panels = data["warnings"], data["figures"][-1]
    assert warning.endswith("'config/p63' and 236 more")
    assert (len(panels["data"]), "24 of the 300" in panels["caption"]) == (24, True)


def rows(table):
    return [*zip(*(column["texts"] for column in table["columns"]), strict=True)]


def test_settings_compete_within_their_task_and_importance_is_judged_there(report):
    data = report(GRIDWORLDS)
    assert [column["title"] for column in data["settings"]["columns"]] == ["env", "#", "score", "runs", "algo"]
    assert rows(data["settings"])[0] == ("Taxi-v4", "1", "1.3 ± 1.5", "5", "q-learning")
    assert data["settings"]["marked"] == [True, False, False] * 3
    assert (rows(data["importance"])[0][0], data["importance"]["marked"]) == ("algo", [True])
    pooled = report(GRIDWORLDS, "--task", "", "--over", "seed,algo")
    assert (len(rows(pooled["settings"])), [row[0] for row in rows(pooled["importance"])]) == (3, ["env"])


def test_a_search_without_repeats_has_no_settings_and_names_no_winner(report):
    data = report(ASHA)
    assert (data["settings"], any(data["importance"]["marked"])) == (None, False)


@pytest.mark.parametrize(
    ("metric", "scope"),
    [
        *[(name, "mean of the last 100") for name in ("charts/episodic_return", "train/episode_reward", "ep_ret")],
        *[
            (name, "last")
            for name in ("episode_reward_mean", "eval/episode_reward", "rollout/ep_rew_mean", "step_reward")
        ],
    ],
)
def test_a_value_per_episode_is_scored_over_many(report, tmp_path, metric, scope):
    assert f"({scope})" in report(write_values(tmp_path / "sweep", metric, a=[1, 2]), metric)["summary"]


def test_a_sweep_without_a_finite_value_has_no_figures(report, tmp_path):
    data = report(write_values(tmp_path / "sweep", "loss", a=[math.nan], b=[math.inf]))
    assert (data["figures"], len(data["state"]["runs"])) == ([], 2)


def test_a_run_has_the_state_that_its_tracker_recorded(report):
    runs = report(DATA / "trackers" / "mlflow-files")["state"]["runs"]
    assert {("finished", "MLflow says FINISHED"), ("failed", "MLflow says FAILED")} <= {
        (run["status"], run["evidence"]) for run in runs
    }
